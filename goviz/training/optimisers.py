"""The recipes' optimisers. Making one of torch.optim's classes imports torch's compiler, which takes over a second.

So AdamW and SGD here keep only the state, and torch's functions do the arithmetic.
"""

from collections import defaultdict
from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

MOMENTUM = 0.9
NEWTON_SCHULZ_STEPS = 4


@dataclass(eq=False)
class Optimiser:
    weights: list[Tensor]
    share: float  # of the run's learning rate
    decay: float = 0
    rate: float | Tensor = 0  # a CUDA graph reads it from the device
    state: dict[Tensor, dict[str, Tensor]] = field(default_factory=lambda: defaultdict(dict))

    def set_rate(self, runs_rate: float) -> None:
        if isinstance(self.rate, Tensor):
            self.rate.fill_(runs_rate * self.share)
        else:
            self.rate = runs_rate * self.share

    @torch.no_grad()
    def step(self) -> None:
        """It uses the gradients up."""
        moved = {weight: weight.grad for weight in self.weights if weight.grad is not None}
        if moved:
            self.update(list(moved), list(moved.values()))
        for weight in moved:
            weight.grad = None

    def update(self, weights: list[Tensor], gradients: list[Tensor]) -> None:
        raise NotImplementedError

    def kept(self, name: str, weights: list[Tensor], like: Tensor | None = None) -> list[Tensor]:
        """Each weight's state of that name. It begins as zeros, in the weight's shape or in that of `like`."""
        for weight in weights:
            if name not in self.state[weight]:
                self.state[weight][name] = torch.zeros_like(weight if like is None else like)
        return [self.state[weight][name] for weight in weights]


class SGD(Optimiser):
    def update(self, weights: list[Tensor], gradients: list[Tensor]) -> None:
        sgd(
            weights,
            gradients,
            [*self.kept("momentum_buffer", weights)],
            fused=True,
            lr=self.rate,
            weight_decay=self.decay,
            momentum=MOMENTUM,
            dampening=0,
            nesterov=False,
            maximize=False,
        )


class AdamW(Optimiser):
    def update(self, weights: list[Tensor], gradients: list[Tensor]) -> None:
        adamw(
            weights,
            gradients,
            self.kept("exp_avg", weights),
            self.kept("exp_avg_sq", weights),
            [],
            self.kept("step", weights, like=weights[0].new_empty((), dtype=torch.float32)),
            fused=True,
            lr=self.rate,
            weight_decay=self.decay,
            beta1=MOMENTUM,
            beta2=0.999,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )


class Muon(Optimiser):
    """Momentum, made orthogonal, on filters of one shape and of fixed norm.

    torch.optim.Muon takes only matrices, one at a time, in bfloat16. This one stacks the filters into a single batch,
    and stays in float32, which most CPUs run faster.
    """

    def update(self, weights: list[Tensor], gradients: list[Tensor]) -> None:
        stacked = torch.stack([_rows(gradient) for gradient in gradients])  # (filters, outputs, inputs)
        (velocity,) = self.kept("velocity", weights[:1], like=stacked)
        velocity.mul_(MOMENTUM).add_(stacked)
        updates = _orthogonalised(stacked.add_(velocity, alpha=MOMENTUM)) * self.rate
        filters = torch.stack([_rows(weight) for weight in weights])
        # Batch norms undo a filter's scale, so its norm only sets the effective learning rate.
        filters.mul_(filters.shape[1] ** 0.5 / filters.norm(dim=(1, 2), keepdim=True)).sub_(updates)
        for weight, rows in zip(weights, filters, strict=True):
            last = weight.permute(0, 2, 3, 1)
            last.copy_(rows.view(last.shape))


def _rows(filters: Tensor) -> Tensor:
    return filters.permute(0, 2, 3, 1).flatten(1)  # no copy in channels-last


def _orthogonalised(matrices: Tensor) -> Tensor:
    """Newton–Schulz steps, with Keller Jordan's coefficients, that push every singular value towards 1.

    Each multiplies the matrices by a polynomial in their Gram matrices. Those are square and small, so the steps are
    taken on them, and the wide matrices are multiplied once.
    """
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    gram, product = matrices @ matrices.mT, matrices
    for step in range(NEWTON_SCHULZ_STEPS):
        factor = gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315)
        factor.diagonal(0, 1, 2).add_(3.4445)
        product = factor.bmm(product) if step else factor
        if step < NEWTON_SCHULZ_STEPS - 1:
            gram = factor.bmm(gram).bmm(factor)
    return product @ matrices
