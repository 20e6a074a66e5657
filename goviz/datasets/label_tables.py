"""Labels from tables of file names, as spreadsheets save them and as competitions hand them out."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from io import StringIO
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

from goviz import GovizError
from goviz.datasets.layout import Labels, Layout
from goviz.datasets.tree import Folder, Role, composed, counted, ending, role_of, some, walk

LARGEST_BYTES = 200_000_000
ENCODINGS = ["utf-8", "cp1252"]  # without a byte order mark; the second is a western Excel's plain "CSV"
SAMPLED_ROWS = 1000  # to tell the delimiter and the column of files
# Most telling first.
LABEL_HEADINGS = ("label", "class", "category", "target", "breed", "species", "diagnosis")
SPLIT_HEADINGS = ("split", "set", "subset", "partition", "usage")


class UnclearTable(GovizError):
    """It names images, but has no column that is plainly their label."""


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
    lines = _read(path, table, notes)
    file_column = _file_column(lines[:SAMPLED_ROWS], images)
    if file_column is None:
        return
    first = next(place for place, line in enumerate(lines) if images.matching(line[file_column]))
    header = next((place for place in range(first) if _is_header(lines[place], file_column)), None)
    headings = lines[header] if header is not None else []
    body = lines[first if header is None else header + 1 :]
    split_column = _column_headed(headings, SPLIT_HEADINGS, file_column)
    if split_column is not None and not any(role_of(line[split_column]) for line in body):
        split_column = None
    label_column = _label_column(table, headings, body, {file_column, split_column})
    if label_column is None:
        return

    absent, table_name = [], table.rpartition("/")[2]
    for line in body:
        cell, label = line[file_column], composed(line[label_column])
        if not (cell and label) or line == headings:
            continue
        stated = line[split_column].lower() if split_column is not None else ""
        if stated and not role_of(stated):
            raise GovizError(f"{table} puts {cell} in the split {stated!r}, which is neither train, test nor val.")
        stated = stated or (table_name if role_of(table_name) else "")
        if file := _one_file(cell, table, role_of(stated), images):
            yield Row(file, label, stated or images.split_of(file))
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


def _read(path: Path, table: str, notes: list[str]) -> list[list[str]]:
    """Rows of equal length, without the blank ones."""
    from bs4 import UnicodeDammit  # only a table needs it

    if path.stat().st_size > LARGEST_BYTES:
        raise UnclearTable(f"{table} is over {LARGEST_BYTES // 10**6} MB, which is the limit for a table.")
    decoded = UnicodeDammit(path.read_bytes(), user_encodings=ENCODINGS)
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    if not encoding.startswith("utf"):
        notes.append(f"{table} was read as {encoding}. If a class's name looks wrong, save it as CSV UTF-8.")

    def split_at(delimiter: str) -> Iterator[list[str]]:
        return csv.reader(StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)

    try:
        delimiter = max("\t;,|", key=lambda each: sum(len(line) > 1 for line in islice(split_at(each), SAMPLED_ROWS)))
        lines = [[cell.strip() for cell in line] for line in split_at(delimiter)]
    except csv.Error as error:
        raise UnclearTable(f"{table} cannot be read as a table: {error}.") from error
    width = max(map(len, lines), default=0)
    return [line + [""] * (width - len(line)) for line in lines if any(line)]


def _file_column(lines: list[list[str]], images: _Images) -> int | None:
    """A column of row numbers may match the files 1.png, 2.png, … too, so one that gives endings comes first."""
    scores = {}
    for column, cells in enumerate(zip(*lines, strict=True)):
        if matched := [cell for cell in set(cells) if cell and images.matching(cell)]:
            scores[column] = (sum(map(bool, map(ending, matched))), bool(cells[0]), len(matched))
    return max(scores, key=scores.__getitem__, default=None)


def _is_header(line: list[str], file_column: int) -> bool:
    return bool(line[file_column]) and _column_headed(line, LABEL_HEADINGS + SPLIT_HEADINGS, file_column) is not None


def _column_headed(headings: list[str], words: Sequence[str], file_column: int) -> int | None:
    plain = [re.sub(r"[\W_]", "", heading.casefold()) for heading in headings]
    for word in words:
        for spelling in (f"{word}name", word, f"{word}s", f"{word}es", f"{word}id"):
            if spelling in plain and plain.index(spelling) != file_column:
                return plain.index(spelling)
    return None


def _label_column(table: str, headings: list[str], body: list[list[str]], taken: set[int | None]) -> int | None:
    """The one headed as such, or else the only one left. None in a table that only lists files."""
    filled = [column for column, cells in enumerate(zip(*body, strict=True)) if column not in taken and any(cells)]
    headed = _column_headed(headings, LABEL_HEADINGS, file_column=-1)
    if headed is not None and headed not in taken:
        return headed
    if len(filled) > 1:
        raise UnclearTable(
            f"{table} names images, but has several other columns. Head the one with their classes label."
        )
    return filled[0] if filled else None
