"""The stage in one HTML file: its own scripts, the runs' scenes and the test images, with nothing to fetch."""

import json
from collections.abc import Sequence
from html import escape

import msgspec

from goviz.figures.overview import evenly
from goviz.figures.palette import FORCE_COLORS
from goviz.figures.storing import (
    Write,
    packed,
    scene_path,
    stored_run,
    stored_scene,
    write_file_names,
    write_test_images,
)
from goviz.figures.thumbnails import data_url
from goviz.geometry.naming import titles_of
from goviz.paths import WEB
from goviz.protocol.basics import Message
from goviz.protocol.scenes import StageView, View
from goviz.protocol.stored import ExportedPage
from goviz.protocol.widgets import StageOptions
from goviz.runs import Run

LARGEST_BYTES = 14_500_000
LARGEST_THUMBNAIL = 32
BASE64_GROWTH = 1.4  # with a little to spare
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
    titles = titles_of(runs)
    parts = {
        "title": escape(" | ".join(titles)),
        "style": (WEB / "stage.css").read_text("utf-8"),
        "imports": json.dumps({"imports": {name: data_url("text/javascript", code) for name, code in modules.items()}}),
    }
    files: dict[str, str] = {}

    def write(path: str, content: bytes) -> None:
        files[path] = data_url("application/octet-stream", content)

    for quality in (80, 40, 10):
        sprites = write_test_images(runs[0], "images", write, LARGEST_THUMBNAIL, quality=quality)
        if sum(map(len, files.values())) < LARGEST_BYTES / 3:
            break
    names = write_file_names(runs[0], "images", write)
    room = (LARGEST_BYTES - sum(map(len, [*parts.values(), *files.values()]))) / len(runs)
    stored = {run.id: stored_run(run, _write_scenes(run, room, write), sprites, names) for run in runs}
    height = "calc(100vh - 1.6rem)"
    options = StageOptions(list(stored), StageView(term="off"), FORCE_COLORS, {}, height, "exported", titles=titles)
    return PAGE.format(**parts, data=inline_json(ExportedPage(options, stored, files))).encode()


def inline_json(message: Message) -> str:
    """For a script element, which no name in it can then end."""
    return msgspec.json.encode(message).decode().replace("<", "\\u003c")


def _write_scenes(run: Run, room: float, write: Write) -> list[int]:
    """As many of the timeline's frames as fit, evenly spread, and always the last."""

    def scene_at(step: int) -> bytes:
        return packed(stored_scene(run, run.frame(step), View()))

    steps = run.frame_steps()
    steps = evenly(steps, max(1, int(room / (BASE64_GROWTH * len(scene_at(steps[-1]))))))
    for step in steps:
        write(scene_path(run, step, View()), scene_at(step))
    return steps
