"""Answers that only read runs: scenes, cards, charts and exports."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from goviz import GovizError
from goviz.config import Change
from goviz.config.choices import choose
from goviz.figures import charts
from goviz.figures.data_files import as_cells, csv_bytes
from goviz.figures.exports import FORMATS, STILLS, export_bytes
from goviz.figures.force_curves import Part, force_curves
from goviz.figures.formula import loss_card
from goviz.figures.scene import scene_of
from goviz.figures.selection import selection_rows
from goviz.figures.thumbnails import file_names, png, thumbnail
from goviz.geometry.measures import BY_EPOCH
from goviz.geometry.naming import titles_of
from goviz.protocol.calls import (
    Describe,
    Export,
    Figure,
    File,
    FileNames,
    Images,
    LossCard,
    Pictures,
    Plot,
    Prepared,
    Screen,
    Selection,
    Shot,
    Show,
    Thumbnail,
)
from goviz.protocol.scenes import Scene, View
from goviz.runs import Run
from goviz.runs.frames import Frame
from goviz.runs.store import find_run
from goviz.service.frames import as_staged, frame_at


def show(request: Show) -> Pictures:
    runs = [find_run(shot.run) for shot in request.shots]
    frames = [frame_at(run, shot.step) for run, shot in zip(runs, request.shots, strict=True)]
    scenes = [
        None if place in request.known else _scene(run, frame, shot, request.view)
        for place, (run, frame, shot) in enumerate(zip(runs, frames, request.shots, strict=True))
    ]
    configs = [run.config_of(frame) for run, frame in zip(runs, frames, strict=True)]
    return Pictures(scenes, titles_of(runs, configs))


def _scene(run: Run, frame: Frame, shot: Shot, view: View) -> Scene:
    frame, images, problem = as_staged(run, frame, shot.step, view.unknown)
    scene = scene_of(run, frame, view, shot.arrow_scale, images)
    return replace(scene, note=problem or scene.note)


def describe(request: Describe) -> LossCard:
    config = find_run(request.run).first_config
    if request.loss != config.loss:
        config = config.after([Change(0, "loss", request.loss)])
    return loss_card(config)


def plot(request: Plot) -> Figure:
    runs = [find_run(run_id) for run_id in request.runs]
    run, names = runs[0], runs[0].stored_status().class_names
    match request.kind:
        case "terms":
            return charts.term_curves(run)
        case "accuracies":
            return charts.accuracy_curves(run)
        case "angles" | "radii":
            return charts.histograms(frame_at(run, request.step), names, request.view, request.kind)
        case "tangential" | "radial" | "tangential by class" | "radial by class":
            part: Part = "radial" if request.kind.startswith("radial") else "tangential"
            return force_curves(run, request.view, part, by_class=request.kind != part)
        case "confusion":
            return charts.confusion_matrix(frame_at(run, request.step), names, request.view, run.name)
        case measure:
            return charts.measure_curves(runs, choose("The chart", measure, BY_EPOCH))


def export(request: Export) -> File:
    runs = [find_run(run_id) for run_id in request.runs]
    ending = choose("The export's ending", request.ending, FORMATS)
    if ending == ".onnx" and request.screen:  # the steered panel's
        panels, steered = request.screen.panels, request.screen.view.panel
        runs = [find_run(panels[steered - 1 if 0 < steered <= len(panels) else 0].shot.run)]
    name = (runs[0].id if len(runs) == 1 else "comparison") + (".zip" if ending == ".tsv" else ending)
    return File(name, np.frombuffer(_exported(runs, ending, request.screen), np.uint8))


def files(request: Images) -> FileNames:
    return FileNames(file_names(find_run(request.run), request.images))


def image(request: Thumbnail) -> Prepared:
    return Prepared(png(thumbnail(find_run(request.run), request.image.images, request.image.id, request.sharp)))


def selection(request: Selection) -> File:
    rows = map(as_cells, selected(request))
    return File("selection.csv", np.frombuffer(csv_bytes(rows), np.uint8))


def selected(request: Selection) -> list[list[Any]]:
    """The headings, and a row for each image."""
    pictures = show(Show(request.shots, [], request.view))
    if not request.shots:
        raise GovizError("There is no picture to select from.")
    run, unknowns = find_run(request.shots[0].run), [scene.unknowns for scene in pictures.scenes if scene]
    of_unknowns = next((file_names(run, each.images) for each in unknowns if each), [])
    return selection_rows(pictures, request.ids, request.view.split, file_names(run, request.view.split), of_unknowns)


def _exported(runs: list[Run], ending: str, screen: Screen | None) -> bytes:
    """Pictures are of what is on the screen, and data of all the runs."""
    if screen and ending in STILLS:
        from goviz.figures.paper import figure_of  # Matplotlib takes half a second to import

        pictures = show(Show([panel.shot for panel in screen.panels], [], screen.view))
        return figure_of([find_run(panel.shot.run) for panel in screen.panels], pictures, screen).as_bytes(ending)
    if screen and ending in (".gif", ".html"):
        runs = [find_run(panel.shot.run) for panel in screen.panels]
    return export_bytes(runs, ending)
