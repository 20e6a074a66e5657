"""Prepared data sets, one folder each under GOVIZ_HOME/datasets. The folder's name is the data set's identity."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from goviz import GovizError
from goviz.config import Config
from goviz.config.choices import split_names
from goviz.datasets.dataset import Dataset, Split
from goviz.datasets.decoding import SIXTEEN_BITS, ImageFiles, Levels
from goviz.paths import PACKAGE, home
from goviz.runs.files import new_folder, read_json, reading, write_json
from goviz.runs.frames import SPLITS

NO_FILES: dict[str, list[str]] = {name: [] for name in SPLITS}


class Listing(NamedTuple):
    """Where a folder's images were last seen. It is no part of their identity."""

    root: str
    files: dict[str, list[str]]  # by split, relative to the root
    findings: list[str]
    digests: dict[str, list[str]]  # of those files


def cache_path(key: str) -> Path:
    return home() / "datasets" / Path(key).name


def downloads_folder() -> Path:
    """Never cleaned: it may hold files that the user fetched by hand."""
    return cache_path("downloads")


def is_cached(key: str) -> bool:
    return key == "mnist" or (cache_path(key) / "about.json").exists()


def store(
    key: str, class_names: list[str], train: Split, test: Split, levels: Levels = SIXTEEN_BITS, **arrays: np.ndarray
) -> None:
    """Images that are streamed stay in their files, which `store_listing` must then name."""
    about: dict[str, Any] = {"class_names": class_names, "levels": levels}
    for name, split in (("train", train), ("test", test)):
        arrays[f"{name}_labels"] = split.labels
        if isinstance(split.images, ImageFiles):
            about["streamed_size"] = split.images.size
        else:
            arrays[f"{name}_images"] = split.images
        if split.sampled is not None:
            about["sampled"], arrays[f"{name}_sampled"] = True, split.sampled
    with new_folder(cache_path(key)) as folder:
        for name, array in arrays.items():
            np.save(folder / f"{name}.npy", array)
        write_json(folder / "about.json", about)


def stored_array(key: str, name: str) -> np.ndarray:
    with reading(path := cache_path(key) / f"{name}.npy"):
        return np.load(path, mmap_mode="c" if name.endswith("_images") else None)


def store_listing(key: str, listing: Listing) -> None:
    if listing != read_listing(key):
        write_json(cache_path(key) / "listing.json", listing._asdict(), durable=True)
        forget_open_datasets()  # a file's time may be too coarse to show it


def read_listing(key: str) -> Listing | None:
    with suppress(GovizError), reading(path := cache_path(key) / "listing.json"):
        return Listing(**read_json(path))
    return None


def open_dataset(key: str, holdout: int, unknown_classes: str = "") -> Dataset:
    """`key` is `mnist`, or that of a prepared data set. With a `holdout`, training images stand in for the test's."""
    if key == "mnist":
        return _opened(None, 0, holdout, unknown_classes)
    if not is_cached(key):
        raise GovizError(f"The images {key[:60]!r} are not among those cached in {home() / 'datasets'}.")
    return _opened(cache_path(key), cache_path(key).stat().st_mtime_ns, holdout, unknown_classes)


def open_as_in(config: Config, key: str) -> Dataset:
    """Split as this config asks."""
    return open_dataset(key, config.holdout, config.unknown_classes)


def forget_open_datasets() -> None:
    """Windows cannot remove a file that is still mapped."""
    _opened.cache_clear()


@lru_cache(maxsize=8)
def _opened(folder: Path | None, modified: int, holdout: int, unknown_classes: str) -> Dataset:
    if unknown_classes:
        return _opened(folder, modified, holdout, "").without(split_names(unknown_classes))
    if holdout:
        return _opened(folder, modified, 0, "").holding_out(holdout)
    if folder is None:
        with np.load(PACKAGE / "datasets" / "mnist" / "mnist.npz") as stored:
            train, test = (Split(stored[f"{name}_images"], stored[f"{name}_labels"]) for name in ("train", "test"))
        return Dataset("mnist", list("0123456789"), train, test)
    key, about = folder.name, read_json(folder / "about.json")
    listing = read_listing(key) or Listing("", NO_FILES, [], NO_FILES)
    with reading(folder):
        train, test = (_split(key, name, about, listing) for name in ("train", "test"))
        levels = Levels(*about.get("levels", SIXTEEN_BITS))
        return Dataset(key, about["class_names"], train, test, listing.findings, levels, root=listing.root)


def _split(key: str, name: str, about: Mapping[str, Any], listing: Listing) -> Split:
    labels = stored_array(key, f"{name}_labels")
    sampled = stored_array(key, f"{name}_sampled") if about.get("sampled") else None
    return Split(_images(key, name, about, listing), labels, listing.files[name], listing.digests[name], sampled)


def _images(key: str, split: str, about: Mapping[str, Any], listing: Listing) -> np.ndarray | ImageFiles:
    if size := about.get("streamed_size"):
        paths = [f"{listing.root}/{name}" for name in listing.files[split]]
        return ImageFiles(paths, size, Levels(*about["levels"]))
    if of_format_1 := about.get("files"):  # streamed, from absolute paths
        return ImageFiles(**of_format_1[split])
    return stored_array(key, f"{split}_images")
