import copy
import os
import subprocess
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from goviz.networks import Network
from goviz.networks.pooled import PooledConvolution, fuse_pooling


@given(st.integers(8, 41), st.integers(8, 41), st.integers(1, 4), st.integers(2, 19), st.booleans())
def test_fused_layers_give_torchs_values_and_gradients(height, width, channels, count, blank):
    torch.manual_seed(0)
    plain = Network("samplenet", (height, width, channels), 2).body
    fuse_pooling(fused := copy.deepcopy(plain), bf16=False)
    assert list(fused.state_dict()) == list(plain.state_dict())
    places = [place for place, layer in enumerate(fused) if isinstance(layer, PooledConvolution)]
    assert len(places) == 3
    for place in places:
        # Small whole numbers add up exactly in any order, and tie often, as an image's background does.
        weight = torch.randint(-3, 4, plain[place].weight.shape).float()
        inputs = torch.randint(-3, 4, (count, weight.shape[1], height, width)).float()
        inputs[:, :, : blank * height // 2] = 1
        results = []
        for layers in (plain[place : place + 2], fused[place : place + 2]):
            layers[0].weight.data = weight
            outputs = layers(inputs.requires_grad_(place > 0))
            gradient = (torch.arange(outputs.numel()) % 7 - 3.0).view(outputs.shape)
            wanted = [layers[0].weight, *[inputs] * (place > 0)]
            results.append([outputs, *torch.autograd.grad(outputs, wanted, gradient)])
        assert all(torch.equal(*pair) for pair in zip(*results, strict=True))


@pytest.mark.parametrize("bad", [float("nan"), float("inf")])
def test_a_weight_that_is_not_finite_shows_in_the_output(bad):
    fuse_pooling(body := Network("samplenet", (28, 28, 1), 2).body, bf16=False)
    body[0].weight.data[3, 0, 1, 1] = bad
    assert not body[0](torch.rand(2, 1, 28, 28))[:, 3].isfinite().any()


def test_the_users_thread_count_is_kept():
    code = (
        "import numba, torch; from goviz.networks import Network, pooled;"
        "pooled.fuse_pooling(Network('samplenet', (28, 28, 1), 2).body, False);"
        "print(torch.get_num_threads(), numba.get_num_threads())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"OMP_NUM_THREADS": "1"}) == b"1 1\n"
