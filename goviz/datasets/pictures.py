"""Any picture, as the bytes that a given network takes."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageStat

from goviz import GovizError
from goviz.datasets import handwriting
from goviz.datasets.archives import unpack
from goviz.datasets.decoding import as_bytes, flattened, framed, image_of, is_deep, opened, squared
from goviz.datasets.loading import for_each_file
from goviz.datasets.preprocessing import Preprocessing
from goviz.datasets.tree import Folder, ending, walk

DRAWING_SIDE = 256  # a larger picture is scaled to this before its ink is looked for


def from_image(image: Image.Image, preprocessing: Preprocessing) -> np.ndarray:
    """(height, width, channels) bytes. It may change the image."""
    if not preprocessing.digits:
        image = flattened(image, preprocessing.shape[0])
    else:
        image = flattened(image, DRAWING_SIDE, "black" if _has_light_ink(image) else "white")
        grey = image_of(as_bytes(np.asarray(image), preprocessing.levels)) if is_deep(image) else image.convert("L")
        grey.thumbnail((DRAWING_SIDE, DRAWING_SIDE))
        if not handwriting.is_prepared(grey) and (ink := handwriting.ink_of_picture(grey)):
            image = image_of(handwriting.as_digit(ink))
    return _fitted(image, preprocessing)


def _fitted(image: Image.Image, preprocessing: Preprocessing) -> np.ndarray:
    size, _, channels = preprocessing.shape
    if preprocessing.framing:
        image = framed(image, size, preprocessing.framing)
    square = as_bytes(squared(image, size), preprocessing.levels)
    if square.shape[-1] == channels:
        return square
    return np.asarray(image_of(square).convert("L" if channels == 1 else "RGB")).reshape(preprocessing.shape)


def _has_light_ink(image: Image.Image) -> bool:
    """On a ground that is mostly transparent."""
    if is_deep(image) or not image.has_transparency_data:
        return False
    grey, opacity = image.convert("RGBA").convert("LA").split()
    return 0 < ImageStat.Stat(opacity).mean[0] < 128 and ImageStat.Stat(grey, opacity).mean[0] > 128


def is_blank(images: np.ndarray) -> np.ndarray:
    """Of one image, or of each in a stack: whether it has one colour all over."""
    return ~np.ptp(images, axis=(-3, -2)).any(-1)


def from_file(path: str, preprocessing: Preprocessing, content: bytes | None = None) -> np.ndarray:
    with opened(path, content) as image:
        return from_image(image, preprocessing)


def from_files(paths: Sequence[str], preprocessing: Preprocessing) -> np.ndarray:
    """(N, height, width, channels). Its error names every file that cannot be read."""
    images = np.empty((len(paths), *preprocessing.shape), np.uint8)

    def read(row: int) -> None:
        images[row] = from_file(paths[row], preprocessing)

    for_each_file(paths, read)
    return images


def image_files(path: Path, most: int | None = None) -> list[str]:
    """An image itself, or those at any depth of a folder or a zip, in the order of their names."""
    if not path.exists():
        raise GovizError(f"There is no image or folder {path}.")
    if not path.is_dir() and ending(path.name) != ".zip":
        return [str(path)]
    root = path if path.is_dir() else unpack(path, path.name)
    found = (name for _, folder in walk([Folder(root)], []) for name in folder.contents.images)
    if not (names := sorted(islice(found, most and most + 1))):
        raise GovizError(f"There are no images in {path}.")
    if most and len(names) > most:
        raise GovizError(f"{path} has more than {most:,} images, which is the limit.")
    return [str(root / name) for name in names]
