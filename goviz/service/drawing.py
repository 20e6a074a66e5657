"""Answers that only read runs: scenes, cards, charts and exports."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from goviz import GovizError
from goviz.config import Change
from goviz.config.choices import choose
from goviz.config.hyperparameters import Hyperparameter
from goviz.figures import charts
from goviz.figures.exports import FORMATS, export_bytes
from goviz.figures.formula import formula_of
from goviz.figures.scene import scene_of
from goviz.geometry.measures import MEASURES
from goviz.geometry.naming import titles_of
from goviz.protocol import Describe, Export, Figure, File, LossCard, Pictures, Plot, Show, Slider
from goviz.runs import Run
from goviz.runs.frames import Frame
from goviz.runs.store import find_run

LARGEST_KEPT_BYTES = 4_000_000  # of a frame that stays in memory


def show(request: Show) -> Pictures:
    runs = [find_run(shot.run) for shot in request.shots]
    frames = [_frame(run, shot.step) for run, shot in zip(runs, request.shots, strict=True)]
    scenes = [
        None if place in request.known else scene_of(run, frame, request.view, shot.arrow_scale)
        for place, (run, frame, shot) in enumerate(zip(runs, frames, request.shots, strict=True))
    ]
    configs = [run.config_of(frame) for run, frame in zip(runs, frames, strict=True)]
    return Pictures(scenes, titles_of(runs, configs))


def describe(request: Describe) -> LossCard:
    config = find_run(request.run).first_config
    if request.loss != config.loss:
        config = config.after([Change(0, "loss", request.loss)])
    card = config.card
    sliders = [slider_of(name, hyperparameter) for name, hyperparameter in config.tunable.items()]
    return LossCard(card.title, f"{card.explanation} {card.citation}".strip(), formula_of(card), sliders)


def slider_of(name: str, hyperparameter: Hyperparameter) -> Slider:
    return Slider(name, hyperparameter.label, hyperparameter.help, hyperparameter.stops, hyperparameter.whole)


def plot(request: Plot) -> Figure:
    runs = [find_run(run_id) for run_id in request.runs]
    run, names = runs[0], runs[0].stored_status().class_names
    match request.kind:
        case "terms":
            return charts.term_curves(run)
        case "accuracies":
            return charts.accuracy_curves(run)
        case "angles" | "radii":
            return charts.histograms(_frame(run, request.step), names, request.view, request.kind)
        case "confusion":
            return charts.confusion_matrix(_frame(run, request.step), names, request.view, run.name)
        case measure:
            return charts.measure_curves(runs, choose("The chart", measure, MEASURES))


def export(request: Export) -> File:
    runs = [find_run(run_id) for run_id in request.runs]
    ending = choose("The export's ending", request.ending, FORMATS)
    name = (runs[0].id if len(runs) == 1 else "comparison") + (".zip" if ending == ".tsv" else ending)
    return File(name, np.frombuffer(export_bytes(runs, ending, request.screen), np.uint8))


def _frame(run: Run, step: int | None) -> Frame:
    path = run.frame_path(step)
    if path == run.live_path:  # changes too often to be worth keeping
        with suppress(GovizError):
            return Frame.read(path)
        path = run.frame_path(run.frame_steps()[-1])
    with suppress(FileNotFoundError):  # reading it says so better
        if (stored := path.stat()).st_size < LARGEST_KEPT_BYTES:
            return _kept_frame(path, stored.st_mtime_ns)
    return Frame.read(path)


@lru_cache(maxsize=64)
def _kept_frame(path: Path, _modified: int) -> Frame:
    return Frame.read(path)
