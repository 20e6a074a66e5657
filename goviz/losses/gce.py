from torch import Tensor

from goviz.losses._base import LinearHead


class GCELoss(LinearHead):
    """Generalised cross-entropy weighs each image by how much the network already believes its label. Near q = 0 it
    is soft-max, and near q = 1 it all but ignores labels that look wrong."""

    title = "GCE"
    formula = r"L &= \frac{1-p_y^{<q>}}{<q>}"
    citation = "Zhang and Sabuncu, NeurIPS 2018."
    knobs = {"q": {"label": "q", "stops": (0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 1), "help": "Tolerance of wrong labels."}}

    def __init__(self, num_classes: int, feature_dim: int, q: float = 0.7) -> None:
        super().__init__(num_classes, feature_dim)
        self.q = q

    def terms(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        # From log p, since the power's gradient is infinite at p = 0.
        log_p = -self.cross_entropy(features, labels, reduction="none")
        return {"generalised": -(self.q * log_p).expm1().mean() / self.q}
