"""A GIF of the training."""

from collections.abc import Sequence
from io import BytesIO

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from goviz.figures.overview import evenly, steps_by_epoch
from goviz.figures.paper import blank_figure
from goviz.figures.plotting import draw_plain
from goviz.figures.scene import scene_of
from goviz.geometry.naming import titles_of
from goviz.protocol.scenes import Scene, View
from goviz.runs import Run

GIF_STOPS, GIF_TWEENS, GIF_STOP_MS = 16, 5, 450
GIF_PANEL_DRAWINGS = 100  # each takes about 60 ms
PLAIN = View(term="off")


def gif(runs: Sequence[Run]) -> bytes:
    timelines = list(map(steps_by_epoch, runs))
    stops = evenly(sorted(set().union(*timelines)), min(GIF_STOPS, max(3, GIF_PANEL_DRAWINGS // len(runs))))
    note_lines = int(bool(runs[0].first_config.unknown_classes))
    figure, panels = blank_figure(len(runs), dpi=120 if len(runs) <= 4 else 70, note_lines=note_lines)
    canvas, images, before = FigureCanvasAgg(figure), [], None
    tweens = GIF_TWEENS if len(runs) <= 4 else 2
    for stop in stops:
        steps = [
            max((step for epoch, step in each.items() if epoch <= stop), default=min(each.values()))
            for each in timelines
        ]
        scenes = [scene_of(run, run.frame(step), PLAIN) for run, step in zip(runs, steps, strict=True)]
        clouds = [draw_plain(*each) for each in zip(panels, scenes, titles_of(runs), strict=True)]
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


def _start_of_glide(before: Scene, scene: Scene) -> np.ndarray:
    """Where each point was on the screen, in the new scene's units."""
    start = scene.xy.copy()
    _, rows, earlier = np.intersect1d(scene.ids, before.ids, return_indices=True)
    start[rows] = before.xy[earlier] * (scene.axes.range[3] / before.axes.range[3])
    return start
