"""Whether a difference is noise. Other seeds would give other results, and so would other test images."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from goviz.geometry.comparison import SIGNIFICANCE


class Estimate(NamedTuple):
    """A measure on some images. The squares of their `influences` add up to its variance over such sets of images."""

    value: float
    influences: np.ndarray

    @classmethod
    def of_means(cls, scores: np.ndarray, groups: np.ndarray) -> "Estimate":
        """The mean of the groups' mean scores."""
        _, places, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        means = np.bincount(places, scores) / sizes
        scales = len(sizes) * np.sqrt(sizes * np.maximum(sizes - 1, 1))
        return cls(float(means.mean()), (scores - means[places]) / scales[places])


def margin(first: Sequence[Estimate], second: Sequence[Estimate], comparisons: int) -> float:
    """The largest gap between two entrants' means that is noise. Each has an estimate a seed, on the same images.

    The images are paired, since most are as hard for one as for the other. The level is shared out among all the
    comparisons (Bonferroni), and the degrees of freedom are Satterthwaite's.
    """
    paired = np.mean([each.influences for each in first], 0) - np.mean([each.influences for each in second], 0)
    variances, freedoms = [(paired**2).sum()], [max(len(paired) - 1, 1)]
    for seeds in (first, second):
        if len(seeds) > 1:
            variances.append(np.var([each.value for each in seeds], ddof=1) / len(seeds))
            freedoms.append(len(seeds) - 1)
    if not (variance := sum(variances)):
        return 0
    freedom = variance**2 / (np.square(variances) / freedoms).sum()
    return float(stdtrit(freedom, 1 - SIGNIFICANCE / 2 / comparisons) * np.sqrt(variance))
