"""A feature as a radius and a direction, and a force as its parts along and across that radius."""

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    """Rows scaled to length 1. A zero row points along the first axis, as its polar angle of 0 does."""
    vectors = vectors.astype(np.float64)
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.where(lengths > 0, vectors / np.maximum(lengths, 1e-300), np.eye(1, vectors.shape[-1])[0])


def radii(features: np.ndarray) -> np.ndarray:
    return np.linalg.norm(features.astype(np.float64), axis=-1)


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
    sums = np.zeros((classes, *values.shape[1:]))
    np.add.at(sums, labels, values)
    return (sums.T / np.maximum(np.bincount(labels, minlength=classes), 1)).T


def degrees_from_class(features: np.ndarray, labels: np.ndarray, directions: np.ndarray | None = None) -> np.ndarray:
    """Each feature's angle to its class's direction, by default the class's mean one. Signed in the plane."""
    if directions is None:
        directions = class_means(unit(features), labels, int(labels.max()) + 1)
    along, across = split_along_radius(unit(features), directions[labels]).T
    return np.degrees(np.arctan2(across, along))
