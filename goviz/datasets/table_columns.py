"""A table as a spreadsheet saves it, and which of its columns hold the label and the split."""

import csv
import re
from collections.abc import Iterator
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from goviz import GovizError
from goviz.datasets.tree import Role, composed, role_of
from goviz.phrases import some

LARGEST_BYTES = 200_000_000
ENCODINGS = ["utf-8", "cp1252"]  # without a byte order mark; the second is a western Excel's plain "CSV"
SAMPLED_ROWS = 1000  # to tell the delimiter and the column of files
LABEL_HEADINGS = ("label", "class", "category", "target", "breed", "species", "diagnosis")  # most telling first
NO_LABEL = re.compile(r"NA|N/A|n/a|NaN|nan|NULL|null|#[A-Z/0]+[!?]?")  # as R, pandas, SQL and Excel write it
YES, NO = {"1", "1.0", "true", "yes"}, {"0", "0.0", "false", "no", ""}

Line = list[str]


class UnclearTable(GovizError):
    """It names images, but has no column that is plainly their label."""


class Column(NamedTuple):
    heading: str
    cells: list[str]

    @property
    def values(self) -> set[str]:
        return {cell.lower() for cell in set(self.cells)}


def read_lines(path: Path, table: str, notes: list[str]) -> list[Line]:
    """Of equal length, and without the blank ones."""
    from bs4 import UnicodeDammit  # only a table needs it

    if path.stat().st_size > LARGEST_BYTES:
        raise UnclearTable(f"{table} is over {LARGEST_BYTES // 10**6} MB, which is the limit for a table.")
    decoded = UnicodeDammit(path.read_bytes(), user_encodings=ENCODINGS)
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    if not encoding.startswith("utf"):
        notes.append(f"{table} was read as {encoding}. If a class's name looks wrong, save it as CSV UTF-8.")

    def split_at(delimiter: str) -> Iterator[Line]:
        return csv.reader(StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)

    try:
        delimiter = max("\t;,|", key=lambda each: sum(len(line) > 1 for line in islice(split_at(each), SAMPLED_ROWS)))
        lines = [[cell.strip() for cell in line] for line in split_at(delimiter)]
    except csv.Error as error:
        raise UnclearTable(f"{table} cannot be read as a table: {error}.") from error
    width = max(map(len, lines), default=0)
    return [line + [""] * (width - len(line)) for line in lines if any(line)]


def columns_of(lines: list[Line], first_image: int, file_column: int) -> list[Column]:
    """The header is the first of the fullest lines above the first that names an image. Titles may lie above it."""
    above = [place for place in range(first_image) if lines[place][file_column]]
    header = max(above, key=lambda place: sum(map(bool, lines[place])), default=None)
    headings = [""] * len(lines[0]) if header is None else lines[header]
    body = [line for line in lines[first_image if header is None else header + 1 :] if line != headings]
    return [Column(heading, list(cells)) for heading, cells in zip(headings, zip(*body, strict=True), strict=True)]


def labels_and_splits(table: str, columns: list[Column], notes: list[str]) -> tuple[list[str], list[str]] | None:
    """For each row; either may be blank. `columns` are all but the files'. None for a table that only lists files."""
    labelled = _headed_as_labels(columns)
    others = [column for column in columns if column is not labelled and any(column.cells)]
    split_column = next((column for column in others if _splits_in(column)), None)
    others = [column for column in others if column is not split_column]
    if labelled:
        labels = labelled.cells
        if others:
            notes.append(f"These columns of {table} are not used: {_headings(others)}.")
    elif len(others) == 1:
        labels = others[0].cells
    elif not others:
        return None
    elif all(column.heading and column.values <= YES | NO for column in others):
        labels = _one_hot(table, others)
    else:
        raise UnclearTable(
            f"{table} names images, but any of these columns could be their class: {_headings(others)}. "
            "Change the right one's heading to label."
        )
    splits = _splits_in(split_column) if split_column else [""] * len(labels)
    return ["" if NO_LABEL.fullmatch(label) else composed(label) for label in labels], splits


def _headed_as_labels(columns: list[Column]) -> Column | None:
    by_heading = {re.sub(r"[\W_]", "", column.heading.casefold()): column for column in reversed(columns)}
    spellings = (word + ending for word in LABEL_HEADINGS for ending in ("name", "", "s", "es", "id"))
    return next((by_heading[spelling] for spelling in spellings if spelling in by_heading), None)


def _splits_in(column: Column) -> list[str]:
    """Each row's split, from cells such as train and test or from a column such as is_valid. Empty for any other."""
    values = column.values
    if values <= YES | NO and (role := role_of(column.heading)):
        marked, rest = role.name.lower(), "test" if role is Role.TRAIN else "train"
        return [marked if cell.lower() in YES else rest for cell in column.cells]
    names_splits = all(role_of(value) and "/" not in value for value in values - {""})
    return [cell.lower() for cell in column.cells] if names_splits else []


def _one_hot(table: str, columns: list[Column]) -> list[str]:
    """One column a class, with a 1 in the image's own."""
    labels = []
    for cells in zip(*(column.cells for column in columns), strict=True):
        marked = [column.heading for column, cell in zip(columns, cells, strict=True) if cell.lower() in YES]
        if len(marked) > 1:
            raise UnclearTable(f"{table} gives one image several classes, {some(marked)}. goviz takes one for each.")
        labels.append(marked[0] if marked else "")
    return labels


def _headings(columns: list[Column]) -> str:
    return some([column.heading or "one without a heading" for column in columns])
