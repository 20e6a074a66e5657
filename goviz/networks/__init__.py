"""Networks from images to features. Each is a body and one linear layer; the classifier belongs to the loss."""

import torch
from torch import Tensor, nn

from goviz.networks.samplenet import samplenet

BODIES = {"samplenet": samplenet}


class Network(nn.Module):
    def __init__(self, name: str, image_shape: tuple[int, ...], feature_dim: int) -> None:
        super().__init__()
        height, width, channels = image_shape
        self.body = BODIES[name](channels, min(height, width))
        with torch.no_grad():
            body_width = self.body.eval()(torch.zeros(1, channels, height, width)).shape[1]
        self.project = nn.Linear(body_width, feature_dim)
        self.train()

    def forward(self, images: Tensor, bf16: bool = False) -> Tensor:
        with torch.autocast(images.device.type, torch.bfloat16, enabled=bf16):
            hidden = self.body(images)
        return self.project(hidden.float())  # bfloat16's 8 bits would show as a grid in the picture
