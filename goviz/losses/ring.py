import torch
from torch import Tensor, nn

from goviz.losses._base import LinearHead


class RingLoss(LinearHead):
    """Soft-max, plus a pull of every feature's length towards one learned radius. All the classes end up side by side
    on a ring."""

    title = "Ring"
    formula = r"L &= \mathrm{CE}(w_k\cdot x,\ y) \\ &+ <lam>\cdot\tfrac12(\|x\|-R)^2"
    citation = "Zheng, Pal and Savvides, CVPR 2018."
    knobs = {"lam": {"label": "λ", "stops": (0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1), "help": "The pull's weight."}}

    def __init__(self, num_classes: int, feature_dim: int, lam: float = 0.01) -> None:
        super().__init__(num_classes, feature_dim)
        self.lam = lam
        self.radius = nn.Parameter(torch.tensor(10.0))

    def terms(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        pull = 0.5 * (features.norm(dim=1) - self.radius).square().mean()
        return {"cross-entropy": self.cross_entropy(features, labels), "ring": self.lam * pull}

    def marks(self) -> dict[str, Tensor]:
        return super().marks() | {"ring": self.radius}
