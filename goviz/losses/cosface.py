from pytorch_metric_learning import losses

from goviz.losses._metric_learning import AngularLoss


class CosFaceLoss(AngularLoss):
    """Only directions count, and a fixed amount is taken off each feature's cosine with its own class. With no margin
    it is GO's tangential term alone."""

    title = "CosFace"
    formula = r"z_y &= \cos\theta_y-<margin>,\ z_k=\cos\theta_k \\ L &= \mathrm{CE}(<scale>\,z,\ y)"
    citation = "Wang, Wang, Zhou, Ji, Gong, Zhou, Li and Liu, CVPR 2018; from pytorch-metric-learning."
    knobs = {
        "margin": {
            "label": "Margin",
            "stops": (0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7),
            "help": "Among ten classes in the plane, a neighbour's cosine is only 0.19 lower.",
            "roomy": 0.35,
        },
        "scale": {"label": "s", "stops": (1, 5, 10, 20, 30, 40, 64), "help": "Sharpens the cosines."},
    }

    def __init__(self, num_classes: int, feature_dim: int, margin: float = 0.05, scale: float = 20) -> None:
        super().__init__(losses.CosFaceLoss, num_classes, feature_dim)
        self.margin, self.scale = margin, scale
