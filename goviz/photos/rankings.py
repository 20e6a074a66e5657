"""A ranking of the losses: what is stored of it under GOVIZ_HOME/rankings, and how it reads."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from goviz import GovizError
from goviz.geometry.comparison import mean_and_spread
from goviz.geometry.rejection import Score
from goviz.geometry.tables import Table
from goviz.paths import home
from goviz.phrases import counted
from goviz.runs.files import read_bytes, reading, write_bytes

BASELINE = "Pretrained features"
# By reading, the score that rejects. By cosine, it is of the features' directions.
SCORES: dict[str, Score] = {"distance": "knn", "cosine": "knn", "norm": "norm", "confidence": "confidence"}


class Aim(NamedTuple):
    purpose: str
    measure: str


AIMS = {
    "classify": Aim("give each photo its class", "Balanced accuracy"),
    "retrieve": Aim("find photos of the same class", "MAP@R"),
    "reject": Aim("turn away photos of classes that it has not learned", "AUROC"),
}


class Trial(msgspec.Struct):
    value: float
    score: float | None  # on the validation images; None if it diverged, or they are too few


class Entrant(msgspec.Struct):
    loss: str  # empty for the baseline
    title: str
    reading: str
    scores: list[float]  # on the test images, one for each seed that finished
    setting: str = ""  # that was searched
    label: str = ""  # likewise, as the page calls it
    value: float | None = None
    trials: list[Trial] = []
    runs: list[str] = []
    problem: str = ""  # why a seed is missing. Such an entrant is ranked last.
    gap: float = 0  # to the first
    noise: float = 0  # the largest such gap that is noise

    @property
    def name(self) -> str:
        return f"{self.title}, {self.label} = {self.value:g}" if self.setting else self.title

    @property
    def is_behind(self) -> bool:
        return -self.gap > self.noise

    @property
    def score(self) -> float:
        return float(np.mean(self.scores or [0]))


class Ranking(msgspec.Struct):
    id: str
    aim: str
    images: str  # the data set's identity
    title: str
    method: str
    entrants: list[Entrant]  # best first
    plane: Entrant | None  # the best loss again, with 2-D features
    model: str  # the run to take away: the best loss's first seed, with any classes that were unknown only by lot
    caveats: list[str]
    command: list[str]  # that trains that run again

    @property
    def best_loss(self) -> Entrant:
        return next(entrant for entrant in self.entrants if entrant.loss)

    def verdict(self) -> list[str]:
        first, *others = self.entrants
        level = [each for each in others if each.loss and not each.problem and not each.is_behind]
        sentences = [f"First: {first.name}, with {first.score:.1%}."]
        if level:
            count = "One other loss is" if len(level) == 1 else f"{len(level)} other losses are"
            sentences.append(f"{count} within the noise of that, so these images cannot tell them apart.")
        elif len(others) > 1 or not first.loss:
            sentences.append("Every other loss is clearly behind.")
        for baseline in (each for each in others if not each.loss):
            how = "clearly less" if baseline.is_behind else "within the noise too"
            sentences.append(f"The untouched pretrained features get {baseline.score:.1%}, which is {how}.")
        if self.plane and self.plane.scores:
            sentences.append(
                f"In 2-D, with its defaults for the plane, {self.plane.title} gets {self.plane.score:.1%}."
            )
        return sentences + self.caveats

    def table(self) -> Table:
        """Rows that are not clearly behind are marked."""
        header = ["Loss", AIMS[self.aim].measure, "Against the first", "Read by", "Tried, on validation images"]
        rows = [
            [
                each.name,
                mean_and_spread(np.array(each.scores), ".1%"),
                _standing(each, place),
                each.reading,
                _tried(each),
            ]
            for place, each in enumerate(self.entrants)
        ]
        if self.aim == "classify":  # every loss is read by its own classifier
            for row in (header, *rows):
                del row[3]
        level = {(place, 1) for place, each in enumerate(self.entrants) if not (each.is_behind or each.problem)}
        return Table(header, rows, level)


def _standing(entrant: Entrant, place: int) -> str:
    if entrant.problem:
        return f"only {counted(len(entrant.scores), 'seed')} finished"
    if not place:
        return "first"
    return f"−{100 * abs(entrant.gap):.1f} ± {100 * entrant.noise:.1f}: {'behind' if entrant.is_behind else 'noise'}"


def _tried(entrant: Entrant) -> str:
    return ", ".join(
        f"{'–' if each.score is None else f'{each.score:.1%}'} at {each.value:g}" for each in entrant.trials
    )


def stored_rankings() -> list[Ranking]:
    """Newest first. One that cannot be read does not hide the others."""
    rankings = []
    for path in sorted(_folder().glob("*.json"), reverse=True):
        with suppress(GovizError), reading(path):
            rankings.append(msgspec.json.decode(read_bytes(path), type=Ranking))
    return rankings


def store(ranking: Ranking) -> None:
    _folder().mkdir(parents=True, exist_ok=True)
    write_bytes(_folder() / f"{ranking.id}.json", msgspec.json.encode(ranking), durable=True)


def _folder() -> Path:
    return home() / "rankings"
