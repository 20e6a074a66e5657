"""Forces as arrows: which points get them, and how long they are."""

import numpy as np

from goviz.figures.shapes import Plane
from goviz.geometry.decomposition import radii
from goviz.protocol.basics import Range
from goviz.protocol.scenes import Arrows, View
from goviz.runs.frames import Points

MOST_ARROWS = 90
GRID_CELLS = 20  # along each side of the picture
USUAL_QUANTILE = 0.8
FAINTEST_FORCE = 1e-4  # anything less is rounding, and is not blown up to an arrow
# As shares of the panel's shorter side.
USUAL_LENGTH, LONGEST = 0.055, 0.09
PINNED_LENGTH, LONGEST_PINNED = 0.17, 0.35


def scattered_arrows(
    space: Plane, points: Points, view: View, edges: Range, picked: list[int], scale: float | None
) -> Arrows:
    forces = _forces(points, view)
    rows = _one_in_each_cell(space.place(points.features), edges, points.ids, np.isin(points.labels, picked))
    usual_force = np.quantile(radii(forces[rows]), USUAL_QUANTILE) if len(rows) else 0
    scale = scale or USUAL_LENGTH / max(float(usual_force), FAINTEST_FORCE)
    return _arrows(space, points, forces, rows, scale, LONGEST)


def pinned_arrows(space: Plane, points: Points, view: View, row: int, scale: float | None) -> Arrows:
    forces = _forces(points, view)
    scale = scale or PINNED_LENGTH / max(float(radii(forces[row])), FAINTEST_FORCE)
    return _arrows(space, points, forces, np.array([row]), scale, LONGEST_PINNED)


def probe_arrows(space: Plane, probe: Points, test: Points, view: View) -> Arrows:
    """A force below the test images' mean is drawn shorter, so that the arrows grow as a probe goes wrong."""
    usual, own = (float(radii(_forces(points, view)).mean()) for points in (test, probe))
    return pinned_arrows(space, probe, view, 0, PINNED_LENGTH / max(usual, own, FAINTEST_FORCE))


def _forces(points: Points, view: View) -> np.ndarray:
    """(N, 2): radial and tangential, of the terms that the view asks for."""
    terms = slice(view.term, view.term + 1) if isinstance(view.term, int) else slice(None)
    return points.forces[terms].astype(np.float32).sum(0)


def _one_in_each_cell(xy: np.ndarray, edges: Range, ids: np.ndarray, eligible: np.ndarray) -> np.ndarray:
    """Rows spread over the picture. A plain sample's arrows would bury the tight clusters."""
    # An image keeps its rank from frame to frame, so the arrows do not hop between points.
    ranks = np.random.default_rng(0).random(ids.max() + 1)[ids]
    by_rank = np.flatnonzero(eligible)[np.argsort(ranks[eligible])]
    left, right, bottom, top = edges
    columns, lines = np.floor(GRID_CELLS * xy[by_rank] / (right - left, top - bottom)).T
    _, firsts = np.unique(columns + 1j * lines, return_index=True)
    return by_rank[np.sort(firsts)[:MOST_ARROWS]]


def _arrows(space: Plane, points: Points, forces: np.ndarray, rows: np.ndarray, scale: float, longest: float) -> Arrows:
    # Each is cut short by itself, or a long radial arrow would shorten its tangential one.
    lengths = np.clip(forces[rows] * scale, -longest, longest)  # (N, 2), signed
    vectors = lengths[:, :, None] * space.radial_and_tangential(points.features[rows])
    return Arrows(rows.astype(np.int32), vectors.astype(np.float32), scale)
