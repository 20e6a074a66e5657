"""From a config, or from a run, to its data set."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from goviz import GovizError
from goviz.config import Config
from goviz.config.defaults import DATASETS
from goviz.datasets.cache import is_cached, open_as_in, open_dataset
from goviz.datasets.dataset import Dataset
from goviz.datasets.decoding import ImageFiles
from goviz.datasets.folders import prepare_folder
from goviz.phrases import counted, some
from goviz.runs import Run
from goviz.runs.frames import SPLITS

FORMAT_1_FOLDER = "folder-"  # the start of a key that was made from paths and times


def prepare(config: Config) -> Dataset:
    """The data set as it is now."""
    return open_as_in(config, _key(config))


def prepare_for(run: Run) -> Dataset:
    """The very images that the run is bound to, if it is bound to any yet."""
    config, key = run.first_config, run.stored_status().images
    if not key:
        return prepare(config)
    if is_cached(key):
        whole = open_dataset(key, 0)
        # A streamed data set is no copy, so its files are checked each time.
        if not whole.streamed or (key.startswith(FORMAT_1_FOLDER) and _format_1_key(whole) == key):
            return open_as_in(config, key)
    if key.startswith(FORMAT_1_FOLDER):
        raise GovizError(
            f"The images of run {run.id} have changed, or their cached copy is gone, and goviz 0.2.0 did not record "
            "their content. The run can be viewed and exported, but not trained on."
        )
    if config.dataset not in DATASETS and not _location(config).exists():
        raise GovizError(
            f"The images of run {run.id} are not cached here, and there is no {config.dataset}. If you have them "
            "elsewhere, train any run on them with the same image_size first: goviz knows them by their content."
        )
    if (now := prepare(config)).key != key:
        raise GovizError(
            f"The images in {_location(config)} have changed since this run began: {_difference(run, now)}. "
            "Put them back as they were, or train a new run."
        )
    return now


def _key(config: Config) -> str:
    name = config.dataset
    if name in DATASETS and name != "imagenet":
        if not is_cached(name):
            from goviz.datasets.published import prepare_published  # torchvision is slow to import

            prepare_published(name, config.data_dir)
        return name
    if name == "imagenet" and not config.data_dir:
        raise GovizError("ImageNet cannot be downloaded. Give --data-dir, a folder with train/ and val/ class folders.")
    return prepare_folder(_location(config), config.cached_size)


def _location(config: Config) -> Path:
    return Path(config.data_dir or config.dataset)


def _difference(run: Run, now: Dataset) -> str:
    before = {name for split in SPLITS for name in run.file_names(split)}
    after = {*now.train.files, *now.test.files}
    differences = [
        f"{counted(len(names), 'image')} {verb} ({some(sorted(names), 3)})"
        for verb, names in (("added", after - before), ("removed", before - after))
        if before and names
    ]
    return ", and ".join(differences) or "some have another content or label"


def _format_1_key(dataset: Dataset) -> str:
    """What that format would call these streamed files today. It listed them before it shuffled the training ones."""
    train, test = dataset.train.images, dataset.test.images
    assert isinstance(train, ImageFiles) and isinstance(test, ImageFiles)
    unshuffled = np.random.default_rng(0).permutation(len(train.paths)).argsort()
    digest = hashlib.sha256(str(train.size).encode())
    for path in [train.paths[row] for row in unshuffled] + test.paths:
        with suppress(OSError):
            status = Path(path).stat()
            digest.update(os.fsencode(f"{path} {status.st_size} {status.st_mtime_ns}\n"))
    return FORMAT_1_FOLDER + digest.hexdigest()[:16]
