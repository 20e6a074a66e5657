"""The user's own images: one folder a class, with or without train/ and test/."""

import hashlib
import os
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from goviz import GovizError
from goviz.datasets import Split, is_stored, store
from goviz.datasets.decoding import ENDINGS, FORMATS, UNREADABLE, ImageFiles, decode

FEWEST_CLASSES, MOST_CLASSES = 2, 1000
TEST_SHARE = 0.2
TEST_FOLDERS = ("test", "val", "valid", "validation")
SMALLEST_SIZE, LARGEST_OWN_SIZE = 16, 64  # when `image_size` is left to the images
RESIDENT_BYTES = 1_000_000_000  # decoded; a larger data set is streamed from its files

Listing = dict[str, list[str]]  # each class's files


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "@eaDir")


def is_image(name: str) -> bool:
    return not is_clutter(name) and name[name.rfind(".") :].lower() in ENDINGS


def prepare_folder(root: Path, size: int) -> str:
    """Returns the stored data set's key, which changes whenever a file does."""
    train, test = list_classes(root)
    names = sorted(train, key=lambda name: (int(name), name) if name.isdecimal() else (float("inf"), name))
    train_paths, train_labels = _flat(train, names)
    test_paths, test_labels = _flat(test, names)
    size = max(size or _usual_size(train_paths), 8)
    digest = hashlib.sha256(str(size).encode())
    for path in train_paths + test_paths:
        digest.update(os.fsencode(f"{path} {(status := Path(path).stat()).st_size} {status.st_mtime_ns}\n"))
    if is_stored(key := f"folder-{digest.hexdigest()[:16]}"):
        return key

    order = np.random.default_rng(0).permutation(len(train_paths))  # so that `holdout` takes from every class
    paths = [train_paths[each] for each in order] + test_paths
    images = ImageFiles(paths, size) if len(paths) * size**2 * 3 > RESIDENT_BYTES else _decoded(paths, size)
    store(key, names, Split(images[: len(order)], train_labels[order]), Split(images[len(order) :], test_labels))
    return key


def list_classes(root: Path) -> tuple[Listing, Listing]:
    """The training files and the test files."""
    while len(inside := _folders(root)) == 1 and _folders(inside[0]):  # a wrapping folder, as zipping makes
        root = inside[0]
    parts = {folder.name.lower(): folder for folder in inside if _folders(folder)}
    tests = [parts[name] for name in TEST_FOLDERS if name in parts]
    train = _listing(parts.get("train", root))
    if not FEWEST_CLASSES <= len(train) <= MOST_CLASSES:
        raise GovizError(f"{root} must hold {FEWEST_CLASSES} to {MOST_CLASSES:,} class folders, not {len(train):,}.")
    if "train" in parts and tests:
        test = _listing(tests[0])
        if strangers := sorted(test.keys() - train.keys()):
            raise GovizError(f"These classes are in {tests[0]} but not in the training folder: {_some(strangers)}.")
        return train, test
    test = {}
    for name, paths in train.items():
        count = max(round(TEST_SHARE * len(paths)), len(paths) > 1)
        chosen = set(np.random.default_rng(0).permutation(len(paths))[:count])
        test[name] = [path for place, path in enumerate(paths) if place in chosen]
        train[name] = [path for place, path in enumerate(paths) if place not in chosen]
    if not any(test.values()):
        raise GovizError(f"Every class in {root} has a single image, which leaves none to test on.")
    return train, test


def _folders(parent: Path) -> list[Path]:
    with os.scandir(parent) as entries:
        return sorted(Path(entry) for entry in entries if entry.is_dir() and not is_clutter(entry.name))


def _listing(parent: Path) -> Listing:
    listing: Listing = {}
    for folder in _folders(parent):
        # macOS spells an accented letter as two characters, and other systems as one.
        paths = listing.setdefault(unicodedata.normalize("NFC", os.fsencode(folder.name).decode(errors="replace")), [])
        for place, folders, files in os.walk(folder):
            folders[:] = sorted(name for name in folders if not is_clutter(name))
            paths += [f"{place}{os.sep}{name}" for name in sorted(files) if is_image(name)]
    if empty := [name for name, paths in listing.items() if not paths]:
        raise GovizError(f"These class folders in {parent} hold no images: {_some(empty)}.")
    return listing


def _flat(listing: Listing, names: list[str]) -> tuple[list[str], np.ndarray]:
    groups = [listing.get(name, []) for name in names]
    return [path for group in groups for path in group], np.repeat(np.arange(len(names)), list(map(len, groups)))


def _usual_size(paths: list[str]) -> int:
    sides = []
    for path in paths[:: max(1, len(paths) // 100)]:
        with suppress(*UNREADABLE), Image.open(path, formats=FORMATS) as image:  # decoding will name it
            sides.append(min(image.size))
    return int(np.clip(np.median(sides or [0]), SMALLEST_SIZE, LARGEST_OWN_SIZE))


def _decoded(paths: list[str], size: int) -> np.ndarray:
    images, failures = np.zeros((len(paths), size, size, 3), np.uint8), []

    def fill(rows: range) -> bool:
        for row in rows:
            try:
                images[row] = decode(paths[row], size)
            except GovizError:
                failures.append(paths[row])
        return bool(np.ptp(images[rows.start : rows.stop], axis=-1).any())

    chunks = [range(start, min(start + 200, len(paths))) for start in range(0, len(paths), 200)]
    # Threads pay only where decoding, which releases the GIL, outweighs the Python around it.
    with ThreadPoolExecutor(os.cpu_count() if Path(paths[0]).stat().st_size > 20_000 else 1) as pool:
        colourful = list(tqdm(pool.map(fill, chunks), "Reading images", len(chunks), unit_scale=200, unit=" images"))
    if failures:
        raise GovizError(f"These files cannot be read as images; mend or remove them: {_some(sorted(failures))}.")
    return images if any(colourful) else images[..., :1]


def _some(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
