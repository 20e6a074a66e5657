"""A run's likely wrong labels and near-duplicates. They are kept beside its data set, for every run that is like it."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from goviz import GovizError
from goviz.config import Config
from goviz.datasets.cache import cache_path
from goviz.datasets.digests import digest_of
from goviz.phrases import encodable
from goviz.runs import Run
from goviz.runs.files import read_json, reading, write_json
from goviz.runs.store import experiment_key

FOLDS = 4
JUDGE_DIMENSIONS = 64
HEAD_EPOCHS, HEAD_LEAST_STEPS = 3, 12  # with more, a head begins to learn the wrong labels of the other folds
KEPT_SETTINGS = ("dataset", "network", "data_dir", "unknown_classes", "weights_file", "weights_digest", "device")
KEPT_NUMBERS = ("label_noise", "train_size", "holdout", "image_size")


class Suspect(NamedTuple):
    split: str
    id: int
    label: int
    suggested: int
    score: float  # one less the probability that a network which has not seen the image gives to its label


class Duplicate(NamedTuple):
    test_id: int
    test_label: int
    train_id: int
    train_label: int
    likeness: float


class Findings(NamedTuple):
    suspects: list[Suspect]  # every image, the most suspect first
    duplicates: list[Duplicate]  # the most alike first

    @property
    def doubted(self) -> list[Suspect]:
        return [each for each in self.suspects if each.suggested != each.label]


def judge_of(run: Run) -> Config:
    """Soft-max on the run's network, images and labels. The run's own loss, or its plane, would judge less well."""
    if run.is_outside:
        raise GovizError(f"{run.provenance}, so goviz has no network with which to judge its labels.")
    if not run.stored_status().class_names:
        raise GovizError(f"Run {run.id} has not begun yet.")
    config = run.first_config
    kept = {name: config[name] for name in (*KEPT_SETTINGS, *KEPT_NUMBERS)}
    seed = config.seed if config.label_noise or config.train_size else 0  # which then decides the labels
    judge = Config.with_defaults(**kept, loss="softmax", feature_dim=JUDGE_DIMENSIONS, seed=seed)
    return replace(judge, epochs=HEAD_EPOCHS, least_steps=HEAD_LEAST_STEPS) if judge.is_pretrained else judge


def stored_findings(run: Run) -> Findings | None:
    with suppress(GovizError), reading(path := _path(run)):
        suspects, duplicates = read_json(path)
        return Findings([Suspect(*each) for each in suspects], [Duplicate(*each) for each in duplicates])
    return None


def store(run: Run, findings: Findings) -> None:
    (path := _path(run)).parent.mkdir(parents=True, exist_ok=True)
    write_json(path, findings)


def suspect_rows(run: Run, suspects: list[Suspect]) -> list[dict[str, str | float]]:
    names, file_of = run.stored_status().class_names, _FileNames(run)
    return [
        {
            "file": file_of(split, id),
            "split": split,
            "label": names[label],
            "suggested": names[suggested],
            "score": score,
        }
        for split, id, label, suggested, score in suspects
    ]


def duplicate_rows(run: Run, duplicates: list[Duplicate]) -> list[dict[str, str | float]]:
    names, file_of = run.stored_status().class_names, _FileNames(run)
    return [
        {
            "test_file": file_of("test", each.test_id),
            "test_label": names[each.test_label],
            "train_file": file_of("train", each.train_id),
            "train_label": names[each.train_label],
            "likeness": each.likeness,
        }
        for each in duplicates
    ]


class _FileNames:
    """A published data set has no files, so its images go by their numbers."""

    def __init__(self, run: Run) -> None:
        self.names = {split: run.file_names(split) for split in ("train", "test")}

    def __call__(self, split: str, id: int) -> str:
        return encodable(self.names[split][id]) if self.names[split] else f"image {id}"


def _path(run: Run) -> Path:
    key = run.stored_status().images
    return cache_path(key) / f"suspects-{digest_of(experiment_key(judge_of(run), key).encode())}.json"
