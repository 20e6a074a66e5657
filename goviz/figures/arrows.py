"""Forces as arrows: which points get them, and how long they are."""

import numpy as np

from goviz.figures.layouts import Layout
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


def terms_in(view: View) -> slice:
    return slice(view.term, view.term + 1) if isinstance(view.term, int) else slice(None)


def scattered_arrows(layout: Layout, points: Points, view: View, picked: list[int], scale: float | None) -> Arrows:
    spread = layout.xy if layout.unturned is None else layout.unturned  # or the arrows would hop as it turns
    rows = _one_in_each_cell(spread, layout.axes.range, points.ids, np.isin(points.labels, picked))
    usual_force = np.quantile(_strengths(points, view)[rows], USUAL_QUANTILE) if len(rows) else 0
    scale = scale or USUAL_LENGTH / max(float(usual_force), FAINTEST_FORCE)
    return _arrows(layout, points, view, rows, scale, LONGEST)


def pinned_arrows(layout: Layout, points: Points, view: View, row: int, scale: float | None) -> Arrows:
    scale = scale or PINNED_LENGTH / max(float(_strengths(points, view)[row]), FAINTEST_FORCE)
    return _arrows(layout, points, view, np.array([row]), scale, LONGEST_PINNED)


def arrows_when_pinned(layout: Layout, points: Points, view: View) -> np.ndarray:
    """(N, 2, 2): each point's vectors, as `pinned_arrows` would give them."""
    scales = PINNED_LENGTH / np.maximum(_strengths(points, view), FAINTEST_FORCE)
    return _vectors(layout, points, view, scales[:, None, None], LONGEST_PINNED)


def probe_arrows(layout: Layout, probe: Points, test: Points, view: View) -> Arrows:
    """A force below the test images' mean is drawn shorter, so that the arrows grow as a probe goes wrong."""
    usual, own = (float(_strengths(points, view).mean()) for points in (test, probe))
    return pinned_arrows(layout, probe, view, 0, PINNED_LENGTH / max(usual, own, FAINTEST_FORCE))


def _strengths(points: Points, view: View) -> np.ndarray:
    return radii(points.force_of(terms_in(view)))


def _one_in_each_cell(xy: np.ndarray, edges: Range, ids: np.ndarray, eligible: np.ndarray) -> np.ndarray:
    """Rows spread over the picture. A plain sample's arrows would bury the tight clusters."""
    # An image keeps its rank from frame to frame, so the arrows do not hop between points.
    ranks = np.random.default_rng(0).random(ids.max() + 1)[ids]
    by_rank = np.flatnonzero(eligible)[np.argsort(ranks[eligible])]
    left, right, bottom, top = edges
    columns, lines = np.floor(GRID_CELLS * xy[by_rank] / (right - left, top - bottom)).T
    _, firsts = np.unique(columns + 1j * lines, return_index=True)
    return by_rank[np.sort(firsts)[:MOST_ARROWS]]


def _arrows(layout: Layout, points: Points, view: View, rows: np.ndarray, scale: float, longest: float) -> Arrows:
    return Arrows(rows.astype(np.int32), _vectors(layout, points.only(rows), view, scale, longest), scale)


def _vectors(layout: Layout, points: Points, view: View, scale: float | np.ndarray, longest: float) -> np.ndarray:
    assert layout.pushes
    vectors = scale * layout.pushes(points, terms_in(view))
    # Each is cut short by itself, or a long radial arrow would shorten its tangential one.
    vectors *= (longest / np.maximum(radii(vectors), longest))[..., None]
    return vectors.astype(np.float32)
