"""Recall@1 and MAP@R: each test image in turn is a query, and all the others are ranked by their distance from it."""

from collections.abc import Iterator

import numpy as np
import torch
from pytorch_metric_learning.utils.accuracy_calculator import mean_average_precision, precision_at_k

from goviz.runs import Run
from goviz.runs.frames import Frame, UnknownPoints
from goviz.runs.retrieval import Retrieval, keep_retrieval, last_epoch_row, stored_retrieval

DISTANCES_AT_A_TIME = 2_000_000
FEWEST_QUERIES_AT_A_TIME = 256  # fewer would leave the matrix product waiting for memory


def retrieval_of(run: Run) -> Retrieval:
    """At its last finished epoch. The run's folder keeps the result."""
    row = last_epoch_row(run)
    if not (values := stored_retrieval(run, row)):
        keep_retrieval(run, row, values := retrieval_in(run.frame(row["step"])))
    return values


def retrieval_in(frame: Frame) -> Retrieval:
    values = retrieval(frame.test.features, frame.test.labels)
    if isinstance(unknown := frame.unknown, UnknownPoints):
        values |= {f"unknown_{name}": value for name, value in retrieval(unknown.features, unknown.classes).items()}
    return values


def retrieval(features: np.ndarray, labels: np.ndarray) -> Retrieval:
    sums, count = np.zeros(2), 0
    for queries, retrieved, label in searches(features, labels):
        sums += len(queries) * _scored(retrieved, label)
        count += len(queries)
    recall_at_1, map_at_r = (sums / count).tolist() if count else (None, None)
    return {"recall_at_1": recall_at_1, "map_at_r": map_at_r}


def searches(features: np.ndarray, labels: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
    """A few queries of one class at a time: their rows, the (queries, R) labels that they retrieve, and their own.

    An image with no other of its class is no query. With one class nothing could go wrong, so there are none.
    The library's own search would hold every query's R neighbours at once, which is gigabytes for 50,000.
    """
    classes, sizes = np.unique(labels, return_counts=True)
    if len(classes) < 2:
        return
    # In float32, the squares of a tight cluster's distances would be lost in those of the features.
    features, labels = features - features.mean(0, np.float64), labels.astype(np.int64)
    squares = np.einsum("nd,nd->n", features, features)
    at_a_time = max(DISTANCES_AT_A_TIME // len(labels), FEWEST_QUERIES_AT_A_TIME)
    others = dict(zip(classes.tolist(), (sizes - 1).tolist(), strict=True))  # R, by class
    by_class = np.argsort(labels, kind="stable")
    for queries in np.split(by_class, range(at_a_time, len(labels), at_a_time)):
        distances = -2 * features[queries] @ features.T  # squared, less each query's own square
        distances += squares
        distances[np.arange(len(queries)), queries] = np.inf
        present, starts = np.unique(labels[queries], return_index=True)
        for label, start, own in zip(present.tolist(), starts, np.split(distances, starts[1:]), strict=True):
            if others[label]:
                yield queries[start : start + len(own)], labels[_ranked(own, others[label])], label


def _ranked(distances: np.ndarray, count: int) -> np.ndarray:
    """The columns of each row's smallest, in order."""
    columns = distances.argpartition(count - 1)[:, :count]
    return np.take_along_axis(columns, np.take_along_axis(distances, columns, 1).argsort(), 1)


def _scored(retrieved: np.ndarray, label: int) -> np.ndarray:
    """Recall@1 and MAP@R of (queries, R) retrieved labels, for queries of one class."""
    found, wanted = torch.from_numpy(retrieved), torch.full((len(retrieved), 1), label)
    relevant = (torch.tensor([label]), torch.tensor([retrieved.shape[1]]))
    over_queries = {"avg_of_avgs": False, "return_per_class": False, "label_comparison_fn": torch.eq}
    recall_at_1 = precision_at_k(found, wanted, k=1, **over_queries)
    map_at_r = mean_average_precision(found, wanted, False, relevant, at_r=True, **over_queries)
    return np.array([recall_at_1, map_at_r])
