"""The cap on each sample's gradient.

Angular losses pull with α/‖x‖, so without it a few samples near the origin swamp the batch.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from goviz import GovizError

SCALES = "goviz loss scales"  # in the metadata of the cap's node in the autograd graph


def cap_gradient(features: Tensor, cap: float = 2.5, scaler: torch.amp.GradScaler | None = None) -> Tensor:
    """The same features, but no sample's gradient passes back through them longer than `cap`. 0 is no cap.

    The loss must be a batch mean: the cap applies before its 1/N, and before any factor on the whole loss, such as a
    GradScaler's. A goviz loss reports that factor by itself. With any other loss, give the `scaler`.
    """
    if not cap >= 0:
        raise GovizError(f"cap must be 0, for none, or more; not {cap}.")
    capped = features.view_as(features)
    if not cap or capped.grad_fn is None or not torch.is_grad_enabled():
        return capped
    scales: list[Tensor] = []
    node: Any = capped.grad_fn  # torch's stubs take its `metadata` for a method
    node.metadata[SCALES] = scales

    def shorten(gradient: Tensor) -> Tensor:
        scale: Tensor | float = 1.0
        if scales:
            scale = torch.stack(scales).abs().max().clamp(min=torch.finfo(torch.float32).tiny)
            scales.clear()
        elif scaler is not None:
            scale = scaler.get_scale()
        elif gradient.dtype == torch.float16:
            raise GovizError("With float16 and a loss that is not goviz's, call cap_gradient(features, scaler=scaler).")
        return shortened(gradient, cap, scale)

    capped.register_hook(shorten)
    return capped


def shortened(gradient: Tensor, cap: float, scale: Tensor | float | None = None) -> Tensor:
    """(N, D), of a batch mean that was multiplied by `scale`. Each row keeps its direction."""
    limit = cap / len(gradient)
    precise = gradient.to(torch.promote_types(gradient.dtype, torch.float32))
    lengths = (precise if scale is None else precise / scale).norm(dim=1, keepdim=True)
    return (precise * (limit / lengths.clamp(min=limit))).to(gradient.dtype)


def report_scale(features: Tensor, terms: Iterable[Tensor]) -> None:
    """If these features come from `cap_gradient`, tell it what the terms are multiplied by in the backward pass."""
    node: Any = features.grad_fn
    while node is not None and SCALES not in node.metadata:  # a cast or a slice may lie between
        node = node.next_functions[0][0] if node.next_functions else None
    if node is None:
        return
    scales = node.metadata[SCALES]
    for term in terms:
        if term.requires_grad:
            term.register_hook(lambda gradient: scales.append(gradient.detach().float().reshape(())))
