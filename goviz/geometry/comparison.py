"""Compare runs across seeds, and name a winner only outside the noise."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from goviz.geometry.measures import MEASURES
from goviz.runs import Run
from goviz.settings import Settings

SIGNIFICANCE = 0.05


@dataclass
class Group:
    """Runs that differ only in their seed."""

    name: str
    runs: list[Run]

    def values(self, measure: str) -> np.ndarray:
        """At each run's last finished epoch. An undefined measure is NaN."""
        return np.array([rows[-1][measure] for run in self.runs if (rows := run.metrics()["epochs"])], float)


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    winners: set[tuple[int, int]]  # (row, column)


def on_same_images(runs: Sequence[Run]) -> list[Run]:
    """Those whose point ids mean the same images as the first run's. A folder's contents can change under its name."""
    first_key, first = runs[0].stored_status().images, runs[0].first_settings

    def is_alike(key: str, settings: Settings) -> bool:
        # A run that has not begun has no key yet.
        same_set = key == first_key if key and first_key else settings.dataset == first.dataset
        return same_set and settings["holdout"] == first["holdout"]

    return [run for run in runs if is_alike(run.stored_status().images, run.first_settings)]


def names_of(runs: Sequence[Run]) -> list[str]:
    """Each run's name, and whatever else sets it apart from the others, its seed aside."""
    departures = [run.first_settings.departures(with_loss=False) for run in runs]
    differing = {
        name for each in departures for name in each if any(other.get(name) != each[name] for other in departures)
    }
    return [
        ", ".join([run.name, *(f"{name} {value}" for name, value in each.items() if name in differing - {"seed"})])
        for run, each in zip(runs, departures, strict=True)
    ]


def group_by_seed(runs: Sequence[Run]) -> list[Group]:
    groups: dict[tuple[str, int], Group] = {}
    seen: list[tuple[str, int]] = []
    for run, name in zip(runs, names_of(runs), strict=True):
        stored = run.first_settings.to_json()
        seed = stored["values"].pop("seed")
        # A slider reaches the seeds of one entrant a few steps apart.
        changes = [(step // run.stored_status().steps_per_epoch, *change) for step, *change in run.changes()]
        key = json.dumps([stored, changes], sort_keys=True)
        # The same seed twice is the same run twice, and would pass for agreement between seeds.
        groups.setdefault((key, seen.count((key, seed))), Group(name, [])).runs.append(run)
        seen.append((key, seed))
    return list(groups.values())


def clearly_above(first: np.ndarray, second: np.ndarray) -> bool:
    """By a two-sided t-test, Welch's. A side with one seed borrows the other's noise; two such sides prove nothing."""
    from scipy.special import stdtr  # slow to import, and most pages never come here

    counts = np.array([len(first), len(second)])
    if counts.min() < 1 or counts.max() < 2 or not (gap := first.mean() - second.mean()) > 0:
        return False
    variances = [each.var(ddof=1) + 1e-30 for each in (first, second) if len(each) > 1]
    errors = np.array(variances) / counts
    freedom = errors.sum() ** 2 / (errors**2 / (counts - 1)).sum() if counts.min() > 1 else counts.max() - 1
    return bool(2 * stdtr(freedom, -gap / np.sqrt(errors.sum())) < SIGNIFICANCE)


def mean_and_spread(values: np.ndarray, format: str) -> str:
    if not len(values) or np.isnan(values).any():
        return "–"
    return f"{values.mean():{format}}" + (
        f" ± {values.std(ddof=1):{format}}".removesuffix("%") if len(values) > 1 else ""
    )


def measure_table(groups: Sequence[Group]) -> Table:
    rows, winners = [], set()
    for group in groups:
        epochs = sorted({run.status().epochs_done for run in group.runs})
        rows.append([group.name, str(len(group.runs)), "–".join(map(str, dict.fromkeys([epochs[0], epochs[-1]])))])
    for name, measure in MEASURES.items():
        values = [group.values(name) for group in groups]
        scores = [each if measure.higher_is_better else -each for each in values]
        for place, row in enumerate(rows):
            rivals = scores[:place] + scores[place + 1 :]
            if rivals and all(clearly_above(scores[place], rival) for rival in rivals):
                winners.add((place, len(row)))
            row.append(mean_and_spread(values[place], measure.format))
    return Table(["Run", "Seeds", "Epochs", *(measure.label for measure in MEASURES.values())], rows, winners)
