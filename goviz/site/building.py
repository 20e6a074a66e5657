"""Write a site: one page a lesson, and beside them a folder of all that the pages fetch."""

import gzip
import json
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from goviz import GovizError
from goviz.figures.offline_page import inline_json
from goviz.figures.storing import ACCEPTS, Write
from goviz.lessons.course import FRONT_PAGE, Course, Lesson
from goviz.lessons.rendering import Host, render
from goviz.paths import WEB, plotly_js
from goviz.phrases import some
from goviz.progress import Bar
from goviz.protocol.lessons import LessonOptions, LessonStage, SitePage
from goviz.protocol.stored import StoredRun
from goviz.runs.files import disk_bytes, read_json
from goviz.runs.store import find_run
from goviz.site.runs import RunFiles, Wanted
from goviz.site.runtime import write_runtime

FILES = "course-files"
LISTING = "pages.json"  # in that folder: the pages that goviz wrote, and so may replace
STYLES = ("stage.css", "lesson.css", "site.css")
PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title><link rel="icon" href="data:,">
{links}
<script type="application/json" id="goviz">{data}</script>
<script type="module" src="{files}/web/site.js"
 onerror="document.querySelector('main').prepend('These lessons need a web server. Open them at their web address.')">
</script></head>
<body><main><noscript>These lessons need JavaScript.</noscript>{lesson}</main>{footer}</body></html>
"""
CREDITS = """<footer>Made with goviz. MNIST is by Yann LeCun, Corinna Cortes and Christopher Burges, under
<a href="https://creativecommons.org/licenses/by-sa/3.0/">CC BY-SA 3.0</a>. Fashion-MNIST is by Han Xiao, Kashif Rasul
and Roland Vollgraf, © 2017 Zalando SE, under the MIT licence.</footer>"""
NO_DRAWING = "<p class='gv-notice'>This copy of the course was built without the part that reads drawings.</p>"


def build_site(folder: Path, course: Course, with_own_images: bool, with_answers: bool) -> tuple[int, list[str]]:
    """Gives its bytes, and notes on what it lacks. An earlier site there is replaced only once this one is whole."""
    course = course._replace(front=course.front or Lesson(folder, FRONT_PAGE, "Lessons", "", ""))
    host = Host("{}.html".format, {"role": "site", "accepts": ACCEPTS}, with_answers, f"{FRONT_PAGE}.html")
    rendered = {lesson: render(lesson, course, host) for lesson in filter(None, [course.front, *course.lessons])}
    pages = [host.address_of(lesson.name) for lesson in rendered]
    earlier = _earlier_pages(folder, pages)

    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", suffix=".part", dir=folder) as name:
        scratch = Path(name)

        def write(path: str, content: bytes) -> None:
            (scratch / FILES / path).parent.mkdir(parents=True, exist_ok=True)
            (scratch / FILES / path).write_bytes(content)

        write(LISTING, json.dumps(pages).encode())
        runs, can_draw, notes = _write_data(list(rendered.values()), write, with_own_images)
        for page, (lesson, options) in zip(pages, rendered.items(), strict=True):
            (scratch / page).write_text(_page(lesson, options, runs, can_draw), "utf-8")
        size = disk_bytes(scratch)

        for page in earlier:
            (folder / page).unlink(missing_ok=True)
        shutil.rmtree(folder / FILES, ignore_errors=True)
        for made in (FILES, *pages):
            (scratch / made).rename(folder / made)
    return size, notes


def _earlier_pages(folder: Path, pages: list[str]) -> list[str]:
    """Refuses a folder in which the site would overwrite anything else."""
    is_a_site = (folder / FILES / LISTING).exists()
    earlier = [Path(page).name for page in read_json(folder / FILES / LISTING)] if is_a_site else []
    for name in (FILES, *pages):
        if (folder / name).exists() and not (is_a_site and name in (FILES, *earlier)):
            raise GovizError(f"{folder / name} is not from goviz site, and would be lost. Choose another folder.")
    return earlier


def _write_data(
    lessons: list[LessonOptions], write: Write, with_own_images: bool
) -> tuple[dict[str, StoredRun], bool, list[str]]:
    """Also gives whether students can draw, and the notes."""
    for name in (*STYLES, *_modules()):
        write(f"web/{name}", (WEB / name).read_bytes())
    if any(lesson.widgets.chart for lesson in lessons):
        write("plotly.bin", gzip.compress(plotly_js().read_bytes(), 6, mtime=0))

    wanted: dict[str, Wanted] = defaultdict(Wanted)
    for stage in (stage for lesson in lessons for stage in lesson.widgets.stage):
        for run_id in _runs_of(stage):
            wanted[run_id].unknown |= _unknowns_of(stage)
            wanted[run_id].network |= _is_drawn_on(stage)
    files = RunFiles(write, with_own_images)
    runs = {id: files.store(find_run(id), wanted[id]) for id in Bar(iterable=wanted, desc="Storing runs", unit="run")}

    notes, can_draw = [], any(each.network for each in wanted.values())
    if withheld := [run.id for run in files.withheld if run.stored_status().images]:
        notes.append(f"The images and file names of {some(withheld)} are left out. --images includes them.")
    if can_draw:
        try:
            write_runtime(write)
        except GovizError as error:
            notes.append(str(error))
            can_draw = False
    return runs, can_draw, notes


def _page(lesson: Lesson, options: LessonOptions, stored: dict[str, StoredRun], can_draw: bool) -> str:
    """Its runs offer only what this lesson asks of them, so that no other page loads a network."""
    runs, html = {}, options.html
    for stage in options.widgets.stage:
        for run_id in _runs_of(stage):
            overview = stored[run_id].overview
            offered = {name: title for name, title in overview.unknowns.items() if name in {"", *_unknowns_of(stage)}}
            overview = replace(overview, unknowns=offered, has_network=can_draw and _is_drawn_on(stage))
            runs[run_id] = replace(stored[run_id], overview=overview)
        if _is_drawn_on(stage) and not can_draw:
            html = html.replace('<div class="gv-words">', f'<div class="gv-words">{NO_DRAWING}')
    links = [f'<link rel="stylesheet" href="{FILES}/web/{name}">' for name in STYLES]
    links += [f'<link rel="modulepreload" href="{FILES}/web/{name}">' for name in _modules()]
    return PAGE.format(
        title=escape(lesson.title),
        links="\n".join(links),
        data=inline_json(SitePage(options.widgets, runs)),
        files=FILES,
        lesson=html,
        footer=CREDITS if lesson.name == FRONT_PAGE else "",
    )


def _runs_of(stage: LessonStage) -> Iterator[str]:
    return (run_id for cell in stage.cells for run_id in cell.runs)


def _unknowns_of(stage: LessonStage) -> set[str]:
    return {stage.options.view.unknown, stage.then.unknown} - {""}


def _is_drawn_on(stage: LessonStage) -> bool:
    return stage.options.view.probe or stage.then.probe


@cache
def _modules() -> list[str]:
    """site.js, and all that it imports. A page names them all, so that they load at once."""
    found = ["site.js"]
    for name in found:
        imported = re.findall(r'^import .* from "\./(.+)";$', (WEB / name).read_text("utf-8"), re.MULTILINE)
        found += [each for each in imported if each not in found]
    return found
