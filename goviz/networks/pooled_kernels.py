"""Numba kernels for an unpadded 3×3 convolution to 32 channels that is max-pooled 2×2 straight away.

Only a quarter of such a convolution's outputs survive, and only they get a gradient. The libraries store all of them,
and multiply the other three quarters' zeros. Arrays are channels-last. No sum's order depends on the thread count.

Inner loops have fixed lengths and unsigned indices, which cannot wrap round; LLVM needs both to vectorise them.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
import numpy as np
from numba import float32, prange
from numba import uint64 as unsigned

CHANNELS = 32
ROW = 3 * CHANNELS  # one row of a filter, or of the window under it, is this many adjacent numbers
FILTER = 3 * ROW


def kernel(function: Callable[..., None]) -> Any:
    compiled: Any = numba.njit(parallel=True, fastmath={"contract"}, error_model="numpy")(function)
    with suppress(RuntimeError):  # with nowhere writable, each process compiles its own
        compiled.enable_caching()
    return compiled


@kernel
def convolve_and_pool(images: np.ndarray, filters: np.ndarray, pooled: np.ndarray, corners: np.ndarray) -> None:
    """Few channels in: filters are (inputs, 3, 3, 32). `corners` gets which of its four values each maximum was."""
    count, height, width, inputs = images.shape
    for n in prange(count):
        rows = np.empty((2, width - 2, CHANNELS), np.float32)
        for i in range(pooled.shape[1]):
            for lower in range(2):
                y = min(2 * i + lower, height - 3)  # at an odd edge, a window holds its last row or column twice
                for c in range(inputs):
                    for x in range(width - 2):
                        for o in range(CHANNELS):
                            total = rows[lower, x, o] if c else float32(0)
                            for down in range(3):
                                for right in range(3):
                                    pixel = images[n, unsigned(y + down), unsigned(x + right), c]
                                    total += pixel * filters[c, down, right, o]
                            rows[lower, x, o] = total
            for j in range(pooled.shape[2]):
                for o in range(CHANNELS):
                    best, winner = rows[0, unsigned(2 * j), o], 0
                    for corner in range(1, 4):
                        value = rows[corner // 2, unsigned(min(2 * j + corner % 2, width - 3)), o]
                        if value > best:
                            best, winner = value, corner
                    pooled[n, i, j, o], corners[n, i, j, o] = best, winner


@kernel
def filter_gradients(images: np.ndarray, gradient: np.ndarray, corners: np.ndarray, by_image: np.ndarray) -> None:
    """The backward pass of `convolve_and_pool`. Adds each image's part to `by_image`, (N, inputs, 3, 3, 32)."""
    count, height, width, inputs = images.shape
    for n in prange(count):
        for c in range(inputs):
            for i in range(gradient.shape[1]):
                for j in range(gradient.shape[2]):
                    for o in range(CHANNELS):
                        for down in range(3):
                            for right in range(3):
                                total = by_image[n, c, down, right, o]
                                for corner in range(4):
                                    y = unsigned(min(2 * i + corner // 2, height - 3) + down)
                                    x = unsigned(min(2 * j + corner % 2, width - 3) + right)
                                    share = gradient[n, i, j, o] * float32(corners[n, i, j, o] == corner)
                                    total += share * images[n, y, x, c]
                                by_image[n, c, down, right, o] = total


@kernel
def sparse_gradients(
    inputs: np.ndarray,
    filters: np.ndarray,
    gradient: np.ndarray,
    winners: np.ndarray,
    to_inputs: np.ndarray,
    to_filters: np.ndarray,
) -> None:
    """The backward pass with 32 channels in. `winners` are max_pool2d's indices, and `filters` are flat.

    Fills `to_inputs`, and `to_filters` with the parts (parts, 32 · FILTER) of a sum that the caller finishes.
    """
    count, height, width, _ = inputs.shape
    across, windows, line = width - 2, gradient.shape[1] * gradient.shape[2], width * CHANNELS
    for part in prange(len(to_filters)):
        starts, weights = np.empty(windows + CHANNELS + 3, np.int64), np.empty(windows + CHANNELS + 3, np.float32)
        to_own_filters = to_filters[part]
        to_own_filters.fill(0)
        for n in range(part * count // len(to_filters), (part + 1) * count // len(to_filters)):
            image, to_image = inputs[n].ravel(), to_inputs[n].ravel()
            to_image.fill(0)
            for o in range(CHANNELS):  # a filter's gradient sums the windows in which it won
                found = 0
                for i in range(gradient.shape[1]):
                    for j in range(gradient.shape[2]):
                        y = 2 * i + (winners[n, i, j, o] >= (2 * i + 1) * across)
                        starts[found], weights[found] = (winners[n, i, j, o] + 2 * y) * CHANNELS, gradient[n, i, j, o]
                        found += 1
                _add_windows(to_own_filters, o * FILTER, ROW, image, line, starts, weights, found)
            for y in range(height - 2):  # a window's gradient sums the filters that won in it
                for x in range(across):
                    found = 0
                    for o in range(CHANNELS):
                        starts[found], weights[found] = o * FILTER, gradient[n, y // 2, x // 2, o]
                        found += winners[n, y // 2, x // 2, o] == y * across + x
                    _add_windows(to_image, y * line + x * CHANNELS, line, filters, ROW, starts, weights, found)


@numba.njit(inline="always")
def _add_windows(
    target: np.ndarray,
    start: int,
    target_line: int,
    source: np.ndarray,
    source_line: int,
    starts: np.ndarray,
    weights: np.ndarray,
    count: int,
) -> None:
    """Add `count` weighted 3×3 windows of `source` to one of `target`; four at a time, which saves on stores."""
    for spare in range(count, count + 3):
        starts[spare], weights[spare] = 0, 0
    for k in range(0, count, 4):
        p, q, r, s = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        for down in range(3):
            to, lower = unsigned(start + down * target_line), down * source_line
            a, b = unsigned(starts[k] + lower), unsigned(starts[k + 1] + lower)
            c, d = unsigned(starts[k + 2] + lower), unsigned(starts[k + 3] + lower)
            for i in range(unsigned(ROW)):
                total = target[to + i] + p * source[a + i] + q * source[b + i]
                target[to + i] = total + r * source[c + i] + s * source[d + i]
