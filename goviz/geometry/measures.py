"""Measures of a feature space."""

from typing import NamedTuple

import numpy as np

from goviz.geometry.decomposition import degrees_from_class, mean_direction, radii
from goviz.geometry.neighbours import voted, voted_by_peers
from goviz.geometry.rejection import unknown_aurocs
from goviz.runs.frames import Frame, Points
from goviz.runs.status import Judge

SILHOUETTE_POINTS = 2000  # its cost is quadratic
SILHOUETTE_LOTS = 32  # so that the distances stay in the cache


class Measure(NamedTuple):
    label: str
    format: str


# These take seconds, so they are not found at every epoch: see `goviz.inference.retrieval`.
RETRIEVAL = {
    "recall_at_1": Measure("Recall@1", ".2%"),
    "map_at_r": Measure("MAP@R", ".2%"),
    "unknown_recall_at_1": Measure("Recall@1, unknown classes", ".2%"),
    "unknown_map_at_r": Measure("MAP@R, unknown classes", ".2%"),
}
# What people choose a loss for. Higher is better.
MERITS = RETRIEVAL | {
    "unknown_auroc_knn": Measure("AUROC by distance", ".3f"),
    "unknown_auroc_norm": Measure("AUROC by norm", ".3f"),
    "unknown_auroc_confidence": Measure("AUROC by confidence", ".3f"),
    "balanced_accuracy": Measure("Balanced accuracy", ".2%"),
    "accuracy": Measure("Accuracy", ".2%"),
}
# These describe the picture, and no value is the best: a tight class is not a better one.
SHAPES = {
    "knn_accuracy": Measure("k-NN accuracy", ".2%"),
    "angular_spread": Measure("Angular spread (°)", ".2f"),
    "radial_spread": Measure("Radial spread", ".3f"),
    "smallest_angle": Measure("Smallest angle (°)", ".1f"),
    "scatter_ratio": Measure("Within/between", ".3f"),
    "silhouette": Measure("Silhouette", ".3f"),
}
MEASURES = MERITS | SHAPES
BY_EPOCH = {name: measure for name, measure in MEASURES.items() if name not in RETRIEVAL}


class Cluster(NamedTuple):
    """One class's features, summed up."""

    size: int
    mean: np.ndarray
    direction: np.ndarray
    angular_spread: float  # the root mean square of the angles to that, in degrees
    radial_spread: float  # std(‖x‖) / mean(‖x‖)
    scatter: float  # the squared distances to the mean

    @classmethod
    def of(cls, features: np.ndarray) -> "Cluster":
        mean, lengths, direction = features.mean(0, np.float64), radii(features), mean_direction(features)
        angles = degrees_from_class(features, np.zeros(len(features), int), direction[None])
        spreads = np.sqrt((angles**2).mean()), lengths.std() / lengths.mean()
        return cls(len(features), mean, direction, *spreads, (radii(features - mean.astype(features.dtype)) ** 2).sum())


def needs_unknowns(measure: str) -> bool:
    return measure.startswith("unknown_")


def measure_frame(frame: Frame) -> dict[str, float | None]:
    return measure(
        frame.test, voted(frame.test.features, frame.train.features, frame.train.labels)
    ) | measure_rejection(frame)


def measure_test_alone(frame: Frame, judge: Judge) -> dict[str, float | None]:
    """For a run with no fixed training points. The test points vote on each other, unless they are too many."""
    test = frame.test
    if judge == "classifier":
        return measure(test, voted_by_peers(test.features, test.labels))
    return measure(test, test.predictions if judge == "k-NN" else None)


def measure_rejection(frame: Frame) -> dict[str, float | None]:
    return {f"unknown_auroc_{score}": area for score, area in unknown_aurocs(frame).items()}


def measure(test: Points, votes: np.ndarray | None) -> dict[str, float | None]:
    """None of these changes when the picture is scaled. One that is undefined, as for collapsed features, is None.

    `votes` are the classes that each point's neighbours give it.
    """
    features, labels = test.features, test.labels
    few = np.random.default_rng(0).permutation(len(labels))[:SILHOUETTE_POINTS]
    with np.errstate(all="ignore"):
        # A class at a time, since all the features in float64 several times over can be gigabytes.
        clusters = [Cluster.of(features[labels == label]) for label in np.unique(labels)]
        sizes, means, directions, angular_spreads, radial_spreads, scatters = map(np.array, zip(*clusters, strict=True))
        cosines = (directions @ directions.T)[np.triu_indices(len(clusters), 1)]
        between = sizes @ ((means - np.average(means, 0, sizes)) ** 2).sum(1)
        values = {
            "accuracy": test.accuracy,
            "balanced_accuracy": balanced_accuracy(test),
            "knn_accuracy": np.nan if votes is None else (votes == labels).mean(),
            "angular_spread": angular_spreads.mean(),
            "radial_spread": radial_spreads.mean(),
            "smallest_angle": np.degrees(np.arccos(cosines.max().clip(-1, 1))) if len(cosines) else np.nan,
            "scatter_ratio": scatters.sum() / between,
            "silhouette": silhouette(features[few], labels[few]),
        }
    return {name: float(value) if np.isfinite(value) else None for name, value in values.items()}


def silhouette(features: np.ndarray, labels: np.ndarray) -> float:
    """scikit-learn's value, whose import would add a second to every `goviz train`."""
    _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if not 1 < len(sizes) < len(labels):
        return np.nan
    order = classes.argsort()
    features, classes = features[order].astype(float), classes[order]
    squares, starts, lots = (features**2).sum(1), sizes.cumsum() - sizes, []
    for rows in np.array_split(np.arange(len(classes)), SILHOUETTE_LOTS):
        distances = np.sqrt((squares[rows, None] + squares - 2 * features[rows] @ features.T).clip(0))
        distances[np.arange(len(rows)), rows] = 0
        lots.append(np.add.reduceat(distances, starts, 1))
    sums, own = np.concatenate(lots), (np.arange(len(classes)), classes)  # (N, K) of the distances to each class
    within = sums[own] / (sizes[classes] - 1)
    sums[own] = np.inf
    nearest = (sums / sizes).min(1)
    return float(np.nan_to_num((nearest - within) / np.maximum(within, nearest)).mean())  # 0 for a class of one


def balanced_accuracy(points: Points) -> float:
    """The mean recall of the classes that are there. A rare class counts as much as a common one."""
    return float(np.nanmean(class_recalls(points)))


def named_recalls(points: Points, class_names: list[str]) -> dict[str, float]:
    recalls = zip(class_names, class_recalls(points).tolist(), strict=False)
    return {name: recall for name, recall in recalls if not np.isnan(recall)}


def class_recalls(points: Points) -> np.ndarray:
    """By label. NaN for a class with no points."""
    sizes = np.bincount(points.labels)
    right = np.bincount(points.labels, points.labels == points.predictions)
    return right / np.where(sizes, sizes, np.nan)


def confusion(points: Points, classes: int) -> np.ndarray:
    """Counts by (label, prediction)."""
    cells = points.labels.astype(np.int64) * classes + points.predictions
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)
