"""Where features go in the picture: the plane, its unrolled form, or a view of more dimensions."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from goviz.figures.shapes import HEADROOM, Plane, Unrolled, learned_shapes
from goviz.figures.solid import Eye
from goviz.geometry.decomposition import degrees_from_class, mean_directions, radii, unit
from goviz.geometry.projections import placed_among, projection
from goviz.protocol.scenes import Axes, Shape, Tag, View
from goviz.runs import Run
from goviz.runs.frames import Frame, Points

SHARE_IN_VIEW = 0.999  # of the points
UNKNOWN_SHARE_IN_VIEW = 0.9  # they can lie so far out that holding them all would leave the classes a speck
POINTS_PER_TAG = 200  # enough to find a cluster's edge


@dataclass
class Layout:
    xy: np.ndarray  # of the view's split
    place: Callable[[np.ndarray, np.ndarray], np.ndarray]  # further features, given the class of each
    axes: Axes
    scale: str
    pending: bool = False
    # A projection has none of these: it would bend them into something untrue.
    space: Plane | None = None  # of 2-D features, which alone have regions
    shapes: Callable[[list[int]], list[Shape]] = field(default=lambda _: [])  # of some classes
    pushes: Callable[[Points, slice], np.ndarray] | None = None  # (N, 2, 2): some terms' radial and tangential arrows
    trails: Callable[[np.ndarray], np.ndarray] | None = None  # places earlier features
    classes_coincide: bool = False
    eye: Eye | None = None  # on 3-D features
    unturned: np.ndarray | None = None  # their `xy` before the view was turned

    def tags(self, labels: np.ndarray, picked: list[int]) -> list[Tag]:
        if self.classes_coincide:  # so the tags line up as a legend
            _, right, _, top = self.axes.range
            return [Tag(label, (0.95 * right, (0.9 - 0.09 * line) * top)) for line, label in enumerate(picked)]
        clusters = {label: self.xy[labels == label] for label in picked}
        return [
            Tag(label, _outer_edge(cluster, self.axes.equal)) for label, cluster in clusters.items() if len(cluster)
        ]


def layout_of(run: Run, frame: Frame, view: View) -> Layout:
    classes = len(run.stored_status().class_names)
    if frame.test.features.shape[1] == 2:
        return _flat(frame, view, Unrolled(classes) if view.space == "unrolled" else Plane())
    if view.space == "unrolled":
        return _angle_and_radius(frame, view, classes)
    if frame.test.features.shape[1] == 3 and view.space != "umap":
        return _solid(frame, view)
    return _projected(run, frame, view)


def _flat(frame: Frame, view: View, space: Plane) -> Layout:
    points = frame.points(view.split)
    reach, scale = _reach_and_scale(frame, points)

    def pushes(some: Points, terms: slice) -> np.ndarray:
        return some.force_of(terms)[:, :, None] * space.radial_and_tangential(some.features)

    return Layout(
        space.place(points.features),
        lambda more, _: space.place(more),
        space.axes(reach),
        scale,
        space=space,
        shapes=lambda picked: learned_shapes(frame.marks, space, picked, reach),
        pushes=pushes if points.has_forces else None,
        trails=space.place,
    )


def _solid(frame: Frame, view: View) -> Layout:
    points, eye = frame.points(view.split), Eye(view.turn, on_sphere=view.space == "sphere")
    reach, scale = (1, "directions, on the unit sphere") if eye.on_sphere else _reach_and_scale(frame, points)

    def pushes(some: Points, terms: slice) -> np.ndarray:
        assert some.vectors is not None
        forces, outwards = some.vectors[terms].sum(0, np.float32), unit(some.features)
        radial = (forces * outwards).sum(1, keepdims=True) * outwards
        return eye.flattened(np.stack([radial, forces - radial], 1))

    return Layout(
        eye.place(points.features),
        lambda more, _: eye.place(more),
        Plane().axes(max(reach, 1)),
        scale if eye.on_sphere else f"3-D, {scale}",
        shapes=lambda picked: eye.shapes(frame.marks, picked, reach),
        pushes=None if points.vectors is None else pushes,
        trails=eye.place,
        eye=eye,
        unturned=Eye(View().turn, eye.on_sphere).place(points.features),
    )


def _reach_and_scale(frame: Frame, points: Points) -> tuple[float, str]:
    """The radius that the axes hold, and the points' own in words."""
    radius = _radius(points.features)
    learned = [float(np.abs(frame.marks[name]).max()) for name in ("radius", "ring", "centers") if name in frame.marks]
    return max([radius, *learned, _unknown_radius(frame)]), f"radius {float(f'{radius:.3g}'):,g}"


