"""The two residual networks for small images that neither torchvision nor timm has."""

from torch import Tensor, nn
from torch.nn import functional as F


def resnet20(channels: int, size: int) -> nn.Module:
    """He et al. 2016, with their parameter-free shortcuts."""
    stem = [_convolution(channels, 16), nn.BatchNorm2d(16), nn.ReLU(inplace=True)]
    return _initialised(*stem, *_stages(BasicBlock, (16, 32, 64), depth=3))


def wrn28(channels: int, size: int) -> nn.Module:
    """Zagoruyko and Komodakis 2016, ten times as wide, without dropout."""
    blocks = _stages(WideBlock, (160, 320, 640), depth=4)
    return _initialised(_convolution(channels, 16), *blocks, nn.BatchNorm2d(640), nn.ReLU(inplace=True))


class BasicBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.stride, self.added = stride, outputs - inputs
        self.branch = nn.Sequential(*_branch(inputs, outputs, stride), nn.BatchNorm2d(outputs))

    def forward(self, x: Tensor) -> Tensor:
        shortcut = F.pad(x[:, :, :: self.stride, :: self.stride], (0, 0, 0, 0, 0, self.added)) if self.added else x
        return (self.branch(x) + shortcut).relu_()


class WideBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.activate = nn.Sequential(nn.BatchNorm2d(inputs), nn.ReLU(inplace=True))
        self.branch = nn.Sequential(*_branch(inputs, outputs, stride))
        self.widen = nn.Conv2d(inputs, outputs, 1, stride, bias=False) if inputs != outputs else None

    def forward(self, x: Tensor) -> Tensor:
        activated = self.activate(x)
        return self.branch(activated) + (self.widen(activated) if self.widen else x)


def _convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)


def _branch(inputs: int, outputs: int, stride: int) -> list[nn.Module]:
    return [
        _convolution(inputs, outputs, stride),
        nn.BatchNorm2d(outputs),
        nn.ReLU(True),
        _convolution(outputs, outputs),
    ]


def _stages(block: type[nn.Module], widths: tuple[int, ...], depth: int) -> list[nn.Module]:
    """Each stage after the first halves the image."""
    outputs = [width for width in widths for _ in range(depth)]
    pairs = zip([16, *outputs], outputs, strict=False)
    return [block(before, after, 2 if place and before != after else 1) for place, (before, after) in enumerate(pairs)]


def _initialised(*layers: nn.Module) -> nn.Module:
    body = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())
    for layer in body.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight, mode="fan_out", nonlinearity="relu")
    return body
