"""How long a sweep will take, from a short trial of each kind of cell."""

import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from goviz import GovizError
from goviz.config import Config
from goviz.datasets import Dataset
from goviz.datasets.cache import open_as_in
from goviz.geometry.measures import measure_frame
from goviz.geometry.naming import Experiment
from goviz.inference.retrieval import retrieval
from goviz.paths import home
from goviz.runs.files import write_bytes
from goviz.training.cadence import EARLY, EARLY_STEPS, WHOLE, Sizes
from goviz.training.checkpoints import checkpoint_of
from goviz.training.graphed import WARM_UP_STEPS, GraphedTrainer

TRIAL_SECONDS, TRIAL_STEPS = 0.3, 20  # whichever comes first
RETRIEVAL_TRIAL_IMAGES = 2000
FEW = Sizes(32, 32)
SMALL_FILES = 10  # that a run writes besides its frames and checkpoints, each flushed to the disk


class Costs(NamedTuple):
    """In seconds."""

    opening: float
    step: float
    image: float  # a forward pass
    frame: float  # whatever its size
    epoch: float  # its measures and checkpoint
    retrieval: float  # once, at the end


def estimate_seconds(cells: Sequence[Experiment]) -> float:
    total, costs = 0.0, dict[tuple[object, ...], Costs]()
    for config, images in cells:
        with suppress(GovizError, OSError, RuntimeError):  # the cell will fail in its turn, and say why
            dataset = open_as_in(config, images)
            train = min(config.train_size or len(dataset.train.labels), len(dataset.train.labels))
            batch_size = min(config.batch_size, train)
            hardware = (config.device, config.bf16)
            sizes = (batch_size, config.feature_dim, len(dataset.test.labels))
            kind = (
                images,
                config.network,
                config.finetune,
                config.image_size,
                config.loss,
                config.recipe,
                hardware,
                sizes,
            )
            if kind not in costs:
                costs[kind] = _trial(config, dataset)
            total += _seconds(costs[kind], config, config.steps_per_epoch(train), train, len(dataset.test.labels))
    return total


def _seconds(costs: Costs, config: Config, steps_per_epoch: int, train: int, test: int) -> float:
    def frame(sizes: Sizes) -> float:
        return costs.frame + costs.image * (min(sizes.test or test, test) + min(sizes.train, train))

    early_frames = 1 + sum(step < steps_per_epoch and not config.finetune for step in EARLY_STEPS)
    epoch = steps_per_epoch * costs.step + frame(WHOLE) + costs.epoch
    return costs.opening + costs.retrieval + early_frames * frame(EARLY) + config.epochs * epoch


def _trial(config: Config, dataset: Dataset) -> Costs:
    trainer = GraphedTrainer(config, dataset)

    def step() -> None:
        float(trainer.train_step(0)["accuracy"])

    setting_up = [_timed(step) for _ in range(WARM_UP_STEPS + 1 if trainer.has_graphs() else 1)]
    steps = [_timed(step)]
    while len(steps) < TRIAL_STEPS and sum(steps) < TRIAL_SECONDS:
        steps.append(_timed(step))
    ids = trainer.batches.train_ids[: trainer.batches.size]
    image = _quickest(lambda: float(trainer.features("train", ids).sum())) / len(ids)

    home().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=home()) as folder:  # on the disk that the runs will use
        path, few = Path(folder, "trial"), trainer.frame(FEW)
        frame = _quickest(lambda: trainer.frame(FEW).write(path, durable=True)) - image * (
            FEW.train + len(few.test.ids)
        )
        checkpoint = _quickest(lambda: write_bytes(path, checkpoint_of(trainer), durable=True))
        small_file = _quickest(lambda: write_bytes(path, b"{}", durable=True))
    opening = _timed(lambda: GraphedTrainer(config, dataset)) + checkpoint + SMALL_FILES * small_file
    opening += setting_up[-1] if trainer.has_graphs() else 0  # each run captures its own graph
    epoch = _quickest(lambda: measure_frame(few)) + checkpoint + small_file
    return Costs(opening, float(np.median(steps)), image, max(frame, 0), epoch, _retrieval_seconds(config, dataset))


def _retrieval_seconds(config: Config, dataset: Dataset) -> float:
    """Its cost grows with the square of the test images."""
    labels = dataset.test.labels[:: 1 + len(dataset.test.labels) // RETRIEVAL_TRIAL_IMAGES]
    features = np.random.default_rng(0).standard_normal((len(labels), config.feature_dim))
    return _quickest(lambda: retrieval(features, labels)) * (len(dataset.test.labels) / len(labels)) ** 2


def _timed(job: Callable[[], object]) -> float:
    began = time.perf_counter()
    job()
    return time.perf_counter() - began


def _quickest(job: Callable[[], object]) -> float:
    """The first call may set kernels up."""
    return min(_timed(job), _timed(job))
