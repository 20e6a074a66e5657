"""One scene on one of Matplotlib's axes. paint.js does the same on a canvas."""

import textwrap
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.offsetbox import AnchoredOffsetbox, OffsetImage
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline

from goviz.datasets.decoding import opened
from goviz.figures.lettering import draw_key, draw_tags, draw_title
from goviz.figures.palette import ACCEPTED, FORCE_COLORS, UNPICKED
from goviz.figures.thumbnails import read_images
from goviz.phrases import some
from goviz.protocol.basics import Range
from goviz.protocol.calls import Framing, ProbeOnScreen
from goviz.protocol.scenes import Scene, Shape, StageView
from goviz.runs import Run
from goviz.runs.watching import Pin

AXIS_TITLE_SIZE = 9
TICKS_PER_INCH = 1.7
MOST_VECTOR_DOTS = 20_000  # more go into SVG and PDF as one image
FOOTNOTE_LETTERS = 64
FOOTNOTE_DROP = 30  # in points, to clear the ticks and the axis's title
ROUNDS = 12  # in which the classes take turns to draw their dots, or the last would hide the others
SHORTEST_ARROW = 0.002  # of the panel's shorter side
PROBE_POINTS = 22  # the side of its image
DOT_ALPHA, BEHIND_ALPHA, FAINT_ALPHA = 0.8, 0.3, 0.1
FILL_ALPHAS = {"region": 0.075, "band": 0.15, "accepted": 0.16}
TRUE_TO_LENGTH: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "minlength": 0, "units": "inches"}
LINE_STYLES = {"ray": ":", "ring": "--", "line": "-", "boundary": "-"}
WIRE: dict[str, Any] = {"color": "#999999", "linewidth": 0.4, "zorder": 1.5}

Cloud = list[tuple[Line2D, np.ndarray]]  # the dots' artists, each with its rows of the scene


def draw_plain(panel: Axes, scene: Scene, title: str) -> Cloud:
    """For an animation: the points, the loss's own geometry and the tags, in place of whatever was there."""
    for artist in [*panel.lines, *panel.patches, *panel.texts]:
        artist.remove()
    cloud = _dots(panel, scene, np.ones(len(scene.ids), bool))
    for dots, _ in cloud:
        dots.set_animated(True)
    _shapes(panel, scene, scene.shapes)
    _labels(panel, scene, scene.axes.range, footnotes(scene))
    draw_title(panel, scene, title)
    return cloud


def draw_as_on_screen(panel: Axes, run: Run, scene: Scene, view: StageView, framing: Framing) -> None:
    """All but the title."""
    visible = _mistakes(scene) if view.mistakes else np.ones(len(scene.ids), bool)
    side = _shorter_side(framing.range, framing.aspect)
    _shapes(panel, scene, [*(scene.regions if view.regions else []), *scene.shapes])
    for dots, _ in _dots(panel, scene, visible, ROUNDS):
        dots.set_alpha(FAINT_ALPHA if view.images else dots.get_alpha())
        dots.set_rasterized(len(scene.ids) > MOST_VECTOR_DOTS)
    for row in (row for row in framing.pictured if row < len(scene.ids)):
        split, image_id = Pin.of(view.split, scene.ids[row])
        images = scene.unknowns.images if scene.unknowns and split == "unknown" else split
        (pixels,) = read_images(run, images, np.array([image_id]))
        _image(panel, pixels, scene.xy[row], framing.image_side * side, scene.colors[scene.labels[row]])
    if scene.focus:
        pinned = scene.xy[scene.focus.row]
        _path(panel, scene, np.array([*(place.at for place in scene.focus.trail), pinned]), pinned)
    if scene.arrows and (scene.focus or not framing.probe):
        shown = visible[scene.arrows.rows] | bool(scene.focus)
        _arrows(panel, scene.xy[scene.arrows.rows][shown], scene.arrows.vectors[shown] * side, bold=bool(scene.focus))
    if framing.probe:
        _probe(panel, scene, framing.probe, side)
    _labels(panel, scene, framing.range, footnotes(scene, framing.probe), _parts_drawn(scene, framing.probe))


