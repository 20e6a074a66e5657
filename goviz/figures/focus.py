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
from goviz.runs.frames import Frame, Points, UnlabelledPoints, directions_in
from goviz.runs.watching import Pin

MOST_TRAIL_FRAMES = 48
SMALLEST_DECIMAL_FORCE = 5e-4
SMALLEST_SHOWN_FORCE = 5e-6  # less is rounding, and too little for an arrow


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
    facts, forces = [f"‖x‖ = {radii(feature):.3f}"], []
    if isinstance(points, Points):
        facts += _facts(feature, int(points.labels[row]), frame.marks)
        forces = _forces(terms, points.only(slice(row, row + 1))) if points.has_forces else []
    return Reading(facts, forces, neighbours, len(train.ids))


def _facts(feature: np.ndarray, label: int, marks: dict[str, np.ndarray]) -> list[str]:
    facts = []
    if (directions := directions_in(marks)) is not None:
        angle = degrees_from_class(feature[None], np.array([label]), directions)[0]
        if "directions" in marks:
            facts += [f"‖w‖ = {radii(directions[label]):.3f}", f"angle to w = {angle:.1f}°"]
        else:
            facts.append(f"angle to the class's mean = {angle:.1f}°")
    if "sigma" in marks:
        facts.append(f"σ = {marks['sigma'][label]:.3f}")
    if "centers" in marks:
        facts.append(f"distance to centre = {radii(feature - marks['centers'][label]):.3f}")
    if "ellipses" in marks and len(feature) == 2:
        facts.append("σ = " + ", ".join(f"{sigma:.3f}" for sigma in marks["ellipses"][label]))
    if "ring" in marks:
        facts.append(f"R = {marks['ring'].item():.3f}")
    return facts


def _forces(terms: list[str], point: Points) -> list[tuple[str, str, str]]:
    def shown(part: float) -> str:
        if abs(part) < SMALLEST_SHOWN_FORCE:
            return "0"
        return f"{part:+.3f}" if abs(part) >= SMALLEST_DECIMAL_FORCE else f"{part:+.0e}"

    named = [(f"{term} term", force) for term, force in zip(terms, point.forces[:, 0].tolist(), strict=True)]
    # An older frame above two dimensions has only each term's length, and lengths do not add up.
    if len(terms) > 1 and (point.total is not None or point.features.shape[1] == 2):
        named.append(("total", point.force_of(slice(None))[0].tolist()))
    return [(name, shown(tangential), shown(radial)) for name, (radial, tangential) in named]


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
