"""Runs as files that a stage can show without Python. `web/stored.js` reads them."""

import gzip
import math
from collections.abc import Callable, Iterable
from io import BytesIO
from typing import Any

import numpy as np
from msgspec.structs import replace

from goviz import GovizError
from goviz.datasets import Split
from goviz.datasets.decoding import image_of
from goviz.datasets.other_images import OtherImages
from goviz.figures.arrows import arrows_when_pinned
from goviz.figures.focus import facts_of, forces_of
from goviz.figures.layouts import layout_of
from goviz.figures.overview import overviews
from goviz.figures.scene import scene_of
from goviz.figures.thumbnails import dataset_of, file_names
from goviz.protocol.basics import Message, Space, pack
from goviz.protocol.calls import FileNames
from goviz.protocol.scenes import View
from goviz.protocol.stored import Level, Levels, Pins, Sprites, StoredRun, StoredScene
from goviz.runs import Run
from goviz.runs.frames import Frame

ACCEPTS = (50, 60, 70, 75, 80, 85, 90, 92, 94, 95, 96, 97, 98, 99, 99.5, 100)  # in percent
SHEET_COLUMNS = 16
ARROW_STEPS = 1024  # along a panel's side. Rounded to these, a pinned point's arrows compress well.

Write = Callable[[str, bytes], object]  # takes a file's path and its content


def packed(message: Message) -> bytes:
    """Compressed here, since a plain file server does not."""
    return gzip.compress(pack(message), 4, mtime=0)


def scene_path(run: Run, step: int, view: View) -> str:
    return f"runs/{run.id}/{'-'.join(filter(None, [str(step), view.space, view.unknown]))}.bin"


def stored_scene(run: Run, frame: Frame, view: View, other: OtherImages | None = None) -> StoredScene:
    scene = scene_of(run, frame, replace(view, term="off"), other=other)
    arrows = {str(each.term): scene_of(run, frame, each, other=other).arrows for each in _by_term(view, scene.terms)}
    unknowns = scene.unknowns and replace(scene.unknowns, images=view.unknown or "unknown")
    # A user's own loss is named by its path.
    settings = scene.settings | {"loss": run.config_of(frame).shown("loss")}
    return StoredScene(replace(scene, unknowns=unknowns, settings=settings), arrows)


def pins_of(run: Run, frame: Frame, spaces: Iterable[Space]) -> Pins:
    vectors: dict[str, dict[str, np.ndarray]] = {}
    for space in spaces:
        layout = layout_of(run, frame, View(space))
        views = _by_term(View(space), frame.terms) if layout.pushes else []
        arrows = {str(view.term): arrows_when_pinned(layout, frame.test, view) for view in views}
        vectors[space] = {term: np.round(each * ARROW_STEPS) / ARROW_STEPS for term, each in arrows.items()}
    return Pins(facts_of(frame.test, frame.marks), forces_of(frame.test, frame.terms), vectors)


def levels_of(run: Run, frame: Frame, view: View, other: OtherImages | None) -> Levels:
    """Empty if the frame lacks the view's score."""
    aurocs, levels = {}, []
    for percent in ACCEPTS:
        scene = scene_of(run, frame, replace(view, accept=percent / 100, term="off"), other=other)
        if scene.unknowns and scene.unknowns.threshold:
            aurocs = scene.unknowns.aurocs
            levels.append(Level(percent / 100, scene.unknowns.threshold, scene.regions))
    return Levels(aurocs, levels)


def stored_run(run: Run, steps: list[int], sprites: dict[str, Sprites], names: dict[str, str]) -> StoredRun:
    """Without the notices, which may name files of this machine."""
    (overview,) = overviews([run], [run.status()])
    at_rest = {"frames": steps, "step": steps[-1], "progress": 1, "active": False, "state": "", "newest": "stored"}
    lacking = {"notices": [], "findings": [], "unknowns": {}, "has_network": False, "training_points": "none"}
    overview = replace(overview, has_images="test" in sprites, **at_rest, **lacking)
    return StoredRun(overview, run.stored_status().class_names, sprites, names)


def write_test_images(run: Run, folder: str, write: Write, side: int, **webp: Any) -> dict[str, Sprites]:
    """By split. Nothing, if their cached copy is gone."""
    try:
        splits = {name: split for name, split in dataset_of(run).splits.items() if name != "train"}
    except GovizError:
        return {}
    return {name: write_sprites(split, f"{folder}/{name}", write, side, **webp) for name, split in splits.items()}


def write_file_names(run: Run, folder: str, write: Write) -> dict[str, str]:
    paths = {}
    for split in ("test", "unknown"):
        if names := file_names(run, split):
            paths[split] = f"{folder}/{split}/names.bin"
            write(paths[split], packed(FileNames(names)))
    return paths


def write_sprites(images: Split | OtherImages, folder: str, write: Write, side: int, **webp: Any) -> Sprites:
    """Images are thinned to at most `side` pixels."""
    per_sheet = SHEET_COLUMNS**2
    for start in range(0, len(images), per_sheet):
        pixels = images.read(np.arange(start, min(start + per_sheet, len(images))))
        stride = math.ceil(max(pixels.shape[1:3]) / side)
        small = pixels[:, ::stride, ::stride]
        image_of(tiled(small, SHEET_COLUMNS)).save(file := BytesIO(), "WEBP", method=1, **webp)
        write(f"{folder}/{start // per_sheet}.webp", file.getvalue())
    sampled = images.sampled if isinstance(images, Split) else None
    return Sprites(folder, [] if sampled is None else sampled.tolist(), SHEET_COLUMNS, small.shape[2], small.shape[1])


def tiled(images: np.ndarray, columns: int) -> np.ndarray:
    """One image of (N, height, width, channels), in reading order."""
    count, height, width, channels = images.shape
    padded = np.pad(images, ((0, -count % columns), (0, 0), (0, 0), (0, 0)))
    return padded.reshape(-1, columns, height, width, channels).swapaxes(1, 2).reshape(-1, columns * width, channels)


def _by_term(view: View, terms: list[str]) -> list[View]:
    single = range(len(terms)) if len(terms) > 1 else []
    return [replace(view, term=term) for term in ("all", *single)]
