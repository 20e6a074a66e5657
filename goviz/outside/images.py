"""A user's arrays as small images to hover on, and the identity by which runs on them are compared."""

import hashlib
from collections.abc import Sequence

import numpy as np
from PIL import Image

from goviz.datasets import Split
from goviz.datasets.cache import is_cached, store
from goviz.datasets.decoding import image_of

LARGEST_SIDE = 64
AT_A_TIME = 256


def thumbnails_of(lots: Sequence[np.ndarray]) -> np.ndarray:
    """(N, height, width, 1 or 3) bytes, from lots of (n, height, width, channels). Other numbers share one scale."""
    lots = [lot[..., : 3 if lot.shape[3] >= 3 else 1] for lot in lots]
    low, high = 0.0, 255.0
    if lots[0].dtype != np.uint8:
        extremes = [(np.nanmin(lot), np.nanmax(lot)) for lot in lots]
        low, high = np.nan_to_num(np.array([np.min(extremes), np.max(extremes)], float), posinf=1, neginf=0).tolist()
    height, width, channels = lots[0].shape[1:]
    share = min(1, LARGEST_SIDE / max(height, width))
    size = max(1, round(share * width)), max(1, round(share * height))
    small = []
    for lot in lots:
        if lot.dtype != np.uint8:
            shares = (np.nan_to_num(lot.astype(np.float32)) - low) / max(high - low, 1e-12)
            lot = np.rint(255 * shares.clip(0, 1)).astype(np.uint8)
        if lot.shape[1:3] != size[::-1]:
            lot = np.array([image_of(each).resize(size, Image.Resampling.BOX) for each in lot])
        small.append(lot.reshape(len(lot), size[1], size[0], channels))
    return np.concatenate(small)


def stored_identity(class_names: Sequence[str], test: Split, train: Split | None = None) -> str:
    """The key of these images, under which they are then cached. Images with no pixels are not.

    Without training images, it is the start of the key that the same test images have with any.
    """
    key = f"own-{_digest(class_names, test)}{_digest((), train) if train else ''}"
    if np.asarray(test.images).size and not is_cached(key):
        no_images = Split(np.zeros((0, *test.images.shape[1:]), np.uint8), test.labels[:0], sampled=test.labels[:0])
        store(key, list(class_names), train=train or no_images, test=test)
    return key


def _digest(class_names: Sequence[str], split: Split) -> str:
    identity = hashlib.sha256(ascii(list(class_names)).encode())
    for array in map(np.asarray, (split.images, split.labels, split.sampled)):
        identity.update(repr(array.shape).encode() + array.tobytes())
    return identity.hexdigest()[:16]
