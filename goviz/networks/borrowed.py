"""Networks from torchvision, without their classifiers, and with a stem that suits the images."""

from torch import nn
from torchvision import models

LARGEST_SMALL_IMAGE = 64  # up to here the stem is one 3×3 convolution, as is usual on CIFAR


def resnet50(channels: int, size: int) -> nn.Module:
    return _resnet(models.resnet50(), channels, size)


def resnet101(channels: int, size: int) -> nn.Module:
    return _resnet(models.resnet101(), channels, size)


def densenet_bc(channels: int, size: int) -> nn.Module:
    """Depth 100, growth rate 12."""
    network = models.DenseNet(growth_rate=12, block_config=(16, 16, 16), num_init_features=24)
    network.features.conv0, network.classifier = _stem(channels, 24, size), nn.Identity()
    if size <= LARGEST_SMALL_IMAGE:
        del network.features.norm0, network.features.relu0, network.features.pool0
    return network


def _resnet(network: models.ResNet, channels: int, size: int) -> nn.Module:
    network.conv1, network.fc = _stem(channels, 64, size), nn.Identity()
    if size <= LARGEST_SMALL_IMAGE:
        network.maxpool = nn.Identity()
    return network


def _stem(channels: int, outputs: int, size: int) -> nn.Module:
    kernel, stride = (3, 1) if size <= LARGEST_SMALL_IMAGE else (7, 2)
    stem = nn.Conv2d(channels, outputs, kernel, stride, padding=kernel // 2, bias=False)
    nn.init.kaiming_normal_(stem.weight, mode="fan_out", nonlinearity="relu")
    return stem
