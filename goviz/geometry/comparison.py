"""Compare runs across seeds, and name a winner only outside the noise."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from goviz.config import Config
from goviz.config.choices import plain_spelling, split_names
from goviz.geometry.measures import named_recalls
from goviz.geometry.naming import Experiment, describe
from goviz.runs import Run
from goviz.runs.frames import Frame
from goviz.runs.retrieval import stored_retrieval
from goviz.runs.store import experiment_key

SIGNIFICANCE = 0.05
LEAST_NOISE = 1e-15  # seeds that agree exactly would divide by zero
UNLIKE_IMAGES = "Only runs on the same images, with the same unknown classes, can be compared."


@dataclass
class Group:
    """Runs that differ only in their seed."""

    name: str
    runs: list[Run]
    missing: int = 0  # seeds of a sweep that have no finished run

    @cached_property
    def counted(self) -> list[Run]:
        """The runs that have a result. One that broke down has none, however well it had begun."""
        return [run for run in self.runs if (status := run.status()).epochs_done and not status.state.broken]

    @property
    def seeds(self) -> int:
        return len(self.runs) + self.missing

    @property
    def complete(self) -> bool:
        return len(self.counted) == self.seeds

    def values(self, measure: str) -> np.ndarray:
        """At each counted run's last finished epoch. An undefined measure is NaN."""
        return np.array([measured(run, row, measure) for run, row in self.last_rows.items()], float)

    def class_recalls(self) -> dict[str, np.ndarray]:
        """Likewise, by the class's name."""
        by_run = [_class_recalls(run, row["step"]) for run, row in self.last_rows.items()]
        return {name: np.array([recalls.get(name, np.nan) for recalls in by_run]) for each in by_run for name in each}

    @cached_property
    def last_rows(self) -> dict[Run, dict[str, Any]]:
        """With the retrieval measures, where those have been found. A caller may add to them."""
        return {run: row | stored_retrieval(run, row) for run in self.counted for row in run.metrics()["epochs"][-1:]}


def measured(run: Run, row: dict[str, Any], measure: str) -> float | None:
    """From one of the run's rows of epochs. Format 1 stored no balanced accuracy, but its frames give it."""
    if measure not in row and measure == "balanced_accuracy" and (recalls := _class_recalls(run, row["step"])):
        return float(np.mean(list(recalls.values())))
    return row.get(measure)


def _class_recalls(run: Run, step: int) -> dict[str, float]:
    """Of the classes that have test images. Empty if the run has not kept that frame."""
    path = run.frame_path(step)
    return _class_recalls_in(run, path, path.stat().st_mtime_ns) if path.exists() else {}


@lru_cache(maxsize=4096)
def _class_recalls_in(run: Run, path: Path, _modified: int) -> dict[str, float]:
    return named_recalls(Frame.read(path).test, run.stored_status().class_names)


def on_same_images(runs: Sequence[Run]) -> list[Run]:
    """Those whose point ids mean the same images as the first run's. A folder's contents can change under its name."""
    first_key, first = runs[0].stored_status().images, runs[0].first_config

    def is_alike(key: str, config: Config) -> bool:
        # A run that has not begun may have no key yet.
        same_set = key == first_key if key and first_key else config.dataset == first.dataset
        if key and first_key and config.is_outside and first.is_outside:  # one may have kept no training images
            same_set = key.startswith(first_key) or first_key.startswith(key)
        return same_set and config.holdout == first.holdout and unknowns(config) == unknowns(first)

    def unknowns(config: Config) -> set[str]:
        return set(map(plain_spelling, split_names(config.unknown_classes)))

    return [run for run in runs if is_alike(run.stored_status().images, run.first_config)]


def are_comparable(groups: Sequence[Group]) -> bool:
    """Whether they are all measured on the same images."""
    runs = [run for group in groups for run in group.runs[:1]]
    return len(runs) < 2 or on_same_images(runs) == runs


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
    """Two sides of one seed each prove nothing."""
    fewest, most = sorted([len(first), len(second)])
    return fewest > 0 and most > 1 and bool(first.mean() > second.mean()) and p_value(first, second) < SIGNIFICANCE


def p_value(first: np.ndarray, second: np.ndarray) -> float:
    """Of a two-sided t-test, Welch's. A side with one seed borrows the other's noise."""
    from scipy.stats import ttest_ind_from_stats  # slow to import, and most pages never come here

    def summary(values: np.ndarray) -> tuple[float, float, int]:
        return values.mean(), LEAST_NOISE + (values.std(ddof=1) if len(values) > 1 else 0), len(values)

    is_pooled = min(len(first), len(second)) == 1
    return float(ttest_ind_from_stats(*summary(first), *summary(second), equal_var=is_pooled).pvalue)


def mean_and_spread(values: np.ndarray, format: str) -> str:
    if not len(values) or np.isnan(values).any():
        return "–"
    return f"{values.mean():{format}}" + (
        f" ± {values.std(ddof=1):{format}}".removesuffix("%") if len(values) > 1 else ""
    )
