"""A frame as a scene: points, shapes, name tags and arrows in the coordinates of one view.

The browser and Matplotlib both draw scenes.
"""

from dataclasses import dataclass, field

import numpy as np

from goviz.figures.arrows import pinned_arrows, scattered_arrows
from goviz.figures.focus import focus_of
from goviz.figures.palette import class_colors, picked_classes
from goviz.figures.shapes import HEADROOM, Plane, Unrolled, learned_shapes, regions
from goviz.geometry.decomposition import degrees_from_class, radii, unit
from goviz.geometry.projections import projection
from goviz.protocol import Arrows, Axes, Scene, Shape, Tag, View
from goviz.runs import Run
from goviz.runs.frames import Frame, Points

SPLIT_NAMES = {"test": "test", "train": "training"}
SHARE_IN_VIEW = 0.999  # of the points
POINTS_PER_TAG = 200  # enough to find a cluster's edge


@dataclass
class Layout:
    """The part of a scene that depends on its space."""

    xy: np.ndarray
    axes: Axes
    scale: str
    tags: list[Tag]
    pending: bool = False
    # Above two dimensions there are none of these: a projection would bend them into something untrue.
    space: Plane | None = None
    regions: list[Shape] = field(default_factory=list)
    shapes: list[Shape] = field(default_factory=list)


def scene_of(run: Run, frame: Frame, view: View, arrow_scale: float | None = None) -> Scene:
    status, points = run.stored_status(), frame.points(view.split)
    classes = len(status.class_names)
    picked = picked_classes(classes, view.classes)
    if points.features.shape[1] == 2:
        layout = _flat_layout(frame, points, Unrolled(classes) if view.space == "unrolled" else Plane(), picked)
    elif view.space == "unrolled":
        layout = _angle_and_radius_layout(frame, points, picked)
    else:
        layout = _projected_layout(run, frame, view, picked)
    focus = focus_of(run, frame, view, layout.space)
    return Scene(
        step=frame.step,
        epoch=frame.step / status.steps_per_epoch,
        settings=run.config_of(frame).live_settings,
        accuracy=f"{points.accuracy:.2%}",
        caption=f"{points.accuracy:.2%} of {len(points.ids):,} {SPLIT_NAMES[view.split]} images",
        scale=layout.scale,
        pending=layout.pending,
        terms=frame.terms,
        names=status.class_names,
        colors=class_colors(classes, view.classes),
        picked=picked,
        xy=layout.xy.astype(np.float32),
        ids=points.ids,
        labels=points.labels,
        predictions=points.predictions,
        axes=layout.axes,
        tags=layout.tags,
        regions=layout.regions,
        shapes=layout.shapes,
        arrows=_arrows(points, layout, view, picked, focus.row if focus else None, arrow_scale),
        focus=focus,
    )


def _flat_layout(frame: Frame, points: Points, space: Plane, picked: list[int]) -> Layout:
    xy, radius = space.place(points.features), _radius(points.features)
    learned = [float(np.abs(frame.marks[name]).max()) for name in ("radius", "ring", "centers") if name in frame.marks]
    reach = max([radius, *learned])
    axes = space.axes(reach)
    return Layout(
        xy,
        axes,
        scale=f"radius {float(f'{radius:.3g}'):,g}",
        tags=_tags(xy, points.labels, picked, about_origin=axes.equal),
        space=space,
        regions=regions(frame.marks, space, picked),
        shapes=learned_shapes(frame.marks, space, picked, reach),
    )


def _angle_and_radius_layout(frame: Frame, points: Points, picked: list[int]) -> Layout:
    angles = degrees_from_class(points.features, points.labels, frame.marks.get("directions"))
    right, top = max(10, 1.05 * float(angles.max())), HEADROOM * _radius(points.features)
    axes = Axes((0, right, 0, top), equal=False, titles=("angle to own class (°)", "radius ‖x‖"))
    # Every class lies in the same place, so the tags line up as a legend.
    tags = [Tag(label, (0.1 * right, (0.9 - 0.07 * line) * top)) for line, label in enumerate(picked)]
    xy = np.stack([angles, radii(points.features)], 1)
    return Layout(xy, axes, f"exact, in {points.features.shape[1]}-D", tags)


def _projected_layout(run: Run, frame: Frame, view: View, picked: list[int]) -> Layout:
    points = frame.points(view.split)
    umap = projection(run, frame, "umap", view.split) if view.space == "umap" else None
    method, xy = ("PCA", projection(run, frame, "pca", view.split)) if umap is None else ("UMAP", umap)
    assert xy is not None
    pending = view.space == "umap" and umap is None
    scale = f"{method} projection of {points.features.shape[1]}-D" + (", while UMAP is computed…" if pending else "")
    axes = Axes(Plane().axes(_radius(xy)).range, equal=True, titles=(f"{method} 1", f"{method} 2"))
    return Layout(xy, axes, scale, _tags(xy, points.labels, picked, about_origin=True), pending)


def _arrows(
    points: Points, layout: Layout, view: View, picked: list[int], pinned_row: int | None, scale: float | None
) -> Arrows | None:
    """A pinned point has the arrows to itself, even where they are switched off."""
    if layout.space is None or (view.term == "off" and pinned_row is None):
        return None
    terms = slice(view.term, view.term + 1) if isinstance(view.term, int) else slice(None)
    forces = points.forces[terms].astype(np.float32).sum(0)  # (N, 2): radial, tangential
    if pinned_row is not None:
        return pinned_arrows(layout.space, points, forces, pinned_row, scale)
    return scattered_arrows(layout.space, points, forces, layout.axes.range, picked, scale)


def _radius(features: np.ndarray) -> float:
    return float(max(np.quantile(radii(features), SHARE_IN_VIEW), 1e-6))


def _tags(xy: np.ndarray, labels: np.ndarray, picked: list[int], about_origin: bool) -> list[Tag]:
    clusters = {label: xy[labels == label] for label in picked}
    return [Tag(label, _outer_edge(cluster, about_origin)) for label, cluster in clusters.items() if len(cluster)]


def _outer_edge(cluster: np.ndarray, about_origin: bool) -> tuple[float, float]:
    """Where a cluster ends, on its side away from the origin or at its top."""
    cluster = cluster[:: 1 + len(cluster) // POINTS_PER_TAG]
    middle = np.sort(cluster, 0)[len(cluster) // 2]
    outwards = unit(middle) if about_origin else np.array([0, 1])
    distances = np.sort((cluster - middle) @ outwards)
    x, y = middle + outwards * distances[int(0.95 * len(cluster))]
    return float(x), float(y)
