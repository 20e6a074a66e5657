"""From a block's inputs to the next one's."""

from typing import Any

import numba
from numba import prange
from numba import uint64 as unsigned  # as an index it cannot wrap round, which saves a test

from goviz.kernels.compiling import CHANNELS, TAPS, Corners, Maps, Parts, Sums, Table, kernel
from goviz.kernels.lanes import WIDTH, if_greater, load, registers, spread, store

GROUP = 6  # windows that share each load of a filter


@numba.njit(inline="always")
def _pooled(window: Any, has_lower: bool, has_further: bool) -> tuple[Any, Any]:
    """The largest of a window's four outputs, and its corner. At an odd edge, some of them do not exist."""
    best, winner = window[0], spread(0)
    for corner in range(1, 4):
        if (has_lower or corner < 2) and (has_further or corner == 2):
            winner = if_greater(window[corner], best, spread(corner), winner)
            best = if_greater(window[corner], best, window[corner], best)
    return best, winner


@kernel
def convolve_first(images: Maps, filters: Maps, outputs: Maps, corners: Corners, sums: Sums) -> None:
    """The first block, which always pools. Filters are (3, 3, C, 32).

    `sums`, (N, 2, 32), gets each image's sum of outputs, and of their squares.
    """
    count, height, width, depth = images.shape
    _, rows, columns, _ = outputs.shape
    for n in prange(count):
        pixels = images[n].ravel()
        for o in range(0, CHANNELS, WIDTH):
            total, squares = spread(0), spread(0)
            for i in range(rows):
                for j in range(columns):
                    lower, further = min(1, height - 3 - 2 * i), min(1, width - 3 - 2 * j)
                    steps = (0, further * depth, lower * width * depth, (lower * width + further) * depth)
                    window = registers(4)
                    for c in range(depth):
                        for tap in range(TAPS):
                            start = ((2 * i + tap // 3) * width + 2 * j + tap % 3) * depth + c
                            weights = load(filters, (tap * depth + c) * CHANNELS + o)
                            for corner in range(4):
                                pixel = spread(pixels[unsigned(start + steps[corner])])
                                window[corner] = window[corner] + pixel * weights
                    best, winner = _pooled(window, True, True)  # one that does not exist is a copy, and cannot win
                    place = ((n * rows + i) * columns + j) * CHANNELS + o
                    store(outputs, place, best)
                    store(corners, place, winner)
                    total, squares = total + best, squares + best * best
            store(sums, 2 * n * CHANNELS + o, total)
            store(sums, (2 * n + 1) * CHANNELS + o, squares)


@kernel
def convolve_later(
    inputs: Maps,
    filters: Table,
    pool: int,
    scratch: Parts,
    outputs: Maps,
    corners: Corners,
    sums: Sums,
) -> None:
    """By Winograd's F(2×2, 3×3) (Lavin and Gray, CVPR 2016): a window of outputs takes 16 products, not 36.

    Filters are transformed already, (16, C · 32). `scratch` is (parts, 2, GROUP, 16, 32), and `sums` is by part.
    """
    count, height, width, _ = inputs.shape
    _, rows, columns, _ = outputs.shape
    down, across, parts = (height - 1) // 2, (width - 1) // 2, len(sums)
    for part in prange(parts):
        patches, products, own_sums = scratch[part, 0].ravel(), scratch[part, 1], sums[part]
        own_sums.fill(0)
        end = (part + 1) * count // parts * down * across
        for first in range(part * count // parts * down * across, end, GROUP):
            for member in range(GROUP):
                n, within = divmod(min(first + member, end - 1), down * across)
                y, x = 2 * (within // across), 2 * (within % across)
                for c in range(0, CHANNELS, WIDTH):
                    patch = registers(16)
                    for row in range(4):
                        start = ((n * height + min(y + row, height - 1)) * width + x) * CHANNELS + c
                        left, right = load(inputs, start + CHANNELS), load(inputs, start + 2 * CHANNELS)
                        last = load(inputs, start + min(3, width - 1 - x) * CHANNELS)
                        patch[row], patch[4 + row] = load(inputs, start) - right, left + right
                        patch[8 + row], patch[12 + row] = right - left, left - last
                    for column in range(4):
                        start, upper, lower = (member * 16 + column) * CHANNELS + c, 4 * column + 1, 4 * column + 2
                        store(patches, start, patch[upper - 1] - patch[lower])
                        store(patches, start + 4 * CHANNELS, patch[upper] + patch[lower])
                        store(patches, start + 8 * CHANNELS, patch[lower] - patch[upper])
                        store(patches, start + 12 * CHANNELS, patch[upper] - patch[lower + 1])

            for o in range(0, CHANNELS, WIDTH):
                for k in range(16):
                    totals = registers(GROUP)
                    for c in range(CHANNELS):
                        weights = load(filters, (k * CHANNELS + c) * CHANNELS + o)
                        for member in range(GROUP):
                            value = spread(patches[unsigned((member * 16 + k) * CHANNELS + c)])
                            totals[member] = totals[member] + value * weights
                    for member in range(GROUP):
                        store(products, (member * 16 + k) * CHANNELS + o, totals[member])

                total, squares = load(own_sums, o), load(own_sums, CHANNELS + o)
                for member in range(min(GROUP, end - first)):
                    halves, window = registers(8), registers(4)
                    for row in range(4):
                        start = (member * 16 + 4 * row) * CHANNELS + o
                        left, right = load(products, start + CHANNELS), load(products, start + 2 * CHANNELS)
                        halves[row] = load(products, start) + left + right
                        halves[4 + row] = left - right - load(products, start + 3 * CHANNELS)
                    for column in range(2):
                        window[column] = halves[4 * column] + halves[4 * column + 1] + halves[4 * column + 2]
                        window[2 + column] = halves[4 * column + 1] - halves[4 * column + 2] - halves[4 * column + 3]

                    n, within = divmod(first + member, down * across)
                    i, j = divmod(within, across)
                    winner = spread(0)
                    if pool == 2:
                        window[0], winner = _pooled(window, 2 * i + 3 < height, 2 * j + 3 < width)
                    for corner in range(4):
                        y, x = (i, j) if pool == 2 else (2 * i + corner // 2, 2 * j + corner % 2)
                        if (pool == 1 or corner == 0) and y < rows and x < columns:
                            place = ((n * rows + y) * columns + x) * CHANNELS + o
                            store(outputs, place, window[corner])
                            store(corners, place, winner)
                            total, squares = total + window[corner], squares + window[corner] * window[corner]
                store(own_sums, o, total)
                store(own_sums, CHANNELS + o, squares)


@kernel
def activate(outputs: Maps, affine: Table, padded: Maps) -> None:
    """ReLU(outputs · scale + shift), with a border of zeros if `padded` is larger."""
    count, rows, columns, _ = outputs.shape
    _, height, width, _ = padded.shape
    border = (height - rows) // 2
    for n in prange(count):
        for o in range(0, CHANNELS, WIDTH):
            scale, shift = load(affine, o), load(affine, CHANNELS + o)
            for i in range(-border, rows + border):
                for j in range(-border, columns + border):
                    value = spread(0)
                    if 0 <= i < rows and 0 <= j < columns:
                        output = load(outputs, ((n * rows + i) * columns + j) * CHANNELS + o)
                        normed = output * scale + shift
                        value = if_greater(value, normed, value, normed)  # this way round, a NaN is passed on
                    store(padded, ((n * height + i + border) * width + j + border) * CHANNELS + o, value)
