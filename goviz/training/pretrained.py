"""From a config that names a pretrained network to its weights, its preprocessing and its body.

timm takes over a second to import, so this is imported only for such a config.
"""

from dataclasses import replace
from pathlib import Path

from torch import nn

from goviz import GovizError
from goviz.config import Config
from goviz.config.schema import HYPERPARAMETERS
from goviz.datasets import Dataset
from goviz.datasets.decoding import Framing
from goviz.datasets.preprocessing import Preprocessing
from goviz.networks import timm_models
from goviz.runs import bodies

LARGEST_OWN_SIZE = HYPERPARAMETERS["image_size"].stops[-1]
USUAL_SIZE = 224  # in place of a larger one. DINOv2's own 518 pixels are five times as many.
WHITE = 255


def with_weights(config: Config) -> Config:
    """Bound to the content of its weights, which this home then has."""
    if config.weights_digest and bodies.body_path(config.weights_digest).exists():
        return config
    network = timm_models.full_name(config.network)
    digest = bodies.keep(Path(config.weights_file) if config.weights_file else timm_models.downloaded(network))
    if config.weights_digest not in ("", digest):
        raise GovizError(f"The weights of {network} are no longer those that this run began with. Train a new run.")
    return replace(config, network=network, weights_digest=digest)


def preprocessing_for(config: Config, dataset: Dataset) -> Preprocessing:
    """The network's own."""
    own = timm_models.description_of(config.network)
    if own.crop_mode not in ("center", "squash"):
        raise GovizError(f"{config.network} pads its images with a border, which goviz cannot do. Choose another.")
    own_size = min(own.input_size[1:])
    size = config.image_size or (own_size if own_size <= LARGEST_OWN_SIZE else USUAL_SIZE)
    mean, std = (tuple(WHITE * share for share in shares) for shares in (own.mean, own.std))
    framing = Framing(own.crop_pct, own.crop_mode, own.interpolation)
    return Preprocessing((size, size, 3), dataset.levels, mean, std, dataset.key == "mnist", framing)


def body_for(config: Config, preprocessing: Preprocessing) -> tuple[nn.Module, int]:
    """And the width of its outputs."""
    weights = bodies.body_path(with_weights(config).weights_digest)
    return timm_models.body_of(config.network, weights, preprocessing.shape[0])
