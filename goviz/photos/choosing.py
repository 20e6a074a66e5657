"""Race the losses on a user's photos: a small search for each on validation images, then three seeds on the test's."""

import re
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial

import numpy as np

from goviz import GovizError
from goviz.config import Config
from goviz.config.defaults import title_of
from goviz.datasets import Dataset
from goviz.datasets.cache import open_as_in
from goviz.datasets.prepare import prepare
from goviz.datasets.training_set import training_set
from goviz.geometry.decomposition import unit
from goviz.geometry.neighbours import NEIGHBOURS, voted
from goviz.photos.contest import SEEDS, TRIES, Contest, search_of, with_loss
from goviz.photos.noise import Estimate, margin
from goviz.photos.rankings import BASELINE, Entrant, Ranking, Trial, store
from goviz.photos.readings import READINGS, estimate
from goviz.phrases import counted, some
from goviz.progress import Bar, Shares
from goviz.runs import Run, State
from goviz.runs.frames import Frame, Points, UnknownPoints, UnlabelledPoints
from goviz.runs.store import create_run, experiment_key, reusable_runs
from goviz.training.assembly import made_ready
from goviz.training.cadence import WHOLE
from goviz.training.cores import is_light, processes_for, side_by_side
from goviz.training.extraction import body_outputs
from goviz.training.foreground import to_its_end
from goviz.training.trainer import Trainer
from goviz.training.unrecorded import steps_of

PLANE = 2
PURPOSES_OF_UNKNOWNS = {"classify": "as asked", "retrieve": "to retrieve among", "reject": "to be rejected"}
FEW_IMAGES = 200  # to measure on
TRIAL_COST = 0.4  # of a stored run's, for the progress bar
ENTRANT_COST = TRIES * TRIAL_COST + SEEDS
LOSSES_PER_PROCESS = 2  # at the least, for it to be worth starting

Result = tuple[Entrant, list[Estimate]]  # with one estimate a seed


def choose(contest: Contest) -> Ranking:
    whole = prepare(replace(contest.shared, unknown_classes=""))
    contest = contest.on(whole.key)
    contest = contest._replace(shared=made_ready(contest.shared, whole))
    race_id = f"{datetime.now().astimezone():%Y%m%d-%H%M%S}-{contest.aim}-{uuid.uuid4().hex[:4]}"
    planes = SEEDS * (contest.shared.feature_dim > PLANE)
    with Shares("Racing the losses", len(contest.losses) * ENTRANT_COST + planes) as bar:
        race = _Race(contest, whole.key, race_id, bar)
        results = _ranked([race.baseline(), *_entrants(contest, race)])
        best = next(entrant for entrant in results if entrant.loss)
        if best.problem:
            raise GovizError(f"No loss finished all its seeds. {best.title}: {best.problem}")
        plane = race.in_the_plane(best) if contest.shared.feature_dim > PLANE else None
        model = race.on_every_class(best) if contest.has_drawn_lots else best.runs[0]
    about = race.id, contest.aim, whole.key, _title(contest), race.method()
    ranking = Ranking(*about, results, plane, model, race.caveats(contest), _command(contest, best))
    store(ranking)
    return ranking


