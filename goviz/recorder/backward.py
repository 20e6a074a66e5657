"""The forces that a user's own backward pass leaves on the features of their training batches."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from goviz import GovizError
from goviz.outside import MOST_CLASSES
from goviz.recorder.hooks import hear_outputs
from goviz.recorder.viewing import Viewer, largest_of

MOST_POINTS = 1000
MOST_PASSES = 16  # forward, for one loss
MOST_LOSSES = 4  # of one forward pass
CLASSIFYING_SHARE = 0.9  # of a batch
IMBALANCE = 0.01  # that bfloat16's rounding can make
UNWATCHED = "Call watch(loss, labels) before each backward pass to get them."
TOO_LATE = "watch(loss, labels) came after the backward pass. Call it just before."
UNHEARD = (
    "No gradient reached the features. The layer may be frozen, or inside compiled, checkpointed or replicated code."
)


class Pass:
    """A tensor of one forward pass, and the gradient that reaches it."""

    gradient: Tensor | None = None

    def __init__(self, tensor: Tensor) -> None:
        self.values = tensor.detach().flatten(1).clone()  # the next layer may work in place
        tensor.register_hook(self._keep)

    def _keep(self, gradient: Tensor) -> None:
        self.gradient = gradient.detach().flatten(1).clone()


@dataclass
class Watched:
    """One loss. Nothing is read back from its device until a frame needs it."""

    features: list[Pass]
    logits: list[Pass]
    labels: Tensor
    factor: Tensor | None = None  # on the loss: a GradScaler's, and 1/k for accumulation

    def keep_factor(self, gradient: Tensor) -> None:
        self.factor = gradient.detach().clone()

    def reached(self, passes: list[Pass]) -> tuple[Tensor, Tensor, Tensor] | None:
        """The values, each one's own −∂loss/∂value, and the labels, which several views of a batch share."""
        gradients = {each: each.gradient for each in passes if each.gradient is not None}
        if not gradients or self.factor is None or len({each.shape[1] for each in gradients.values()}) > 1:
            return None
        values, summed = torch.cat([each.values for each in gradients]), torch.cat(list(gradients.values()))
        views, surplus = divmod(len(values), len(self.labels))
        forces = -len(values) * summed.float() / self.factor.float().sum()
        if surplus or not (forces.isfinite().all() and values.isfinite().all()):  # as when a GradScaler skips the step
            return None
        return values.float().cpu(), forces.cpu(), self.labels.repeat(views).cpu()


class Batches(NamedTuple):
    """By label."""

    features: np.ndarray
    forces: np.ndarray  # (N, D)
    labels: np.ndarray
    guesses: np.ndarray | None


class Listener:
    def __init__(self, viewer: Viewer, head: nn.Module, most_batches: int) -> None:
        self._viewer, self._head = viewer, head
        self._features, self._logits = deque[Pass](maxlen=MOST_PASSES), deque[Pass](maxlen=MOST_PASSES)
        self._watched = deque[Watched](maxlen=most_batches)
        self._stops = [hear_outputs(viewer.layer, self._hear_features), hear_outputs(head, self._hear_logits)]
        self._is_late = False
        self._unheard: int | None = None  # losses since the layer last ran, once it has

    def watch(self, loss: Tensor, labels: Tensor) -> None:
        if self._unheard is not None:
            self._unheard += 1
            if self._unheard > MOST_LOSSES:
                raise GovizError("watch's losses no longer come from its model. A new model needs a new recorder.")
        # A pass that has had its gradient was an attack's, or another loss's.
        features, logits = (
            [each for each in heard if each.gradient is None] for heard in (self._features, self._logits)
        )
        self._is_late = bool(self._features) and not features
        self._features.clear()
        self._logits.clear()
        self._watched.append(watched := Watched(features, logits, labels.clone()))
        loss.register_hook(watched.keep_factor)
        while sum(len(each.labels) for each in self._watched) - len(self._watched[0].labels) >= MOST_POINTS:
            self._watched.popleft()

    def lack(self) -> str:
        """Why the last loss left no forces. Empty if it did, or would have but for an overflow."""
        if not self._watched:
            return UNWATCHED
        watched = self._watched[-1]
        rows = sum(len(each.values) for each in watched.features if each.gradient is not None)
        if not rows or watched.factor is None:
            return TOO_LATE if self._is_late else UNHEARD
        if rows % len(watched.labels):
            return f"The layer gave {rows} features for {len(watched.labels)} labels."
        return ""

    def trains_a_classifier(self) -> bool | None:
        """Whether the loss treats the model's output as logits. None while only overflows have been seen."""
        for watched in self._watched:
            if reached := watched.reached(watched.logits):
                return _are_a_classifiers(*reached[1:])
            if all(each.gradient is None for each in watched.logits):
                return False
        return None if self._watched else False

    def batches(self, dimensions: int) -> Batches | None:
        parts = [(each, reached) for each in self._watched if (reached := each.reached(each.features))]
        if not (parts := [(each, reached) for each, reached in parts if reached[0].shape[1] == dimensions]):
            return None
        features, forces, labels = (torch.cat(each).numpy() for each in zip(*(part for _, part in parts), strict=True))
        logits = [each.values for watched, _ in parts for each in watched.logits if each.gradient is not None]
        # In order of label, a point glides to the next frame's within its class.
        rows = labels.argsort(kind="stable")
        rows = rows[(labels[rows] >= 0) & (labels[rows] < MOST_CLASSES)]
        guesses = largest_of(torch.cat(logits)).cpu().numpy()[rows] if sum(map(len, logits)) == len(labels) else None
        return Batches(features[rows], forces[rows], labels[rows], guesses) if len(rows) else None

    def close(self) -> None:
        for stop in self._stops:
            stop()
        self._watched.clear()

    def _hear_features(self, output: Any) -> None:
        if self._viewer.layer.training or torch.is_grad_enabled():  # so not for a frame
            self._unheard = 0
        with suppress(GovizError):  # in training, a model may give other things. That is never the loop's problem.
            if (features := self._viewer.features_in(output)).requires_grad and features.ndim > 1:
                self._features.append(Pass(features))

    def _hear_logits(self, output: Any) -> None:
        with suppress(GovizError):
            logits = self._viewer.logits_in(output) if self._head is self._viewer.model else output
            if isinstance(logits, Tensor) and logits.requires_grad and logits.ndim == 2:
                self._logits.append(Pass(logits))


def _are_a_classifiers(forces: Tensor, labels: Tensor) -> bool:
    """Under a soft-max, each row's add up to 0, however the labels are mixed. Otherwise, the label's is the largest."""
    sizes = forces.abs().sum(1)
    pulled = (sizes > 0) & (labels >= 0)
    are_balanced = forces.sum(1).abs() < IMBALANCE * sizes
    shares = (each[pulled].float().mean() for each in (are_balanced, largest_of(forces) == labels))
    return any(share >= CLASSIFYING_SHARE for share in shares)
