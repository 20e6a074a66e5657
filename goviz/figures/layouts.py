"""Where features go in the picture: the plane, its unrolled form, or a view of more dimensions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from goviz.figures.shapes import HEADROOM, Plane, Unrolled
from goviz.geometry.decomposition import class_means, degrees_from_class, radii, unit
from goviz.geometry.projections import placed_among, projection
from goviz.protocol.scenes import Axes, Tag, View
from goviz.runs import Run
from goviz.runs.frames import Frame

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
    # Above two dimensions there are no regions, shapes or arrows: a projection would bend them into something untrue.
    space: Plane | None = None
    reach: float = 0  # the radius that the axes hold
    classes_coincide: bool = False

    def tags(self, labels: np.ndarray, picked: list[int]) -> list[Tag]:
        if self.classes_coincide:  # so the tags line up as a legend
            _, right, _, top = self.axes.range
            return [Tag(label, (0.1 * right, (0.9 - 0.07 * line) * top)) for line, label in enumerate(picked)]
        clusters = {label: self.xy[labels == label] for label in picked}
        return [
            Tag(label, _outer_edge(cluster, self.axes.equal)) for label, cluster in clusters.items() if len(cluster)
        ]


def layout_of(run: Run, frame: Frame, view: View) -> Layout:
    classes = len(run.stored_status().class_names)
    if frame.test.features.shape[1] == 2:
        return _flat(frame, view, Unrolled(classes) if view.space == "unrolled" else Plane())
    return _angle_and_radius(frame, view, classes) if view.space == "unrolled" else _projected(run, frame, view)


def _flat(frame: Frame, view: View, space: Plane) -> Layout:
    features = frame.points(view.split).features
    radius = _radius(features)
    learned = [float(np.abs(frame.marks[name]).max()) for name in ("radius", "ring", "centers") if name in frame.marks]
    reach = max([radius, *learned, _unknown_radius(frame)])
    scale = f"radius {float(f'{radius:.3g}'):,g}"
    return Layout(
        space.place(features), lambda more, _: space.place(more), space.axes(reach), scale, space=space, reach=reach
    )


def _angle_and_radius(frame: Frame, view: View, classes: int) -> Layout:
    points = frame.points(view.split)
    directions = frame.marks.get("directions")
    if directions is None:
        directions = class_means(unit(points.features), points.labels, classes)

    def place(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return np.stack([degrees_from_class(features, labels, directions), radii(features)], 1)

    xy = place(points.features, points.labels)
    right, top = max(10, 1.05 * float(xy[:, 0].max())), HEADROOM * max(_radius(points.features), _unknown_radius(frame))
    axes = Axes((0, right, 0, top), equal=False, titles=("angle to own class (°)", "radius ‖x‖"))
    return Layout(xy, place, axes, f"exact, in {points.features.shape[1]}-D", classes_coincide=True)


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
