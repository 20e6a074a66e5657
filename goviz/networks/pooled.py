"""On the CPU, SampleNet's convolutions and the pooling that follows them run as one layer. Its weights are the same."""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from goviz.networks import pooled_kernels as kernels
from goviz.networks.pooled_kernels import CHANNELS

PARTS = 16  # of a batch, each summed by one thread


def fuse_pooling(body: nn.Sequential, bf16: bool) -> None:
    """In bfloat16 only the first layer gains: oneDNN multiplies the others' zeros as fast as we skip them."""
    threads = torch.get_num_threads()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    torch.set_num_threads(threads)  # the two share OpenMP's pool, which Numba widens to every core as it starts
    for place in range(1 if bf16 else len(body) - 1):
        if isinstance(convolution := body[place], nn.Conv2d) and isinstance(body[place + 1], nn.MaxPool2d):
            fused = PooledConvolution(convolution, _OnFeatureMaps if place else _OnImages)
            body[place], body[place + 1] = fused, nn.Identity()
            # Compile or load the kernels now, rather than in the first step.
            with torch.enable_grad():
                torch.autograd.grad(fused(torch.zeros(2, convolution.in_channels, 6, 6)).sum(), fused.weight)


class PooledConvolution(nn.Module):
    def __init__(self, convolution: nn.Conv2d, function: type[torch.autograd.Function]) -> None:
        super().__init__()
        self.weight, self.padding, self.function = convolution.weight, int(convolution.padding[0]), function

    def forward(self, inputs: Tensor) -> Tensor:
        return self.function.apply(F.pad(inputs, [self.padding] * 4) if self.padding else inputs, self.weight)


class _OnImages(torch.autograd.Function):
    """Images need no gradient, and the unpooled result, four times the size, never leaves the cache."""

    @staticmethod
    def forward(context: Any, images: Tensor, weight: Tensor) -> Tensor:
        count, _, height, width = images.shape
        pooled = torch.empty(count, (height - 1) // 2, (width - 1) // 2, CHANNELS)
        corners = torch.empty_like(pooled, dtype=torch.uint8)
        kernels.convolve_and_pool(_last(images), _last(weight.transpose(0, 1)), pooled.numpy(), corners.numpy())
        context.save_for_backward(images, corners)
        return _first(pooled)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        images, corners = context.saved_tensors
        by_image = torch.zeros(*images.shape[:2], 3, 3, CHANNELS)
        kernels.filter_gradients(_last(images), _last(gradient), corners.numpy(), by_image.numpy())
        return None, _first(by_image.sum(0)).transpose(0, 1)


class _OnFeatureMaps(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor) -> Tensor:
        pooled, winners = F.max_pool2d(F.conv2d(inputs, weight), 2, ceil_mode=True, return_indices=True)
        context.save_for_backward(inputs, weight, winners)
        return pooled

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        inputs, weight, winners = map(_last, context.saved_tensors)
        to_inputs, parts = torch.empty(inputs.shape), torch.empty(PARTS, weight.size)
        kernels.sparse_gradients(inputs, weight.ravel(), _last(gradient), winners, to_inputs.numpy(), parts.numpy())
        return _first(to_inputs), _first(parts.sum(0).view(weight.shape))


def _last(tensor: Tensor) -> np.ndarray:
    """(N, C, H, W) as an array (N, H, W, C), with no copy if it is channels-last."""
    return tensor.detach().permute(0, 2, 3, 1).contiguous().numpy()


def _first(tensor: Tensor) -> Tensor:
    return tensor.permute(0, 3, 1, 2)
