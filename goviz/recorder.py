"""Show a training loop of your own in the app. examples/own_loop.py uses it."""

import hashlib
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from goviz import GovizError
from goviz.datasets import Split, is_stored, store
from goviz.geometry.measures import measure
from goviz.losses import Loss, describe
from goviz.runs import Run, Status
from goviz.runs.frames import Frame
from goviz.settings import OWN_LOOP, RECIPES, Settings
from goviz.training.cadence import EARLY, LIVE, WHOLE, Cadence, Sizes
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
        self._metrics: dict[str, list[dict]] = {"batches": [], "epochs": []}
        self._cadence, self._lock = Cadence(steps_per_epoch), ExitStack()
        names = list(class_names) or [str(k) for k in range(1 + int(max(train[1].max(), test[1].max())))]
        environment = describe_environment(self._device, bf16=False)
        self._status = Status("running", "", 0, steps_per_epoch, class_names=names, environment=environment)
        self._epochs = epochs

    def __enter__(self) -> Self:
        frame, card = self._frame(EARLY), describe(type(self._loss))
        values = RECIPES["fast"] | {"epochs": self._epochs, "feature_dim": frame.test.features.shape[1]}
        values |= {name: getattr(self._loss, name) for name in card.knobs}
        self.run = Run.create(Settings(OWN_LOOP, OWN_LOOP, card.class_name, "fast", "auto", values, card))
        self._lock.enter_context(self.run.writer())
        frame.write(self.run.frame_path(0), durable=True)
        self._began_at = time.perf_counter()
        self._report(images=self._store_images())
        return self

    def step(self, **terms: float | Tensor) -> None:
        """Any `terms`, such as those of `loss.terms`, are drawn as curves."""
        self._status = replace(self._status, step=(step := self._status.step + 1))
        if terms and step % max(1, self._status.steps_per_epoch // 10) == 0:
            values = {name: torch.as_tensor(term).item() for name, term in terms.items()}
            self._metrics["batches"].append({"step": step, "accuracy": None, "terms": values})
        if (due := self._cadence.due(step)) is LIVE:
            with self._cadence.streaming():
                if self.run.is_watched():
                    self._frame(LIVE).write(self.run.live_path, durable=False)
                self._report()
        elif due:
            (frame := self._frame(due)).write(self.run.frame_path(step), durable=True)
            self.run.live_path.unlink(missing_ok=True)
            if due is WHOLE:
                self._metrics["epochs"].append({"step": step, **measure(frame.test, frame.train)})
                self._report(epochs_done=len(self._metrics["epochs"]), test_accuracy=frame.test.accuracy)

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: object) -> None:
        with self._lock:
            if isinstance(error, Exception):
                self.run.write_failure(f"Your loop raised {error!r}.")
            else:
                self._report(state="stopped" if error else "finished")

    def _report(self, **news: object) -> None:
        self._status = replace(self._status, train_seconds=time.perf_counter() - self._began_at, **news)  # type: ignore[arg-type]
        self.run.write_metrics(self._metrics)
        self.run.write_status(self._status)

    def _frame(self, sizes: Sizes) -> Frame:
        modes, samples = {module: module.training for module in self._network.modules()}, []
        self._network.eval()
        for (images, labels), size in zip(self._splits, sizes, strict=True):
            ids = np.sort(np.random.default_rng(0).permutation(len(labels))[:size])
            with torch.no_grad():
                features = [self._network(batch.to(self._device)).float() for batch in images[ids].split(250)]
            samples.append((ids, torch.cat(features), labels[ids].long().cpu().numpy()))
        for module, training in modes.items():  # one by one, since some may be frozen
            module.training = training
        return capture(self._status.step, self._loss, samples[0], samples[1], batch_size=128)

    def _store_images(self) -> str:
        """As bytes, for hovering."""
        splits = []
        for images, labels in reversed(self._splits):
            visible = images[:, : 3 if images.shape[1] >= 3 else 1].float().permute(0, 2, 3, 1).cpu()
            pixels = 255 * (visible - visible.min()) / (visible.max() - visible.min()).clamp(min=1e-12)
            splits.append(Split(pixels.byte().contiguous().numpy(), labels.cpu().numpy()))
        key = f"own-{hashlib.sha256(b''.join(np.asarray(split.images).tobytes() for split in splits)).hexdigest()[:16]}"
        if not is_stored(key):
            store(key, self._status.class_names, *splits)
        return key
