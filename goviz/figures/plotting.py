"""One scene on one of Matplotlib's axes. paint.js does the same on a canvas."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline

from goviz.figures.palette import RADIAL, TANGENTIAL
from goviz.figures.thumbnails import images_of
from goviz.protocol import Framing, Range, Scene, Shape, StageView
from goviz.runs import Run

TITLE_LETTERS = 44  # that fit above a panel at full size
TAG_LETTERS = 16
TAG_GAP = 0.055  # between a cluster and its tag, as a share of the panel's shorter side
DOT_ALPHA, FAINT_ALPHA = 0.8, 0.1
FILL_ALPHAS = {"region": 0.075, "band": 0.15}
TRUE_TO_LENGTH: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "minlength": 0}
LINE_STYLES = {"ray": ":", "ring": "--", "line": "-"}

Cloud = list[tuple[Line2D, np.ndarray]]  # the dots' artists, each with its rows of the scene


def draw_plain(panel: Axes, scene: Scene, title: str, animated: bool = False) -> Cloud:
    """The points, the loss's own geometry and the tags, in place of whatever was there."""
    for artist in [*panel.lines, *panel.patches, *panel.texts]:
        artist.remove()
    cloud = _dots(panel, scene, np.ones(len(scene.ids), bool))
    for dots, _ in cloud:
        dots.set_animated(animated)
    _shapes(panel, scene, scene.shapes)
    _labels(panel, scene, title, scene.axes.range, aspect=1)
    return cloud


def draw_as_on_screen(panel: Axes, run: Run, scene: Scene, title: str, view: StageView, framing: Framing) -> None:
    visible = scene.labels != scene.predictions if view.mistakes else np.ones(len(scene.ids), bool)
    side = _shorter_side(framing.range, framing.aspect)
    _shapes(panel, scene, [*(scene.regions if view.regions else []), *scene.shapes])
    for dots, _ in _dots(panel, scene, visible):
        dots.set_alpha(FAINT_ALPHA if view.images else DOT_ALPHA)
    if rows := [row for row in framing.pictured if row < len(scene.ids)]:
        _images(panel, scene, rows, images_of(run, view.split).images[scene.ids[rows]], framing.image_side * side)
    if scene.focus:
        trail = np.array([*(place.at for place in scene.focus.trail), scene.xy[scene.focus.row]])
        panel.plot(*trail.T, color="black", linewidth=0.7, marker="o", markevery=[-1], markerfacecolor="none")
    if scene.arrows:
        shown = visible[scene.arrows.rows] | bool(scene.focus)
        starts, vectors = scene.xy[scene.arrows.rows][shown], scene.arrows.vectors[shown] * side
        width, layer = (0.008, 4) if scene.focus else (0.003, 2.3)  # the images lie between those
        for part, color in enumerate((RADIAL, TANGENTIAL)):
            panel.quiver(*starts.T, *vectors[:, part].T, color=color, width=width, zorder=layer, **TRUE_TO_LENGTH)
    _labels(panel, scene, title, framing.range, framing.aspect)


def _shorter_side(edges: Range, aspect: float) -> np.ndarray:
    """The length of the panel's shorter side, in units of each axis."""
    left, right, bottom, top = edges
    return np.array([(right - left) / aspect, top - bottom]) * min(1, aspect)


def _dots(panel: Axes, scene: Scene, visible: np.ndarray) -> Cloud:
    colors, size = np.array(scene.colors), 1.8 if visible.sum() > 3000 else 3
    cloud = []
    for color in dict.fromkeys([*np.delete(colors, scene.picked), *colors]):  # grey first, so that it lies behind
        rows = np.flatnonzero(visible & (colors[scene.labels] == color))
        (dots,) = panel.plot(*scene.xy[rows].T, "o", color=color, markersize=size, markeredgewidth=0, alpha=DOT_ALPHA)
        cloud.append((dots, rows))
    return cloud


def _images(panel: Axes, scene: Scene, rows: list[int], images: np.ndarray, size: np.ndarray) -> None:
    for row, pixels in zip(rows, images, strict=True):
        (left, bottom), (right, top) = scene.xy[row] - size / 2, scene.xy[row] + size / 2
        pixels = np.broadcast_to(pixels, (*pixels.shape[:2], 3))
        panel.imshow(pixels, extent=(left, right, bottom, top), aspect="auto", zorder=2.5)
        corners = [left, right, right, left], [bottom, bottom, top, top]
        panel.fill(*corners, fill=False, edgecolor=scene.colors[scene.labels[row]], linewidth=0.8, zorder=2.6)


def _shapes(panel: Axes, scene: Scene, shapes: list[Shape]) -> None:
    for shape in shapes:
        color = "black" if shape.label is None else scene.colors[shape.label]
        if shape.style in FILL_ALPHAS:
            rings = np.split(shape.path, np.flatnonzero(np.isnan(shape.path[:, 0])))
            outline = Outline.make_compound_path(*(Outline(ring[~np.isnan(ring[:, 0])]) for ring in rings))
            panel.add_patch(PathPatch(outline, color=color, alpha=FILL_ALPHAS[shape.style], linewidth=0))
        elif shape.style == "center":
            panel.plot(*shape.path.T, "D", color="white", markeredgecolor="black", markersize=4, zorder=2.4)
        else:
            panel.plot(*shape.path.T, LINE_STYLES[shape.style], color=color, linewidth=0.8)


def _labels(panel: Axes, scene: Scene, title: str, edges: Range, aspect: float) -> None:
    """The tags, the axes and the title."""
    left, right, bottom, top = edges
    gap = TAG_GAP * _shorter_side(edges, aspect)
    lowest, highest = np.array([left, bottom]) + 0.6 * gap, np.array([right, top]) - 0.6 * gap
    for tag in scene.tags:
        at = np.array(tag.at)
        if not (left <= at[0] <= right and bottom <= at[1] <= top):
            continue
        outwards = at / max(np.hypot(*at), 1e-12) if scene.axes.equal else np.array([0, 1])
        x, y = (at + gap * outwards).clip(lowest, highest)
        box = {"boxstyle": "round,pad=0.22", "facecolor": "white", "edgecolor": scene.colors[tag.label]}
        name = " ".join(scene.names[tag.label].split())[:TAG_LETTERS]
        panel.text(x, y, name, ha="center", va="center", size=9, weight="bold", bbox=box, parse_math=False)
    panel.set(xlim=(left, right), ylim=(bottom, top), xlabel=scene.axes.titles[0], ylabel=scene.axes.titles[1])
    panel.tick_params(labelsize=8, length=2)
    panel.locator_params(nbins=5)
    caption = f"epoch {round(scene.epoch, 2):g} · accuracy {scene.accuracy}"
    # A long title is set smaller, since its end may be all that tells two panels apart.
    lines = textwrap.wrap(title, round(1.5 * TITLE_LETTERS), max_lines=2, placeholder="…")
    size = 10 * min(1, TITLE_LETTERS / max(map(len, lines), default=1))
    panel.set_title("\n".join([*lines, caption]), size=size, y=1, parse_math=False)
