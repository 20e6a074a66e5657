"""From a run's settings to its stored data set."""

from pathlib import Path

from goviz import GovizError
from goviz.datasets import Dataset, is_stored, open_dataset
from goviz.datasets.archives import unpack
from goviz.datasets.folders import prepare_folder
from goviz.settings import DATASETS, Settings


def prepare(settings: Settings, begun_on: str = "") -> Dataset:
    """`begun_on` is the key of the data set that a run has trained on so far. It goes on with those very images."""
    key = begun_on if begun_on and is_stored(begun_on) else _key(settings)
    if begun_on and key != begun_on:
        raise GovizError(f"The images in {settings.dataset} have changed since this run began.")
    return open_dataset(key, settings["holdout"])


def _key(settings: Settings) -> str:
    name = settings.dataset
    if name in DATASETS and name != "imagenet":
        if not is_stored(name):
            from goviz.datasets.published import prepare_published  # torchvision is slow to import

            prepare_published(name, settings.data_dir)
        return name
    if name == "imagenet" and not settings.data_dir:
        raise GovizError("ImageNet cannot be downloaded. Give --data-dir, a folder with train/ and val/ class folders.")
    path = Path(settings.data_dir if name == "imagenet" else name)
    if not path.exists():
        raise GovizError(f"There is no folder {path}.")
    return prepare_folder(unpack(path, path.name) if path.is_file() else path, settings["image_size"])
