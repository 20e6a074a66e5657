"""A threshold on a score: who gets through it, and the part of the plane that it accepts."""

import math
from dataclasses import dataclass

import numpy as np

from goviz.figures.shapes import Plane, level_shapes, turn_from_the_seam
from goviz.geometry.decomposition import radii
from goviz.geometry.rejection import Score, can_reject, closeness, kept_scores, roc_of
from goviz.protocol.scenes import Shape, Threshold, View
from goviz.runs.frames import Frame, Points, UnlabelledPoints, kept_with_frame

ROC_POINTS = 200
# A distance's grid, by the root of the training points: the more there are, the finer the region's shape.
RINGS_PER_ROOT, ANGLES_PER_ROOT = 3, 12
FAR_RINGS = (1.6, 2, 3, 30)  # in multiples of the training points' radius

Field = tuple[np.ndarray, np.ndarray]  # radii (rings,), and scores (rings, angles from −π to π)


@dataclass(frozen=True)
class Gate:
    frame: Frame
    score: Score
    least: float  # the lowest score that is accepted

    def accepts(self, points: UnlabelledPoints) -> np.ndarray:
        return kept_scores(self.frame, points, self.score) >= self.least

    def threshold(self, shown: Points) -> Threshold:
        assert self.frame.unknown
        let_in, roc = self.accepts(self.frame.unknown), roc_of(self.frame, self.score)
        rejected = ~np.concatenate([let_in[::-1], self.accepts(shown)])  # in a scene's order
        rows = np.linspace(0, len(roc.let_in) - 1, min(ROC_POINTS, len(roc.let_in))).astype(int)
        curve = np.stack([roc.let_in[rows], roc.accepted[rows]], 1).astype(np.float32)
        accepted = float(self.accepts(self.frame.test).mean())
        return Threshold(self._rule(), rejected.astype(np.uint8), accepted, float(let_in.mean()), curve)

    def region(self, space: Plane) -> list[Shape]:
        rings, scores = _field(self.frame, self.score)
        angles, scores = turn_from_the_seam(scores, space)
        return level_shapes(space, angles, rings, scores, self.least)

    def _rule(self) -> str:
        match self.score:
            case "knn":
                return f"distance ≤ {-self.least:.3g}"
            case "norm":
                return f"‖x‖ ≥ {self.least:.3g}"
            case "confidence":
                return f"p ≥ {probability_text(self.least)}"


def gate_of(frame: Frame, view: View) -> Gate | None:
    """None if the view asks for no threshold, or if the frame lacks what it needs."""
    if view.score == "off" or not can_reject(frame, view.score):
        return None
    known = kept_scores(frame, frame.test, view.score)
    return Gate(frame, view.score, float(np.quantile(known, 1 - view.accept, method="lower")))


def probability_text(log_odds: float) -> str:
    """With as many nines as it takes, up to a point."""
    doubt = math.exp(-np.logaddexp(0, log_odds))
    if doubt < 1e-6:
        return f"1 − {doubt:.0e}" if doubt else "1"
    return f"{1 - doubt:.{max(2, 1 + math.ceil(-math.log10(doubt)))}f}"


@kept_with_frame
def _field(frame: Frame, score: Score) -> Field:
    if score == "confidence":
        return frame.marks["region_radii"], frame.marks["region_confidence"]
    reach, root = max(radii(frame.train.features).max(), 1e-6), math.sqrt(len(frame.train.ids))
    angles = np.linspace(-np.pi, np.pi, max(int(ANGLES_PER_ROOT * root), 180) + 1)
    if score == "norm":
        rings = reach * np.array([0, FAR_RINGS[-1]])
        return rings, np.add.outer(rings, 0 * angles)
    rings = reach * np.array([*np.linspace(0, 1.3, max(int(RINGS_PER_ROOT * root), 40)), *FAR_RINGS])
    grid = Plane().place_polar(angles, rings[:, None])
    return rings, closeness(grid.reshape(-1, 2), frame).reshape(grid.shape[:2])
