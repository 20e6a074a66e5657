"""On CUDA, the whole step as one graph. SampleNet's kernels are so short that launching them is most of the cost.

The learning rate and the loss's values live in device tensors, so tuning needs no new capture. A new graph is trusted
only after it has matched an eager step; otherwise training carries on eagerly.
"""

import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property

import torch
from torch import Tensor

from goviz.config import Config
from goviz.config.hyperparameters import AUTO, Value
from goviz.training.trainer import Trainer

WARM_UP_STEPS = 3  # these create the optimisers' state, and let cuDNN and cuBLAS set up
TOLERANCE = 0.05  # of the step's own length: GPU kernels add in no fixed order

Step = Callable[[], dict[str, Tensor]]


class GraphedTrainer(Trainer):
    """Anywhere that a graph cannot be used, this is a plain trainer."""

    replay: Step | None = None
    _steps_warmed = 0
    _distrusted = False

    def learn(self, images: Tensor, plan: Tensor) -> dict[str, Tensor]:
        # A pretrained network's head has dropout, so no two of its steps could be compared.
        unsuited = self._distrusted or self.config.own_card or self.config.is_pretrained
        if unsuited or not (self.has_graphs() and self.model.loss.capturable):
            return super().learn(images, plan)
        if not self._steps_warmed:
            self._inputs = (images.clone(), plan.clone())
            self._move_values_to_device()
        for fixed, given in zip(self._inputs, (images, plan), strict=True):
            fixed.copy_(given)
        if self.replay:
            return self.replay()
        self._steps_warmed += 1
        return self.warm_up(self._eager) if self._steps_warmed <= WARM_UP_STEPS else self._capture_and_check()

    def retune(self, config: Config) -> None:
        if _shape_of_step(config) != _shape_of_step(self.config):
            self.replay, self._steps_warmed = None, 0
        super().retune(config)

    def restore(self, state: dict[str, Tensor], step: int) -> None:
        self.replay, self._steps_warmed = None, 0
        super().restore(state, step)

    def own_stream(self) -> AbstractContextManager[object]:
        """One small network leaves most of a GPU idle, so a race's entrants overlap.

        A graph is replayed on the stream that captured it, because it keeps that stream's cuBLAS workspace.
        """
        if self.device.type != "cuda" or self.config.own_card:  # a user's loss may keep tensors of its own
            return super().own_stream()
        return self._stream

    def has_graphs(self) -> bool:
        return self.device.type == "cuda"

    def warm_up(self, step: Step) -> dict[str, Tensor]:
        """On the stream that will capture, as torch asks."""
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            results = step()
        torch.cuda.current_stream().wait_stream(self._stream)
        return results

    def capture(self, step: Step) -> Step:
        """Records the step without running it."""
        graph = torch.cuda.CUDAGraph()
        # Thread-local, because a DataLoader's thread may be pinning memory meanwhile.
        with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
            results = step()

        def replay() -> dict[str, Tensor]:
            graph.replay()
            return results

        return replay

    @cached_property
    def _stream(self) -> torch.cuda.Stream:
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())  # where the weights were loaded
        return stream

    def _eager(self) -> dict[str, Tensor]:
        return super().learn(*self._inputs)

    def _move_values_to_device(self) -> None:
        for name in self.config.card.hyperparameters.keys() - _shape_of_step(self.config)[1]:
            setattr(self.model.loss, name, torch.tensor(float(self.config[name]), device=self.device))
        for optimiser in self.optimisers:
            optimiser.rate = torch.tensor(float(optimiser.rate), device=self.device)

    def _capture_and_check(self) -> dict[str, Tensor]:
        """Takes this step eagerly, and again from the same start by the graph. The eager result stands."""
        live = list(self.live_state().values())
        before = [tensor.clone() for tensor in live]
        results = self.warm_up(self._eager)
        expected = [tensor.clone() for tensor in live]
        try:
            replay = self.capture(self._eager)
            _assign(live, before)
            replay()
            if not _distance(live, expected) <= TOLERANCE * _distance(before, expected):
                raise RuntimeError("its step differs from the eager one")
            self.replay = replay
        except RuntimeError as error:
            warnings.warn(f"Training without a CUDA graph: {error}", stacklevel=1)
            self._distrusted = True
            self.model.zero_grad()
        _assign(live, expected)
        return results


def _shape_of_step(config: Config) -> tuple[str, dict[str, Value]]:
    """The loss, and those of its values that decide which kernels run, such as L-Softmax's m."""
    described = config.card.hyperparameters
    return config.loss, {name: config[name] for name in described if described[name].whole or config[name] == AUTO}


def _assign(tensors: list[Tensor], values: list[Tensor]) -> None:
    for tensor, value in zip(tensors, values, strict=True):
        tensor.copy_(value)


def _distance(first: list[Tensor], second: list[Tensor]) -> float:
    """Over everything but the counters, which would swamp the rest."""
    return sum(float((a - b).square().sum()) for a, b in zip(first, second, strict=True) if a.ndim) ** 0.5
