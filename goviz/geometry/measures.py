"""Measures of a feature space. None uses the loss's own parameters, and none changes when the picture is scaled."""

import warnings
from typing import NamedTuple

import numpy as np

from goviz.geometry.decomposition import class_means, degrees_from_class, radii, unit
from goviz.runs.frames import Frame, Points

NEIGHBOURS = 5
SILHOUETTE_POINTS = 2000  # its cost is quadratic


class Measure(NamedTuple):
    label: str
    format: str
    higher_is_better: bool


MEASURES = {
    "accuracy": Measure("Accuracy", ".2%", True),
    "balanced_accuracy": Measure("Balanced accuracy", ".2%", True),
    "knn_accuracy": Measure("k-NN accuracy", ".2%", True),
    "angular_spread": Measure("Angular spread (°)", ".2f", False),
    "radial_spread": Measure("Radial spread", ".3f", False),
    "smallest_angle": Measure("Smallest angle (°)", ".1f", True),
    "scatter_ratio": Measure("Within/between", ".3f", False),
    "silhouette": Measure("Silhouette", ".3f", True),
}


def measure_frame(frame: Frame) -> dict[str, float | None]:
    return measure(frame.test, frame.train)


def measure(test: Points, train: Points) -> dict[str, float | None]:
    """Every measure of the test points. One that is undefined, as for collapsed features, is None."""
    # Imported here because it takes a second, and the web process only needs the table above.
    from sklearn import config_context
    from sklearn.metrics import silhouette_score
    from sklearn.neighbors import KNeighborsClassifier

    present, labels = np.unique(test.labels, return_inverse=True)
    features, classes = test.features.astype(np.float64), len(present)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # it takes many small classes for a regression
        neighbours = KNeighborsClassifier(min(NEIGHBOURS, len(train.ids))).fit(train.features, train.labels)
        knn_accuracy = neighbours.score(test.features, test.labels)
    directions = unit(class_means(unit(features), labels, classes))
    cosines = (directions @ directions.T)[np.triu_indices(classes, 1)]
    own_means = class_means(features, labels, classes)[labels]
    few = np.random.default_rng(0).permutation(len(labels))[:SILHOUETTE_POINTS]
    has_silhouette = 1 < len(np.unique(labels[few])) < len(few)
    with np.errstate(all="ignore"), config_context(working_memory=2):  # MB: the distances then stay in the cache
        values = {
            "accuracy": test.accuracy,
            "balanced_accuracy": balanced_accuracy(test),
            "knn_accuracy": knn_accuracy,
            "angular_spread": np.sqrt(class_means(degrees_from_class(features, labels) ** 2, labels, classes)).mean(),
            "radial_spread": radial_spread(features, labels),
            "smallest_angle": np.degrees(np.arccos(cosines.max().clip(-1, 1))) if classes > 1 else np.nan,
            "scatter_ratio": ((features - own_means) ** 2).sum() / ((own_means - features.mean(0)) ** 2).sum(),
            "silhouette": silhouette_score(features[few], labels[few]) if has_silhouette else np.nan,
        }
    return {name: float(value) if np.isfinite(value) else None for name, value in values.items()}


def balanced_accuracy(points: Points) -> float:
    """The mean recall of the classes that are there. A rare class counts as much as a common one."""
    sizes = np.bincount(points.labels)
    right = np.bincount(points.labels, points.labels == points.predictions)
    return float((right[sizes > 0] / sizes[sizes > 0]).mean())


def radial_spread(features: np.ndarray, labels: np.ndarray) -> float:
    """std(‖x‖) / mean(‖x‖), averaged over classes."""
    lengths = radii(features)
    return float(np.mean([lengths[labels == k].std() / lengths[labels == k].mean() for k in np.unique(labels)]))


def confusion(points: Points, classes: int) -> np.ndarray:
    """Counts by (label, prediction)."""
    cells = points.labels.astype(np.int64) * classes + points.predictions
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)
