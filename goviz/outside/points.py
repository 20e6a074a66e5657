"""A frame from features and labels alone, where goviz has no loss to ask."""

import numpy as np

from goviz.geometry.decomposition import mean_directions
from goviz.geometry.neighbours import MOST_TREE_DIMENSIONS, NEIGHBOURS, nearest_mean, voted_by_peers
from goviz.runs.frames import Frame, Points
from goviz.runs.status import Judge

MOST_COMPARED = 10**11  # pairs of points, times their dimensions: a second or two
LEAST_COST = 64  # of a pair, in dimensions

JUDGING = {
    "k-NN": f"No classifier was seen, so a point's class is the vote of the {NEIGHBOURS} nearest others (k-NN).",
    "nearest mean": "There is no classifier, and too many points for k-NN, so a point's class is the nearest mean's.",
    "classifier": "",
}
ANGLES = "Angles are to the classes' means."


def judge_without_classifier(count: int, dimensions: int) -> Judge:
    is_affordable = dimensions <= MOST_TREE_DIMENSIONS or count**2 * max(dimensions, LEAST_COST) <= MOST_COMPARED
    return "k-NN" if is_affordable else "nearest mean"


def judged(features: np.ndarray, labels: np.ndarray, classes: int, judge: Judge) -> np.ndarray:
    return voted_by_peers(features, labels) if judge == "k-NN" else nearest_mean(features, labels, classes)


def frame_of(
    step: int, ids: np.ndarray, features: np.ndarray, labels: np.ndarray, predictions: np.ndarray, classes: int
) -> Frame:
    """With no forces, and no training points."""
    forces = np.zeros((0, len(ids), 2), np.float16)
    test = Points(ids.astype(np.int32), features, predictions.astype(np.uint16), labels.astype(np.uint16), forces)
    marks = {"mean_directions": mean_directions(features, labels, classes)}
    return Frame(step, [], {"test": test, "train": test.only(slice(0))}, marks)
