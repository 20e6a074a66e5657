"""Show a training loop of your own in the app. examples/own_loop.py uses it."""

import hashlib
import math
import time
from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from goviz import GovizError
from goviz.config import Config
from goviz.config.cards import Card
from goviz.config.defaults import OWN_LOOP
from goviz.datasets import Split
from goviz.datasets.cache import is_cached, store
from goviz.geometry.measures import measure_frame
from goviz.losses import Loss
from goviz.runs import State
from goviz.runs.frames import SPLITS, Frame
from goviz.runs.store import create_run
from goviz.runs.watching import Pin, is_watched, pins_of
from goviz.runs.writer import RunWriter
from goviz.training.cadence import EARLY, LIVE, ROWS_PER_EPOCH, THRIFTY, WHOLE, LiveClock, Sizes, kept_sizes, sample_ids
from goviz.training.capture import capture
from goviz.training.device import describe_environment


class Recorder:
    """A context manager. Call `step` after each optimiser step; your loop and its random numbers are left alone.

    `train` and `test` are (images, labels), with images (N, channels, height, width) as the network takes them.
    """

    def __init__(
        self,
        network: nn.Module,
        loss: Loss,
        train: tuple[Tensor, Tensor],
        test: tuple[Tensor, Tensor],
        steps_per_epoch: int,
        epochs: int,
        class_names: Sequence[str] = (),
    ) -> None:
        if any(images.ndim != 4 or len(images) != len(labels) for images, labels in (train, test)):
            raise GovizError("train and test must each be images (N, channels, height, width) and N labels.")
        shown = np.random.default_rng(0).permutation(len(train[1]))[: WHOLE.train]
        self._splits = (test, (train[0][shown], train[1][shown]))
        self._network, self._loss, self._device = network, loss, next(network.parameters()).device
        self._class_names = list(class_names) or [str(k) for k in range(1 + int(max(train[1].max(), test[1].max())))]
        self._steps_per_epoch, self._epochs, self._step = steps_per_epoch, epochs, 0
        self._clock = LiveClock()

    def __enter__(self) -> Self:
        frame, card = self._frame(EARLY), Card.of(type(self._loss))
        config = Config(
            dataset=OWN_LOOP,
            network=OWN_LOOP,
            loss=card.class_name,
            epochs=self._epochs,
            feature_dim=frame.test.features.shape[1],
            loss_values={name: float(getattr(self._loss, name)) for name in card.hyperparameters},
            own_card=card,
        )
        self.run = create_run(config, images=self._store_images())
        self._writer = RunWriter(self.run)
        self._writer.keep(frame)
        self._began_at = time.perf_counter()
        self._report(
            state=State.RUNNING,
            steps_per_epoch=self._steps_per_epoch,
            class_names=self._class_names,
            environment=describe_environment(self._device, bf16=False),
        )
        return self

    def step(self, **terms: float | Tensor) -> None:
        """Any `terms`, such as those of `loss.terms`, are drawn as curves."""
        self._step += 1
        if terms and self._step % max(1, self._steps_per_epoch // ROWS_PER_EPOCH) == 0:
            values = {name: torch.as_tensor(term).item() for name, term in terms.items()}
            if all(map(math.isfinite, values.values())):  # not those of a step that a GradScaler skipped
                self._writer.add_batches({"step": self._step, "accuracy": None, "terms": values})
        if sizes := kept_sizes(self._step, self._steps_per_epoch):
            self._writer.keep(frame := self._frame(sizes), on_stage=True)
            if sizes is WHOLE:
                self._writer.add_epoch(frame, measure_frame)
                self._report()
        elif self._clock.is_due(THRIFTY):
            with self._clock.streaming():
                if is_watched(self.run):
                    self._writer.show(self._frame(LIVE, pins_of(self.run)))
                self._report()

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: object) -> None:
        with self._writer:
            if isinstance(error, Exception):
                self._writer.fail(f"Your loop raised {error!r}.", error)
            else:
                self._report(state=State.STOPPED if error else State.FINISHED)

    def _report(self, **news: object) -> None:
        self._writer.report(step=self._step, train_seconds=time.perf_counter() - self._began_at, **news)

    def _frame(self, sizes: Sizes, pins: Sequence[Pin] = ()) -> Frame:
        modes, samples = {module: module.training for module in self._network.modules()}, []
        self._network.eval()
        for split, (images, labels), size in zip(SPLITS, self._splits, sizes, strict=True):
            ids = sample_ids(np.random.default_rng(0).permutation(len(labels)), size, split, pins)
            with torch.no_grad():
                features = [self._network(batch.to(self._device)).float() for batch in images[ids].split(250)]
            samples.append((ids, torch.cat(features), labels[ids].long().cpu().numpy()))
        for module, training in modes.items():  # one by one, since some may be frozen
            module.training = training
        return capture(self._step, self._loss, samples[0], samples[1], batch_size=128)

    def _store_images(self) -> str:
        """As bytes, for hovering."""
        splits, identity = [], hashlib.sha256(repr(self._class_names).encode())
        for images, labels in reversed(self._splits):
            visible = images[:, : 3 if images.shape[1] >= 3 else 1].float().permute(0, 2, 3, 1).cpu()
            shares = (visible - visible.min()) / (visible.max() - visible.min()).clamp(min=1e-12)
            pixels, classes = (255 * shares).byte().contiguous().numpy(), labels.long().cpu().contiguous().numpy()
            for part in (repr(pixels.shape).encode(), pixels.data, classes.data):
                identity.update(part)
            splits.append(Split(pixels, classes))
        if not is_cached(key := f"own-{identity.hexdigest()[:16]}"):
            store(key, self._class_names, train=splits[0], test=splits[1])
        return key
