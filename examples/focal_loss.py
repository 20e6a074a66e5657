"""goviz train --loss examples/focal_loss.py:FocalLoss --set gamma=2"""

from torch import Tensor

from goviz.losses import LinearHead


class FocalLoss(LinearHead):
    """Cross-entropy that fades for images which are already right. The hard ones then do most of the pulling."""

    title = "Focal"
    formula = r"L &= -(1-p_y)^{<gamma>}\log p_y"
    knobs = {"gamma": {"label": "γ", "stops": (1, 2, 3, 5), "help": "How fast easy images fade."}}

    def __init__(self, num_classes: int, feature_dim: int, gamma: float = 1) -> None:
        super().__init__(num_classes, feature_dim)
        self.gamma = gamma

    def terms(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        surprise = self.cross_entropy(features, labels, reduction="none")
        return {"focal": ((1 - (-surprise).exp()) ** self.gamma * surprise).mean()}
