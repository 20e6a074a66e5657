"""Scenes drawn by Matplotlib, which needs no browser: PNG and SVG for a paper, and a GIF of the training."""

import math
import textwrap
from collections.abc import Sequence
from io import BytesIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image

from goviz.figures.overview import evenly
from goviz.figures.scene import Scene, View, scene_of
from goviz.geometry.naming import titles_of
from goviz.runs import Run

GIF_STOPS, GIF_TWEENS, GIF_STOP_MS = 16, 5, 450
GIF_PANEL_DRAWINGS = 100  # each takes about 60 ms
TITLE_LETTERS = 44  # that fit above a panel at full size


def still(runs: Sequence[Run], format: str) -> bytes:
    figure, panels = _figure(len(runs), dpi=300)
    for panel, run, title in zip(panels, runs, titles_of(runs), strict=True):
        _draw(panel, scene_of(run, run.last_epoch_frame(), View()), title)
    figure.savefig(file := BytesIO(), format=format)
    return file.getvalue()


def gif(runs: Sequence[Run]) -> bytes:
    timelines = [{step / run.status().steps_per_epoch: step for step in run.frame_steps()} for run in runs]
    stops = evenly(sorted(set().union(*timelines)), min(GIF_STOPS, max(3, GIF_PANEL_DRAWINGS // len(runs))))
    figure, panels = _figure(len(runs), dpi=120 if len(runs) <= 4 else 70)
    canvas, images, before = FigureCanvasAgg(figure), [], None
    tweens = GIF_TWEENS if len(runs) <= 4 else 2
    for stop in stops:
        steps = [
            max((step for epoch, step in each.items() if epoch <= stop), default=min(each.values()))
            for each in timelines
        ]
        scenes = [scene_of(run, run.frame(step), View()) for run, step in zip(runs, steps, strict=True)]
        clouds = [_draw(*each, animated=True) for each in zip(panels, scenes, titles_of(runs), strict=True)]
        canvas.draw()
        backdrop = canvas.copy_from_bbox(figure.bbox)
        starts = list(map(_start_of_glide, before or scenes, scenes))
        for share in np.linspace(0, 1, tweens + 1)[1:]:  # only the points are drawn again in between
            canvas.restore_region(backdrop)
            for panel, scene, start, cloud in zip(panels, scenes, starts, clouds, strict=True):
                xy = start + (scene["xy"] - start) * share
                for dots, rows in cloud:
                    dots.set_data(*xy[rows].T)
                    panel.draw_artist(dots)
                for artist in panel.texts:
                    panel.draw_artist(artist)
            images.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
        before = scenes
    palette = images[-1].quantize(255, Image.Quantize.MAXCOVERAGE)  # one for all, or the colours would shimmer
    images = [image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images]
    durations = [GIF_STOP_MS // tweens] * (len(images) - 1) + [2500]
    images[0].save(
        file := BytesIO(), "GIF", save_all=True, append_images=images[1:], duration=durations, loop=0, optimize=False
    )
    return file.getvalue()


def _start_of_glide(before: Scene, scene: Scene) -> np.ndarray:
    """Where each point was on the screen, in the new scene's units."""
    start = scene["xy"].copy()
    _, rows, earlier = np.intersect1d(scene["ids"], before["ids"], return_indices=True)
    start[rows] = before["xy"][earlier] * (scene["range"][3] / before["range"][3])
    return start


def _figure(count: int, dpi: int) -> tuple[Figure, list[Axes]]:
    columns = math.ceil(count / math.ceil(count / (4 if count <= 8 else 5)))
    rows = math.ceil(count / columns)
    figure = Figure((3.9 * columns, 4.1 * rows), dpi)
    boxes = [(k % columns + 0.13, rows - k // columns - 0.92, 0.84, 0.8) for k in range(count)]
    return figure, [figure.add_axes((x / columns, y / rows, w / columns, h / rows)) for x, y, w, h in boxes]


def _draw(panel: Axes, scene: Scene, title: str, animated: bool = False) -> list[tuple[Line2D, np.ndarray]]:
    """Returns the cloud's artists, each with its rows of the scene."""
    for artist in [*panel.lines, *panel.patches, *panel.texts]:
        artist.remove()
    colors, edge = np.array(scene["colors"]), scene["range"][3]
    cloud = []
    for color in dict.fromkeys([*np.delete(colors, scene["picked"]), *colors]):  # grey first, so that it lies behind
        rows = np.flatnonzero(colors[scene["labels"]] == color)
        size = 1.8 if len(scene["ids"]) > 3000 else 3
        (dots,) = panel.plot(*scene["xy"][rows].T, "o", color=color, markersize=size, markeredgewidth=0, alpha=0.8)
        dots.set_animated(animated)
        cloud.append((dots, rows))
    for shape in scene["shapes"]:
        color = "black" if shape["class"] is None else colors[shape["class"]]
        if shape["style"] == "band":
            panel.fill(*shape["path"].T, color=color, alpha=0.15, linewidth=0)
        elif shape["style"] == "center":
            panel.plot(*shape["path"].T, "D", color="white", markeredgecolor="black", markersize=4)
        else:
            panel.plot(
                *shape["path"].T, {"ray": ":", "ring": "--"}.get(shape["style"], "-"), color=color, linewidth=0.8
            )
    for tag in scene["tags"]:
        at = np.array(tag["at"])
        at = (at * (1 + 0.11 * edge / max(np.hypot(*at), 1e-12))).clip(-0.93 * edge, 0.93 * edge)
        box = {"boxstyle": "round,pad=0.22", "facecolor": "white", "edgecolor": colors[tag["class"]], "linewidth": 1.2}
        name = " ".join(scene["names"][tag["class"]].split())[:16]
        panel.text(at[0], at[1], name, ha="center", va="center", size=9, weight="bold", bbox=box, parse_math=False)
    panel.set(
        xlim=(-edge, edge), ylim=(-edge, edge), aspect="equal", xlabel=scene["titles"][0], ylabel=scene["titles"][1]
    )
    panel.tick_params(labelsize=8, length=2)
    panel.locator_params(nbins=5)
    caption = f"epoch {round(scene['epoch'], 2):g} · accuracy {scene['accuracy']}"
    # A long title is set smaller, since its end may be all that tells two panels apart.
    lines = textwrap.wrap(title, round(1.5 * TITLE_LETTERS), max_lines=2, placeholder="…")
    size = 10 * min(1, TITLE_LETTERS / max(map(len, lines), default=1))
    panel.set_title("\n".join([*lines, caption]), size=size, y=1, parse_math=False)
    return cloud
