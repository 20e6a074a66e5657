"""Three dimensions as an eye sees them from far off: the features, the unit sphere, and a loss's own geometry."""

import numpy as np

from goviz.figures.shapes import shape_of
from goviz.geometry.decomposition import unit
from goviz.protocol.basics import Point
from goviz.protocol.scenes import Shape
from goviz.runs.frames import directions_in

PARALLELS = np.radians([-60, -30, 0, 30, 60])
MERIDIANS = np.radians(np.arange(0, 180, 30))  # each is a whole circle
CIRCLE = np.linspace(0, 2 * np.pi, 97)


class Eye:
    """`turn` is its azimuth and elevation, in degrees. The third feature points up."""

    def __init__(self, turn: Point, on_sphere: bool) -> None:
        azimuth, elevation = np.radians(turn)
        right, towards = _on_sphere(azimuth + np.pi / 2, 0), _on_sphere(azimuth, elevation)
        self._axes = np.stack([right, np.cross(towards, right), towards], 1)
        self.on_sphere = on_sphere  # whether each feature is drawn at its direction alone

    def flattened(self, vectors: np.ndarray) -> np.ndarray:
        return vectors @ self._axes[:, :2]

    def place(self, features: np.ndarray) -> np.ndarray:
        return self.flattened(unit(features) if self.on_sphere else features)

    def is_behind(self, features: np.ndarray) -> np.ndarray:
        """Further off than the origin."""
        return features @ self._axes[:, 2] < 0

    def shapes(self, marks: dict[str, np.ndarray], picked: list[int], reach: float) -> list[Shape]:
        circles = [_on_sphere(CIRCLE, each) for each in PARALLELS] + [_on_sphere(each, CIRCLE) for each in MERIDIANS]
        near_halves = [np.where(self.is_behind(each)[:, None], np.nan, self.flattened(each)) for each in circles]
        outline, lift = _on_sphere(CIRCLE, 0)[:, :2], np.full((1, 2), np.nan)
        shapes = [
            shape_of("wire", None, np.concatenate([part for each in (outline, *near_halves) for part in (each, lift)]))
        ]
        directions = directions_in(marks)
        for k in picked:
            if directions is not None:
                shapes.append(shape_of("ray", k, self.flattened(np.outer([0, reach], unit(directions[k])))))
            if "centers" in marks:
                shapes.append(shape_of("center", k, self.place(marks["centers"][[k]])))
        return shapes


def _on_sphere(azimuth: np.ndarray | float, elevation: np.ndarray | float) -> np.ndarray:
    level = np.cos(elevation)
    return np.stack(np.broadcast_arrays(level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)), -1)
