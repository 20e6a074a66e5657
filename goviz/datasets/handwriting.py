"""Pictures of digits, prepared as MNIST's were: light on black, scaled into 20 pixels and centred by mass in 28."""

import numpy as np
from PIL import Image

SIDE, BOX = 28, 20
PEN_SHARE = 2.6 / BOX  # of a drawing's longer side. MNIST's median stroke, by `_stroke_width`.
# As shares of the contrast between the paper and the strongest ink.
PAPER_UNEVENNESS = 0.35  # that a picture's edge may have. With more, it is no drawing.
INK_LEVELS = (0.3, 0.7)  # become black and white
FAINTEST_CONTRAST = 24  # in bytes
SPECK_SHARE = 0.03  # of the largest blot's area
FRAME_COVER = 0.9  # of the outline of its own bounding box


def ink_of_picture(grey: Image.Image) -> Image.Image | None:
    """Light on black and cut to the drawing, whatever the colours. None unless it is one, on plain paper."""
    from scipy import ndimage  # slow to import

    pixels = _inside_any_frame(np.asarray(grey, float))
    edge = _edge(pixels)
    paper = np.median(edge)
    strengths = pixels - paper if pixels.max() - paper > paper - pixels.min() else paper - pixels
    contrast = strengths.max()
    if contrast < FAINTEST_CONTRAST or np.quantile(abs(edge - paper), 0.8) > PAPER_UNEVENNESS * contrast:
        return None
    shares = np.interp(strengths / contrast, INK_LEVELS, (0, 1))
    blots, _ = ndimage.label(shares, np.ones((3, 3)))
    areas = np.bincount(blots.ravel(), shares.ravel())
    shares[areas[blots] < SPECK_SHARE * areas.max()] = 0

    ink = Image.fromarray((255 * shares).astype(np.uint8))
    ink = ink.crop(ink.getbbox())
    # A fine pen would all but vanish in 20 pixels.
    if (lacking := round(PEN_SHARE * max(ink.size) - _stroke_width(shares))) > 1:
        ink = Image.fromarray(ndimage.maximum_filter(np.pad(np.asarray(ink), lacking), lacking + 1))
    return ink.crop(ink.getbbox())


def as_digit(ink: Image.Image) -> np.ndarray:
    """(28, 28, 1) bytes."""
    width, height = (max(1, round(side * BOX / max(ink.size))) for side in ink.size)
    small = ink.resize((width, height), Image.Resampling.BOX if max(ink.size) > BOX else Image.Resampling.BILINEAR)
    masses = np.asarray(small, float) + 1e-9
    across, down = np.average(np.arange(width), weights=masses.sum(0)), np.average(range(height), weights=masses.sum(1))
    # By whole pixels, as in MNIST, whose centres of mass lie about pixel 14.
    left, top = np.rint(SIDE / 2 - np.array([across, down])).clip(0, (SIDE - width, SIDE - height)).astype(int).tolist()
    digit = Image.new("L", (SIDE, SIDE))
    digit.paste(small, (left, top))
    return np.asarray(digit)[..., None]


def is_prepared(grey: Image.Image) -> bool:
    """Whether it looks like one of MNIST's own images."""
    return grey.size == (SIDE, SIDE) and np.median(_edge(np.asarray(grey))) < 128


def _inside_any_frame(pixels: np.ndarray) -> np.ndarray:
    """A screenshot's border, or a form's box: a rectangle round most of the picture, with something drawn in it."""
    from scipy import ndimage

    marked = abs(pixels - np.median(pixels)) > FAINTEST_CONTRAST
    blots, _ = ndimage.label(marked, np.ones((3, 3)))
    for number, box in enumerate(ndimage.find_objects(blots), 1):
        blot = blots[box] == number
        if blot.size > pixels.size / 2 and _edge(blot).mean() > FRAME_COVER:
            # Without the frame's own lines, and one more on each side for their blur.
            rows, columns = (np.flatnonzero(blot.mean(axis) < 0.5)[1:-1] for axis in (1, 0))
            if (marked[box] & ~blot).sum() > SPECK_SHARE * blot.sum() and len(rows) and len(columns):
                return pixels[box][np.ix_(rows, columns)]
    return pixels


def _edge(pixels: np.ndarray) -> np.ndarray:
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])


def _stroke_width(shares: np.ndarray) -> float:
    """Twice the ink's area over the length of its outline."""
    return 2 * shares.sum() / np.hypot(*np.gradient(np.pad(shares, 1))).sum()
