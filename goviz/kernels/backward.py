"""From the gradient of a block's result to those of its inputs and its filters."""

import numba
import numpy as np
from numba import prange
from numba import uint64 as unsigned  # as an index it cannot wrap round, which saves a test

from goviz.kernels.compiling import CHANNELS, TAPS, Corners, Maps, Parts, Sums, Table, kernel
from goviz.kernels.lanes import WIDTH, if_equal, if_greater, load, registers, spread, store

FILTER = TAPS * CHANNELS


@kernel
def through_relu(
    to_padded: Maps,
    outputs: Maps,
    affine: Table,
    to_normed: Maps,
    sums: Sums,
) -> None:
    """The gradient before `activate`'s ReLU. `sums` gets each image's sum of it, and of it times the outputs."""
    count, rows, columns, _ = outputs.shape
    _, height, width, _ = to_padded.shape
    border = (height - rows) // 2
    for n in prange(count):
        for o in range(0, CHANNELS, WIDTH):
            scale, shift = load(affine, o), load(affine, CHANNELS + o)
            zero = total = products = spread(0)
            for i in range(rows):
                for j in range(columns):
                    place = ((n * rows + i) * columns + j) * CHANNELS + o
                    output = load(outputs, place)
                    gradient = load(to_padded, ((n * height + i + border) * width + j + border) * CHANNELS + o)
                    gradient = if_greater(output * scale + shift, zero, gradient, zero)
                    store(to_normed, place, gradient)
                    total, products = total + gradient, products + gradient * output
            store(sums, 2 * n * CHANNELS + o, total)
            store(sums, (2 * n + 1) * CHANNELS + o, products)


@numba.njit(inline="always")
def _through_norm(gradient: np.ndarray, outputs: np.ndarray, norm: np.ndarray) -> None:
    """Of one image, in place. `norm` has the weights from `norm.gradients`."""
    for start in range(0, gradient.size, WIDTH):
        o = start % CHANNELS
        own, shared = load(gradient, start) * load(norm, o), load(outputs, start) * load(norm, CHANNELS + o)
        store(gradient, start, own + shared + load(norm, 2 * CHANNELS + o))


@kernel
def first_gradients(
    images: Maps,
    outputs: Maps,
    corners: Corners,
    norm: Table,
    gradient: Maps,
    to_filters: Parts,
) -> None:
    """Back through the first block, whose images need no gradient. `to_filters` is by image, (N, 3, 3, C, 32)."""
    count, height, width, depth = images.shape
    _, rows, columns, _ = outputs.shape
    for n in prange(count):
        _through_norm(gradient[n], outputs[n], norm)
        pixels = images[n].ravel()
        for o in range(0, CHANNELS, WIDTH):
            for c in range(depth):
                taps = registers(TAPS)
                for y in range(height - 2):
                    for x in range(width - 2):
                        place = ((n * rows + y // 2) * columns + x // 2) * CHANNELS + o
                        corner = spread(y % 2 * 2 + x % 2)
                        share = if_equal(load(corners, place), corner, load(gradient, place), spread(0))
                        for tap in range(TAPS):
                            pixel = pixels[unsigned(((y + tap // 3) * width + x + tap % 3) * depth + c)]
                            taps[tap] = taps[tap] + share * spread(pixel)
                for tap in range(TAPS):
                    store(to_filters, ((n * TAPS + tap) * depth + c) * CHANNELS + o, taps[tap])


@kernel
def later_gradients(
    inputs: Maps,
    filters: Maps,
    pool: int,
    outputs: Maps,
    corners: Corners,
    norm: Table,
    gradient: Maps,
    to_inputs: Maps,
    to_filters: Parts,
) -> None:
    """Back through a later block. Filters are (32, 3, 3, 32), and `to_filters` has one such for each part of the
    batch, which the caller adds up."""
    count, _, width, _ = inputs.shape
    _, rows, columns, _ = outputs.shape
    parts, line = len(to_filters), width * CHANNELS
    corner_steps = (0, CHANNELS, line, line + CHANNELS)
    for part in prange(parts):
        own = to_filters[part]
        own.fill(0)
        winners, wins = np.empty((4, CHANNELS), np.uint64), np.empty(4, np.uint64)
        for n in range(part * count // parts, (part + 1) * count // parts):
            _through_norm(gradient[n], outputs[n], norm)
            image, to_image, shares, won_at = inputs[n], to_inputs[n], gradient[n].ravel(), corners[n].ravel()

            for o in range(CHANNELS):  # a filter's gradient sums the patches at which it won
                for c in range(0, CHANNELS, WIDTH):
                    taps = registers(TAPS)
                    for i in range(rows):
                        for j in range(columns):
                            place = unsigned((i * columns + j) * CHANNELS + o)
                            corner = won_at[place]
                            start = (pool * i + (corner >> 1)) * line + (pool * j + (corner & 1)) * CHANNELS + c
                            share = spread(shares[place])
                            for tap in range(TAPS):
                                taps[tap] = taps[tap] + share * load(
                                    image, start + tap // 3 * line + tap % 3 * CHANNELS
                                )
                    for tap in range(TAPS):
                        start = o * FILTER + tap * CHANNELS + c
                        store(own, start, load(own, start) + taps[tap])

            to_image.fill(0)
            for i in range(rows):  # a patch's gradient sums the filters that won at it
                for j in range(columns):
                    first = unsigned((i * columns + j) * CHANNELS)
                    wins.fill(0)
                    for o in range(unsigned(CHANNELS)):
                        corner = won_at[first + o]
                        winners[corner, wins[corner]] = o
                        wins[corner] += unsigned(1)
                    for corner in range(4):
                        if not wins[corner]:
                            continue
                        for c in range(0, CHANNELS, WIDTH):
                            taps = registers(TAPS)
                            for k in range(wins[corner]):
                                o = winners[corner, k]
                                share = spread(shares[first + o])
                                for tap in range(TAPS):
                                    taps[tap] = taps[tap] + share * load(
                                        filters, np.int64(o) * FILTER + tap * CHANNELS + c
                                    )
                            patch = pool * (i * line + j * CHANNELS) + corner_steps[corner] + c
                            for tap in range(TAPS):
                                start = patch + tap // 3 * line + tap % 3 * CHANNELS
                                store(to_image, start, load(to_image, start) + taps[tap])
