"""An order of the classes round the circle, in which those that look alike are neighbours.

In the plane a class has only two neighbours. An image between two classes that lie apart must land on a third.
"""

import numpy as np
import torch
from torch.nn import functional as F

from goviz.training.batches import Batches

MOST_IMAGES, NEIGHBOURS = 3000, 5
SIDE = 14  # pixels, at which images are compared


def places_by_likeness(batches: Batches) -> np.ndarray:
    """Each class's place. It follows from the training images alone, so every loss and seed has the same."""
    counts = _neighbour_counts(batches)
    shares = counts / counts.sum(1, keepdims=True).clip(1)
    # The root lets a class with few look-alikes have them beside it too.
    return best_circle(np.sqrt(shares + shares.T)).argsort()


def best_circle(likeness: np.ndarray) -> np.ndarray:
    """An order from class 0, with a sum of neighbours' likeness that no reversal of a stretch improves (2-opt)."""
    order, improved = np.arange(len(likeness)), True
    while improved:
        improved = False
        for start in range(1, len(order) - 1):
            before, first = order[start - 1 : start + 1]
            lasts, afters = order[start:], np.roll(order, -1)[start:]
            gains = (
                likeness[before, lasts] + likeness[first, afters] - likeness[before, first] - likeness[lasts, afters]
            )
            if gains.max() > 1e-9:
                end = start + gains.argmax() + 1
                order[start:end], improved = order[start:end][::-1], True
    return order


def _neighbour_counts(batches: Batches) -> np.ndarray:
    """(K, K): how often an image of one class has one of another among its nearest."""
    dataset = batches.dataset
    ids = np.setdiff1d(np.arange(len(dataset.train.labels)), dataset.left_out)
    ids = np.sort(np.random.default_rng(0).permutation(ids)[:MOST_IMAGES])
    # A frozen body's outputs are vectors already.
    small = (
        each if each.ndim == 2 else F.adaptive_avg_pool2d(each.cpu(), SIDE) for each in batches.plain("train", ids)
    )
    vectors = torch.cat([each.cpu().flatten(1) for each in small])
    vectors = F.normalize(vectors - vectors.mean(0))
    nearest = (vectors @ vectors.T).topk(min(NEIGHBOURS + 1, len(ids))).indices[:, 1:].numpy()
    labels, counts = dataset.train.labels[ids], np.zeros((len(dataset.class_names),) * 2)
    np.add.at(counts, (labels[:, None], labels[nearest]), 1)
    return counts
