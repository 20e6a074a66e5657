"""A frame as a scene: points, shapes, name tags and arrows in the coordinates of one view.

The browser and Matplotlib both draw scenes.
"""

import numpy as np
from msgspec.structs import replace

from goviz.datasets.other_images import OtherImages
from goviz.figures.arrows import pinned_arrows, scattered_arrows
from goviz.figures.focus import focus_of
from goviz.figures.layouts import Layout, layout_of
from goviz.figures.palette import UNPICKED, class_colors, picked_classes
from goviz.figures.shapes import regions
from goviz.figures.threshold import Gate, gate_of
from goviz.geometry.rejection import unknown_aurocs
from goviz.protocol.scenes import Arrows, Scene, Unknowns, View
from goviz.runs import Run
from goviz.runs.frames import Frame, Points, UnknownPoints

SPLIT_NAMES = {"test": "test", "train": "training"}


def scene_of(
    run: Run, frame: Frame, view: View, arrow_scale: float | None = None, other: OtherImages | None = None
) -> Scene:
    """`other` is the images that stand in the frame in place of the run's own unknown classes, if any do."""
    status = run.stored_status()
    if not len(frame.points(view.split).ids):  # a loop's batches may all have been skipped
        view = replace(view, split="test", focus=None)
    points = frame.points(view.split)
    classes = len(status.class_names)
    picked = picked_classes(classes, view.classes)
    layout, gate = layout_of(run, frame, view), gate_of(frame, view)
    xy, ids, labels, predictions = layout.xy, points.ids, points.labels, points.predictions
    unknown_names, first_known, features = [], 0, [points.features]

    if unknown := frame.unknown:
        unknown_names, first_known = [other.title] if other else status.unknown_names, len(unknown.ids)
        kinds = unknown.classes if isinstance(unknown, UnknownPoints) else np.zeros_like(unknown.predictions)
        # Reversed and first, so that the ids ascend.
        xy = np.concatenate([layout.place(unknown.features, unknown.predictions)[::-1], xy])
        features.insert(0, unknown.features[::-1])
        ids = np.concatenate([-1 - unknown.ids[::-1], ids])
        labels = np.concatenate([classes + kinds[::-1], labels])
        predictions = np.concatenate([unknown.predictions[::-1], predictions])

    backdrop = []
    if space := layout.space:
        backdrop = gate.region(space) if gate else regions(frame.marks, space, picked)
    is_of_batches = view.split == "train" and status.training_points == "batches"  # whose ids mean nothing later
    focus = focus_of(run, frame, view, ids, None if is_of_batches else layout.trails)
    counted = "recent training points" if is_of_batches else _counted(run, view)
    return Scene(
        step=frame.step,
        epoch=frame.step / status.steps_per_epoch,
        settings=run.config_of(frame).live_settings,
        chosen=frame.chosen,
        accuracy=status.judged(points.accuracy) + " in training" * (view.split == "train"),
        caption=f"{status.judged(points.accuracy)} of {len(points.ids):,} {counted}",
        scale=layout.scale,
        pending=layout.pending,
        terms=frame.terms if layout.pushes else [],
        names=status.class_names + unknown_names,
        known=classes,
        colors=class_colors(classes, view.classes) + [UNPICKED] * len(unknown_names),
        picked=picked,
        xy=xy.astype(np.float32),
        ids=ids,
        labels=labels,
        predictions=predictions,
        axes=layout.axes,
        tags=layout.tags(points.labels, picked),
        regions=backdrop,
        shapes=layout.shapes(picked),
        behind=layout.eye.is_behind(np.concatenate(features)).astype(np.uint8) if layout.eye else None,
        arrows=_arrows(points, layout, view, picked, focus.row if focus else None, first_known, arrow_scale),
        focus=focus,
        unknowns=_unknowns(frame, view, gate, other),
        note="Its loss gives no confidence." if unknown and view.score != "off" and not gate else "",
    )


def _counted(run: Run, view: View) -> str:
    if run.first_config.is_imported:
        return "points"
    return f"{SPLIT_NAMES[view.split]} {'points' if run.is_outside else 'images'}"


def _unknowns(frame: Frame, view: View, gate: Gate | None, other: OtherImages | None) -> Unknowns | None:
    if not frame.unknown:
        return None
    images, count = other.key if other else "unknown", len(frame.unknown.ids)
    if not gate:
        return Unknowns(images, count, {}, None)
    return Unknowns(images, count, unknown_aurocs(frame), gate.threshold(frame.points(view.split)))


def _arrows(
    points: Points,
    layout: Layout,
    view: View,
    picked: list[int],
    pinned_row: int | None,
    first_known: int,
    scale: float | None,
) -> Arrows | None:
    """A pinned point has the arrows to itself, even where they are switched off. An unknown one has no forces."""
    if layout.pushes is None or (view.term == "off" if pinned_row is None else pinned_row < first_known):
        return None
    if pinned_row is None:
        arrows = scattered_arrows(layout, points, view, picked, scale)
    else:
        arrows = pinned_arrows(layout, points, view, pinned_row - first_known, scale)
    return Arrows(arrows.rows + first_known, arrows.vectors, arrows.scale)
