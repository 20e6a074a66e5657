"""Everything that learns, as the one module that a step calls."""

from functools import partial
from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F

from goviz.losses import Loss
from goviz.losses._capping import shortened

SIDE_HEAD_SMOOTHING = 0.1  # of its labels


class Model(nn.Module):
    """A `side_head` classifies the body's outputs, before they are squeezed into the features. It never predicts."""

    def __init__(self, network: Any, side_head: nn.Linear | None, loss: Loss, cap: float, bf16: bool) -> None:
        super().__init__()
        self.network, self.side_head, self.loss, self.cap, self.bf16 = network, side_head, loss, cap, bf16

    def forward(self, images: Tensor, labels: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        if self.side_head is None:
            features, side_term = self.network(images, self.bf16), {}
        else:
            outputs = self.network.outputs(images, self.bf16)
            features, logits = self.network.head(outputs), self.side_head(outputs)
            side_term = {"side head": F.cross_entropy(logits, labels, label_smoothing=SIDE_HEAD_SMOOTHING)}
        if self.cap:
            features.register_hook(partial(shortened, cap=self.cap))
        return features.detach(), self.loss.terms(features, labels) | side_term
