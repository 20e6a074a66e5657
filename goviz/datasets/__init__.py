"""Images as bytes, without torch: the worker trains on them, and the web process shows them.

MNIST is in the package. `prepare` turns every other data set into a folder of arrays under GOVIZ_HOME/datasets.
"""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from goviz import GovizError
from goviz.datasets.decoding import ImageFiles
from goviz.paths import home
from goviz.runs.files import read_json, reading, write_json
from goviz.runs.frames import SPLITS


@dataclass(frozen=True, eq=False)
class Split:
    images: np.ndarray | ImageFiles  # (N, height, width, channels) uint8
    labels: np.ndarray  # (N,)


@dataclass(frozen=True, eq=False)
class Dataset:
    key: str
    class_names: list[str]
    train: Split
    test: Split

    def split(self, name: str) -> Split:
        return self.train if name == "train" else self.test

    def holding_out(self, count: int) -> "Dataset":
        """With the last `count` training images in place of the test split, for tuning."""
        images, labels = self.train.images, self.train.labels
        if count > len(labels) - 2:
            raise GovizError(f"holdout must be from 0 to {len(labels) - 2} for this data set, not {count}.")
        kept, held = Split(images[:-count], labels[:-count]), Split(images[-count:], labels[-count:])
        return Dataset(self.key, self.class_names, kept, held)


def store_path(key: str) -> Path:
    return home() / "datasets" / Path(key).name


def is_stored(key: str) -> bool:
    return key == "mnist" or (store_path(key) / "about.json").exists()


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A scratch folder to fill, which then takes the name `path`: it is there whole, or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".", dir=path.parent))
    try:
        yield scratch
        if not path.exists():  # another process may have made the same one meanwhile
            scratch.rename(path)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def store(key: str, class_names: list[str], train: Split, test: Split) -> None:
    with new_folder(store_path(key)) as folder:
        files = {}
        for name, split in (("train", train), ("test", test)):
            np.save(folder / f"{name}_labels.npy", split.labels)
            if isinstance(split.images, ImageFiles):
                files[name] = {"paths": split.images.paths, "size": split.images.size}
            else:
                np.save(folder / f"{name}_images.npy", split.images)
        write_json(folder / "about.json", {"class_names": class_names, "files": files})


@lru_cache(maxsize=8)
def open_dataset(key: str, holdout: int) -> Dataset:
    if holdout:
        return open_dataset(key, 0).holding_out(holdout)
    if key == "mnist":
        with np.load(Path(__file__).parent / "mnist" / "mnist.npz") as stored:
            splits = {name: Split(stored[f"{name}_images"], stored[f"{name}_labels"]) for name in SPLITS}
        return Dataset(key, list("0123456789"), **splits)
    folder, splits = store_path(key), {}
    about = read_json(folder / "about.json")
    with reading(folder):
        for name in SPLITS:
            files = about["files"].get(name)
            images = ImageFiles(**files) if files else np.load(folder / f"{name}_images.npy", mmap_mode="c")
            splits[name] = Split(images, np.load(folder / f"{name}_labels.npy"))
        return Dataset(key, about["class_names"], **splits)
