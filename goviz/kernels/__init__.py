"""Numba kernels for one block of SampleNet, forwards and backwards.

A block is a 3×3 convolution to 32 channels, any pooling, batch norm and ReLU.

Pooling throws away three quarters of a convolution's outputs. The libraries store them all, and multiply their zero
gradients; these kernels do neither. No sum's order depends on the number of threads.

Maps are contiguous (N, H, W, C), and a convolution's inputs are already padded. `pool` is 2, or 1 for no pooling.
`corners` says which of its window's four values each maximum was, row by row.
"""
