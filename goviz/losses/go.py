import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from goviz import GovizError
from goviz.config.hyperparameters import AUTO
from goviz.losses._adapting import next_alpha, next_lambda
from goviz.losses._base import Loss, class_vectors, membership

LOG_SIGMA_FLOOR = math.log(0.1)
STARTS = {"alpha": 20, "lam": 0.1}  # of a value that is "auto" from the first step


class GOLoss(Loss):
    """The tangential term turns each feature towards its class's direction, and the radial term pulls its length to
    the class's radius. The two forces are always at right angles, so neither undoes the other's work."""

    title = "GO"
    formula = r"""L_t &= \mathrm{CE}(<alpha>\,\hat x\cdot\hat w_k,\ y) \\
        L_r &= \frac{(\|x\|-\|w_y\|)^2}{2\sigma_y^2}+\log\sigma_y \\
        L &= L_t + <lam>\,L_r"""
    citation = "Liu, Tao, Zhang, Chen, Li and Own, Complexity 2019. Equations reconstructed from the prose."
    knobs = {
        "alpha": {
            "label": "α",
            "stops": (1, 2, 5, 10, 15, 20, 30, 40, 60, 100),
            "help": "How sharply the tangential term tells directions apart.",
            "auto": True,
        },
        "lam": {
            "label": "λ",
            "stops": (0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 1, 2),
            "help": "The weight of the radial term.",
            "auto": True,
        },
        "learn_sigma": {"label": "Learn σ", "stops": (0, 1), "help": "Off holds every σ at 1.", "whole": True},
        "covariance": {
            "label": "Covariance",
            "stops": (0, 1),
            "help": "On, each class learns its own variance in the tangential term, and α is divided by it.",
            "formula": r"""z_k &= \frac{<alpha>\,(\hat x\cdot\hat w_k-1)}{v_k}-\frac{D}{2}\,\log v_k \\
                L_r &= \frac{(\|x\|-\|w_y\|)^2}{2\sigma_y^2}+\log\sigma_y \\
                L &= \mathrm{CE}(z,\ y) + <lam>\,L_r""",
            "whole": True,
        },
    }

    def __init__(
        self,
        num_classes: int,
        feature_dim: int,
        alpha: float | str = 20,
        lam: float | str = 0.1,
        learn_sigma: int = 1,
        covariance: int = 0,
    ) -> None:
        super().__init__()
        self.weight = nn.Parameter(class_vectors(num_classes, feature_dim))
        self.log_sigma = nn.Parameter(torch.zeros(num_classes))
        self.alpha, self.lam, self.learn_sigma, self.covariance = alpha, lam, learn_sigma, covariance

    def terms(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        logits = self.class_logits(features)
        # ‖w‖ is a target. With a gradient through it, the likelihood would shrink the whole picture.
        offsets = features.norm(dim=1) - self.weight.detach().norm(dim=1)[labels]
        log_sigma = self._log_sigma()[labels]
        radial = 0.5 * (offsets / log_sigma.exp()).square() + log_sigma
        terms = {"tangential": F.cross_entropy(logits, labels), "radial": self._in_force("lam") * radial.mean()}
        if self.training and torch.is_grad_enabled() and any(map(self._is_auto, STARTS)):
            self._adapt(features, labels, logits, offsets.abs() / (2 * log_sigma).exp())
        return terms

    def predict(self, features: Tensor) -> Tensor:
        return (self.class_logits(features) if self.covariance else features @ F.normalize(self.weight).T).argmax(1)

    def class_logits(self, features: Tensor) -> Tensor:
        alpha, cosines = self._in_force("alpha"), F.normalize(features) @ F.normalize(self.weight).T
        if not hasattr(self, "log_variance"):
            return alpha * cosines
        # The log density of a round Gaussian about ŵ_k, since ‖x̂ − ŵ_k‖² = 2 − 2 cos.
        log_variance = self._log_variance()
        return alpha * (cosines - 1) / log_variance.exp() - features.shape[1] / 2 * log_variance

    def marks(self) -> dict[str, Tensor]:
        geometry = {"directions": self.weight, "radius": self.weight.norm(dim=1), "sigma": self._log_sigma().exp()}
        return geometry | dict(self.named_buffers())

    def constrain(self) -> None:
        # Below the floor, σ would get no gradient and could never grow again.
        self.log_sigma.data.clamp_(min=LOG_SIGMA_FLOOR)

    def _log_sigma(self) -> Tensor:
        return self.learn_sigma * self.log_sigma.clamp(min=LOG_SIGMA_FLOOR)

    def _log_variance(self) -> Tensor:
        learned = self._gain("log_variance")
        return self.covariance * (learned - learned.mean())  # α alone sets their common scale

    def _is_auto(self, name: str) -> bool:
        return isinstance(getattr(self, name, None), str)

    def _in_force(self, name: str) -> Any:
        """A chosen value is copied, since the backward pass needs it after `_adapt` has moved it."""
        return self.get_buffer(f"chosen_{name}").clone() if self._is_auto(name) else getattr(self, name)

    @torch.no_grad()
    def _adapt(self, features: Tensor, labels: Tensor, logits: Tensor, radial_forces: Tensor) -> None:
        directions, outwards, moved = F.normalize(self.weight), F.normalize(features), {}
        if self._is_auto("alpha"):
            moved["alpha"] = next_alpha(self._in_force("alpha"), outwards @ directions.T, labels)
        if self._is_auto("lam"):
            errors = membership(labels, len(directions)).to(logits) - logits.softmax(1)
            errors = errors / self._log_variance().exp() if self.covariance else errors
            pulls = self._in_force("alpha") * errors @ directions
            across = pulls - (pulls * outwards).sum(1, keepdim=True) * outwards
            moved["lam"] = next_lambda(self._in_force("lam"), across.norm(dim=1) / features.norm(dim=1), radial_forces)
        for name, value in moved.items():
            # A GradScaler skips the optimiser's step when half precision overflows. These must skip it too.
            self.get_buffer(f"chosen_{name}").copy_(torch.where(value.isfinite(), value, self._in_force(name)))

    def __setattr__(self, name: str, value: Any) -> None:
        if name in STARTS and isinstance(value, str):
            if value != AUTO:
                raise GovizError(f'{name} must be a number or "{AUTO}", not {value[:40]!r}.')
            if not self._is_auto(name):  # it sets out from where it was
                self._gain(f"chosen_{name}").fill_(float(getattr(self, name, 0)) or STARTS[name])
        if name == "covariance" and value:
            self._gain("log_variance")
        super().__setattr__(name, value)

    def _gain(self, name: str) -> Tensor:
        """What only a switch uses is added once it is wanted: DistributedDataParallel refuses an idle parameter."""
        if not hasattr(self, name) and name == "log_variance":
            self.register_parameter(name, nn.Parameter(torch.zeros_like(self.log_sigma)))
        elif not hasattr(self, name):
            self.register_buffer(name, self.weight.new_zeros(()))
        return getattr(self, name)

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *more: Any) -> None:
        """The weights may have been saved under other switches."""
        for name in ("chosen_alpha", "chosen_lam", "log_variance"):
            if prefix + name in state or hasattr(self, name):
                state.setdefault(prefix + name, self._gain(name))
        super()._load_from_state_dict(state, prefix, *more)
