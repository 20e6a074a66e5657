"""The paper's SampleNet: five convolutions of 32 channels. Their size, the pooling and the batch norms are ours."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

CHANNELS = 32


class AveragePool(nn.Module):
    """To a fixed side, from any."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side

    def forward(self, maps: Tensor) -> Tensor:
        # Apple GPUs pool only sides that divide evenly (PyTorch issue 96056).
        return self.by_matrices(maps) if maps.is_mps else F.adaptive_avg_pool2d(maps, self.side)

    def by_matrices(self, maps: Tensor) -> Tensor:
        # (length, side): the share that each row or column has in each average
        down, across = (F.adaptive_avg_pool1d(torch.eye(length), self.side).to(maps) for length in maps.shape[2:])
        return down.T @ maps @ across


def samplenet(channels: int, size: int) -> nn.Sequential:
    def layer(inputs: int, padding: int = 1, pool: bool = False) -> list[nn.Module]:
        convolution = nn.Conv2d(inputs, CHANNELS, 3, padding=padding, bias=False)
        # Pooling ahead of the batch norm leaves it a quarter of the work.
        pooling = [nn.MaxPool2d(2, ceil_mode=True)] if pool else []
        return [convolution, *pooling, nn.BatchNorm2d(CHANNELS, momentum=0.2), nn.ReLU(inplace=True)]

    padding = 0 if size >= 20 else 1  # unpadded, the two costly layers do a sixth less work
    return nn.Sequential(
        *layer(channels, padding, pool=True),  # 28 → 26 → 13
        *layer(CHANNELS, padding, pool=True),  # → 11 → 6
        *layer(CHANNELS),
        *layer(CHANNELS, pool=True),  # → 3
        *layer(CHANNELS),
        AveragePool(4) if size > 36 else nn.Identity(),
        nn.Flatten(),
    )
