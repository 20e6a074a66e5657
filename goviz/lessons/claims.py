"""The paper's claims, each judged from the recorded runs."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from goviz.geometry.comparison import Group, clearly_above, mean_and_spread
from goviz.geometry.decomposition import radii
from goviz.geometry.measures import MEASURES
from goviz.lessons.catalog import GRID, PAPER_LOSSES, SEEDS, recorded
from goviz.runs import Run

HOLDS, FAILS, NOISE = "holds", "does not hold", "within noise"


class Claim(NamedTuple):
    text: str
    measured: str
    verdict: str


def over_seeds(loss: str) -> Group:
    runs = [recorded(loss, seed=seed) for seed in SEEDS]
    return Group(runs[0].name, runs)


def width(run: Run) -> float:
    """Of the circle about the origin that holds all but one test feature in a thousand."""
    return 2 * float(np.quantile(radii(run.last_epoch_frame().test.features), 0.999))


def verdict(higher: np.ndarray, lower: Iterable[np.ndarray]) -> str:
    """Of the claim that `higher` is above every one of `lower`."""
    lower = list(lower)
    if any(clearly_above(other, higher) for other in lower):
        return FAILS
    return HOLDS if all(clearly_above(higher, other) for other in lower) else NOISE


def claims() -> list[Claim]:
    go, loose, tight = over_seeds("go"), _alone(lam=0), _alone(lam=1)
    softmax_width, go_width = (width(recorded(loss, recipe="paper")) for loss in ("softmax", "go"))
    cells = [_alone(**cell) for cell in GRID if recorded(**cell) != go.runs[0]]
    rivals = [over_seeds(loss) for loss in PAPER_LOSSES if loss != "go"]
    return [
        Claim(
            "Soft-max features spread over 300 units, and GO's over 3.",
            f"Under the paper's recipe, {softmax_width:.3g} units against {go_width:.3g}: "
            f"{softmax_width / go_width:.3g} times as wide, where the paper has 100.",
            HOLDS if 50 <= softmax_width / go_width <= 200 else FAILS,
        ),
        Claim(
            "λ = 0 loosens the classes.",
            f"Radial spread {_shown(loose, 'radial_spread')} at λ = 0, against {_shown(go, 'radial_spread')} at 0.1.",
            verdict(loose.values("radial_spread"), [go.values("radial_spread")]),
        ),
        Claim(
            "λ = 1 intertwines the classes.",
            f"Accuracy {_shown(tight)} at λ = 1, against {_shown(go)} at 0.1. The closest two classes are "
            f"{_shown(tight, 'smallest_angle')}° apart, against {_shown(go, 'smallest_angle')}°.",
            verdict(go.values("accuracy"), [tight.values("accuracy")]),
        ),
        _best("α = 20 with λ = 0.1 is the most accurate setting.", go, cells),
        _best("GO is the most accurate of the seven losses.", go, rivals),
    ]


def _best(text: str, claimed: Group, others: list[Group]) -> Claim:
    best = max(others, key=lambda group: group.values("accuracy").mean())
    measured = f"{_shown(claimed)}. The best of the others is {best.name}, with {_shown(best)}."
    return Claim(text, measured, verdict(claimed.values("accuracy"), (other.values("accuracy") for other in others)))


def _alone(**given: Any) -> Group:
    return Group(recorded(**given).name, [recorded(**given)])


def _shown(group: Group, measure: str = "accuracy") -> str:
    return mean_and_spread(group.values(measure), MEASURES[measure].format)
