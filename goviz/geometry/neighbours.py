"""Nearest neighbours, by Euclidean distance between the features as they are."""

import numpy as np

from goviz.geometry.decomposition import class_means, radii

NEIGHBOURS = 5
MOST_TREE_DIMENSIONS = 4  # above this, a tree prunes too little to beat a matrix product
FEWEST_FOR_A_LIBRARY = 64  # queries. scikit-learn takes a second to import, which a probe cannot wait for.
ROWS_AT_A_TIME = 2048


def nearest(
    features: np.ndarray, reference: np.ndarray, skipped: int = 0, count: int = NEIGHBOURS
) -> tuple[np.ndarray, np.ndarray]:
    """Distances and rows of the reference, each (N, count) and nearest first. Fewer, if it has fewer.

    The `skipped` nearest are passed over: for features of the reference itself, that is one.
    """
    count = min(count + skipped, len(reference))
    if features.shape[1] <= MOST_TREE_DIMENSIONS or len(features) < FEWEST_FOR_A_LIBRARY:
        from scipy.spatial import KDTree

        return KDTree(reference).query(features, range(skipped + 1, count + 1))
    from sklearn.neighbors import NearestNeighbors

    distances, rows = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(reference).kneighbors(features)
    return distances[:, skipped:], rows[:, skipped:]


def voted(features: np.ndarray, reference: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The label of most of each feature's neighbours. A tie goes to the lowest."""
    return _commonest(np.sort(labels[nearest(features, reference)[1]], 1))


def voted_by_peers(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Likewise, by each one's neighbours among the others. A tie goes to the nearest, since classes may be tiny."""
    _, rows = nearest(features, features, count=NEIGHBOURS + 1)
    # Among copies, a point need not come first in its own list.
    others = np.argsort(rows == np.arange(len(rows))[:, None], 1, kind="stable")[:, :-1]
    return _commonest(labels[np.take_along_axis(rows, others, 1)])


def nearest_mean(features: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """Each feature's class, for more of them than can be compared in pairs."""
    means = class_means(features, labels, classes)
    middle = means.mean(0)  # about which float32 keeps the most digits
    centred = (means - middle).astype(np.float32)
    offsets = np.where(np.bincount(labels, minlength=classes), radii(centred) ** 2 / 2 + centred @ middle, np.inf)
    lots = (features[start : start + ROWS_AT_A_TIME] for start in range(0, len(features), ROWS_AT_A_TIME))
    return np.concatenate([(lot @ centred.T - offsets).argmax(1) for lot in lots])


def _commonest(votes: np.ndarray) -> np.ndarray:
    """Of each row. A tie goes to the first."""
    counts = (votes[:, :, None] == votes[:, None]).sum(2)
    return np.take_along_axis(votes, counts.argmax(1)[:, None], 1)[:, 0]
