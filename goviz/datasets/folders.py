"""From a user's folder to a cached data set, whose identity is its images' content and labels."""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from goviz import GovizError
from goviz.datasets.archives import unpack
from goviz.datasets.cache import Listing, is_cached, store, store_listing, stored_array
from goviz.datasets.dataset import Split
from goviz.datasets.decoding import ImageFiles, Levels
from goviz.datasets.digests import digests_of
from goviz.datasets.layout import Layout
from goviz.datasets.loading import check_all, load_all, usual_size
from goviz.datasets.splitting import first_copies, set_aside
from goviz.datasets.survey import survey
from goviz.datasets.tree import TABLE_ENDINGS, ending
from goviz.phrases import counted, some

RESIDENT_BYTES = 1_000_000_000  # decoded; a larger data set is streamed from its files
SMALLEST_SIZE = 8
CLASSES_NAMED = 12


class Entry(NamedTuple):
    """An image. Sorted, these are in an order that owes nothing to the files' names."""

    digest: str
    label: int
    for_testing: bool  # by the user's own split
    file: str


def prepare_folder(path: Path, size: int) -> str:
    """Of a folder or a zip. Returns the cached data set's key. A `size` of 0 leaves it to the images."""
    if not path.exists():
        raise GovizError(f"There is no folder {path}.")
    if path.is_file() and ending(path.name) in TABLE_ENDINGS:
        raise GovizError(f"Give the folder that holds both {path.name} and the images, such as {path.parent}.")
    root = unpack(path, path.name) if path.is_file() else path
    layout, class_names = survey(root)
    entries = _entries(root, layout, class_names)
    paths = [f"{root}/{entry.file}" for entry in entries]
    size = max(size or usual_size(paths), SMALLEST_SIZE)
    identity = json.dumps([size, class_names, [entry[:3] for entry in entries]])
    key = f"images-{hashlib.sha256(identity.encode()).hexdigest()[:16]}"

    labels = np.array([entry.label for entry in entries])
    if is_cached(key):
        originals = stored_array(key, "originals")
        rows = _rows_by_split(root, entries, labels, originals)
    else:
        images, levels, originals = _read(paths, size, entries)
        rows = _rows_by_split(root, entries, labels, originals)
        # A streamed split's paths are in its listing, so both splits can share the one stand-in here.
        train, test = (
            Split(images if isinstance(images, ImageFiles) else images[rows[name]], labels[rows[name]])
            for name in ("train", "test")
        )
        store(key, class_names, train, test, levels, originals=originals)

    files = {name: [entries[row].file for row in chosen.tolist()] for name, chosen in rows.items()}
    digests = {name: [entries[row].digest for row in chosen.tolist()] for name, chosen in rows.items()}
    findings = [
        *_counts(layout, class_names, labels, rows),
        *_copies(entries, labels, originals, rows),
        *layout.notes,
    ]
    store_listing(key, Listing(str(root), files, findings, digests))
    return key


def _entries(root: Path, layout: Layout, class_names: list[str]) -> list[Entry]:
    numbers = {name: number for number, name in enumerate(class_names)}
    labels = layout.train | layout.test
    digests = digests_of(root, list(labels))
    return sorted(
        Entry(digest, numbers[label], file in layout.test, file)
        for digest, (file, label) in zip(digests, labels.items(), strict=True)
    )


def _read(paths: list[str], size: int, entries: list[Entry]) -> tuple[np.ndarray | ImageFiles, Levels, np.ndarray]:
    """The images, their levels, and each one's first copy: by its pixels if they are at hand, or else by its file."""
    if len(paths) * size**2 * 3 > RESIDENT_BYTES:
        return ImageFiles(paths, size), check_all(paths, size), first_copies([entry.digest for entry in entries])
    images, levels = load_all(paths, size)
    return images, levels, first_copies([hashlib.sha256(image.data).digest() for image in images])


def _rows_by_split(
    root: Path, entries: list[Entry], labels: np.ndarray, originals: np.ndarray
) -> dict[str, np.ndarray]:
    for_testing = np.array([entry.for_testing for entry in entries])
    if not for_testing.any():
        for_testing = set_aside([entry.digest for entry in entries], labels, originals)
    if not for_testing.any():
        raise GovizError(f"Every class in {root} has a single image, or copies of one, which leaves none to test on.")
    order = np.argsort(originals, kind="stable")  # copies side by side, so that `holdout` takes them together
    return {"train": order[~for_testing[order]], "test": order[for_testing[order]]}


def _counts(layout: Layout, class_names: list[str], labels: np.ndarray, rows: dict[str, np.ndarray]) -> list[str]:
    sizes = np.bincount(labels)
    classes = some([f"{name} ({size:,})" for name, size in zip(class_names, sizes, strict=True)], CLASSES_NAMED)
    train, test = counted(len(rows["train"]), "training image"), counted(len(rows["test"]), "test image")
    if layout.test:
        source = f" from {layout.train_place}" if layout.train_place else ""
        splits = f"{train}{source}, and {test} from {layout.test_place}."
    else:
        source = f" of {layout.train_place}" if layout.train_place else ""
        splits = f"{train} and {test}: about a fifth of each class{source} is set aside."
    findings = [f"Found {len(class_names):,} classes: {classes}.", splits]
    if untested := [class_names[label] for label in np.setdiff1d(labels, labels[rows["test"]])]:
        findings.append(f"These classes have no test images: {some(untested)}.")
    return findings


def _copies(entries: list[Entry], labels: np.ndarray, originals: np.ndarray, rows: dict[str, np.ndarray]) -> list[str]:
    def pairs(copies: np.ndarray, twins: np.ndarray) -> str:
        return some(sorted(f"{entries[a].file} = {entries[b].file}" for a, b in zip(copies, twins, strict=True)), 3)

    findings = []
    in_training = np.full(len(entries), -1)  # by original: a training image with that content
    in_training[originals[rows["train"]]] = rows["train"]
    leaked = rows["test"][in_training[originals[rows["test"]]] >= 0]
    copies = np.flatnonzero(originals != np.arange(len(entries)))
    if len(leaked):
        findings.append(
            f"Copies of training images among the test images, which flatter the accuracy: {len(leaked):,}. "
            f"{pairs(leaked, in_training[originals[leaked]])}."
        )
    elif len(copies):
        findings.append(f"Copies of other images: {len(copies):,}. Each is on the same side of the split as its twin.")
    if len(relabelled := np.flatnonzero(labels != labels[originals])):
        findings.append(f"Copies with another label: {len(relabelled):,}. {pairs(relabelled, originals[relabelled])}.")
    return findings
