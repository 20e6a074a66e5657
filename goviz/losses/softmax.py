from torch import Tensor

from goviz.losses._base import LinearHead


class SoftmaxLoss(LinearHead):
    """Cross-entropy on inner products asks only that each class lies in its own sector. A longer feature is always a
    more confident one, so the classes grow into spokes."""

    title = "Soft-max"
    formula = r"L &= \mathrm{CE}(w_k\cdot x,\ y)"
    citation = "Bridle, Neurocomputing (NATO ASI Series) 1990."

    def terms(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        return {"cross-entropy": self.cross_entropy(features, labels)}
