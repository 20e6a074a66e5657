"""The pinned point: the numbers that the formula needs for it, its forces, and where it has been."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from goviz import GovizError
from goviz.figures.overview import evenly
from goviz.figures.shapes import Plane
from goviz.geometry.decomposition import degrees_from_class, radii
from goviz.protocol import Focus, Place, View
from goviz.runs import Run
from goviz.runs.frames import Frame, Points

MOST_TRAIL_FRAMES = 48
SMALLEST_SHOWN_FORCE = 5e-4


def focus_of(run: Run, frame: Frame, view: View, space: Plane | None) -> Focus | None:
    """None if no point is pinned, or if this frame's sample lacks it. Only a `space` of the plane has a trail."""
    points = frame.points(view.split)
    if view.focus is None or (row := _row_of(points, view.focus)) is None:
        return None
    trail = []
    if space:
        for step, feature in _earlier_features(run, frame.step, view.split, view.focus):
            x, y = space.place(feature[None])[0]
            trail.append(Place(step, (float(x), float(y))))
    facts = _facts(points.features[row], int(points.labels[row]), frame.marks)
    return Focus(row, facts, _forces(frame.terms, points.forces[:, row].astype(np.float32)), trail)


def _facts(feature: np.ndarray, label: int, marks: dict[str, np.ndarray]) -> list[str]:
    facts = [f"‖x‖ = {radii(feature):.3f}"]
    if "directions" in marks:
        angle = degrees_from_class(feature[None], np.array([label]), marks["directions"])[0]
        facts += [f"‖w‖ = {radii(marks['directions'][label]):.3f}", f"angle to w = {angle:.1f}°"]
    if "sigma" in marks:
        facts.append(f"σ = {marks['sigma'][label]:.3f}")
    if "centers" in marks:
        facts.append(f"distance to centre = {radii(feature - marks['centers'][label]):.3f}")
    if "ellipses" in marks and len(feature) == 2:
        facts.append("σ = " + ", ".join(f"{sigma:.3f}" for sigma in marks["ellipses"][label]))
    if "ring" in marks:
        facts.append(f"R = {marks['ring'].item():.3f}")
    return facts


def _forces(terms: list[str], forces: np.ndarray) -> list[tuple[str, str, str]]:
    def shown(part: float) -> str:
        return f"{part:+.3f}" if abs(part) >= SMALLEST_SHOWN_FORCE else "0"

    named = [(f"{term} term", force) for term, force in zip(terms, forces, strict=True)]
    if len(terms) > 1:
        named.append(("total", forces.sum(0)))
    return [(name, shown(tangential), shown(radial)) for name, (radial, tangential) in named]


def _earlier_features(run: Run, until: int, split: str, point: int) -> list[tuple[int, np.ndarray]]:
    found = []
    for step in evenly([step for step in run.frame_steps() if step < until], MOST_TRAIL_FRAMES):
        path = run.frame_path(step)
        with suppress(GovizError, OSError):  # an endless run has just thinned its timeline
            if (feature := _feature_in(path, path.stat().st_mtime_ns, split, point)) is not None:
                found.append((step, feature))
    return found


@lru_cache(maxsize=4096)
def _feature_in(path: Path, _modified: int, split: str, point: int) -> np.ndarray | None:
    points = Frame.read(path).points(split)
    row = _row_of(points, point)
    return None if row is None else points.features[row].copy()


def _row_of(points: Points, point: int) -> int | None:
    row = int(np.searchsorted(points.ids, point))
    return row if row < len(points.ids) and points.ids[row] == point else None
