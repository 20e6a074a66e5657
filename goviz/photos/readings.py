"""The ways to read a feature space for each aim.

Some losses shape only directions, and others lengths too. So each gets the reading that suits it on validation images.
"""

from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from goviz.geometry.decomposition import unit
from goviz.geometry.rejection import Score, scores_of
from goviz.inference.retrieval import searches
from goviz.photos.noise import Estimate
from goviz.photos.rankings import SCORES
from goviz.runs.frames import Frame, UnknownPoints

BY_COSINE = "cosine"
READINGS = {
    "classify": ("classifier",),
    "retrieve": ("distance", BY_COSINE),
    "reject": ("distance", BY_COSINE, "norm", "confidence"),
}


def estimate(aim: str, reading: str, frame: Frame) -> Estimate | None:
    """None if these images, or this loss, cannot be read so."""
    if reading == BY_COSINE:
        frame = replace(
            frame, sets={name: replace(each, features=unit(each.features)) for name, each in frame.sets.items()}
        )
    if aim == "classify":
        return Estimate.of_means(frame.test.labels == frame.test.predictions, frame.test.labels)
    if aim == "reject":
        return _auroc(frame, SCORES[reading])
    if isinstance(unknown := frame.unknown, UnknownPoints):
        return _map_at_r(unknown.features, unknown.classes)
    return _map_at_r(frame.test.features, frame.test.labels)


def _map_at_r(features: np.ndarray, labels: np.ndarray) -> Estimate | None:
    precisions = np.full(len(labels), np.nan)
    for queries, retrieved, label in searches(features, labels):
        hits = retrieved == label
        precisions[queries] = (hits * hits.cumsum(1) / np.arange(1, 1 + hits.shape[1])).mean(1)
    if not len(precisions := precisions[~np.isnan(precisions)]):
        return None
    value, as_query = Estimate.of_means(precisions, np.zeros(len(precisions)))
    return Estimate(value, 2 * as_query)  # an image has as much effect again among the others' results


def _auroc(frame: Frame, score: Score) -> Estimate | None:
    """By DeLong's placements: for each image, the share of the other kind that it is rightly ordered with."""
    assert frame.unknown
    known, unknown = scores_of(frame.test, frame, score), scores_of(frame.unknown, frame, score)
    if known is None or unknown is None:
        return None
    ranks = rankdata(np.concatenate([known, unknown]))
    of_known = (ranks[: len(known)] - rankdata(known)) / len(unknown)
    of_unknown = 1 - (ranks[len(known) :] - rankdata(unknown)) / len(known)
    value, halves = Estimate.of_means(np.concatenate([of_known, of_unknown]), np.arange(len(ranks)) < len(known))
    return Estimate(value, 2 * halves)  # either kind's mean is the whole area
