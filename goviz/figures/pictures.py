"""Scenes drawn by Matplotlib, which needs no browser: PNG and SVG for a paper, and a GIF of the training."""

import math
from collections.abc import Sequence
from io import BytesIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from goviz.figures.overview import evenly
from goviz.figures.plotting import draw_as_on_screen, draw_plain, footnotes
from goviz.figures.scene import scene_of
from goviz.geometry.naming import titles_of
from goviz.protocol.calls import Pictures, Screen
from goviz.protocol.scenes import Scene, View
from goviz.runs import Run
from goviz.runs.store import find_run

GIF_STOPS, GIF_TWEENS, GIF_STOP_MS = 16, 5, 450
GIF_PANEL_DRAWINGS = 100  # each takes about 60 ms
PLAIN = View(term="off")
# In inches.
PANEL_HEIGHT = 3.28
NOTE_LINE = 0.135
LEFT, RIGHT, BELOW, ABOVE = 0.55, 0.12, 0.42, 0.49


def still(runs: Sequence[Run], format: str) -> bytes:
    """Of each run's last finished epoch."""
    figure, panels = _figure(len(runs), dpi=300, note_lines=_plain_note_lines(runs))
    for panel, run, title in zip(panels, runs, titles_of(runs), strict=True):
        draw_plain(panel, scene_of(run, run.last_epoch_frame(), PLAIN), title)
    figure.savefig(file := BytesIO(), format=format)
    return file.getvalue()


def screenshot(screen: Screen, pictures: Pictures, format: str) -> bytes:
    """Of what a stage shows."""
    shown = zip(pictures.scenes, screen.panels, strict=True)
    note_lines = max(len(footnotes(scene, framing.probe)) for scene, framing in shown if scene)
    figure, panels = _figure(len(screen.panels), dpi=300, note_lines=note_lines, aspect=screen.panels[0].aspect)
    for panel, scene, title, framing in zip(panels, pictures.scenes, pictures.titles, screen.panels, strict=True):
        assert scene
        draw_as_on_screen(panel, find_run(framing.shot.run), scene, title, screen.view, framing)
    figure.savefig(file := BytesIO(), format=format)
    return file.getvalue()


def gif(runs: Sequence[Run]) -> bytes:
    timelines = [{step / run.status().steps_per_epoch: step for step in run.frame_steps()} for run in runs]
    stops = evenly(sorted(set().union(*timelines)), min(GIF_STOPS, max(3, GIF_PANEL_DRAWINGS // len(runs))))
    figure, panels = _figure(len(runs), dpi=120 if len(runs) <= 4 else 70, note_lines=_plain_note_lines(runs))
    canvas, images, before = FigureCanvasAgg(figure), [], None
    tweens = GIF_TWEENS if len(runs) <= 4 else 2
    for stop in stops:
        steps = [
            max((step for epoch, step in each.items() if epoch <= stop), default=min(each.values()))
            for each in timelines
        ]
        scenes = [scene_of(run, run.frame(step), PLAIN) for run, step in zip(runs, steps, strict=True)]
        clouds = [draw_plain(*each, animated=True) for each in zip(panels, scenes, titles_of(runs), strict=True)]
        canvas.draw()
        backdrop = canvas.copy_from_bbox(figure.bbox)
        starts = list(map(_start_of_glide, before or scenes, scenes))
        for share in np.linspace(0, 1, tweens + 1)[1:]:  # only the points are drawn again in between
            canvas.restore_region(backdrop)
            for panel, scene, start, cloud in zip(panels, scenes, starts, clouds, strict=True):
                xy = start + (scene.xy - start) * share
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


def _plain_note_lines(runs: Sequence[Run]) -> int:
    return int(bool(runs[0].first_config.unknown_classes))


def _start_of_glide(before: Scene, scene: Scene) -> np.ndarray:
    """Where each point was on the screen, in the new scene's units."""
    start = scene.xy.copy()
    _, rows, earlier = np.intersect1d(scene.ids, before.ids, return_indices=True)
    start[rows] = before.xy[earlier] * (scene.axes.range[3] / before.axes.range[3])
    return start


def _figure(count: int, dpi: int, note_lines: int, aspect: float = 1) -> tuple[Figure, list[Axes]]:
    columns = math.ceil(count / math.ceil(count / (4 if count <= 8 else 5)))
    rows = math.ceil(count / columns)
    panel_size = np.array([aspect * PANEL_HEIGHT, PANEL_HEIGHT])
    below = BELOW + note_lines * NOTE_LINE
    cell_size = panel_size + np.array([LEFT + RIGHT, below + ABOVE])
    figure_size = cell_size * (columns, rows)
    figure, panels = Figure(tuple(figure_size), dpi), []
    for place in range(count):
        row, column = divmod(place, columns)
        corner = cell_size * (column, rows - 1 - row) + (LEFT, below)
        panels.append(figure.add_axes((*(corner / figure_size), *(panel_size / figure_size))))
    return figure, panels
