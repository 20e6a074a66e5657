"""The stage in one HTML file: its own scripts, the runs' scenes and the test images, with nothing to fetch."""

import gzip
import json
import math
from collections.abc import Sequence
from contextlib import suppress
from html import escape
from io import BytesIO

import msgspec
import numpy as np
from msgspec.structs import replace
from PIL import Image

from goviz import GovizError
from goviz.figures.overview import evenly, overviews
from goviz.figures.palette import FORCE_COLORS
from goviz.figures.scene import scene_of
from goviz.figures.thumbnails import data_url, dataset_of, file_names
from goviz.geometry.naming import titles_of
from goviz.paths import WEB
from goviz.protocol.basics import pack
from goviz.protocol.scenes import Overview, StageView, View
from goviz.protocol.widgets import ExportedPage, SpriteSheet, StageOptions
from goviz.runs import Run

LARGEST_BYTES = 14_500_000
LARGEST_THUMBNAIL = 32
PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark"><link rel="icon" href="data:,"><title>{title}</title>
<style>body {{ margin: 0.8rem 1.2rem }} {style}</style>
<script type="importmap">{imports}</script>
<script type="application/json" id="goviz">{data}</script>
<body><script type="module">import "goviz/offline.js";</script></body></html>
"""


def offline_page(runs: Sequence[Run]) -> bytes:
    # A module at a data: address has no folder, so its neighbours are named through the import map.
    modules = {
        f"goviz/{path.name}": path.read_bytes().replace(b'from "./', b'from "goviz/') for path in WEB.glob("*.js")
    }
    parts = {
        "title": escape(" | ".join(titles_of(runs))),
        "style": (WEB / "stage.css").read_text("utf-8"),
        "imports": json.dumps({"imports": {name: data_url("text/javascript", code) for name, code in modules.items()}}),
    }
    sheet = None
    with suppress(GovizError):  # without the cached images, the page has all but them
        sheet = _sprite_sheet(runs[0])
    files = {split: file_names(runs[0], split) for split in ("test", "unknown")}
    room = (LARGEST_BYTES - sum(map(len, parts.values())) - len(str((sheet, files)))) / len(runs)
    scenes = {run.id: _scenes_within(run, room) for run in runs}
    described = overviews(runs, [run.status() for run in runs])
    options = StageOptions(list(scenes), StageView(term="off"), FORCE_COLORS, {}, "calc(100vh - 1.6rem)", "exported")
    page = ExportedPage(
        options, [_at_rest(each, list(scenes[each.id]), sheet) for each in described], scenes, sheet, files
    )
    data = msgspec.json.encode(page).decode().replace("<", "\\u003c")  # so that no name can end the script
    return PAGE.format(**parts, data=data).encode()


def _at_rest(overview: Overview, steps: list[int], sheet: SpriteSheet | None) -> Overview:
    """Without the notices, which may name files of this machine."""
    timeline = {"frames": steps, "step": steps[-1], "progress": 1}
    lacking = {"notices": [], "findings": [], "unknowns": {}, "has_network": False}
    return replace(overview, active=False, state="", has_images=bool(sheet), **timeline, **lacking)


def _scenes_within(run: Run, room: float) -> dict[int, str]:
    """As many of the timeline's frames as fit, evenly spread, and always the last."""

    def encoded(step: int) -> str:
        return data_url("application/gzip", gzip.compress(pack(scene_of(run, run.frame(step), View())), 4))

    steps = run.frame_steps()
    fitting = max(1, int(room / (1.05 * len(encoded(steps[-1])))))
    return {step: encoded(step) for step in evenly(steps, fitting)}


def _sprite_sheet(run: Run) -> SpriteSheet:
    dataset = dataset_of(run)
    splits = list(filter(None, (dataset.test, dataset.unknown)))
    count, (_, height, width, channels) = sum(map(len, splits)), dataset.test.images.shape
    stride, columns = math.ceil(max(height, width) / LARGEST_THUMBNAIL), math.ceil(count**0.5)
    lots = ((split, ids) for split in splits for ids in np.array_split(np.arange(len(split)), columns))
    small = np.concatenate([split.read(ids)[:, ::stride, ::stride] for split, ids in lots])
    _, height, width, _ = small.shape
    grid = np.pad(small, ((0, columns**2 - count), (0, 0), (0, 0), (0, 0))).reshape(columns, columns, height, width, -1)
    pixels = grid.swapaxes(1, 2).reshape(columns * height, columns * width, channels)
    for quality in (80, 40, 10):
        Image.fromarray(pixels.squeeze()).save(file := BytesIO(), "WEBP", quality=quality, method=1)
        if file.tell() < LARGEST_BYTES / 4:
            break
    starts = {"test": 0, "unknown": len(dataset.test)}
    test_ids = [] if dataset.test.sampled is None else dataset.test.sampled.tolist()
    return SpriteSheet(data_url("image/webp", file.getvalue()), starts, test_ids, columns, width, height)
