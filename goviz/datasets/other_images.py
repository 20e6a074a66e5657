"""Images that a network was never trained on: noise, a published data set's test split, or a folder."""

import hashlib
import os
import re
import secrets
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np

from goviz import GovizError
from goviz.config.choices import choose
from goviz.config.parsing import existing_path
from goviz.datasets.cache import is_cached, open_dataset
from goviz.datasets.decoding import image_of
from goviz.datasets.pictures import from_files, from_image, image_files
from goviz.datasets.preprocessing import Preprocessing
from goviz.paths import PACKAGE

SHIPPED = {"fashion-mnist": "Clothes (Fashion-MNIST)", "mnist": "Digits (MNIST)", "noise": "Noise"}
DOWNLOADED = {"cifar10": "CIFAR-10", "cifar100": "CIFAR-100"}
NOISE_IMAGES = 1000
FOR_A_PRETRAINED_NETWORK = 100  # of the shipped images, since each can take it a tenth of a second
MOST_FILES = 50_000
_SALT = secrets.token_bytes()  # so that a key cannot be guessed from a path


@dataclass(frozen=True)
class OtherImages:
    key: str  # changes with the files
    preprocessing: Preprocessing
    title: str = field(compare=False)
    source: str | list[str] = field(compare=False)  # a name, or files

    def __len__(self) -> int:
        if isinstance(self.source, list):
            return len(self.source)
        if self.source in SHIPPED and self.preprocessing.framing:
            return FOR_A_PRETRAINED_NETWORK
        return NOISE_IMAGES if self.source == "noise" else len(_published(self.source))

    @property
    def files(self) -> list[str]:
        """Relative to the folder that holds them all."""
        if not isinstance(self.source, list):
            return []
        root = os.path.commonpath([Path(path).parent for path in self.source])
        return [Path(path).relative_to(root).as_posix() for path in self.source]

    def read(self, ids: np.ndarray) -> np.ndarray:
        """(N, height, width, channels) bytes, as the network takes them."""
        shape = self.preprocessing.shape
        if isinstance(self.source, list):
            return from_files([self.source[each] for each in ids], self.preprocessing)
        if self.source == "noise":  # uniform, and the same whichever others are asked for
            return np.stack([np.random.default_rng(each).integers(0, 256, shape, np.uint8) for each in ids])
        if (images := _published(self.source)[ids]).shape[1:] == shape and not self.preprocessing.framing:
            return images
        plainly = self.preprocessing._replace(digits=False)
        return np.stack([from_image(image_of(image), plainly) for image in images])


_by_key: WeakValueDictionary[str, OtherImages] = WeakValueDictionary()


def listed(key: str) -> OtherImages | None:
    """Those that are still in use. An image's address has their key, so that it cannot name a folder."""
    return _by_key.get(key)


def on_offer(images: str) -> dict[str, str]:
    """Titles by name, for a run on the data set with this key."""
    cached = {name: title for name, title in DOWNLOADED.items() if is_cached(name)}
    return {name: title for name, title in (SHIPPED | cached).items() if name != images}


def other_images(given: str, preprocessing: Preprocessing, trained_on: str) -> OtherImages:
    """`given` is a name, or the path of a folder, a zip or an image. `trained_on` is a data set's key."""
    titles = SHIPPED | DOWNLOADED
    if given not in titles and (path := existing_path(given)):
        files = image_files(Path(path), MOST_FILES)
        stamps = [(status.st_mtime_ns, status.st_size) for status in map(os.stat, files)]
        return _listing((files, stamps), preprocessing, Path(path).name, files)
    if re.search(r"[\\/]", given):
        raise GovizError(f"There is no folder {given[:200]}.")
    name = choose("The unknown images", given, titles, otherwise="a folder that exists")
    if name == trained_on:
        raise GovizError(f"This run was trained on {name}, so those images are not unknown to it.")
    return _listing(name, preprocessing, titles[name], name)


def _listing(identity: object, preprocessing: Preprocessing, title: str, source: str | list[str]) -> OtherImages:
    key = hashlib.sha256(_SALT + ascii((identity, preprocessing)).encode()).hexdigest()[:24]
    return _by_key.setdefault(key, OtherImages(key, preprocessing, title, source))


def _published(name: str) -> np.ndarray:
    return _fashion_sample() if name == "fashion-mnist" else np.asarray(open_dataset(name, 0).test.images)


@cache
def _fashion_sample() -> np.ndarray:
    """Even where the whole data set is cached, so that a result does not depend on the machine."""
    with np.load(PACKAGE / "datasets" / "fashion" / "sample.npz") as stored:
        return stored["images"]
