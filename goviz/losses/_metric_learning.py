"""The adapter to pytorch-metric-learning."""

import torch
from pytorch_metric_learning import distances
from torch import Tensor, nn
from torch.nn import functional as F

from goviz.losses._base import Loss, class_vectors, follow_class_means, squared_distances

ANCHOR_WEIGHT = 0.1


class Adapted(Loss):
    capturable = False
    inner: nn.Module

    def inner_settings(self) -> dict[str, float]:
        """The library's attributes for the knobs' present values."""
        return {name: getattr(self, name) for name in self.knobs}

    def terms(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        for name, value in self.inner_settings().items():
            setattr(self.inner, name, value)
        return {self.title.lower(): self.inner(features, labels)}


class PairLoss(Adapted):
    """Pair losses have no classifier, so they predict the nearest running mean of a class's training features."""

    couples_samples = True
    centers: Tensor

    def __init__(self, library_class: type[nn.Module], num_classes: int, feature_dim: int) -> None:
        super().__init__()
        # The library's default would put every feature on the unit circle.
        self.inner = library_class(distance=distances.LpDistance(normalize_embeddings=False))
        self.register_buffer("centers", torch.zeros(num_classes, feature_dim))

    def terms(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        if self.training:
            follow_class_means(self.centers, features, labels, rate=0.2)
        # Distances leave the cloud free to drift, and under the gradient cap it leaves the picture. This holds it.
        return super().terms(features, labels) | {"anchor": ANCHOR_WEIGHT * features.mean(0).square().sum()}

    def predict(self, features: Tensor) -> Tensor:
        return squared_distances(features, self.centers).argmin(1)

    def marks(self) -> dict[str, Tensor]:
        return {"centers": self.centers}


class AngularLoss(Adapted):
    def __init__(self, library_class: type[nn.Module], num_classes: int, feature_dim: int) -> None:
        super().__init__()
        self.inner = library_class(num_classes, feature_dim, distance=OpenCosine())
        self.inner.W = nn.Parameter(class_vectors(num_classes, feature_dim).T.contiguous())

    def predict(self, features: Tensor) -> Tensor:
        return (features @ F.normalize(self._directions()).T).argmax(1)

    def marks(self) -> dict[str, Tensor]:
        return {"directions": self._directions()}

    def adopt(self, class_means: Tensor) -> None:
        self._directions().data.copy_(F.normalize(class_means) * self._directions().norm(dim=1, keepdim=True))

    def _directions(self) -> Tensor:
        return self.inner.get_parameter("W").T


class OpenCosine(distances.CosineSimilarity):
    """Cosines that stop short of ±1, where the library's acos has an infinite gradient."""

    def compute_mat(self, query_emb: Tensor, ref_emb: Tensor) -> Tensor:
        limit = 1 - 4 * torch.finfo(query_emb.dtype).eps
        return super().compute_mat(query_emb, ref_emb).clamp(-limit, limit)
