"""A sweep's results under GOVIZ_HOME/sweeps: which run each cell became, and the tables."""

import re
from pathlib import Path
from typing import NamedTuple

from goviz.figures.data_files import as_text, csv_bytes
from goviz.geometry.comparison import Group, group_by_seed, measure_table
from goviz.geometry.measures import MEASURES
from goviz.paths import home
from goviz.runs import Run
from goviz.runs.files import read_json, reading, write_json
from goviz.sweeps import Sweep


class Results(NamedTuple):
    title: str
    cells: int
    groups: list[Group]  # of the finished runs
    failures: list[str]


def stored_sweeps() -> list[Path]:
    """Newest first."""
    return [path.parent for path in sorted(home().glob("sweeps/*/sweep.json"), key=lambda path: -path.stat().st_mtime)]


def read_results(folder: Path) -> Results:
    stored = read_json(folder / "sweep.json")
    with reading(folder / "sweep.json"):
        runs = [Run(home() / Path(run_id).name) for run_id in stored["runs"]]
        finished = [run for run in runs if run.summary()["status"] == "finished"]
        return Results(stored["title"], stored["cells"], group_by_seed(finished), stored["failures"])


def write_results(sweep: Sweep, runs: list[Run], failures: list[str]) -> Path:
    (folder := home() / "sweeps" / sweep.name).mkdir(parents=True, exist_ok=True)
    stored = {"title": sweep.title, "cells": len(sweep.cells), "runs": [run.id for run in runs], "failures": failures}
    write_json(folder / "sweep.json", stored)
    groups = read_results(folder).groups
    rows: list[list[object]] = [
        ["name", "seeds", *(f"{name}_{part}" for name in MEASURES for part in ("mean", "std")), "runs"]
    ]
    for group in groups:
        values = [group.values(name) for name in MEASURES]
        numbers = [part for each in values for part in (each.mean(), each.std(ddof=1) if len(each) > 1 else "")]
        rows.append([as_text(group.name), len(group.runs), *numbers, " ".join(run.id for run in group.runs)])
    (folder / "table.csv").write_bytes(csv_bytes(rows))
    lines = [
        f"# {_escaped(sweep.title)}",
        "",
        markdown_table(groups),
        "",
        *(f"- Failed: {_escaped(each)}" for each in failures),
    ]
    (folder / "table.md").write_text("\n".join(lines).rstrip() + "\n", "utf-8")
    return folder


def markdown_table(groups: list[Group]) -> str:
    header, rows, winners = measure_table(groups)
    marked = [
        [f"**{text}**" if (row, column) in winners else _escaped(text) for column, text in enumerate(cells)]
        for row, cells in enumerate(rows)
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *marked))


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|])", r"\\\1", " ".join(text.split()))
