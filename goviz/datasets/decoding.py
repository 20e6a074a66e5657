"""Image files as square RGB bytes."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from goviz import GovizError

FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")
ENDINGS = frozenset(
    f".{ending}"
    for ending in "jpg jpeg jpe jfif png bmp gif tif tiff webp ppm pgm pbm avif heic heif hif".split()  # noqa: SIM905
)
MOST_PIXELS = 256_000_000  # phones take 200 million, which Pillow would refuse
OUTLYING_SHARE = 0.001  # of an image's pixels at either end, so that one hot pixel cannot darken a data set


class Levels(NamedTuple):
    """The values that become black and white, in a grey image of more than 8 bits."""

    black: float
    white: float


SIXTEEN_BITS = Levels(0, 65535)


class UnreadableImage(GovizError):
    pass


@contextmanager
def opened(path: str, content: bytes | None = None) -> Iterator[Image.Image]:
    """With only its header read. Given its `content`, the path is only its name."""
    Image.MAX_IMAGE_PIXELS = MOST_PIXELS  # Pillow has the one limit for the whole process
    try:
        with _open(path if content is None else BytesIO(content)) as image:
            if image.width * image.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError as error:
        raise GovizError(f"{path} has more than {MOST_PIXELS // 10**6} megapixels, which is the limit.") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise UnreadableImage(f"{path} cannot be read as an image. {_cause(error)}") from error


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}."
    return f"It is damaged, or is none of {', '.join(FORMATS)} and HEIC."


def _open(file: str | BytesIO) -> Image.Image:
    try:
        return Image.open(file, formats=FORMATS)
    except UnidentifiedImageError:
        from pillow_heif import HeifImageFile  # libheif is large, and only an iPhone's photos need it

        if isinstance(file, BytesIO):
            file.seek(0)
        return HeifImageFile(file)


def is_deep(image: Image.Image) -> bool:
    """Grey, in 16 or 32 bits or floating point. Pillow's `convert` would clip those rather than scale them."""
    return image.mode[0] in "IF"


def read_square(path: str, size: int) -> np.ndarray:
    with opened(path) as image:
        return squared(flattened(image, size), size)


def flattened(image: Image.Image, size: int, ground: str = "white") -> Image.Image:
    """Upright, and with nothing transparent: RGB, grey or floating point. It will be scaled to about `size`."""
    image.draft(None, (2 * size, 2 * size))  # lets a large JPEG decode at a fraction of its size
    ImageOps.exif_transpose(image, in_place=True)
    if is_deep(image):
        return Image.fromarray(np.asarray(image, np.float32))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, ground), image.convert("RGBA"))
    return image if image.mode in ("L", "RGB") else image.convert("RGB")


def squared(image: Image.Image, size: int) -> np.ndarray:
    """Scaled to cover the square, and cut to its middle.

    (size, size, 1 or 3) bytes or, for a deep image, (size, size, 1) float32 in the file's own units.
    """
    if image.size != (size, size):
        image = ImageOps.fit(image, (size, size))
    return np.asarray(image).reshape(size, size, -1)


class Framing(NamedTuple):
    """How a pretrained network's images were cut, in timm's terms."""

    crop_pct: float  # the share of the scaled image's side that is kept
    crop_mode: str  # "center" scales the shorter side, and "squash" both
    interpolation: str


def framed(image: Image.Image, size: int, framing: Framing) -> Image.Image:
    """As torchvision's Resize and CenterCrop would make it, without scaling what is then cut off."""
    side = max(size, int(size / framing.crop_pct))
    scaled = [side if framing.crop_mode == "squash" else int(side * length / min(image.size)) for length in image.size]
    corner = np.round((np.array(scaled) - size) / 2)
    box = (np.array([corner, corner + size]) * image.size / scaled).ravel().tolist()
    return image.resize((size, size), Image.Resampling[framing.interpolation.upper()], box)


def image_of(pixels: np.ndarray) -> Image.Image:
    """Of (height, width) or (height, width, channels) bytes."""
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)


def levels_of(square: np.ndarray) -> Levels | None:
    finite = square[np.isfinite(square)]
    return Levels(*map(float, np.quantile(finite, [OUTLYING_SHARE, 1 - OUTLYING_SHARE]))) if finite.size else None


def shared_levels(each: Iterable[Levels | None]) -> Levels:
    """One scale for a whole data set, so that a darker image stays darker."""
    known = [levels for levels in each if levels] or [SIXTEEN_BITS]
    return Levels(min(levels.black for levels in known), max(levels.white for levels in known))


def as_bytes(square: np.ndarray, levels: Levels) -> np.ndarray:
    if square.dtype == np.uint8:
        return square
    shares = (square.astype(np.float64) - levels.black) / (levels.white - levels.black or 1)
    return np.rint(255 * np.nan_to_num(shares).clip(0, 1)).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class ImageFiles:
    """Stands in for an array of images too large to hold. Indexing it with an array of ids decodes those."""

    paths: list[str]
    size: int
    levels: Levels = SIXTEEN_BITS

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.paths), self.size, self.size, 3)

    def __getitem__(self, ids: slice | np.ndarray) -> Any:
        if isinstance(ids, slice):
            return replace(self, paths=self.paths[ids])
        images = np.empty((len(ids), *self.shape[1:]), np.uint8)
        for row, each in enumerate(ids):
            images[row] = as_bytes(read_square(self.paths[each], self.size), self.levels)
        return images
