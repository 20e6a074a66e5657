import torch
from torch import Tensor

from goviz.losses._base import LinearHead, follow_class_means


class CenterLoss(LinearHead):
    """Soft-max, plus a pull straight towards the class's centre. That pull has a part along the radius and a part
    across it, so it mixes what GO keeps apart."""

    title = "Center"
    formula = r"L &= \mathrm{CE}(w_k\cdot x,\ y) \\ &+ <lam>\cdot\tfrac12\|x-c_y\|^2"
    citation = "Wen, Zhang, Li and Qiao, ECCV 2016."
    knobs = {"lam": {"label": "λ", "stops": (0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1), "help": "The pull's weight."}}
    centers: Tensor

    def __init__(self, num_classes: int, feature_dim: int, lam: float = 0.01) -> None:
        super().__init__(num_classes, feature_dim)
        self.lam = lam
        self.register_buffer("centers", torch.zeros(num_classes, feature_dim))

    def terms(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        pull = 0.5 * (features - self.centers[labels]).square().sum(1).mean()
        if self.training:  # by a rule of their own, so that their speed does not depend on λ
            follow_class_means(self.centers, features, labels, rate=0.5)
        return {"cross-entropy": self.cross_entropy(features, labels), "center": self.lam * pull}

    def marks(self) -> dict[str, Tensor]:
        return super().marks() | {"centers": self.centers}