def _entrants(contest: Contest, race: "_Race") -> list[Result]:
    processes = processes_for(len(contest.losses) // LOSSES_PER_PROCESS)
    if processes == 1 or not is_light(contest.shared):
        return [race.entrant(loss) for loss in contest.losses]

    def job_for(loss: str) -> partial[Result]:
        return partial(_entrant_apart, contest, race.test_set.key, race.id, loss)

    results = {}
    for loss, result in side_by_side(contest.losses, job_for, processes, lambda: race.bar.update(0)):
        if isinstance(result, GovizError):
            raise result
        results[loss] = result
        race.bar.update(ENTRANT_COST)
    return [results[loss] for loss in contest.losses]


def _entrant_apart(contest: Contest, key: str, race_id: str, loss: str) -> Result:
    return _Race(contest, key, race_id, Bar(disable=True)).entrant(loss)


class _Race:
    def __init__(self, contest: Contest, key: str, race_id: str, bar: Bar) -> None:
        self.aim, self.testing, self.validating = contest.aim, contest.shared, contest.validating(key)
        self.test_set, self.validation_set = open_as_in(self.testing, key), open_as_in(self.validating, key)
        self.id, self.bar, self.stored = race_id, bar, reusable_runs()

    def baseline(self) -> Result:
        reading, _ = self._best_reading(_untouched(self.validating, self.validation_set))
        result = estimate(self.aim, reading, _untouched(self.testing, self.test_set))
        assert result  # `Contest.on` has seen to it
        title = f"{BASELINE}, by {NEIGHBOURS}-NN" if self.aim == "classify" else BASELINE
        return Entrant("", title, reading, [result.value]), [result]

    def entrant(self, loss: str) -> Result:
        config = with_loss(self.testing, loss)
        setting, values = search_of(config)
        tried = {value: self._trial(with_loss(self.validating, loss, **{setting: value})) for value in values}
        value = max(tried, key=lambda each: tried[each][1] or 0)  # a tie goes to the default
        label = "lr" if setting == "lr" else config.tunable[setting].label
        trials = [Trial(each, tried[each][1]) for each in sorted(tried)]
        entrant = Entrant(loss, config.card.title, tried[value][0], [], setting, label, value, trials)
        return entrant, self._run_seeds(entrant, with_loss(self.testing, loss, **{setting: value}))

    def in_the_plane(self, best: Entrant) -> Entrant:
        """With the loss's defaults, since a margin that suits many dimensions does not fit there."""
        entrant = Entrant(best.loss, best.title, best.reading, [])
        self._run_seeds(entrant, with_loss(replace(self.testing, feature_dim=PLANE), best.loss))
        return entrant

    def on_every_class(self, best: Entrant) -> str:
        assert best.value is not None
        config = with_loss(replace(self.testing, unknown_classes=""), best.loss, **{best.setting: best.value})
        return self._trained(config).id

    def caveats(self, contest: Contest) -> list[str]:
        test, unknown, sentences = self.test_set.test, self.test_set.unknown, []
        if unknown:
            names = f"{some(self.test_set.unknown_names)} ({counted(len(unknown), 'test image')})"
            sentences.append(f"Kept out of training, {PURPOSES_OF_UNKNOWNS[self.aim]}: {names}.")
            if contest.has_drawn_lots:
                sentences.append("The model to take away is trained again, on every class.")
        if (count := len(unknown if unknown and self.aim != "classify" else test)) < FEW_IMAGES:
            sentences.append(f"On only {counted(count, 'image')}, the noise is wide: more photos would narrow it.")
        return sentences

    def method(self) -> str:
        return (
            f"Each loss tried {TRIES} values of its main setting on {len(self.validation_set.test):,} validation "
            f"images, taken from the training split. The best then trained on all {len(self.test_set.train):,}, with "
            f"{SEEDS} seeds, and was measured on the {len(self.test_set.test):,} test images. A score's ± is its "
            "spread over the seeds. A gap's ± is what other seeds and other test images could make of no real "
            "difference, at 95% over all the rows."
        )

    def _trial(self, config: Config) -> tuple[str, float | None]:
        trainer = Trainer(config, self.validation_set)
        for share in steps_of(trainer):
            self.bar.update(TRIAL_COST * share)
        with suppress(FloatingPointError):
            return self._best_reading(trainer.frame(WHOLE))
        return READINGS[self.aim][0], None

    def _best_reading(self, frame: Frame) -> tuple[str, float | None]:
        scores = {name: each.value for name in READINGS[self.aim] if (each := estimate(self.aim, name, frame))}
        return max(scores.items(), key=lambda item: item[1], default=(READINGS[self.aim][0], None))

    def _run_seeds(self, entrant: Entrant, config: Config) -> list[Estimate]:
        estimates = []
        for seed in range(config.seed, config.seed + SEEDS):
            run = self._trained(replace(config, seed=seed))
            if (status := run.status()).state is State.FINISHED:
                result = estimate(self.aim, entrant.reading, run.last_epoch_frame())
                assert result
                estimates.append(result)
                entrant.scores.append(result.value)
                entrant.runs.append(run.id)
            else:
                entrant.problem = status.message or status.state
            self.bar.update(1)
        return estimates

    def _trained(self, config: Config) -> Run:
        key = self.test_set.key
        stored = self.stored.get(experiment_key(config, key))
        return to_its_end(stored or create_run(config, images=key, origin="ranking", sweep=self.id), quietly=True)


def _untouched(config: Config, dataset: Dataset) -> Frame:
    """The body's own outputs. A class is that of its nearest by cosine, among all the images that a head trains on."""
    outputs, (train_ids, train_labels) = body_outputs(config, dataset), training_set(dataset, config)
    reference = unit(outputs["train"][train_ids])
    sets: dict[str, UnlabelledPoints] = {}
    for name, split in dataset.splits.items():
        ids = train_ids[: WHOLE.train] if name == "train" else np.arange(len(split))  # as in a run's frames
        features, labels = outputs[name][ids], (train_labels if name == "train" else split.labels)[ids]
        if name == "unknown":
            sets[name] = UnknownPoints(ids, features, np.zeros_like(labels), classes=labels)
        else:
            votes = voted(unit(features), reference, train_labels[train_ids])
            sets[name] = Points(ids, features, votes, labels, forces=np.zeros((0, len(ids), 2)))
    return Frame(0, [], sets, {})


def _ranked(results: Sequence[Result]) -> list[Entrant]:
    (first, of_first), *others = sorted(results, key=lambda result: (bool(result[0].problem), -result[0].score))
    for entrant, estimates in others:
        if not entrant.problem:
            entrant.gap, entrant.noise = entrant.score - first.score, margin(of_first, estimates, len(others))
    return [first, *(entrant for entrant, _ in others)]


def _title(contest: Contest) -> str:
    config = contest.shared
    others = [name for name in config.overrides(with_loss=False) if name not in ("dataset", "network")]
    folder = re.sub(r"-[0-9a-f]{12}$", "", config.shown("dataset"))  # an uploaded zip's ends in a digest
    return ", ".join([f"{folder}: {contest.aim}, on {title_of(config.network)}", *map(config.describe, others)])


def _command(contest: Contest, best: Entrant) -> list[str]:
    assert best.value is not None
    shared = replace(contest.shared, unknown_classes="") if contest.has_drawn_lots else contest.shared
    config = with_loss(shared, best.loss, **{best.setting: best.value})
    words = ["goviz", "train"]
    for name, value in ({"loss": best.loss} | config.overrides()).items():
        words += [f"--{name}", value] if name in ("dataset", "network", "loss") else ["--set", f"{name}={value}"]
    return words
