"""A feature as a radius and a direction, and a force as its parts along and across that radius."""

import numpy as np

NUMBERS_AT_A_TIME = 500_000  # in float64, all the features at once could be gigabytes
SMALLEST_SINE = 1e-9  # a feature on its class's very direction has no way that is away from it


def unit(vectors: np.ndarray) -> np.ndarray:
    """Rows scaled to length 1. A zero row points along the first axis, as its polar angle of 0 does."""
    vectors = vectors.astype(np.float64)
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.where(lengths > 0, vectors / np.maximum(lengths, 1e-300), np.eye(1, vectors.shape[-1])[0])


def radii(features: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...d,...d->...", features, features, dtype=np.float64))


def in_lots(features: np.ndarray) -> list[slice]:
    """Of their rows."""
    rows = max(1, NUMBERS_AT_A_TIME // features.shape[1])
    return [slice(start, start + rows) for start in range(0, len(features) or 1, rows)]


def split_along_radius(vectors: np.ndarray, features: np.ndarray) -> np.ndarray:
    """(..., N, D) vectors as (..., N, 2): the part along each feature's radius (outwards), and the part across it.

    In the plane the second is signed, anticlockwise. Above two dimensions it has no sign, and is a length.
    """
    outwards = unit(features)
    along = (vectors * outwards).sum(-1)
    if features.shape[1] == 2:
        across = outwards[:, 0] * vectors[..., 1] - outwards[:, 1] * vectors[..., 0]
    else:
        across = radii(vectors - along[..., None] * outwards)
    return np.stack([along, across], -1)


def class_means(values: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """(K, ...) means of (N, ...) values. A class with no points has mean 0."""
    means = np.zeros((classes, *values.shape[1:]))
    for label in np.unique(labels):
        means[label] = values[labels == label].mean(0, np.float64)
    return means


def mean_direction(features: np.ndarray) -> np.ndarray:
    """Every feature counts alike, however long."""
    lengths = radii(features)
    total = np.einsum("n,nd->d", 1 / np.where(lengths > 0, lengths, 1), features)
    total[0] += np.count_nonzero(lengths == 0)  # as in `unit`
    return unit(total)


def mean_directions(features: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """(K, D) float32."""
    return np.array([mean_direction(features[labels == label]) for label in range(classes)], np.float32)


def degrees_from_class(features: np.ndarray, labels: np.ndarray, directions: np.ndarray | None = None) -> np.ndarray:
    """Each feature's angle to its class's direction, by default the class's mean one. Signed in the plane."""
    if directions is None:
        directions = mean_directions(features, labels, int(labels.max()) + 1)
    if features.shape[1] == 2:
        along, across = split_along_radius(unit(features), directions[labels]).T
        return np.degrees(np.arctan2(across, along))
    return np.degrees(np.arccos(_cosines(features, labels, unit(directions))))


def turning_away(vectors: np.ndarray, features: np.ndarray, labels: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """(..., N): the part of (..., N, D) vectors that widens each feature's angle to its class's direction."""
    outwards, inwards = unit(features), unit(directions)[labels]
    away = np.einsum("nd,nd->n", outwards, inwards)[:, None] * outwards - inwards
    return np.einsum("...nd,nd->...n", vectors, away) / np.maximum(radii(away), SMALLEST_SINE)


def _cosines(features: np.ndarray, labels: np.ndarray, units: np.ndarray) -> np.ndarray:
    products = [np.einsum("nd,nd->n", features[lot], units[labels[lot]]) for lot in in_lots(features)]
    lengths = radii(features)
    return np.divide(np.concatenate(products), lengths, out=units[labels, 0], where=lengths > 0).clip(-1, 1)
