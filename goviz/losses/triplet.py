import torch
from torch import Tensor

from goviz.losses._base import PairLoss


class TripletLoss(PairLoss):
    """Each feature must be nearer to its own class than to any other, by a margin. Only the triplets that break this
    rule pull, so a class stops tightening once it is clear of the rest."""

    title = "Triplet"
    formula = r"""v &= d_{\text{same}}-d_{\text{other}}+<margin> \\
        L &= \operatorname*{mean}_{v>0}\,v + 0.1\,\|\bar x\|^2"""
    citation = "Schroff, Kalenichenko and Philbin, CVPR 2015; over every triplet in the batch."
    knobs = {"margin": {"label": "Margin", "stops": (0.05, 0.1, 0.2, 0.5, 1, 2, 5), "help": "How much nearer."}}

    def __init__(self, num_classes: int, feature_dim: int, margin: float = 1) -> None:
        super().__init__(num_classes, feature_dim)
        self.margin = margin

    def pair_term(self, features: Tensor, labels: Tensor) -> Tensor:
        # Listing the triplets would take N³ memory. Their sum needs only how many each pair is in, which is N².
        distances = torch.cdist(features, features)  # (anchors, N), as is everything below
        same = labels[:, None] == labels
        positive = same & ~torch.eye(len(labels), dtype=torch.bool, device=labels.device)
        reaches = distances + self.margin  # a negative that is nearer than a positive's reach breaks the rule
        with torch.no_grad():
            as_positive = positive * _count_below(distances, ~same, reaches)
            as_negative = ~same * _count_below(-reaches, positive, -distances)
        violation = (as_positive * reaches - as_negative * distances).sum()
        return violation / as_positive.sum().clamp(min=1)


def _count_below(values: Tensor, counted: Tensor, limits: Tensor) -> Tensor:
    """For each limit, how many of the counted values in its row are below it."""
    ascending = values.masked_fill(~counted, torch.inf).sort(1).values
    return torch.searchsorted(ascending, limits, out_int32=True)
