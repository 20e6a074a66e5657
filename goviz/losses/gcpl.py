from torch import Tensor, nn
from torch.nn import functional as F

from goviz.losses._base import Loss, class_vectors, squared_distances


class GCPLLoss(Loss):
    """Each class has a learned prototype, and a feature belongs to the nearest one. A second term draws features in
    towards their own prototype."""

    title = "GCPL"
    formula = r"L &= \mathrm{CE}(-\|x-m_k\|^2/<temperature>,\ y) \\ &+ <lam>\cdot\tfrac12\|x-m_y\|^2"
    citation = "Yang, Zhang, Yin and Liu, CVPR 2018."
    knobs = {
        "lam": {"label": "λ", "stops": (0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1), "help": "The pull's weight."},
        "temperature": {"label": "T", "stops": (0.1, 0.3, 0.5, 1, 2, 3, 10), "help": "Softens the distances."},
    }

    def __init__(self, num_classes: int, feature_dim: int, temperature: float = 1, lam: float = 0.001) -> None:
        super().__init__()
        self.temperature, self.lam = temperature, lam
        # Started closer together, they stay there, and the features overshoot them to gain confidence.
        self.centers = nn.Parameter(class_vectors(num_classes, feature_dim, radius=5))

    def terms(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        distances = squared_distances(features, self.centers)
        return {
            "cross-entropy": F.cross_entropy(-distances / self.temperature, labels),
            "prototype": self.lam * distances.gather(1, labels[:, None]).mean() / 2,
        }

    def predict(self, features: Tensor) -> Tensor:
        return squared_distances(features, self.centers).argmin(1)

    def class_logits(self, features: Tensor) -> Tensor:
        return -squared_distances(features, self.centers) / self.temperature

    def marks(self) -> dict[str, Tensor]:
        return {"centers": self.centers}
