"""The cap on each sample's gradient.

Angular losses pull with α/‖x‖, so without it a few samples near the origin swamp the batch.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from goviz import GovizError

REPORT = "goviz cap"  # in the metadata of the cap's node in the autograd graph
LARGEST_WEIGHT = 256  # a larger factor on a loss is a GradScaler's


@dataclass
class Report:
    """What goviz's losses saw of one backward pass."""

    factors: list[Tensor] = field(default_factory=list)  # by which each term was multiplied
    gradients: list[Tensor] = field(default_factory=list)  # that each loss sent to its features

    def explains(self, gradient: Tensor) -> bool:
        """Whether one of them is the whole loss. The factor on a mere part would be its weight."""
        if len(self.gradients) != 1 or self.gradients[0].shape != gradient.shape:
            return False
        return torch.allclose(self.gradients[0].to(gradient), gradient, rtol=0, atol=0, equal_nan=True)


def cap_gradient(features: Tensor, cap: float = 2.5, scaler: torch.amp.GradScaler | None = None) -> Tensor:
    """The same features, but no sample's gradient passes back through them longer than `cap`. 0 is no cap.

    The loss must be a batch mean: the cap applies before its 1/N, and before a GradScaler's factor. One goviz loss,
    used alone, reports that factor by itself. With any other loss, or a sum of several, give the `scaler`.
    """
    if not cap >= 0:
        raise GovizError(f"cap must be 0, for none, or more; not {cap}.")
    capped = features.view_as(features)
    if not cap or capped.grad_fn is None:
        return capped
    node: Any = capped.grad_fn  # torch's stubs take its `metadata` for a method
    node.metadata[REPORT] = report = Report()

    def shorten(gradient: Tensor) -> Tensor:
        scale = _scale(report, gradient, scaler)
        report.factors.clear()
        report.gradients.clear()
        return shortened(gradient, cap, scale)

    capped.register_hook(shorten)
    return capped


def _scale(report: Report, gradient: Tensor, scaler: torch.amp.GradScaler | None) -> float:
    factor = max((float(each.abs().max()) for each in report.factors), default=0)
    if factor and report.explains(gradient):
        return factor
    if scaler is not None:
        return scaler.get_scale()
    if gradient.dtype == torch.float16 or factor > LARGEST_WEIGHT:
        raise GovizError("Under a GradScaler, this loss needs cap_gradient(features, scaler=scaler).")
    return 1


def shortened(gradient: Tensor, cap: float, scale: float = 1) -> Tensor:
    """(N, D), of a batch mean that was multiplied by `scale`. Each row keeps its direction."""
    limit = cap / len(gradient)
    precise = gradient.to(torch.promote_types(gradient.dtype, torch.float32))
    lengths = (precise if scale == 1 else precise / scale).norm(dim=1, keepdim=True)
    return (precise * (limit / lengths.clamp(min=limit))).to(gradient.dtype)


def reporting(terms_of: Callable[[Tensor], dict[str, Tensor]], features: Tensor) -> dict[str, Tensor]:
    """The terms. If the features come from `cap_gradient`, they will report to it in the backward pass."""
    node: Any = features.grad_fn if torch.is_grad_enabled() else None
    while node is not None and REPORT not in node.metadata:  # a cast may lie between
        node = node.next_functions[0][0] if node.next_functions else None
    if node is None:
        return terms_of(features)
    report, own = node.metadata[REPORT], features.view_as(features)
    own.register_hook(report.gradients.append)
    terms = terms_of(own)
    for term in terms.values():
        if term.requires_grad:
            term.register_hook(report.factors.append)
    return terms
