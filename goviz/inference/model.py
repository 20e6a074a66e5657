"""A run's network and loss, ready for images of any kind."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from os import PathLike, fspath
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load as load_tensors
from torch import Tensor, nn

from goviz import GovizError
from goviz.config import Config
from goviz.datasets import pictures
from goviz.datasets.decoding import image_of
from goviz.datasets.preprocessing import Preprocessing, preprocessing_of
from goviz.losses import Loss
from goviz.losses._building import build_loss
from goviz.networks import Network
from goviz.networks.headed import HeadedNetwork
from goviz.runs.files import read_bytes
from goviz.runs.store import named_run
from goviz.runs.weights import Weights, latest_weights
from goviz.training.batches import inference_batch_size
from goviz.training.own_loss import first_config_for

Picture = str | PathLike[str] | Image.Image | np.ndarray
WHITE = 255
MOST_KEPT = 16  # as many as the stage has panels


class Model(nn.Module):
    """Called on a batch from `preprocess`, it gives the features (N, D).

    A batch is from 0 to 1, as torchvision's are, and is standardised here. So one that a user has made works too.
    """

    mean: Tensor
    std: Tensor

    def __init__(
        self, network: nn.Module, loss: Loss | None, preprocessing: Preprocessing, class_names: list[str]
    ) -> None:
        super().__init__()
        self.network, self.loss = network, loss
        self.preprocessing, self.class_names = preprocessing, class_names
        self.register_buffer("mean", torch.tensor(preprocessing.mean).view(-1, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(preprocessing.std).view(-1, 1, 1), persistent=False)

    def forward(self, batch: Tensor) -> Tensor:
        height, width, channels = self.preprocessing.shape
        if (
            not isinstance(batch, Tensor)
            or batch.shape[1:] != (channels, height, width)
            or not batch.is_floating_point()
        ):
            raise GovizError(f"The model takes floats (N, {channels}, {height}, {width}). Its preprocess makes them.")
        return self.network((WHITE * batch - self.mean) / self.std)

    def preprocess(self, images: Picture | Iterable[Picture]) -> Tensor:
        """A batch (N, C, H, W), from a folder, or one or many files, PIL images or arrays of bytes."""
        pixels = np.array([self._bytes_of(image) for image in _each_of(images)], np.uint8)
        return self.batch_of(torch.from_numpy(pixels).view(-1, *self.preprocessing.shape))

    @torch.no_grad()
    def predict(self, images: Tensor | Picture | Iterable[Picture]) -> Tensor:
        """(N,) places in `class_names`, for a batch from `preprocess` or for anything that it takes."""
        assert self.loss
        size = inference_batch_size(self.preprocessing.shape)
        if isinstance(images, Tensor) and images.is_floating_point():
            if ((images < 0) | (images > 1)).any():
                raise GovizError("A batch's values must be from 0 to 1. The model standardises them itself.")
            batches: Iterable[Tensor] = images.split(size)
        else:  # a few at a time, since a folder of photos would be gigabytes
            each = list(_each_of(images))
            batches = (self.preprocess(each[start : start + size]) for start in range(0, len(each) or 1, size))
        return torch.cat([self.loss.predict(self(batch)) for batch in batches])

    def batch_of(self, pixels: Tensor) -> Tensor:
        """Of (N, height, width, channels) values from 0 to 255."""
        return (pixels.to(self.mean.device) / WHITE).permute(0, 3, 1, 2)

    @torch.no_grad()
    def features_of(self, pixels: np.ndarray) -> Tensor:
        batches = torch.tensor(pixels).split(inference_batch_size(self.preprocessing.shape))
        return torch.cat([self(self.batch_of(batch)) for batch in batches])

    def _bytes_of(self, image: Picture) -> np.ndarray:
        if isinstance(image, Tensor | np.ndarray):
            pixels = np.asarray(image)
            if pixels.dtype != np.uint8 or not _is_one(pixels):
                raise GovizError(
                    "An image's array must be uint8, of shape (height, width) or (height, width, channels); "
                    f"not {pixels.dtype} of {pixels.shape}."
                )
            return pictures.from_image(image_of(pixels), self.preprocessing)
        if isinstance(image, Image.Image):
            return pictures.from_image(image.copy(), self.preprocessing)
        return pictures.from_file(fspath(image), self.preprocessing)


def load(run: str | PathLike[str], loss: str | None = None) -> Model:
    """The network of a run, given by its id or its folder, with its latest weights: on the CPU, and in eval mode.

    `loss` is FILE.py:Class, for a run whose loss is a file that this GOVIZ_HOME has not trained with.
    """
    found = named_run(fspath(run))
    return open_model(latest_weights(found), first_config_for(found, loss))


def open_model(weights: Weights, allowed: Config | None = None, shared: bool = False) -> Model:
    """A user's own loss is code. It is left out, unless `allowed` is from `first_config_for`.

    A `shared` model is only ever asked, so its frozen body can serve others too.
    """
    config, preprocessing = weights.config, preprocessing_of(weights.run)
    class_names = weights.run.stored_status().class_names
    if config.own_card and allowed:
        config = replace(allowed, loss_values=config.loss_values)
    with torch.random.fork_rng(devices=[]):  # making the layers draws random numbers, which are the caller's
        network = _network(weights, preprocessing, shared)
        loss = build_loss(config, len(class_names)) if allowed or not config.own_card else None
    model = Model(network, loss, preprocessing, class_names)
    wanted = ("network.", "loss.") if loss else "network."
    try:
        tensors = load_tensors(read_bytes(weights.path))
        if config.is_frozen:  # its checkpoints have only the head
            tensors |= network.get_submodule("body").state_dict(prefix="network.body.")
        model.load_state_dict({name: tensor for name, tensor in tensors.items() if name.startswith(wanted)})
    except (SafetensorError, RuntimeError) as error:
        raise GovizError(f"{weights.path} cannot be loaded: {error}") from error
    return model.eval()


@lru_cache(maxsize=MOST_KEPT)
def kept_model(weights: Weights) -> Model:
    return open_model(weights, shared=True).requires_grad_(False)


def _network(weights: Weights, preprocessing: Preprocessing, shared: bool) -> nn.Module:
    config = weights.config
    if not config.is_pretrained:
        return Network(config.network, preprocessing.shape, config.feature_dim, config.hidden)
    from goviz.inference.bodies import own_body, shared_body

    body, width = (shared_body if shared and config.is_frozen else own_body)(weights.run, preprocessing.shape[0])
    return HeadedNetwork(body, width, config.feature_dim)


def _each_of(images: Picture | Iterable[Picture]) -> Iterable[Picture]:
    if isinstance(images, Tensor):
        images = images.cpu().numpy()
    if isinstance(images, str | PathLike):
        return pictures.image_files(Path(images))
    is_one = isinstance(images, Image.Image) or (isinstance(images, np.ndarray) and _is_one(images))
    return [images] if is_one else images  # type: ignore[return-value, list-item]


def _is_one(pixels: np.ndarray) -> bool:
    """Rather than a stack of images."""
    return pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4))
