from pytorch_metric_learning import distances, losses
from torch import Tensor

from goviz.losses._base import PairLoss


class ContrastiveLoss(PairLoss):
    """Every pair from one class is pulled together, and every pair from two is pushed to a margin apart. Nothing ties
    a class to a direction, so the clusters pack wherever there is room."""

    title = "Contrastive"
    formula = r"""u &= d_{\text{same}}-<pos_margin>,\ v=<neg_margin>-d_{\text{other}} \\
        L &= \operatorname*{mean}_{u>0}\,u + \operatorname*{mean}_{v>0}\,v + 0.1\,\|\bar x\|^2"""
    citation = "Hadsell, Chopra and LeCun, CVPR 2006; the unsquared form of pytorch-metric-learning."
    knobs = {
        "neg_margin": {"label": "Push to", "stops": (0.5, 1, 2, 3, 5, 10), "help": "Other classes' least distance."},
        "pos_margin": {"label": "Pull to", "stops": (0, 0.05, 0.1, 0.2, 0.5, 1), "help": "Near enough, in a class."},
    }

    def __init__(self, num_classes: int, feature_dim: int, neg_margin: float = 2, pos_margin: float = 0) -> None:
        super().__init__(num_classes, feature_dim)
        self.neg_margin, self.pos_margin = neg_margin, pos_margin
        # The library's default would put every feature on the unit circle.
        self.inner = losses.ContrastiveLoss(distance=distances.LpDistance(normalize_embeddings=False))

    def pair_term(self, features: Tensor, labels: Tensor) -> Tensor:
        self.inner.neg_margin, self.inner.pos_margin = self.neg_margin, self.pos_margin
        return self.inner(features, labels)
