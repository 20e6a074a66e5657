"""Labels from tables of file names, as competitions hand them out."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from goviz import GovizError
from goviz.datasets.layout import Labels, Layout
from goviz.datasets.table_columns import SAMPLED_ROWS, UnclearTable, columns_of, labels_and_splits, read_lines
from goviz.datasets.tree import Folder, Role, composed, ending, role_of, walk
from goviz.phrases import counted, some


class Row(NamedTuple):
    file: str
    label: str
    split: str  # the name of the cell, folder or table that says which, if any does


def tables_near(root: Folder) -> list[str]:
    """Beside or just inside the top folders. A competition's sample submission has made-up labels."""
    top = root.unwrapped
    names = [name for folder in (*top.lineage, *top.folders) for name in folder.contents.tables]
    return [name for name in names if "submission" not in name.rpartition("/")[2].lower()]


def layout_of_tables(root: Folder, tables: Sequence[str]) -> Layout | None:
    """None if no table labels any image."""
    skipped_links: list[str] = []
    folders = [folder for _, folder in walk([root], skipped_links)]
    images = _Images([name for folder in folders for name in folder.contents.images], root.unwrapped.prefix)
    rows: dict[str, Row] = {}
    used, unclear, notes = [], [], list[str]()
    for name in tables:
        try:
            found = list(_rows(root.path / name, name, images, notes))
        except UnclearTable as error:
            unclear.append(error)
            continue
        used += [name] if found else []
        for row in found:
            _add(rows, row, name)
    if not rows:
        if unclear:
            raise unclear[0]
        return None

    _refuse_two_spellings({row.label for row in rows.values()}, used)
    parts: dict[str, Labels] = defaultdict(dict)
    for row in rows.values():
        parts[row.split][row.file] = row.label
    layout = Layout.of_parts(parts)
    layout.notes = [f"The labels are from {some(used)}.", *notes, *layout.notes]
    unlabelled = Counter(name.rpartition("/")[0] for name in images.names if name not in rows)
    if unlabelled:
        places = some([f"{count:,} in {place or '.'}/" for place, count in sorted(unlabelled.items())])
        layout.leave_out(f"images that have no labels: {places}")
    layout.leave_out_files(folders, skipped_links)
    return layout


def _add(rows: dict[str, Row], row: Row, table: str) -> None:
    earlier = rows.setdefault(row.file, row)
    if earlier.label != row.label:
        raise GovizError(f"{table} labels {row.file} {row.label!r}, but it is also labelled {earlier.label!r}.")
    if earlier.split and row.split and role_of(earlier.split) != role_of(row.split):
        raise GovizError(f"{table} puts {row.file} in {row.split}, but it is also in {earlier.split}.")
    if not earlier.split:
        rows[row.file] = row


def _refuse_two_spellings(labels: set[str], tables: list[str]) -> None:
    """Labels are often typed by hand. A single letter's case may well be its class."""
    spellings: dict[str, str] = {}
    for label in sorted(labels):
        plain = " ".join(unicodedata.normalize("NFKC", label).casefold().rstrip(".").split())
        if len(plain) > 1 and (other := spellings.setdefault(plain, label)) != label:
            raise GovizError(
                f"{other!r} and {label!r} in {some(tables)} look like one class. Spell them alike, or less alike."
            )


class _Images:
    """Finds a file by whatever a table calls it: its name, with or without its ending, or any path that ends in it."""

    def __init__(self, names: list[str], wrapping: str) -> None:
        self.names, self._wrapping = names, wrapping
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for name in names:
            whole = _parts(name)[-1]
            for spelling in {_unpadded(whole), _unpadded(whole.rpartition(".")[0])}:
                self._by_name[spelling].append(name)

    def matching(self, cell: str) -> list[str]:
        """Of the files of that name, those whose folders agree furthest with the cell's."""
        parts = _parts(cell)
        candidates = self._by_name.get(_unpadded(parts[-1]), [])
        if len(candidates) < 2:
            return candidates
        agreement = {name: _common_end(_parts(name), parts) for name in candidates}
        best = max(agreement.values())
        return [name for name in candidates if agreement[name] == best]

    def split_of(self, name: str) -> str:
        folders = name.removeprefix(self._wrapping).split("/")[:-1]
        return next((f"{folder}/" for folder in folders if role_of(folder)), "")


def _parts(path: str) -> list[str]:
    return re.split(r"[/\\]", composed(path).casefold())


def _unpadded(name: str) -> str:
    """A spreadsheet saves the id 00012 as 12."""
    return name.lstrip("0") or "0" if name.isdecimal() else name


def _common_end(first: list[str], second: list[str]) -> int:
    """How many of the two paths' last folders are the same."""
    pairs = zip(reversed(first[:-1]), reversed(second[:-1]), strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _rows(path: Path, table: str, images: _Images, notes: list[str]) -> Iterator[Row]:
    lines = read_lines(path, table, notes)
    file_column = _file_column(lines[:SAMPLED_ROWS], images)
    if file_column is None:
        return
    first_image = next(place for place, line in enumerate(lines) if images.matching(line[file_column]))
    columns = columns_of(lines, first_image, file_column)
    cells = columns.pop(file_column).cells
    if not (found := labels_and_splits(table, columns, notes)):
        return

    absent, table_name = [], table.rpartition("/")[2]
    for cell, label, split in zip(cells, *found, strict=True):
        if not (cell and label) or role_of(split) is Role.UNLABELLED:
            continue
        split = split or (table_name if role_of(table_name) else "")
        if file := _one_file(cell, table, role_of(split), images):
            yield Row(file, label, split or images.split_of(file))
        else:
            absent.append(cell)
    if absent:
        notes.append(f"Left out: {counted(len(absent), 'row')} of {table} with no such image: {some(absent)}.")


def _one_file(cell: str, table: str, role: Role | None, images: _Images) -> str | None:
    """Where train/ and test/ both have a file of that name, a table means the one beside it, or its own split's."""
    files = images.matching(cell)
    if len(files) > 1:
        beside = [name for name in files if name.startswith(table[: table.rfind("/") + 1])] or files
        files = [name for name in beside if role_of(images.split_of(name)) is (role or Role.TRAIN)] or beside
    if len(files) > 1:
        raise UnclearTable(f"{cell} in {table} could be any of {some(files)}. Give each file's folder too.")
    return files[0] if files else None


def _file_column(lines: list[list[str]], images: _Images) -> int | None:
    """A column of row numbers may match the files 1.png, 2.png, … too, so one that gives endings comes first."""
    scores = {}
    for column, cells in enumerate(zip(*lines, strict=True)):
        if matched := [cell for cell in set(cells) if cell and images.matching(cell)]:
            scores[column] = (sum(map(bool, map(ending, matched))), bool(cells[0]), len(matched))
    return max(scores, key=scores.__getitem__, default=None)
