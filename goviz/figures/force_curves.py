"""How strong the tangential and the radial force are over training, from the frames of the timeline."""

from contextlib import suppress
from functools import lru_cache
from html import escape
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from goviz import GovizError
from goviz.figures.charts import axis, change_lines, figure, term_color
from goviz.figures.overview import evenly
from goviz.figures.palette import class_colors, picked_classes
from goviz.figures.scene import SPLIT_NAMES
from goviz.protocol.calls import Figure
from goviz.protocol.scenes import View
from goviz.runs import Run
from goviz.runs.frames import ALL_TERMS, read_forces

Part = Literal["radial", "tangential"]
PARTS: tuple[Part, ...] = ("radial", "tangential")  # in the order of a frame's forces
MOST_FRAMES = 200
FAINTEST_SHARE = 1e-4  # of a force's larger part. Less is rounding, and a logarithmic axis would make much of it


class Strengths(NamedTuple):
    """The mean sizes of a force's two parts."""

    overall: np.ndarray  # (2,)
    by_class: np.ndarray  # (K, 2), with NaN for a class that has no points


def strengths_over_time(run: Run, split: str) -> dict[float, dict[str, Strengths]]:
    """By epoch and by term. With several terms, ALL_TERMS is their sum."""
    status, found = run.stored_status(), {}
    for step in evenly(run.frame_steps(), MOST_FRAMES):
        path = run.frame_path(step)
        with suppress(GovizError, OSError):  # an endless run has just thinned its timeline
            found[step / status.steps_per_epoch] = _strengths(
                path, path.stat().st_mtime_ns, split, len(status.class_names), run.first_config.feature_dim
            )
    return found


def force_curves(run: Run, view: View, part: Part, by_class: bool) -> Figure:
    status, column = run.stored_status(), PARTS.index(part)
    split = "train" if status.training_points == "batches" else view.split
    history = strengths_over_time(run, split)
    terms = list(dict.fromkeys(term for each in history.values() for term in each))
    points = "training batches" if status.training_points == "batches" else f"{SPLIT_NAMES[split]} points"
    if by_class:
        names = status.class_names
        chosen = {epoch: _chosen(each, view).by_class[:, column] for epoch, each in history.items() if each}
        colors = class_colors(len(names), view.classes)
        curves = [
            _curve(names[k], colors[k], {epoch: means[k] for epoch, means in chosen.items()})
            for k in picked_classes(len(names), view.classes)
        ]
        points += f", {terms[view.term]} term" if isinstance(view.term, int) and view.term < len(terms) else ""
    else:
        curves = [
            _curve(
                term,
                "gray" if term == ALL_TERMS else term_color(term, place),
                {epoch: each[term].overall[column] for epoch, each in history.items() if term in each},
            )
            for place, term in enumerate(terms)
        ]
    curves = [each for each in curves if each["x"]]
    if history and not curves:
        hidden = {"visible": False}
        return figure(f"{part.capitalize()} force: there is none", [], hidden, hidden)
    if len(curves) == 2 and curves[1]["name"] == ALL_TERMS:  # which is then the other one again
        del curves[1]
    title, y = f"{part.capitalize()} force: its mean size on the {points}", {"type": "log", "exponentformat": "power"}
    return figure(title, curves, axis("epoch"), y, showlegend=True, shapes=change_lines(run))


def _chosen(strengths: dict[str, Strengths], view: View) -> Strengths:
    listed = list(strengths.values())
    return listed[view.term if isinstance(view.term, int) and view.term < len(listed) else -1]


def _curve(name: str, color: str, means: dict[float, float]) -> dict[str, Any]:
    shown = {epoch: float(mean) for epoch, mean in means.items() if mean > 0}
    line = {"color": color, "width": 3, "dash": "dot" if name == ALL_TERMS else "solid"}
    return {
        "name": escape(name[:24], quote=False),
        "x": list(shown),
        "y": list(shown.values()),
        "mode": "lines+markers",
        "line": line,
    }


@lru_cache(maxsize=4096)
def _strengths(path: Path, _modified: int, split: str, classes: int, dimensions: int) -> dict[str, Strengths]:
    terms, points = read_forces(path, split)
    if not points.has_forces:
        return {}
    counts, strengths = np.bincount(points.labels, minlength=classes), {}
    for term, forces in points.named_forces(terms, dimensions).items():
        sizes = np.abs(forces)
        sizes *= sizes.mean(0) >= FAINTEST_SHARE * sizes.mean(0).max()
        sums = np.stack([np.bincount(points.labels, part, classes) for part in sizes.T], 1)
        strengths[term] = Strengths(sizes.mean(0), sums / np.where(counts, counts, np.nan)[:, None])
    return strengths
