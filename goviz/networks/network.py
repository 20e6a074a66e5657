"""A network is a body and one linear layer; the classifier belongs to the loss."""

from importlib import import_module

import torch
from torch import Tensor, nn

# Each name's module, which is imported only when needed: torchvision takes a second.
MODULES = {"samplenet": "samplenet", "resnet20": "residual", "wrn28": "residual"}
MODULES |= dict.fromkeys(("resnet50", "resnet101", "densenet-bc"), "borrowed")


class Network(nn.Module):
    def __init__(self, name: str, image_shape: tuple[int, ...], feature_dim: int) -> None:
        super().__init__()
        height, width, channels = image_shape
        build = getattr(import_module(f"goviz.networks.{MODULES[name]}"), name.replace("-", "_"))
        self.body = build(channels, min(height, width))
        with torch.no_grad():
            body_width = self.body.eval()(torch.zeros(1, channels, height, width)).shape[1]
        self.project = nn.Linear(body_width, feature_dim)
        self.train()

    def forward(self, images: Tensor, bf16: bool = False) -> Tensor:
        with torch.autocast(images.device.type, torch.bfloat16, enabled=bf16, cache_enabled=False):
            hidden = self.body(images)
        return self.project(hidden.float())  # bfloat16's 8 bits would show as a grid in the picture
