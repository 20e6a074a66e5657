"""Test images that are all but copies of training images, and so flatter every measure."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from goviz.datasets import Dataset, Split
from goviz.datasets.decoding import image_of
from goviz.geometry.decomposition import unit
from goviz.photos.suspects import Duplicate
from goviz.progress import Bar

SIDE = 16
# The least cosine of a pair. Pixels find a photo that was scaled or saved again, and a body one cropped or mirrored.
LEAST_BY_PIXELS, LEAST_BY_BODY, SAME = 0.98, 0.87, 0.9999
# Where many images are alike, as handwritten ones are, a pair must also be far closer than the crowd round it.
LARGEST_CROWD, CROWD_SHARE = 20, 0.25
LIKENESSES_AT_A_TIME = 8_000_000


def near_duplicates(dataset: Dataset, outputs: dict[str, np.ndarray] | None) -> list[Duplicate]:
    """Each such test image once, with the likest training image. `outputs` are a pretrained body's."""
    # Within a class, or else the crowd would be of other classes, and every classmate far closer than it.
    crowd = int(np.clip(np.median(np.bincount(dataset.train.labels)) // 2, 2, LARGEST_CROWD))
    with Bar(desc="Looking for near-duplicates", total=len(dataset.test) + len(dataset.train), delay=2) as bar:
        pairs = list(_pairs(_patterns(dataset.test, bar), _patterns(dataset.train, bar), LEAST_BY_PIXELS, crowd))
    if outputs:
        middle = outputs["train"].mean(0)
        pairs += _pairs(outputs["test"] - middle, outputs["train"] - middle, LEAST_BY_BODY, crowd)
    likest = {test: (likeness, test, train) for likeness, test, train in sorted(pairs)}
    return [
        Duplicate(test, int(dataset.test.labels[test]), train, int(dataset.train.labels[train]), likeness)
        for likeness, test, train in sorted(likest.values(), reverse=True)
    ]


def _patterns(split: Split, bar: Bar) -> np.ndarray:
    """(N, SIDE²): small and grey, less their own brightness."""
    patterns = np.empty((len(split), SIDE**2), np.float32)
    for row in range(len(split)):
        (pixels,) = split.read(np.array([row]))
        patterns[row] = np.asarray(image_of(pixels).convert("L").resize((SIDE, SIDE), Image.Resampling.BOX)).ravel()
        bar.update()
    return patterns - patterns.mean(1, keepdims=True)


def _pairs(test: np.ndarray, train: np.ndarray, least: float, crowd: int) -> Iterator[tuple[float, int, int]]:
    test, train = unit(test), unit(train)
    at_a_time = max(1, LIKENESSES_AT_A_TIME // len(train))
    for start in range(0, len(test), at_a_time):
        likenesses = test[start : start + at_a_time] @ train.T
        for row in np.flatnonzero(likenesses.max(1) >= least).tolist():
            likeness, of_crowd = float(likenesses[row].max()), np.partition(likenesses[row], -crowd)[-crowd]
            if likeness >= SAME or 1 - likeness <= CROWD_SHARE * (1 - of_crowd):
                yield min(likeness, 1.0), start + row, int(likenesses[row].argmax())
