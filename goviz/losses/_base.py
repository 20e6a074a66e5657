"""What every loss shares."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import wraps
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from goviz.losses._capping import reporting

ANCHOR_WEIGHT = 0.1


class Loss(nn.Module):
    """A loss on features (N, D) and labels (N,). Subclasses write `terms` and `predict`.

    Those two are given features in the loss's own precision and int64 labels, and run outside any autocast.

    `title`, `formula`, `citation` and `knobs` make the loss's card. `knobs` lists its hyperparameters: each is an
    argument of `__init__` and an attribute, set anew while training. The first is its main one.
    """

    title = ""
    formula = ""
    citation = ""
    knobs: dict[str, dict[str, object]] = {}
    capturable = True  # whether it never waits for the device, so that a CUDA graph can hold it
    couples_samples = False  # whether a sample's loss depends on the rest of its batch

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name, guard in (
            ("terms", _guarded_terms),
            ("predict", _guarded_predict),
            ("class_logits", _guarded_predict),
        ):
            if name in vars(cls):
                setattr(cls, name, guard(vars(cls)[name]))

    def forward(self, features: Tensor, labels: Tensor) -> Tensor:
        return torch.stack(list(self.terms(features, labels).values())).sum()

    def terms(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        """Weighted batch means that sum to the loss."""
        raise NotImplementedError(f"{type(self).__name__} needs a method terms(features, labels).")

    def predict(self, features: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} needs a method predict(features).")

    def class_logits(self, features: Tensor) -> Tensor | None:
        """(N, K), with no margin: their soft-max is the loss's own confidence. None if it has no such thing."""
        return None

    def marks(self) -> dict[str, Tensor]:
        """What the stage draws: any of `directions` (K, D), `centers` (K, D), `ellipses` (K, D standard deviations
        about the centers), `radius` and `sigma` (K, along the directions), and `ring` (one radius). `chosen_NAME`
        is the value in force of a knob that is "auto"."""
        return {}

    def constrain(self) -> None:
        """Bring parameters back inside their limits after an optimiser step."""

    @torch.no_grad()
    def adopt(self, class_means: Tensor) -> None:
        """Line up with features that another loss has already shaped."""
        for name, rows in self._class_rows().items():
            rows.copy_(class_means if name == "centers" else F.normalize(class_means) * rows.norm(dim=1, keepdim=True))

    @torch.no_grad()
    def reorder(self, places: Tensor) -> None:
        """Start each class k where class places[k] would."""
        for rows in self._class_rows().values():
            if len(rows) == len(places):
                rows.copy_(rows[places])

    def _class_rows(self) -> dict[str, Tensor]:
        """(K, D) each, and not copied."""
        return {name: tensor for name, tensor in self.state_dict().items() if name in ("weight", "centers")}


def _guarded_terms(terms: Callable[..., dict[str, Tensor]]) -> Callable[..., dict[str, Tensor]]:
    @wraps(terms)
    def guarded(loss: Loss, /, features: Tensor, labels: Tensor, *more: Any, **named: Any) -> dict[str, Tensor]:
        if not labels.is_floating_point():
            labels = labels.long()  # as an index, uint8 would be taken for a mask

        def terms_of(features: Tensor) -> dict[str, Tensor]:
            with _without_autocast(features):
                return terms(loss, _in_precision_of(loss, features), labels, *more, **named)

        # In a call to super(), the subclass has the last word on the terms.
        return reporting(terms_of, features) if guarded is type(loss).terms else terms_of(features)

    return guarded


def _guarded_predict(predict: Callable[..., Tensor]) -> Callable[..., Tensor]:
    @wraps(predict)
    def guarded(loss: Loss, /, features: Tensor, *more: Any, **named: Any) -> Tensor:
        with _without_autocast(features):
            return predict(loss, _in_precision_of(loss, features), *more, **named)

    return guarded


def _without_autocast(features: Tensor) -> AbstractContextManager[object]:
    device = features.device.type
    return torch.autocast(device, enabled=False) if torch.is_autocast_enabled(device) else nullcontext()


def _in_precision_of(loss: Loss, features: Tensor) -> Tensor:
    """float32, unless the user has converted the loss itself."""
    own = (tensor.dtype for tensor in chain(loss.parameters(), loss.buffers()) if tensor.is_floating_point())
    return features.to(next(own, torch.promote_types(features.dtype, torch.float32)))


class LinearHead(Loss):
    """Inner-product logits. There is no bias, so the classes' sectors meet at the origin."""

    def __init__(self, num_classes: int, feature_dim: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(class_vectors(num_classes, feature_dim))

    def logits(self, features: Tensor) -> Tensor:
        return features @ self.weight.T

    def cross_entropy(self, features: Tensor, labels: Tensor, reduction: str = "mean") -> Tensor:
        return F.cross_entropy(self.logits(features), labels, reduction=reduction)

    def predict(self, features: Tensor) -> Tensor:
        return self.logits(features).argmax(1)

    def class_logits(self, features: Tensor) -> Tensor:
        return self.logits(features)

    def marks(self) -> dict[str, Tensor]:
        return {"directions": self.weight}


class PairLoss(Loss):
    """Pair losses have no classifier, so they predict the nearest running mean of a class's training features."""

    capturable = False
    couples_samples = True
    centers: Tensor

    def __init__(self, num_classes: int, feature_dim: int) -> None:
        super().__init__()
        self.register_buffer("centers", torch.zeros(num_classes, feature_dim))

    def pair_term(self, features: Tensor, labels: Tensor) -> Tensor:
        raise NotImplementedError

    def terms(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        if self.training:
            follow_class_means(self.centers, features, labels, rate=0.2)
        pairs = self.pair_term(features, labels)
        # Distances leave the cloud free to drift, and under the gradient cap it leaves the picture. This holds it.
        return {self.title.lower(): pairs, "anchor": ANCHOR_WEIGHT * features.mean(0).square().sum()}

    def predict(self, features: Tensor) -> Tensor:
        return squared_distances(features, self.centers).argmin(1)

    def class_logits(self, features: Tensor) -> Tensor:
        return -squared_distances(features, self.centers)

    def marks(self) -> dict[str, Tensor]:
        return {"centers": self.centers}


def class_vectors(num_classes: int, feature_dim: int, radius: float = 1.5) -> Tensor:
    """Evenly spaced in the plane, so that classes keep their places from run to run. Random above it."""
    if feature_dim != 2:
        return radius * F.normalize(torch.randn(num_classes, feature_dim))
    angles = torch.arange(num_classes) * (2 * math.pi / num_classes)
    return radius * torch.stack([angles.cos(), angles.sin()], 1)


def membership(labels: Tensor, num_classes: int) -> Tensor:
    """(N, K) booleans. Unlike F.one_hot, this reads nothing back to check its input."""
    return labels[:, None] == torch.arange(num_classes, device=labels.device)


def squared_distances(features: Tensor, centers: Tensor) -> Tensor:
    """(N, K), without an (N, K, D) intermediate."""
    return features.square().sum(1, keepdim=True) - 2 * features @ centers.T + centers.square().sum(1)


@torch.no_grad()
def follow_class_means(centers: Tensor, features: Tensor, labels: Tensor, rate: float) -> None:
    """Move each center towards its class's mean in this batch."""
    members = membership(labels, len(centers)).T.to(centers.dtype)  # (K, N)
    counts = members.sum(1, keepdim=True)
    moves = rate * (members @ features - counts * centers) / (1 + counts)
    # A GradScaler skips the optimiser's step when half precision overflows. These must skip it too.
    centers += torch.where(moves.isfinite().all(), moves, 0)
