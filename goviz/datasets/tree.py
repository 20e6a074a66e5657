"""A user's folders, each listed once and only when it is asked for. Links are followed, but never round a loop."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from goviz import GovizError
from goviz.datasets.decoding import ENDINGS

TABLE_ENDINGS = (".csv", ".tsv")
CLUTTER = {"__macosx", "@eadir", "thumbs.db", "desktop.ini", "$recycle.bin"}
WRONG_CODE_PAGE = "as happens when Windows zips names with letters outside English"


class Role(IntEnum):
    """What a name says that its images are for. The lower of two is the better one to test on."""

    TRAIN = 1
    TEST = 2
    VALIDATION = 3
    UNLABELLED = 4


ROLE_WORDS = {
    Role.TRAIN: "train|training|trainval",
    Role.TEST: "test|tests|testing",
    Role.VALIDATION: "val|valid|validate|validation|dev|eval|evaluation|holdout",
    Role.UNLABELLED: "pred|predict|prediction|inference|unlabell?ed|unsorted",
}


@lru_cache(maxsize=4096)  # a table asks for every row
def role_of(name: str) -> Role | None:
    """Of names such as Training, seg_test, ValSet and train2017."""
    for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name):
        for role, words in ROLE_WORDS.items():
            if re.fullmatch(f"({words})(set|data|images|imgs)?", word.lower()):
                return role
    return None


def is_for_testing(name: str) -> bool:
    return role_of(name) in (Role.TEST, Role.VALIDATION)


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name.lower() in CLUTTER


def ending(name: str) -> str:
    return name[name.rfind(".") :].lower() if "." in name else ""


def composed(name: str) -> str:
    """macOS spells an accented letter as two characters, and other systems as one."""
    return unicodedata.normalize("NFC", name)


class Contents(NamedTuple):
    """Files by their names relative to the data set's root."""

    folders: list["Folder"]
    images: list[str]
    tables: list[str]
    others: list[str]
    loops: list[str]


class Folder:
    def __init__(self, path: Path, parent: "Folder | None" = None) -> None:
        self.path, self.parent, self.real = path, parent, path.resolve()
        self.name = composed(path.name)
        self.prefix: str = f"{parent.prefix}{path.name}/" if parent else ""  # of its files' relative names

    @cached_property
    def contents(self) -> Contents:
        contents = Contents([], [], [], [], [])
        with os.scandir(self.path) as entries:
            for entry in sorted((each for each in entries if not is_clutter(each.name)), key=lambda each: each.name):
                name, kind = self.prefix + entry.name, ending(entry.name)
                if entry.is_dir():
                    self._require_text(entry.name)
                    if (folder := Folder(Path(entry), self))._is_loop():
                        contents.loops.append(name)
                    else:
                        contents.folders.append(folder)
                elif kind in ENDINGS and (entry.is_file() or entry.is_symlink()):  # a broken link is named later
                    contents.images.append(name)
                else:
                    (contents.tables if kind in TABLE_ENDINGS and entry.is_file() else contents.others).append(name)
        return contents

    @property
    def folders(self) -> list["Folder"]:
        return self.contents.folders

    @cached_property
    def has_images(self) -> bool:
        return any(folder.contents.images for _, folder in walk([self], []))

    @property
    def unwrapped(self) -> "Folder":
        """Inside any folders that hold nothing but another, as zipping and unzipping make."""
        folder = self
        while len(folder.folders) == 1 and folder.folders[0].folders:
            folder = folder.folders[0]
        return folder

    @property
    def lineage(self) -> list["Folder"]:
        """This folder, and those above it up to the data set's root."""
        return [self, *self.parent.lineage] if self.parent else [self]

    @property
    def inner_names(self) -> set[str]:
        return {folder.name for folder in self.unwrapped.folders}

    def _is_loop(self) -> bool:
        return any(above.real.is_relative_to(self.real) for above in self.lineage[1:])

    def _require_text(self, name: str) -> None:
        if re.search("[\ud800-\udfff]", name):  # how Python holds bytes that are not UTF-8
            raise GovizError(f"{name!a} in {self.path} has a name that is not UTF-8, {WRONG_CODE_PAGE}. Rename it.")


def walk(tops: Sequence[Folder], skipped: list[str]) -> Iterator[tuple[Folder, Folder]]:
    """Each folder at or below `tops`, once, with its top. Links that lead to one of those are added to `skipped`."""
    real_tops = {top.real for top in tops}
    seen = set(real_tops)
    for top in tops:
        waiting = [top]
        while waiting:
            yield top, (folder := waiting.pop())
            skipped += folder.contents.loops
            for inner in folder.folders:
                is_link = inner.real.parent != folder.real
                if inner.real in seen or (is_link and not real_tops.isdisjoint(inner.real.parents)):
                    skipped.append(inner.prefix.rstrip("/"))
                else:
                    seen.add(inner.real)
                    waiting.append(inner)
