"""What every loss shares."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Loss(nn.Module):
    """A loss on features (N, D) and labels (N,). Subclasses write `terms` and `predict`.

    `title`, `formula`, `citation` and `knobs` make the loss's card. They must be plain literals, because the app reads
    them without importing torch. Each knob is an argument of `__init__` and an attribute, set anew while training.
    """

    title = ""
    formula = ""
    citation = ""
    knobs: dict[str, dict[str, object]] = {}
    capturable = True  # whether it never waits for the device, so that a CUDA graph can hold it
    couples_samples = False  # whether a sample's loss depends on the rest of its batch

    def forward(self, features: Tensor, labels: Tensor) -> Tensor:
        return torch.stack(list(self.terms(features, labels).values())).sum()

    def terms(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        """Weighted batch means that sum to the loss."""
        raise NotImplementedError(f"{type(self).__name__} needs a method terms(features, labels).")

    def predict(self, features: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} needs a method predict(features).")

    def marks(self) -> dict[str, Tensor]:
        """What the stage draws: any of `directions` (K, D), `centers` (K, D), `ellipses` (K, D standard deviations
        about the centers), `radius` and `sigma` (K, along the directions), and `ring` (one radius)."""
        return {}

    def constrain(self) -> None:
        """Bring parameters back inside their limits after an optimiser step."""

    @torch.no_grad()
    def adopt(self, class_means: Tensor) -> None:
        """Line up with features that another loss has already shaped."""
        for name, tensor in self.state_dict().items():
            if name == "weight":
                tensor.copy_(F.normalize(class_means) * tensor.norm(dim=1, keepdim=True))
            elif name == "centers":
                tensor.copy_(class_means)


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

    def marks(self) -> dict[str, Tensor]:
        return {"directions": self.weight}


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
    centers += rate * (members @ features - counts * centers) / (1 + counts)
