"""A run's measures over its seeds, and the verdicts that rest on them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from goviz import GovizError
from goviz.geometry.comparison import SIGNIFICANCE, Group, p_value
from goviz.geometry.measures import MEASURES, Measure
from goviz.lessons.catalog import MEASURES_FILE, SEEDS, recorded_id, varied
from goviz.runs import Run
from goviz.runs.files import read_json

HOLDS, FAILS, NOISE = "holds", "does not hold", "within noise"
# Only the recorded runs have the further ones.
LESSON_MEASURES = MEASURES | {
    "width": Measure("Width", ".1f"),
    "clothes_let_in": Measure("Clothes let in", ".1%"),
    "clothes_auroc_knn": Measure("AUROC by distance", ".3f"),
    "clothes_auroc_norm": Measure("AUROC by norm", ".3f"),
    "clothes_auroc_confidence": Measure("AUROC by confidence", ".3f"),
}


class Claim(NamedTuple):
    """That one measure's mean is above that of each of its rivals."""

    higher: np.ndarray
    rivals: list[np.ndarray]


class Verdict(NamedTuple):
    word: str
    p: float  # corrected, of the comparison that decides it


def over_seeds(run: Run, measure: str) -> np.ndarray:
    """The run's own value first, then those of its other seeds."""
    seed = run.first_config.seed
    if run.recorded:
        stored = _recorded_measures()[recorded_id(replace(run.first_config, seed=0))]
        values = np.roll(np.array(stored.get(measure, [None]), float), -seed)
    else:
        others = [] if run.is_outside or run.changes() else varied(run, ({"seed": s} for s in SEEDS if s != seed))
        values = Group("", [run, *(each for each in others if each and each.state.ended)]).values(measure)
    if not len(values) or np.isnan(values).any():
        raise GovizError(f"Run {run.id} has no {measure}. goviz measure finds Recall@1 and MAP@R.")
    return values


def claim_that(measure: str, higher: Run, rivals: Sequence[Run], factor: float = 1) -> Claim:
    """`higher` must exceed `factor` times each rival."""
    sides = [over_seeds(run, measure) for run in (higher, *rivals)]
    for run, values in zip((higher, *rivals), sides, strict=True):
        if len(values) < len(SEEDS):
            raise GovizError(
                f"A verdict needs seeds 0 to {SEEDS[-1]} of each run, and {run.id} has {len(values)}. "
                "Train it again with each other --seed, or sweep them."
            )
    return Claim(sides[0], [factor * values for values in sides[1:]])


def verdicts(claims: Sequence[Claim]) -> list[Verdict]:
    """By Welch's t-tests, with Holm's correction for all of the claims' comparisons together."""
    corrected = iter(holm([p_value(claim.higher, rival) for claim in claims for rival in claim.rivals]))
    judged = []
    for higher, rivals in claims:
        comparisons = [(next(corrected), higher.mean() > rival.mean()) for rival in rivals]
        # If any rival is ahead, the claim turns on the one that is most clearly so.
        if of_those_ahead := [p for p, is_higher in comparisons if not is_higher]:
            word, p = FAILS, min(of_those_ahead)
        else:
            word, p = HOLDS, max(p for p, _ in comparisons)
        judged.append(Verdict(word if p < SIGNIFICANCE else NOISE, p))
    return judged


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    rising = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return rising.clip(max=1)[order.argsort()].tolist()


@cache
def _recorded_measures() -> dict[str, dict[str, list[float | None]]]:
    return read_json(MEASURES_FILE)
