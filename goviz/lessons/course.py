"""A course is a folder of Markdown files, one a lesson, in the order of their names."""

import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from bs4.dammit import UnicodeDammit

from goviz import GovizError
from goviz.paths import PACKAGE
from goviz.phrases import by_its_numbers

SHIPPED = PACKAGE / "lessons" / "text"
FRONT_PAGE = "index"
APP_PAGES = ("live", "compare", "photos", "suspects", "runs", "sweeps", "goviz")
LARGEST_BYTES = 1_000_000
HEADING = re.compile(r"\s*# +(?P<title>\S.*?)(?: \((?P<subtitle>[^()]+)\))? *$", re.MULTILINE)


class Lesson(NamedTuple):
    path: Path
    name: str  # in its address
    title: str  # one without is refused once it is rendered, so that the app can show the others
    subtitle: str
    body: str  # with its lines where the file has them


class Course(NamedTuple):
    front: Lesson | None  # the site's first page
    lessons: list[Lesson]


def read_course(folder: Path | None = None) -> Course:
    """By default the one in GOVIZ_LESSONS, or else goviz's own."""
    folder = folder or Path(os.environ.get("GOVIZ_LESSONS") or SHIPPED)
    by_name: dict[str, Lesson] = {}
    paths = sorted(folder.glob("[!._]*.md"), key=lambda path: by_its_numbers(path.name.lower()))
    for lesson in map(_read, paths):
        if lesson.name in by_name or lesson.name in APP_PAGES:
            raise GovizError(f"{lesson.path} needs another name: there is a page called {lesson.name} already.")
        by_name[lesson.name] = lesson
    front = by_name.pop(FRONT_PAGE, None)
    if not by_name:
        raise GovizError(f"There are no lessons in {folder}. goviz lessons FOLDER writes some to start from.")
    return Course(front, list(by_name.values()))


def copy_shipped(folder: Path) -> None:
    if clashes := [path.name for path in SHIPPED.iterdir() if (folder / path.name).exists()]:
        raise GovizError(f"{folder} has {min(clashes)} already, which may hold your edits. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for path in SHIPPED.iterdir():
        shutil.copyfile(path, folder / path.name)


def name_of(file_name: str) -> str:
    """04-figure4.md is figure4."""
    unnumbered = re.sub(r"^\d+[a-z]?[-_. ]+", "", Path(file_name).stem.lower())
    return "-".join(re.findall(r"[a-z0-9]+", unnumbered))


def _read(path: Path) -> Lesson:
    if path.stat().st_size > LARGEST_BYTES:
        raise GovizError(f"{path} is over {LARGEST_BYTES / 1e6:g} MB, which is the limit for a lesson.")
    decoded = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if not (name := name_of(path.name)):
        raise GovizError(f"{path} needs some of the letters a to z in its name, for its address.")
    if not (heading := HEADING.match(text := "\n".join(decoded.splitlines()))):
        return Lesson(path, name, "", "", text)
    return Lesson(
        path, name, heading["title"], heading["subtitle"] or "", "\n" * heading[0].count("\n") + text[heading.end() :]
    )
