import copy
import os
import subprocess
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from goviz.networks import Network
from goviz.networks.fused import FusedBody
from goviz.paths import APP


def bodies(shape):
    torch.manual_seed(0)
    plain = Network("samplenet", shape, 2).body
    for weight in plain.parameters():
        weight.data += 0.3 * torch.randn_like(weight) * (weight.ndim == 1)
    return copy.deepcopy(plain).double(), FusedBody(plain)


def is_close(found, expected, share):
    return (found - expected).double().norm() <= share * expected.double().norm()


@given(st.integers(8, 41), st.integers(8, 41), st.integers(1, 4), st.integers(6, 19), st.booleans())
def test_the_kernels_give_torchs_values_gradients_and_statistics(height, width, channels, count, blank):
    plain, fused = bodies((height, width, channels))
    assert list(fused.state_dict()) == list(plain.state_dict())
    images = torch.randn(count, channels, height, width)
    images[:, :, : blank * height // 2] = 1  # a background, on which the pooled values tie
    found, expected = fused(images), plain(images.double())
    assert is_close(found, expected, 1e-4)
    found.backward(gradient := torch.randn_like(found))
    expected.backward(gradient.double())
    # Rounding can tip one near tie, or one ReLU, the other way.
    assert all(is_close(a.grad, b.grad, 0.02) for a, b in zip(fused.parameters(), plain.parameters(), strict=True))
    assert all(is_close(a, b, 1e-4) for a, b in zip(fused.buffers(), plain.buffers(), strict=True))
    assert is_close(fused.eval()(images[:1]), plain.eval()(images[:1].double()), 1e-4)


def test_they_do_so_on_a_processor_with_narrower_vectors_too(tmp_path):
    check = test_the_kernels_give_torchs_values_gradients_and_statistics.__name__
    code = f"from goviz.kernels import lanes; from tests.test_fused import {check} as test; assert lanes.WIDTH == 16;"
    code += "test.hypothesis.inner_test(21, 28, 3, 7, True)"
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_OPT": "0", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], env=os.environ | generic, cwd=APP, check=True)


@pytest.mark.parametrize("layer", [0, 4, 8])
@pytest.mark.parametrize("bad", [float("nan"), float("inf")])
def test_a_weight_that_is_not_finite_shows_in_the_output(bad, layer):
    _, fused = bodies((28, 28, 1))
    fused[layer].weight.data[3, 0, 1, 1] = bad
    assert not fused(torch.rand(2, 1, 28, 28)).isfinite().any()


def test_a_run_keeps_the_users_thread_count_and_imports_no_compiler_or_scikit_learn():
    code = (
        "import sys, numba, torch; from goviz.training.lanes import warm_up; warm_up('cpu');"
        "print(torch.get_num_threads(), numba.get_num_threads(), {'torch._dynamo', 'sklearn'} & {*sys.modules})"
    )
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == "1 1 set()\n"
