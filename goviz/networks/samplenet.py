"""The paper's SampleNet: five 3×3 convolutions of 32 channels. Where it shrinks the image is our choice."""

from torch import nn

CHANNELS = 32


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
        nn.AdaptiveAvgPool2d(4) if size > 36 else nn.Identity(),
        nn.Flatten(),
    )
