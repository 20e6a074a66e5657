"""Compare runs across seeds, and name a winner only outside the noise."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from goviz.config import Config
from goviz.geometry.measures import MEASURES, balanced_accuracy
from goviz.geometry.naming import Experiment, describe
from goviz.runs import Run
from goviz.runs.frames import Frame
from goviz.runs.store import experiment_key

SIGNIFICANCE = 0.05


@dataclass
class Group:
    """Runs that differ only in their seed."""

    name: str
    runs: list[Run]
    missing: int = 0  # seeds of a sweep that have no finished run

    @cached_property
    def counted(self) -> list[Run]:
        """The runs that have a result. One that broke down has none, however well it had begun."""
        statuses = [run.status() for run in self.runs]
        return [
            run for run, each in zip(self.runs, statuses, strict=True) if each.epochs_done and not each.state.broken
        ]

    @property
    def seeds(self) -> int:
        return len(self.runs) + self.missing

    @property
    def complete(self) -> bool:
        return len(self.counted) == self.seeds

    def values(self, measure: str) -> np.ndarray:
        """At each counted run's last finished epoch. An undefined measure is NaN."""
        return np.array([measured(run, row, measure) for run, row in self._last_rows], float)

    @cached_property
    def _last_rows(self) -> list[tuple[Run, dict[str, Any]]]:
        return [(run, row) for run in self.counted for row in run.metrics()["epochs"][-1:]]


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    winners: set[tuple[int, int]]  # (row, column)


def measured(run: Run, row: dict[str, Any], measure: str) -> float | None:
    """From one of the run's rows of epochs. Format 1 stored no balanced accuracy, but its frames give it."""
    if measure in row:
        return row[measure]
    path = run.frame_path(row["step"])
    if measure == "balanced_accuracy" and path.exists():
        return _balanced_accuracy_in(path, path.stat().st_mtime_ns)
    return None


@lru_cache(maxsize=4096)
def _balanced_accuracy_in(path: Path, _modified: int) -> float:
    return balanced_accuracy(Frame.read(path).test)


def on_same_images(runs: Sequence[Run]) -> list[Run]:
    """Those whose point ids mean the same images as the first run's. A folder's contents can change under its name."""
    first_key, first = runs[0].stored_status().images, runs[0].first_config

    def is_alike(key: str, config: Config) -> bool:
        # A run that has not begun may have no key yet.
        same_set = key == first_key if key and first_key else config.dataset == first.dataset
        return same_set and config.holdout == first.holdout

    return [run for run in runs if is_alike(run.stored_status().images, run.first_config)]


def row_key(config: Config, images: str) -> str:
    """Equal for the seeds of one experiment."""
    return experiment_key(replace(config, seed=0), images)


def group_by_seed(runs: Sequence[Run]) -> list[Group]:
    # The entrants of a race learn their data set's key one after another.
    known = {run.first_config.dataset: images for run in runs if (images := run.stored_status().images)}
    members: dict[tuple[object, ...], list[Run]] = {}
    repeats = Counter[tuple[object, int]]()
    for run in runs:
        config, status = run.first_config, run.stored_status()
        # A slider reaches the seeds of one entrant a few steps apart.
        changes = [(step // status.steps_per_epoch, name, value) for step, name, value in run.changes()]
        key = (row_key(config, status.images or known.get(config.dataset, "")), *changes)
        # The same seed twice is the same run twice, and would pass for agreement between seeds.
        members.setdefault((key, repeats[key, config.seed]), []).append(run)
        repeats[key, config.seed] += 1
    rows = list(members.values())
    names = describe([Experiment.of(row[0]) for row in rows], list(map(_shared_name, rows)))
    return list(map(Group, names, rows))


def _shared_name(runs: list[Run]) -> str:
    """A row takes a given name only if all of its seeds have it."""
    names = {run.given_name for run in runs}
    return names.pop() if len(names) == 1 else ""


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
    """A row that lacks a seed cannot win: the seeds that break down are seldom its good ones."""
    rows, winners = [], set()
    for group in groups:
        epochs = [run.stored_status().epochs_done for run in group.counted] or [0]
        seeds = str(group.seeds) if group.complete else f"{len(group.counted)} of {group.seeds}"
        rows.append([group.name, seeds, "–".join(map(str, sorted({min(epochs), max(epochs)})))])
    for name, measure in MEASURES.items():
        values = [group.values(name) for group in groups]
        winner = _winner([each if measure.higher_is_better else -each for each in values])
        if winner is not None and groups[winner].complete:
            winners.add((winner, len(rows[winner])))
        for row, each in zip(rows, values, strict=True):
            row.append(mean_and_spread(each, measure.format))
    return Table(["Run", "Seeds", "Epochs", *(measure.label for measure in MEASURES.values())], rows, winners)


def _winner(scores: list[np.ndarray]) -> int | None:
    """The place of the one that is clearly above all the others that have any score."""
    scored = [place for place, each in enumerate(scores) if len(each)]
    if len(scored) < 2:
        return None
    best = max(scored, key=lambda place: scores[place].mean())
    return best if all(clearly_above(scores[best], scores[place]) for place in scored if place != best) else None
