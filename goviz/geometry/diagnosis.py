"""Name what has gone wrong with a feature space, and what to try."""

from typing import NamedTuple

import numpy as np

from goviz.geometry.measures import balanced_accuracy, confusion
from goviz.phrases import some
from goviz.runs import Run
from goviz.runs.frames import Points
from goviz.runs.status import NOTABLE_IMBALANCE

NEGLECTED_RECALL = 0.1


class Diagnosis(NamedTuple):
    finding: str = ""
    advice: str = ""  # about goviz's own settings


def diagnosis_of(run: Run) -> str:
    """Of the last finished epoch. Before that, features always look wrong."""
    status = run.status()
    if not status.epochs_done or run.first_config.is_imported:
        return ""
    finding, advice = diagnose(run.last_epoch_frame().test, status.class_names)
    return (finding if run.first_config.is_outside else finding + advice).strip()


def diagnose(points: Points, class_names: list[str]) -> Diagnosis:
    """Empty when nothing is wrong."""
    features, classes = points.features.astype(np.float64), len(class_names)
    if features.var(0).sum() <= 1e-3 * (features**2).sum(1).mean():
        return Diagnosis(
            "The features have collapsed: every image lands on almost the same point. ",
            "Lower the weight of the term that pulls points together, or the learning rate.",
        )
    counts = confusion(points, classes)
    sizes = counts.sum(1)
    balanced, neglected = balanced_accuracy(points), _neglected(counts, class_names)
    if balanced < 1 / classes + min(0.5 / classes, 0.05):
        return Diagnosis(
            f"Accuracy is at chance ({balanced:.0%} over {classes} classes, each counted equally). {neglected}",
            "Check that the learning rate is neither 0 nor huge and that the gradient cap is on, or try another seed.",
        )
    # Two classes that share a place lose half of their points to each other.
    swapped = np.triu((counts + counts.T) / np.maximum(sizes[:, None] + sizes, 1), 1)
    swapped[np.minimum.outer(sizes, sizes) < 10] = 0
    first, second = np.unravel_index(swapped.argmax(), swapped.shape)
    if swapped[first, second] > 0.35:
        return Diagnosis(
            f"Classes {class_names[first]} and {class_names[second]} have merged: {swapped[first, second]:.0%} of "
            "their images are taken for each other. ",
            "Train longer, lower the learning rate, a margin or λ, or try another seed.",
        )
    if neglected and points.accuracy - balanced >= NOTABLE_IMBALANCE:
        return Diagnosis(
            f"{neglected}Accuracy is {points.accuracy:.0%}, but balanced accuracy is only {balanced:.0%}. ",
            "Give a rare class more images.",
        )
    return Diagnosis(neglected, neglected and "Train longer, or try another seed.")


def _neglected(counts: np.ndarray, class_names: list[str]) -> str:
    """A sentence that names the classes which are all but never recognised, if there are any."""
    right, sizes = counts.diagonal(), counts.sum(1)
    classes = np.flatnonzero(right < NEGLECTED_RECALL * sizes)
    if not len(classes):
        return ""
    named = some([f"{class_names[k]} ({right[k]} of {sizes[k]} right)" for k in classes])
    return f"The network hardly ever recognises {named}. "