def _parts_drawn(scene: Scene, probe: ProbeOnScreen | None) -> list[str]:
    """Those of the force that have an arrow long enough to see."""
    vectors = [*(scene.arrows.vectors.ravel() if scene.arrows else ()), *(probe.arrows if probe else ())]
    longest = np.abs(np.reshape(vectors, (-1, 2, 2))).max((0, 2), initial=0)
    return [name for name, length in zip(FORCE_COLORS, longest, strict=True) if length > SHORTEST_ARROW]


def _probe(panel: Axes, scene: Scene, probe: ProbeOnScreen, side: np.ndarray) -> None:
    """Its image stands in a corner, where it hides nothing."""
    _path(panel, scene, np.reshape(probe.path, (-1, 2)), np.array(probe.at))
    if probe.arrows:
        _arrows(panel, np.array([probe.at]), np.reshape(probe.arrows, (1, 2, 2)) * side, bold=True)
    with opened("The probe", probe.png) as image:
        picture = OffsetImage(np.asarray(image.convert("RGB")), zoom=PROBE_POINTS / image.width)
    panel.add_artist(AnchoredOffsetbox("upper left", child=picture, pad=0, borderpad=0.2, frameon=False))


def footnotes(scene: Scene, probe: ProbeOnScreen | None = None) -> list[str]:
    """What the crosses are, the threshold, and the probe."""
    lines = [f"× unknown: {some(scene.names[scene.known :], 3)}"] if scene.unknowns else []
    if threshold := scene.unknowns and scene.unknowns.threshold:
        lines.append(f"{threshold.rule} accepts {threshold.accepted:.0%} of known, {threshold.let_in:.1%} of unknown")
    lines += [f"○ probe: {probe.caption}"] if probe else []
    return [textwrap.shorten(line, FOOTNOTE_LETTERS, placeholder="…") for line in lines]


def _rejected(scene: Scene) -> np.ndarray:
    threshold = scene.unknowns and scene.unknowns.threshold
    return threshold.rejected.astype(bool) if threshold else np.zeros(len(scene.ids), bool)


def _mistakes(scene: Scene) -> np.ndarray:
    rejected = _rejected(scene)
    return np.where(scene.labels < scene.known, rejected | (scene.labels != scene.predictions), ~rejected)


def _shorter_side(edges: Range, aspect: float) -> np.ndarray:
    """The length of the panel's shorter side, in units of each axis."""
    left, right, bottom, top = edges
    return np.array([(right - left) / aspect, top - bottom]) * min(1, aspect)


def _dots(panel: Axes, scene: Scene, visible: np.ndarray, rounds: int = 1) -> Cloud:
    """Unknown images are crosses, grey if they are rejected. Known ones that are rejected are rings."""
    colors, size = np.array(scene.colors), 1.8 if visible.sum() > 3000 else 3
    known, rejected = scene.labels < scene.known, _rejected(scene)
    kinds: list[tuple[np.ndarray, dict[str, Any]]] = []
    for color in dict.fromkeys([*np.delete(colors, scene.picked), *colors]):  # grey first, so that it lies behind
        own = known & (colors[scene.labels] == color)
        kinds.append((own & ~rejected, {"color": color, "marker": "o", "ms": size, "mew": 0}))
        kinds.append((own & rejected, {"color": color, "marker": "o", "ms": 1.5 * size, "mew": 0.5, "mfc": "none"}))
    for own, color in ((~known & rejected, UNPICKED), (~known & ~rejected, "black")):
        kinds.append((own, {"color": color, "marker": "x", "ms": 1.3 * size, "mew": 0.5}))
    cloud = []
    behind = np.zeros_like(visible) if scene.behind is None else scene.behind.astype(bool)
    for layer, alpha in ((behind, BEHIND_ALPHA), (~behind, DOT_ALPHA)):
        for turn, (own, style) in product(range(rounds), kinds):
            if len(rows := np.flatnonzero(visible & own & layer)[turn::rounds]):
                cloud.append((panel.plot(*scene.xy[rows].T, linestyle="", alpha=alpha, **style)[0], rows))
    return cloud


