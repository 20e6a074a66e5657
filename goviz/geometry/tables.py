"""Tables of measures, with a row for each group of seeds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from goviz.geometry.comparison import Group, are_comparable, clearly_above, mean_and_spread
from goviz.geometry.measures import MERITS, SHAPES, needs_unknowns

MOST_CLASS_COLUMNS = 20


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    winners: set[tuple[int, int]]  # (row, column)


def measure_table(groups: Sequence[Group]) -> Table:
    """A row that lacks a seed cannot win: the seeds that break down are seldom its good ones.

    Nor can any, if the rows are tested on different images.
    """
    header, rows, winners = ["Run", "Seeds", "Epochs"], [], set()
    for group in groups:
        epochs = [run.stored_status().epochs_done for run in group.counted] or [0]
        seeds = str(group.seeds) if group.complete else f"{len(group.counted)} of {group.seeds}"
        judges = {run.stored_status().judge for run in group.runs} - {"classifier"}
        name = ", by ".join([group.name, *judges])
        rows.append([name, seeds, "–".join(map(str, sorted({min(epochs), max(epochs)})))])
    for name, measure in MERITS.items():
        values = [group.values(name) for group in groups]
        if needs_unknowns(name) and all(np.isnan(each).all() for each in values):
            continue
        if (winner := _winner(values)) is not None and groups[winner].complete:
            winners.add((winner, len(header)))
        header.append(measure.label)
        for row, each in zip(rows, values, strict=True):
            row.append(mean_and_spread(each, measure.format))
    return Table(header, rows, winners if are_comparable(groups) else set())


def shape_table(groups: Sequence[Group]) -> Table:
    rows = [
        [group.name, *(mean_and_spread(group.values(name), measure.format) for name, measure in SHAPES.items())]
        for group in groups
    ]
    return Table(["Run", *(measure.label for measure in SHAPES.values())], rows, set())


def recall_table(groups: Sequence[Group]) -> Table:
    """Of more classes than fit, those with the lowest recall in any run."""
    by_group = [group.class_recalls() for group in groups]
    lowest: dict[str, float] = {}
    for name, values in (item for recalls in by_group for item in recalls.items()):
        lowest[name] = min(lowest.get(name, 1), np.nanmin(values))
    names = list(lowest)
    if len(names) > MOST_CLASS_COLUMNS:
        names = sorted(names, key=lowest.__getitem__)[:MOST_CLASS_COLUMNS]
    rows = [
        [group.name, *(mean_and_spread(recalls.get(name, np.zeros(0)), ".1%") for name in names)]
        for group, recalls in zip(groups, by_group, strict=True)
    ]
    return Table(["Run", *names], rows, set())


def _winner(scores: list[np.ndarray]) -> int | None:
    """The place of the one that is clearly above all the others that have any score."""
    scored = [place for place, each in enumerate(scores) if len(each)]
    if len(scored) < 2 or any(np.isnan(each).any() for each in scores):  # a rival may be still to be measured
        return None
    best = max(scored, key=lambda place: scores[place].mean())
    return best if all(clearly_above(scores[best], scores[place]) for place in scored if place != best) else None