def _angle_and_radius(frame: Frame, view: View, classes: int) -> Layout:
    points = frame.points(view.split)
    if (directions := frame.class_directions) is None:
        directions = mean_directions(points.features, points.labels, classes)

    def pushes(some: Points, terms: slice) -> np.ndarray:
        """Of the tangential force, only the part that changes the angle moves a point here."""
        assert some.turning is not None
        parts = np.stack([some.forces[terms, :, 0], some.turning[terms]], -1).sum(0, np.float32)
        return parts[:, :, None] * [[0, 1], [1, 0]]

    def place(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return np.stack([degrees_from_class(features, labels, directions), radii(features)], 1)

    xy = place(points.features, points.labels)
    right, top = (
        max(10, HEADROOM * float(xy[:, 0].max())),
        HEADROOM * max(_radius(points.features), _unknown_radius(frame)),
    )
    target = "own class" if "directions" in frame.marks else "own class's mean"
    axes = Axes((0, right, 0, top), equal=False, titles=(f"angle to {target} (°)", "radius ‖x‖"))
    scale = f"exact, in {points.features.shape[1]}-D"
    return Layout(xy, place, axes, scale, pushes=None if points.turning is None else pushes, classes_coincide=True)


def _projected(run: Run, frame: Frame, view: View) -> Layout:
    umap = projection(run, frame, "umap") if view.space == "umap" else None
    method, both = ("PCA", projection(run, frame, "pca")) if umap is None else ("UMAP", umap)
    assert both is not None

    def place(features: np.ndarray, _: np.ndarray) -> np.ndarray:
        return placed_among(features, frame, both, method.lower())

    xy = both[: len(frame.test.ids)] if view.split == "test" else both[len(frame.test.ids) :]
    reach = _radius(xy)
    if unknown := frame.unknown:
        reach = max(reach, _radius(place(unknown.features, unknown.predictions), UNKNOWN_SHARE_IN_VIEW))
    pending, dimensions = view.space == "umap" and umap is None, frame.test.features.shape[1]
    scale = f"{method} projection of {dimensions}-D" + (", while UMAP is computed…" if pending else "")
    axes = Axes(Plane().axes(reach).range, equal=True, titles=(f"{method} 1", f"{method} 2"))
    return Layout(xy, place, axes, scale, pending)


def _radius(features: np.ndarray, share: float = SHARE_IN_VIEW) -> float:
    return float(max(np.quantile(radii(features), share), 1e-6))


def _unknown_radius(frame: Frame) -> float:
    return _radius(frame.unknown.features, UNKNOWN_SHARE_IN_VIEW) if frame.unknown else 0


def _outer_edge(cluster: np.ndarray, about_origin: bool) -> tuple[float, float]:
    """Where a cluster ends, on its side away from the origin or at its top."""
    cluster = cluster[:: 1 + len(cluster) // POINTS_PER_TAG]
    middle = np.sort(cluster, 0)[len(cluster) // 2]
    outwards = unit(middle) if about_origin else np.array([0, 1])
    distances = np.sort((cluster - middle) @ outwards)
    x, y = middle + outwards * distances[int(0.95 * len(cluster))]
    return float(x), float(y)