def _image(panel: Axes, pixels: np.ndarray, at: np.ndarray, size: np.ndarray, color: str) -> None:
    (left, bottom), (right, top) = at - size / 2, at + size / 2
    pixels = np.broadcast_to(pixels, (*pixels.shape[:2], 3))
    panel.imshow(pixels, extent=(left, right, bottom, top), aspect="auto", zorder=2.5)
    corners = [left, right, right, left], [bottom, bottom, top, top]
    panel.fill(*corners, fill=False, edgecolor=color, linewidth=0.8, zorder=2.6)


def _path(panel: Axes, scene: Scene, places: np.ndarray, ringed: np.ndarray) -> None:
    """Unrolled, it leaves at one side and comes back at the other."""
    wraps = np.flatnonzero((abs(np.diff(places[:, 0])) > 180) & (not scene.axes.equal))
    panel.plot(*np.insert(places, wraps + 1, np.nan, 0).T, color="black", linewidth=0.7)
    panel.plot(*ringed, "o", color="black", markerfacecolor="none", zorder=5)


def _arrows(panel: Axes, starts: np.ndarray, vectors: np.ndarray, bold: bool) -> None:
    width, layer = (0.026, 4) if bold else (0.011, 2.3)  # in inches. The images lie between those
    for part, color in enumerate(FORCE_COLORS.values()):
        panel.quiver(*starts.T, *vectors[:, part].T, color=color, width=width, zorder=layer, **TRUE_TO_LENGTH)


def _shapes(panel: Axes, scene: Scene, shapes: list[Shape]) -> None:
    for shape in shapes:
        color = "black" if shape.label is None else scene.colors[shape.label]
        if shape.style in FILL_ALPHAS:
            color = ACCEPTED if shape.style == "accepted" else color
            rings = np.split(shape.path, np.flatnonzero(np.isnan(shape.path[:, 0])))
            outline = Outline.make_compound_path(*(Outline(ring[~np.isnan(ring[:, 0])]) for ring in rings))
            panel.add_patch(PathPatch(outline, color=color, alpha=FILL_ALPHAS[shape.style], linewidth=0))
        elif shape.style == "wire":
            panel.plot(*shape.path.T, **WIRE)
        elif shape.style == "center":
            panel.plot(*shape.path.T, "D", color="white", markeredgecolor="black", markersize=4, zorder=2.4)
        else:
            panel.plot(*shape.path.T, LINE_STYLES[shape.style], color=color, linewidth=0.8)


def _labels(panel: Axes, scene: Scene, edges: Range, notes: list[str], parts: Sequence[str] = ()) -> None:
    """The axes, the footnotes and the tags."""
    left, right, bottom, top = edges
    panel.set(xlim=(left, right), ylim=(bottom, top))
    panel.set_xlabel(scene.axes.titles[0], size=AXIS_TITLE_SIZE)
    panel.set_ylabel(scene.axes.titles[1], size=AXIS_TITLE_SIZE)
    panel.tick_params(labelsize=8, length=2)
    panel.ticklabel_format(scilimits=(-2, 4))  # longer ticks would push an axis's title out
    for axis in (panel.xaxis, panel.yaxis):
        axis.get_offset_text().set_fontsize(7)
    across, up = np.clip(TICKS_PER_INCH * np.array(panel.bbox.size) / panel.figure.dpi, 2, 6).astype(int)
    panel.locator_params("x", nbins=across)
    panel.locator_params("y", nbins=up)
    if notes:
        text, drop = "\n".join(notes), (0, -FOOTNOTE_DROP)
        panel.annotate(text, (0, 0), drop, "axes fraction", "offset points", va="top", size=7, parse_math=False)
    draw_tags(panel, scene, [draw_key(panel, list(parts))] if parts else [])
