"""Each recipe's optimisers and learning-rate schedule. Their default numbers are in `goviz.config`."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import SGD, AdamW, Optimizer

from goviz.config import Config

ADAMW_SHARE = 1 / 12  # of `lr`, which is Muon's rate
RESTART_SHARE = 0.5  # of `lr`, when a run is given more epochs
# Of the head's rate, for a pretrained body. One with batch norms takes larger steps than a transformer survives.
BODY_SHARE, BATCH_NORM_BODY_SHARE = 0.001, 0.04


class Muon(Optimizer):
    """Momentum, made orthogonal, on filters of fixed norm.

    torch.optim.Muon takes only matrices, one at a time, in bfloat16. This one takes filters, stacks those of one shape
    into a single batch, and stays in float32, which most CPUs run faster.
    """

    def __init__(self, filters: list[nn.Parameter]) -> None:
        by_shape = defaultdict(list)
        for weight in filters:
            by_shape[weight.shape].append(weight)
        super().__init__([{"params": group} for group in by_shape.values()], {"lr": 0.0, "momentum": 0.9})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            filters = group["params"]
            gradients = torch.stack([_rows(weight.grad) for weight in filters])  # (filters, outputs, inputs)
            state = self.state[filters[0]]
            if not state:
                state["velocity"] = torch.zeros_like(gradients)
            velocity = state["velocity"].mul_(group["momentum"]).add_(gradients)
            updates = _orthogonalised(gradients.add_(velocity, alpha=group["momentum"])) * group["lr"]
            weights = torch.stack([_rows(weight) for weight in filters])
            # Batch norms undo a filter's scale, so its norm only sets the effective learning rate.
            weights.mul_(weights.shape[1] ** 0.5 / weights.norm(dim=(1, 2), keepdim=True)).sub_(updates)
            for weight, rows in zip(filters, weights, strict=True):
                last = weight.permute(0, 2, 3, 1)
                last.copy_(rows.view(last.shape))


def _rows(filters: Tensor) -> Tensor:
    return filters.permute(0, 2, 3, 1).flatten(1)  # no copy in channels-last


def _orthogonalised(matrices: Tensor) -> Tensor:
    """Newton–Schulz steps, with Keller Jordan's coefficients, that push every singular value towards 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(4):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), matrices, beta=3.4445)
    return matrices


def build_optimisers(model: nn.Module, config: Config) -> list[Optimizer]:
    parameters, decay = list(model.parameters()), config.weight_decay
    groups = _head_and_body(model) if config.finetune else [{"params": parameters}]
    if config.recipe == "paper":
        optimiser = SGD(groups, momentum=0.9, weight_decay=decay, fused=True)
        for weight in parameters:  # fused, it starts every momentum or none, and a fork's new loss has none
            optimiser.state[weight]["momentum_buffer"] = torch.zeros_like(weight)
        return [optimiser]
    filters = []
    if not config.is_pretrained:  # Muon fixes a filter's norm, which would wipe out what it has learned
        filters = [weight for name, weight in model.named_parameters() if weight.ndim == 4 and "body" in name][1:]
        groups = [{"params": [weight for weight in parameters if all(weight is not other for other in filters)]}]
    adamw = AdamW(groups, weight_decay=decay, fused=True)
    if parameters[0].device.type == "cpu":
        # At each step it would ask the GPU whether a graph is being captured, which fails on one that is full.
        adamw._accelerator_graph_capture_health_check = lambda: None  # type: ignore[method-assign]
    return [Muon(filters), adamw] if filters else [adamw]


def _head_and_body(model: nn.Module) -> list[dict[str, Any]]:
    body = model.get_submodule("network.body")
    head = [weight for name, weight in model.named_parameters() if not name.startswith("network.body.")]
    has_batch_norms = any(isinstance(layer, nn.BatchNorm2d) for layer in body.modules())
    share = BATCH_NORM_BODY_SHARE if has_batch_norms else BODY_SHARE
    return [{"params": head}, {"params": list(body.parameters()), "share": share}]


def learning_rate(config: Config, step: int, steps_per_epoch: int, restarted_at: int) -> float:
    if config.recipe == "paper":
        return config.lr * config.decay_by ** (step // steps_per_epoch // config.decay_every)
    end = config.epochs * steps_per_epoch
    return config.lr * (RESTART_SHARE if restarted_at else 1) * (end - step) / (end - restarted_at)


def set_learning_rate(optimisers: list[Optimizer], rate: float) -> None:
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            own = rate * (ADAMW_SHARE if isinstance(optimiser, AdamW) else 1) * group.get("share", 1)
            if isinstance(group["lr"], Tensor):  # a CUDA graph reads it there
                group["lr"].fill_(own)
            else:
                group["lr"] = own
