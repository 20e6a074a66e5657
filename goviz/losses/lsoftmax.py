import math

import torch
from torch import Tensor
from torch.nn import functional as F

from goviz.losses._base import LinearHead


class LSoftmaxLoss(LinearHead):
    """A feature's angle to its own class counts m times over, so it must lie well inside its sector. The margin is
    blended in gradually, as β falls from 1000 to its floor."""

    title = "L-Softmax"
    formula = r"""\psi &= (-1)^k\cos(<m>\,\theta)-2k,\ k=\lfloor<m>\,\theta/\pi\rfloor \\
        z_y &= \|w_y\|\|x\|\frac{\beta\cos\theta+\psi}{1+\beta},\ \beta\ge<beta_floor> \\
        L &= \mathrm{CE}(z,\ y)"""
    citation = "Liu, Wen, Yu and Yang, ICML 2016."
    knobs = {
        "m": {"label": "m", "stops": (1, 2, 3, 4), "help": "The angle's multiplier. 1 is soft-max.", "whole": True},
        "beta_floor": {"label": "β floor", "stops": (0, 1, 2, 5, 10, 30, 100), "help": "Lower is a harder margin."},
    }
    steps: Tensor

    def __init__(self, num_classes: int, feature_dim: int, m: int = 4, beta_floor: float = 5) -> None:
        super().__init__(num_classes, feature_dim)
        self.m, self.beta_floor = m, beta_floor
        self.register_buffer("steps", torch.zeros(()))

    def terms(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        beta = (1000 * 0.99**self.steps).clamp(min=self.beta_floor)
        if self.training:
            self.steps += 1
        own = self.weight[labels]
        cosine = (F.normalize(features) * F.normalize(own)).sum(1)
        # Chebyshev's recurrence gives cos mθ without acos, whose gradient is infinite at ±1.
        previous, multiple = torch.ones_like(cosine), cosine
        for _ in range(self.m - 1):
            previous, multiple = multiple, 2 * cosine * multiple - previous
        k = (self.m * cosine.detach().clamp(-1, 1).acos() / math.pi).floor()
        psi = (1 - 2 * (k % 2)) * multiple - 2 * k
        target = own.norm(dim=1) * features.norm(dim=1) * (beta * cosine + psi) / (1 + beta)
        logits = self.logits(features).scatter(1, labels[:, None], target[:, None])
        return {"cross-entropy": F.cross_entropy(logits, labels)}
