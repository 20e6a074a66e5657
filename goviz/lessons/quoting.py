"""What a lesson quotes from the runs, in double braces: {{mean accuracy go}}."""

import shlex

import numpy as np

from goviz import GovizError
from goviz.config.choices import choose
from goviz.config.hyperparameters import Hyperparameter
from goviz.figures.focus import reading_of
from goviz.geometry.comparison import mean_and_spread
from goviz.geometry.naming import titles_of
from goviz.lessons.catalog import SEEDS
from goviz.lessons.evidence import LESSON_MEASURES, Claim, claim_that, over_seeds
from goviz.phrases import counted
from goviz.runs import Run
from goviz.runs.store import named_run

FACTOR = Hyperparameter("Factor", (0, 1e9))
FORMS = "mean, seeds or shown MEASURE RUN; best MEASURE RUN…; verdict MEASURE RUN above RUN…; or point or forces RUN ID"


def quoted(words: str) -> str | Claim:
    """A claim is judged later, along with the lesson's others."""
    match _split(words):
        case ["mean", measure, run]:
            return mean_of(measure, run)
        case ["seeds", measure, run]:
            return ", ".join(_each_seed(measure, run))
        case ["shown", measure, run]:
            return _each_seed(measure, run)[0]
        case ["best", measure, *runs] if runs:
            return _best(measure_named(measure), runs)
        case ["verdict", measure, run, "above", *rivals, "by", factor] if rivals:
            return _claim(measure, run, rivals, float(FACTOR.parse("The factor", factor)))
        case ["verdict", measure, run, "above", *rivals] if rivals:
            return _claim(measure, run, rivals, 1)
        case ["point" | "forces" as what, run, point] if point.isdecimal():
            return _of_a_point(what, named_run(run), int(point))
    raise GovizError(f"{{{{{words}}}}} must be {FORMS}.")


def measure_named(given: str) -> str:
    return choose("The measure", given, LESSON_MEASURES)


def mean_of(measure: str, run: str) -> str:
    measure = measure_named(measure)
    values = over_seeds(named_run(run), measure)
    text = mean_and_spread(values, LESSON_MEASURES[measure].format).replace(" ", "\N{NO-BREAK SPACE}")
    return text if len(values) == len(SEEDS) else f"{text} ({counted(len(values), 'seed')})"


def _split(words: str) -> list[str]:
    """A name with spaces stands in quotation marks."""
    try:
        return shlex.split(words)
    except ValueError:
        return []


def _each_seed(measure: str, run: str) -> list[str]:
    measure = measure_named(measure)
    return [f"{value:{LESSON_MEASURES[measure].format}}" for value in over_seeds(named_run(run), measure)]


def _best(measure: str, names: list[str]) -> str:
    runs = list(map(named_run, names))
    place = int(np.argmax([over_seeds(run, measure).mean() for run in runs]))
    return f"{titles_of(runs)[place]}, with {mean_of(measure, names[place])}"


def _claim(measure: str, run: str, rivals: list[str], factor: float) -> Claim:
    return claim_that(measure_named(measure), named_run(run), list(map(named_run, rivals)), factor)


def _of_a_point(what: str, run: Run, point: int) -> str:
    frame = run.last_epoch_frame()
    if not len(rows := np.flatnonzero(frame.test.ids == point)):
        raise GovizError(f"Run {run.id} has no test image {point}.")
    reading = reading_of(run, frame, frame.test, rows[0], frame.terms)
    if what == "point":
        return ", ".join(f"{name} = {value:.{1 if unit else 3}f}{unit}" for name, value, unit in reading.facts)
    return "; ".join(f"{name}: {across:z.3f} tangential, {along:z.3f} radial" for name, across, along in reading.forces)
