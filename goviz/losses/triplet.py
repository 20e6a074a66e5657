from pytorch_metric_learning import losses

from goviz.losses._metric_learning import PairLoss


class TripletLoss(PairLoss):
    """Each feature must be nearer to its own class than to any other, by a margin. Only the triplets that break this
    rule pull, so a class stops tightening once it is clear of the rest."""

    title = "Triplet"
    formula = r"L &= \overline{[d_{\text{same}}-d_{\text{other}}+<margin>]_+} \\ &+ 0.1\,\|\bar x\|^2"
    citation = "Schroff, Kalenichenko and Philbin, CVPR 2015; from pytorch-metric-learning."
    knobs = {"margin": {"label": "Margin", "stops": (0.05, 0.1, 0.2, 0.5, 1, 2, 5), "help": "How much nearer."}}

    def __init__(self, num_classes: int, feature_dim: int, margin: float = 1) -> None:
        super().__init__(losses.TripletMarginLoss, num_classes, feature_dim)
        self.margin = margin
