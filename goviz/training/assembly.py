"""A config's network, and the batches that suit it."""

import torch
from torch import nn

from goviz.config import Config
from goviz.datasets import Dataset
from goviz.datasets.preprocessing import Preprocessing
from goviz.networks import Network
from goviz.networks.headed import HeadedNetwork
from goviz.training.batches import Batches, FinetuningBatches, FrozenBatches


def assembled(
    config: Config, dataset: Dataset, device: torch.device, share: tuple[int, int]
) -> tuple[Network | HeadedNetwork, Batches]:
    """The network's new layers follow from the seed alone, so they start the same under every loss."""
    torch.manual_seed(config.seed)
    if not config.is_pretrained:
        batches = Batches(dataset, Preprocessing.of(dataset), config, device, share)
        return Network(config.network, batches.preprocessing.shape, config.feature_dim, config.hidden), batches
    from goviz.training.extraction import body_outputs
    from goviz.training.pretrained import body_for, preprocessing_for

    preprocessing = preprocessing_for(config, dataset)
    if config.finetune:
        batches = FinetuningBatches(dataset, preprocessing, config, device, share)
        body, width = body_for(config, preprocessing)
    else:
        outputs = body_outputs(config, dataset)
        batches = FrozenBatches(outputs, dataset, preprocessing, config, device, share)
        body, width = nn.Identity(), outputs["train"].shape[1]
    return HeadedNetwork(body, width, config.feature_dim).train(), batches


def made_ready(config: Config, dataset: Dataset) -> Config:
    """Bound to any pretrained weights. Whatever about those is slow, or can be refused, is then done."""
    if not config.is_pretrained:
        return config
    from goviz.training.extraction import body_outputs
    from goviz.training.pretrained import body_for, preprocessing_for, with_weights

    config = with_weights(config)
    if config.finetune:
        body_for(config, preprocessing_for(config, dataset))
    else:
        body_outputs(config, dataset)
    return config
