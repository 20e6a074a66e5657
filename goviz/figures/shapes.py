"""The plane and its unrolled form, and a loss's own geometry drawn in either."""

from typing import Any

import numpy as np
from contourpy import contour_generator

from goviz.geometry.decomposition import radii, unit
from goviz.protocol.basics import ShapeStyle
from goviz.protocol.scenes import Axes, Shape
from goviz.runs.frames import directions_in

MARGIN, HEADROOM = 1.14, 1.18  # of the axes beyond the points, for the classes' tags


class Plane:
    seam = 0.0  # the angle at which a full turn begins

    def place(self, features: np.ndarray) -> np.ndarray:
        return features

    def place_polar(self, angles: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        return np.stack([lengths * np.cos(angles), lengths * np.sin(angles)], -1)

    def radial_and_tangential(self, features: np.ndarray) -> np.ndarray:
        """(N, 2, 2): the directions in which the two parts of a force point on the screen."""
        outwards = unit(features)
        return np.stack([outwards, outwards[:, ::-1] * (-1, 1)], 1)

    def axes(self, reach: float) -> Axes:
        edge = MARGIN * reach
        return Axes((-edge, edge, -edge, edge), equal=True, titles=("", ""))

    def angles(self, vectors: np.ndarray) -> np.ndarray:
        return (np.arctan2(vectors[:, 1], vectors[:, 0]) - self.seam) % (2 * np.pi) + self.seam


class Unrolled(Plane):
    """Angle against radius: the tangential force is horizontal, and the radial one vertical."""

    def __init__(self, classes: int) -> None:
        self.seam = -np.pi / classes  # between the places where the last class and the first begin

    def place(self, features: np.ndarray) -> np.ndarray:
        return self.place_polar(self.angles(features), radii(features))

    def place_polar(self, angles: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        return np.stack(np.broadcast_arrays(np.degrees(angles), lengths), -1)

    def radial_and_tangential(self, features: np.ndarray) -> np.ndarray:
        return np.broadcast_to([[0, 1], [1, 0]], (len(features), 2, 2))

    def axes(self, reach: float) -> Axes:
        start = float(np.degrees(self.seam))
        return Axes((start, start + 360, 0, HEADROOM * reach), equal=False, titles=("angle (°)", "radius ‖x‖"))


def regions(marks: dict[str, np.ndarray], space: Plane, picked: list[int]) -> list[Shape]:
    """Outlines of where each class is predicted."""
    if "regions" not in marks:
        return []
    angles, grid = turn_from_the_seam(marks["regions"], space)
    # A ring like both of its neighbours adds nothing. Where the boundaries are rays, that leaves two.
    differs = np.pad((grid[1:] != grid[:-1]).any(1), 1, constant_values=True)
    needed = differs[1:] | differs[:-1]
    grid, rings = grid[needed], marks["region_radii"][needed]
    return [shape for k in picked for shape in _filled("region", k, space, _tracer(angles, rings, grid == k), 0.5)]


def level_shapes(space: Plane, angles: np.ndarray, rings: np.ndarray, grid: np.ndarray, least: float) -> list[Shape]:
    """Where a polar grid's values are at least this, and the edge of that."""
    tracer = _tracer(angles, rings, grid)
    ((edge,),) = tracer.lines(least)
    boundary = [] if edge is None else [shape_of("boundary", None, space.place_polar(*edge.T))]
    return _filled("accepted", None, space, tracer, least) + boundary


def turn_from_the_seam(grid: np.ndarray, space: Plane) -> tuple[np.ndarray, np.ndarray]:
    """The angles, and the grid (rings, angles from −π to π) with its columns in their order."""
    count = grid.shape[1] - 1  # the last column repeats the first
    columns = np.arange(count + 1) + round((space.seam + np.pi) / (2 * np.pi) * count)
    return columns * (2 * np.pi / count) - np.pi, grid[:, columns % count]


def _tracer(angles: np.ndarray, rings: np.ndarray, grid: np.ndarray) -> Any:
    return contour_generator(angles, rings, grid, fill_type="ChunkCombinedOffset", line_type="ChunkCombinedNan")


def _filled(style: ShapeStyle, label: int | None, space: Plane, tracer: Any, least: float) -> list[Shape]:
    (outline,), (starts,) = tracer.filled(least, np.inf)
    if outline is None:
        return []
    return [shape_of(style, label, np.insert(space.place_polar(*outline.T), starts[1:-1].astype(int), np.nan, 0))]


def learned_shapes(marks: dict[str, np.ndarray], space: Plane, picked: list[int], reach: float) -> list[Shape]:
    turn = np.linspace(space.seam, space.seam + 2 * np.pi, 97)
    shapes = [shape_of("ring", None, space.place_polar(turn, marks["ring"]))] if "ring" in marks else []
    for k in picked:
        if (directions := directions_in(marks)) is not None:
            angle = space.angles(directions[[k]])
            shapes.append(shape_of("ray", k, space.place_polar(angle, np.array([0, 4 * reach]))))
            if "radius" in marks and "sigma" in marks:
                radius, sigma = marks["radius"][k], marks["sigma"][k]
                arc = angle + np.linspace(-0.8, 0.8, 17) * np.pi / max(len(marks["radius"]), 4)
                edges = [
                    space.place_polar(arc, radius + sigma),
                    space.place_polar(arc[::-1], np.maximum(radius - sigma, 0)),
                ]
                shapes += [
                    shape_of("band", k, np.concatenate(edges)),
                    shape_of("line", k, space.place_polar(arc, radius)),
                ]
        if "centers" in marks:
            if "ellipses" in marks:
                outline = marks["centers"][k] + marks["ellipses"][k] * Plane().place_polar(turn, np.ones(1))
                crossings = np.flatnonzero(np.abs(np.diff(space.angles(outline))) > np.pi) + 1
                lifts = crossings if isinstance(space, Unrolled) else crossings[:0]
                shapes.append(shape_of("ring", k, np.insert(space.place(outline), lifts, np.nan, 0)))
            shapes.append(shape_of("center", k, space.place(marks["centers"][[k]])))
    return shapes


def shape_of(style: ShapeStyle, label: int | None, path: np.ndarray) -> Shape:
    return Shape(style, label, path.astype(np.float32))
