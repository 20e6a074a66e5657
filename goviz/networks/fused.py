"""SampleNet's body, with its blocks run by the kernels as one operation. Its weights and their names are the same."""

from functools import cached_property
from math import ceil
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from goviz.kernels import forward, norm  # isort: skip
from goviz.kernels import backward  # last, since `goviz.service.ahead` may be compiling it meanwhile
from goviz.kernels.compiling import CHANNELS, TAPS

PARTS = 8  # of a batch, each summed by one thread
_WINOGRAD_ROW = torch.tensor([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]])
WINOGRAD = torch.kron(_WINOGRAD_ROW, _WINOGRAD_ROW)  # (16, 9), from a filter's taps


class FusedBody(nn.Sequential):
    def __init__(self, body: nn.Sequential) -> None:
        super().__init__(*body)
        layers = list(body)
        starts = [place for place, layer in enumerate(layers) if isinstance(layer, nn.Conv2d)]
        ends = [place + 1 for place, layer in enumerate(layers) if isinstance(layer, nn.ReLU)]
        self.blocks = [_Block(layers[start:end], is_first=not start) for start, end in zip(starts, ends, strict=True)]
        self.rest = layers[ends[-1] :]

    def forward(self, images: Tensor) -> Tensor:
        maps = _Blocks.apply(images, self.blocks, *(weight for block in self.blocks for weight in block.weights))
        for layer in self.rest:
            maps = layer(maps)
        return maps


class _Blocks(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, images: Tensor, blocks: list["_Block"], *_: Tensor) -> Tensor:
        maps, context.passes = _channels_last(images), []
        if border := blocks[0].padding:
            maps = np.pad(maps, [(0, 0), (border, border), (border, border), (0, 0)])
        for block, border in zip(blocks, [*(block.padding for block in blocks[1:]), 0], strict=True):
            context.passes.append(done := _Pass(block, maps))
            maps = done.activated(border)
        return _channels_first(maps)

    @staticmethod
    def backward(context: Any, to_maps: Tensor) -> tuple[Tensor | None, ...]:
        gradient, to_weights = _channels_last(to_maps), list[Tensor]()
        for done in reversed(context.passes):
            gradient, to_own = done.backward(gradient)
            to_weights[:0] = to_own
        return None, None, *to_weights


class _Block:
    def __init__(self, layers: list[Any], is_first: bool) -> None:
        self.is_first = is_first
        self.convolution, *pooling, self.norm, _ = layers
        self.pool, self.padding = 2 if pooling else 1, self.convolution.padding[0]
        self.weights = (self.convolution.weight, self.norm.weight, self.norm.bias)

    @cached_property
    def arrays(self) -> tuple[np.ndarray, ...]:
        """Views of the filters, and of the norm's state. Optimisers and checkpoints change those in place."""
        norm_state = (*self.weights[1:], self.norm.running_mean, self.norm.running_var, self.norm.num_batches_tracked)
        return self.weights[0].numpy(force=True).transpose(0, 2, 3, 1), *(each.numpy(force=True) for each in norm_state)


class _Pass:
    """One batch through one block, with what its backward pass needs."""

    def __init__(self, block: _Block, inputs: np.ndarray) -> None:
        count, height, width, _ = inputs.shape
        filters, *state, batches_tracked = block.arrays
        self.block, self.inputs, self.filters = block, inputs, np.ascontiguousarray(filters)
        self.outputs = _aligned(count, ceil((height - 2) / block.pool), ceil((width - 2) / block.pool), CHANNELS)
        self.corners, self.affine = np.empty(self.outputs.shape, np.uint8), _floats(4, CHANNELS)
        self.samples, layer = self.outputs.size // CHANNELS, block.norm
        norm.fit(self._convolve(), self.samples, *state, layer.training, layer.momentum, layer.eps, self.affine)
        batches_tracked += layer.training

    def activated(self, border: int) -> np.ndarray:
        count, rows, columns, _ = self.outputs.shape
        padded = _aligned(count, rows + 2 * border, columns + 2 * border, CHANNELS)
        forward.activate(self.outputs, self.affine, padded)
        return padded

    def backward(self, to_padded: np.ndarray) -> tuple[Any, list[Tensor]]:
        """The gradients of the inputs, which images do without, and of the block's three weights."""
        can_overwrite = self.block.is_first and to_padded.shape == self.outputs.shape  # the largest, and our own
        gradient = to_padded if can_overwrite else _aligned(*self.outputs.shape)
        sums = _floats(len(self.inputs), 2, CHANNELS)
        backward.through_relu(to_padded, self.outputs, self.affine, gradient, sums)
        to_gain, to_bias, norm_weights = _floats(CHANNELS), _floats(CHANNELS), _floats(3, CHANNELS)
        norm.gradients(sums, self.samples, self.affine, to_gain, to_bias, norm_weights)
        known = self.outputs, self.corners, norm_weights, gradient
        if self.block.is_first:
            to_inputs, by_image = None, _floats(len(self.inputs), *self.filters.shape[1:], CHANNELS)
            backward.first_gradients(self.inputs, *known, by_image)
            to_filters = by_image.sum(0).transpose(3, 0, 1, 2)
        else:
            to_inputs, by_part = _aligned(*self.inputs.shape), _aligned(PARTS, *self.filters.shape)
            backward.later_gradients(self.inputs, self.filters, self.block.pool, *known, to_inputs, by_part)
            to_filters = by_part.sum(0)
        return to_inputs, [_channels_first(to_filters), torch.from_numpy(to_gain), torch.from_numpy(to_bias)]

    def _convolve(self) -> np.ndarray:
        """Fills the outputs and the corners. Returns parts of the outputs' sum, and of their squares'."""
        by_tap = np.ascontiguousarray(self.filters.transpose(1, 2, 3, 0))
        results = self.outputs, self.corners, _floats(len(self.inputs) if self.block.is_first else PARTS, 2, CHANNELS)
        if self.block.is_first:
            forward.convolve_first(self.inputs, by_tap, *results)
        else:
            transformed = WINOGRAD.mm(torch.from_numpy(by_tap.reshape(TAPS, -1))).numpy()
            scratch = _aligned(PARTS, 2, forward.GROUP, len(WINOGRAD), CHANNELS)
            forward.convolve_later(self.inputs, transformed, self.block.pool, scratch, *results)
        return results[-1]


def _floats(*shape: int) -> np.ndarray:
    return np.empty(shape, np.float32)


def _aligned(*shape: int) -> np.ndarray:
    """On a cache line, as NumPy's are not. A load that straddles two takes twice as long."""
    return torch.empty(shape, dtype=torch.float32).numpy()


def _channels_last(tensor: Tensor) -> np.ndarray:
    """(N, C, H, W) as an array (N, H, W, C), with no copy if that is its order in memory."""
    return np.ascontiguousarray(tensor.numpy(force=True).transpose(0, 2, 3, 1))


def _channels_first(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array.transpose(0, 3, 1, 2))
