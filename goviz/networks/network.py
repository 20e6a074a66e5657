"""A network is a body, any hidden layer, and one linear layer; the classifier belongs to the loss."""

from importlib import import_module

import torch
from torch import Tensor, nn

# Each name's module, which is imported only when needed: torchvision takes a second.
MODULES = {"samplenet": "samplenet", "resnet20": "residual", "wrn28": "residual"}
MODULES |= dict.fromkeys(("resnet50", "resnet101", "densenet-bc"), "borrowed")


class Network(nn.Module):
    def __init__(self, name: str, image_shape: tuple[int, ...], feature_dim: int, hidden: int = 0) -> None:
        super().__init__()
        height, width, channels = image_shape
        build = getattr(import_module(f"goviz.networks.{MODULES[name]}"), name.replace("-", "_"))
        self.body = build(channels, min(height, width))
        with torch.no_grad():
            self.body_width = self.body.eval()(torch.zeros(1, channels, height, width)).shape[1]
        layers = [nn.Linear(self.body_width, hidden, bias=False), nn.BatchNorm1d(hidden), nn.ReLU()] if hidden else []
        self.hidden = nn.Sequential(*layers)
        self.project = nn.Linear(hidden or self.body_width, feature_dim)
        self.train()

    def forward(self, images: Tensor, bf16: bool = False) -> Tensor:
        return self.head(self.outputs(images, bf16))

    def outputs(self, images: Tensor, bf16: bool) -> Tensor:
        with torch.autocast(images.device.type, torch.bfloat16, enabled=bf16, cache_enabled=False):
            return self.body(images).float()  # in the features, bfloat16's 8 bits would show as a grid

    def head(self, outputs: Tensor) -> Tensor:
        return self.project(self.hidden(outputs))
