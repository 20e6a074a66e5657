"""Each recipe's optimisers and learning-rate schedule. Their default numbers are in `goviz.config`."""

from collections import defaultdict

from torch import Tensor, nn

from goviz.config import Config
from goviz.training.optimisers import SGD, AdamW, Muon, Optimiser

ADAMW_SHARE = 1 / 12  # of `lr`, which is Muon's rate
RESTART_SHARE = 0.5  # of `lr`, when a run is given more epochs
# Of the head's rate, for a pretrained body. One with batch norms takes larger steps than a transformer survives.
BODY_SHARE, BATCH_NORM_BODY_SHARE = 0.001, 0.04


def build_optimisers(model: nn.Module, config: Config) -> list[Optimiser]:
    weights: dict[str, Tensor] = dict(model.named_parameters())
    body = [name for name in weights if name.startswith("network.body.")]
    by_shape = defaultdict(list)
    # Muon fixes a filter's norm, which would wipe out what a pretrained one has learned.
    if config.recipe == "fast" and not config.is_pretrained:
        for name in [name for name in body if weights[name].ndim == 4][1:]:
            by_shape[weights[name].shape].append(weights.pop(name))
    optimisers: list[Optimiser] = [Muon(filters, share=1) for filters in by_shape.values()]

    kind, share = (SGD, 1.0) if config.recipe == "paper" else (AdamW, ADAMW_SHARE)
    if config.finetune:
        has_batch_norms = any(isinstance(layer, nn.BatchNorm2d) for layer in model.modules())
        body_share = BATCH_NORM_BODY_SHARE if has_batch_norms else BODY_SHARE
        optimisers.append(kind([weights.pop(name) for name in body], share * body_share, config.weight_decay))
    return [*optimisers, kind(list(weights.values()), share, config.weight_decay)]


def learning_rate(config: Config, step: int, steps_per_epoch: int, restarted_at: int) -> float:
    if config.recipe == "paper":
        return config.lr * config.decay_by ** (step // steps_per_epoch // config.decay_every)
    end = config.epochs * steps_per_epoch
    return config.lr * (RESTART_SHARE if restarted_at else 1) * (end - step) / (end - restarted_at)
