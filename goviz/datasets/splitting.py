"""The automatic split. An image's side follows from its own content, so it stays put as the folder changes."""

import math
from collections.abc import Sequence

import numpy as np

TEST_SHARE = 0.2
LEAST_SHARE, MOST_SHARE = 0.1, 1 / 3  # of a class; chance alone could leave a small one with none


def set_aside(digests: Sequence[str], labels: np.ndarray, originals: np.ndarray) -> np.ndarray:
    """(N,) booleans: which images to test on.

    The images are in the order of their digests, and `originals` has the first row with the same content as each.
    """
    lots = np.array([int(digest[:8], 16) for digest in digests]) / 16**8  # from 0 to 1, and ascending
    chosen, kept = [], []
    for label in np.unique(labels):
        distinct = np.unique(originals[labels == label])
        count = np.count_nonzero(lots[distinct] < TEST_SHARE)
        count = np.clip(count, max(1, int(LEAST_SHARE * len(distinct))), math.ceil(MOST_SHARE * len(distinct)))
        chosen.append(distinct[:count])
        kept.append(distinct[-1])  # every class trains, even on a lone image, or on one that another class has too
    return np.isin(originals, np.setdiff1d(np.concatenate(chosen), kept))


def first_copies(contents: Sequence[object]) -> np.ndarray:
    """For each item, the row of the first that equals it."""
    rows: dict[object, int] = {}
    return np.array([rows.setdefault(content, row) for row, content in enumerate(contents)])
