import math

from pytorch_metric_learning import losses

from goviz.losses._metric_learning import AngularLoss


class ArcFaceLoss(AngularLoss):
    """Only directions count, and a fixed angle is added to each feature's angle from its own class. Nothing acts along
    the radius, so the classes are thin rays of any length."""

    title = "ArcFace"
    formula = r"""z_k &= \cos\theta_k,\ m=<margin>^\circ \\
        z_y &= \begin{cases}\cos(\theta_y+m) & \theta_y+m\le\pi \\ \cos\theta_y-m\sin m & \text{beyond}\end{cases} \\
        L &= \mathrm{CE}(<scale>\,z,\ y)"""
    citation = "Deng, Guo, Xue and Zafeiriou, CVPR 2019; from pytorch-metric-learning."
    knobs = {
        "margin": {
            "label": "Margin (°)",
            "stops": (0, 2, 5, 10, 15, 20, 30, 40, 50),
            "help": "Ten classes lie 36° apart in the plane, and 90° in many dimensions.",
            "roomy": 30,
        },
        "scale": {"label": "s", "stops": (1, 5, 10, 20, 30, 40, 64), "help": "Sharpens the cosines."},
    }

    def __init__(self, num_classes: int, feature_dim: int, margin: float = 5, scale: float = 20) -> None:
        super().__init__(losses.ArcFaceLoss, num_classes, feature_dim)
        self.margin, self.scale = margin, scale

    def inner_settings(self) -> dict[str, float]:
        return {"margin": math.radians(self.margin), "scale": self.scale}
