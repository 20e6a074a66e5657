"""The pinned point: the numbers that the formula needs for it, its forces, and where it has been."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from goviz import GovizError
from goviz.figures.overview import evenly
from goviz.geometry.decomposition import degrees_from_class, radii
from goviz.geometry.neighbours import nearest
from goviz.protocol.scenes import Focus, Neighbour, Place, Reading, View
from goviz.runs import Run
from goviz.runs.frames import ALL_TERMS, Frame, Points, UnlabelledPoints, directions_in
from goviz.runs.watching import Pin

MOST_TRAIL_FRAMES = 48


def focus_of(
    run: Run, frame: Frame, view: View, ids: np.ndarray, place: Callable[[np.ndarray], np.ndarray] | None
) -> Focus | None:
    """None if no point is pinned, or if the scene's `ids` lack it. With a way to `place` features, it has a trail."""
    if view.focus is None or (scene_row := _row_of(ids, view.focus)) is None:
        return None
    pin = Pin.of(view.split, view.focus)
    points = frame.sets[pin.split]
    trail = []
    if place and not (pin.split == "unknown" and view.unknown):  # the timeline has no other images
        for step, feature in _earlier_features(run, frame.step, pin):
            x, y = place(feature[None])[0]
            trail.append(Place(step, (float(x), float(y))))
    row = int(np.searchsorted(points.ids, pin.id))
    return Focus(scene_row, reading_of(run, frame, points, row, frame.terms), trail)


def reading_of(run: Run, frame: Frame, points: UnlabelledPoints, row: int, terms: list[str]) -> Reading:
    feature, status, train = points.features[row], run.stored_status(), frame.train
    neighbours = []
    if status.training_points == "images":
        (distances,), (rows,) = nearest(feature[None], train.features, skipped=int(points is train))
        neighbours = [
            Neighbour(int(train.ids[near]), status.class_names[train.labels[near]], f"{distance:.3g}")
            for distance, near in zip(distances, rows, strict=True)
        ]
    one = points.only(slice(row, row + 1)) if isinstance(points, Points) else None
    facts = facts_of(one, frame.marks) if one else [("‖x‖", radii(feature[None]), "")]
    return Reading(
        [(name, values.item(), unit) for name, values, unit in facts],
        [(name, across.item(), along.item()) for name, across, along in (forces_of(one, terms) if one else [])],
        neighbours,
        len(train.ids),
    )


def facts_of(points: Points, marks: dict[str, np.ndarray]) -> list[tuple[str, np.ndarray, str]]:
    """As in a `Reading`, with a value for each point."""
    features, labels = points.features, points.labels
    facts = [("‖x‖", radii(features), "")]
    if (directions := directions_in(marks)) is not None:
        angles = degrees_from_class(features, labels, directions)
        if "directions" in marks:
            facts += [("‖w‖", radii(directions)[labels], ""), ("angle to w", angles, "°")]
        else:
            facts.append(("angle to the class's mean", angles, "°"))
    if "sigma" in marks:
        facts.append(("σ", marks["sigma"][labels], ""))
    if "centers" in marks:
        facts.append(("distance to centre", radii(features - marks["centers"][labels]), ""))
    if "ellipses" in marks and features.shape[1] == 2:
        facts += [("σ₁", marks["ellipses"][labels, 0], ""), ("σ₂", marks["ellipses"][labels, 1], "")]
    if "ring" in marks:
        facts.append(("R", np.full(len(labels), marks["ring"].item()), ""))
    return [(name, values.astype(np.float32), unit) for name, values, unit in facts]


def forces_of(points: Points, terms: list[str]) -> list[tuple[str, np.ndarray, np.ndarray]]:
    """Likewise."""
    named = points.named_forces(terms, points.features.shape[1]) if points.has_forces else {}
    return [("total" if term == ALL_TERMS else f"{term} term", each[:, 1], each[:, 0]) for term, each in named.items()]


def _earlier_features(run: Run, until: int, pin: Pin) -> list[tuple[int, np.ndarray]]:
    found = []
    for step in evenly([step for step in run.frame_steps() if step < until], MOST_TRAIL_FRAMES):
        path = run.frame_path(step)
        with suppress(GovizError, OSError):  # an endless run has just thinned its timeline
            if (feature := _feature_in(path, path.stat().st_mtime_ns, pin)) is not None:
                found.append((step, feature))
    return found


@lru_cache(maxsize=4096)
def _feature_in(path: Path, _modified: int, pin: Pin) -> np.ndarray | None:
    points = Frame.read(path).sets[pin.split]
    row = _row_of(points.ids, pin.id)
    return None if row is None else points.features[row].copy()


def _row_of(ids: np.ndarray, point: int) -> int | None:
    row = int(np.searchsorted(ids, point))
    return row if row < len(ids) and ids[row] == point else None
