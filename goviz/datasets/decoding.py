"""Image files as square RGB bytes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from goviz import GovizError

FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")
# HEIC is listed so that it is named as unreadable, rather than passed over in silence.
ENDINGS = frozenset(f".{ending}" for ending in "jpg jpeg jpe jfif png bmp gif tif tiff webp ppm pgm avif heic".split())  # noqa: SIM905
UNREADABLE = (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError)


def decode(path: str, size: int) -> np.ndarray:
    """(size, size, 3): upright, on white where it is transparent, scaled to cover the square and cut to its middle."""
    try:
        with Image.open(path, formats=FORMATS) as opened:
            opened.draft(None, (2 * size, 2 * size))  # lets a large JPEG decode at a fraction of its size
            image = ImageOps.exif_transpose(opened)
        if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip rather than scale
            image = Image.fromarray((np.asarray(image) >> 8).clip(0, 255).astype(np.uint8))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return np.asarray(ImageOps.fit(image.convert("RGB"), (size, size)))
    except UNREADABLE as error:
        raise GovizError(f"{path} cannot be read as an image ({type(error).__name__}).") from error


@dataclass(frozen=True, eq=False)
class ImageFiles:
    """Stands in for an array of images too large to hold. Indexing it with an array of ids decodes those."""

    paths: list[str]
    size: int

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.paths), self.size, self.size, 3)

    def __getitem__(self, ids: slice | np.ndarray) -> Any:
        if isinstance(ids, slice):
            return ImageFiles(self.paths[ids], self.size)
        return np.stack([decode(self.paths[each], self.size) for each in ids])
