"""The adapter to pytorch-metric-learning's angular losses."""

import torch
from pytorch_metric_learning import distances
from torch import Tensor, nn
from torch.nn import functional as F

from goviz.losses._base import Loss, class_vectors


class AngularLoss(Loss):
    capturable = False
    scale: float

    def __init__(self, library_class: type[nn.Module], num_classes: int, feature_dim: int) -> None:
        super().__init__()
        self.inner = library_class(num_classes, feature_dim, distance=OpenCosine())
        self.inner.W = nn.Parameter(class_vectors(num_classes, feature_dim).T.contiguous())

    def inner_settings(self) -> dict[str, float]:
        """The library's attributes for the hyperparameters' present values."""
        return {name: getattr(self, name) for name in self.knobs}

    def terms(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        for name, value in self.inner_settings().items():
            setattr(self.inner, name, value)
        return {self.title.lower(): self.inner(features, labels)}

    def predict(self, features: Tensor) -> Tensor:
        return (features @ F.normalize(self._directions()).T).argmax(1)

    def class_logits(self, features: Tensor) -> Tensor:
        return self.scale * F.normalize(features) @ F.normalize(self._directions()).T

    def marks(self) -> dict[str, Tensor]:
        return {"directions": self._directions()}

    def _class_rows(self) -> dict[str, Tensor]:
        return {"weight": self._directions()}

    def _directions(self) -> Tensor:
        return self.inner.get_parameter("W").T


class OpenCosine(distances.CosineSimilarity):
    """Cosines that stop short of ±1, where the library's acos has an infinite gradient."""

    def compute_mat(self, query_emb: Tensor, ref_emb: Tensor) -> Tensor:
        limit = 1 - 4 * torch.finfo(query_emb.dtype).eps
        return super().compute_mat(query_emb, ref_emb).clamp(-limit, limit)
