"""Batch norm's arithmetic on one number a channel. In NumPy, the calls would cost a tenth of the step.

`sums` are (parts, 2, 32), from the kernels. `affine` is (4, 32): the scale and the shift that the norm amounts to, the
mean, and 1 / the standard deviation.
"""

from functools import partial

import numpy as np

from goviz.kernels.compiling import CHANNELS, Sums, Table, Vector, kernel

SCALE, SHIFT, MEAN, PRECISION = range(4)


@partial(kernel, parallel=False)
def fit(
    sums: Sums,
    samples: int,
    gain: Vector,
    bias: Vector,
    running_mean: Vector,
    running_variance: Vector,
    is_training: bool,
    momentum: float,
    eps: float,
    affine: Table,
) -> None:
    """In training the statistics are the batch's, and the running ones follow them."""
    for o in range(CHANNELS):
        mean, variance = running_mean[o], running_variance[o]
        if is_training:
            total = squares = 0.0
            for part in range(len(sums)):
                total, squares = total + sums[part, 0, o], squares + sums[part, 1, o]
            mean = total / samples
            variance = abs(squares / samples - mean * mean)  # rounding can take it just below zero
            running_mean[o] += momentum * (mean - running_mean[o])
            running_variance[o] += momentum * (variance * samples / (samples - 1) - running_variance[o])
        affine[MEAN, o], affine[PRECISION, o] = mean, 1 / np.sqrt(variance + eps)
        affine[SCALE, o] = gain[o] * affine[PRECISION, o]
        affine[SHIFT, o] = bias[o] - mean * affine[SCALE, o]


@partial(kernel, parallel=False)
def gradients(sums: Sums, samples: int, affine: Table, to_gain: Vector, to_bias: Vector, weights: Table) -> None:
    """`weights`, (3, 32), make an output's gradient from that of its normed value, from the output, and from 1."""
    for o in range(CHANNELS):
        total = products = 0.0
        for part in range(len(sums)):
            total, products = total + sums[part, 0, o], products + sums[part, 1, o]
        scale, mean, precision = affine[SCALE, o], affine[MEAN, o], affine[PRECISION, o]
        to_gain[o], to_bias[o] = (products - mean * total) * precision, total
        # Every output also moves the batch's mean and variance.
        by_output = -scale * precision * to_gain[o] / samples
        weights[0, o], weights[1, o], weights[2, o] = scale, by_output, -scale * total / samples - by_output * mean
