"""Figures for a paper, drawn by Matplotlib, which needs no browser."""

import math
import threading
from collections.abc import Sequence
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from msgspec.structs import replace

from goviz import GovizError
from goviz.figures.lettering import draw_title
from goviz.figures.plotting import draw_as_on_screen, footnotes
from goviz.protocol.basics import Point, Range
from goviz.protocol.calls import Pictures, Screen
from goviz.runs import Run

PRINT_DPI = 300
# In inches.
PANEL_HEIGHT, SMALLEST_PANEL, LARGEST_SIDE = 3.28, 0.8, 30
NOTE_LINE = 0.135
LEFT, RIGHT, BELOW, ABOVE = 0.55, 0.12, 0.42, 0.49

_SAVING = threading.Lock()  # Matplotlib's settings are the whole process's


class PaperFigure(Figure):
    """Its text stays text in SVG and PDF, whatever the user's own settings are."""

    def savefig(self, *arguments: Any, **named: Any) -> None:
        with _SAVING, rc_context({"svg.fonttype": "none", "pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*arguments, **named)

    def as_bytes(self, ending: str, dpi: float = PRINT_DPI) -> bytes:
        self.savefig(file := BytesIO(), format=ending[1:], dpi=dpi)
        return file.getvalue()

    def _repr_png_(self) -> bytes:
        """A notebook shows no other figure until pyplot has been used."""
        return self.as_bytes(".png", dpi=110)


def figure_of(runs: Sequence[Run], pictures: Pictures, screen: Screen) -> PaperFigure:
    """Of what a stage shows."""
    scenes = [scene for scene in pictures.scenes if scene]
    note_lines = max(len(footnotes(scene, framing.probe)) for scene, framing in zip(scenes, screen.panels, strict=True))
    figure, panels = blank_figure(len(scenes), PRINT_DPI, note_lines, screen.panels[0].aspect, screen.size)
    for place, (panel, run, scene, framing) in enumerate(zip(panels, runs, scenes, screen.panels, strict=True)):
        edges, aspect = framing.range, panel.bbox.width / panel.bbox.height
        if scene.axes.equal:
            is_zoomed = any(f"{screen.view.space}.{whose}" in screen.view.zoom for whose in ("all", place + 1))
            edges = _widened(edges, aspect, from_its_middle_square=not is_zoomed)
        given = screen.titles[place] if place < len(screen.titles) else ""
        draw_as_on_screen(panel, run, scene, screen.view, replace(framing, range=edges, aspect=aspect))
        draw_title(panel, scene, given or pictures.titles[place], with_facts=not given)
    return figure


def blank_figure(
    count: int, dpi: int, note_lines: int, aspect: float = 1, size: Point | None = None
) -> tuple[PaperFigure, list[Axes]]:
    """The panels have this `aspect`, unless they must fill a figure of that `size`."""
    below = BELOW + note_lines * NOTE_LINE
    margins = np.array([LEFT + RIGHT, below + ABOVE])
    if size:
        grids = [(columns, math.ceil(count / columns)) for columns in range(1, count + 1)]
        grid = max(grids, key=lambda each: (np.divide(size, each) - margins).min())
        panel_size = np.divide(size, grid) - margins
        if not (panel_size.min() >= SMALLEST_PANEL and max(size) <= LARGEST_SIDE):
            least = " × ".join(f"{side:.1f}" for side in margins + SMALLEST_PANEL + 0.05)
            raise GovizError(
                f"The size is in inches: at least {least} for each panel, and at most {LARGEST_SIDE} a side."
            )
    else:
        columns = math.ceil(count / math.ceil(count / (4 if count <= 8 else 5)))
        grid, panel_size = (columns, math.ceil(count / columns)), np.array([aspect * PANEL_HEIGHT, PANEL_HEIGHT])
    (columns, rows), cell_size = grid, panel_size + margins
    figure_size = np.array(size) if size else cell_size * grid
    figure, panels = PaperFigure(tuple(figure_size), dpi), []
    for place in range(count):
        row, column = divmod(place, columns)
        corner = cell_size * (column, rows - 1 - row) + (LEFT, below)
        panels.append(figure.add_axes((*(corner / figure_size), *(panel_size / figure_size))))
    return figure, panels


def _widened(edges: Range, aspect: float, from_its_middle_square: bool) -> Range:
    """So that a unit is as long on both axes. Unless it was zoomed, what a screen has beyond that square is empty."""
    left, right, bottom, top = edges
    across, up = (min(right - left, top - bottom),) * 2 if from_its_middle_square else (right - left, top - bottom)
    x, y, half_up = (left + right) / 2, (bottom + top) / 2, max(across / aspect, up) / 2
    return x - aspect * half_up, x + aspect * half_up, y - half_up, y + half_up
