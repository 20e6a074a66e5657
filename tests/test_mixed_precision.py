"""The losses in a user's own loop: autocast, a GradScaler, and labels of any integer type."""

import copy

import pytest
import torch
from torch.nn import functional as F

from goviz import GovizError
from goviz.config import parse_config
from goviz.config.cards import cards
from goviz.losses import cap_gradient
from goviz.losses._building import build_loss


def make(name="go"):
    torch.manual_seed(0)
    return build_loss(parse_config({"loss": name}), 10), torch.randn(10, 2), torch.arange(10) // 2


def unscaled_gradient(scale, objective, cap=2.5, with_scaler=False):
    _, features, _ = make()
    features.requires_grad_()
    scaler = torch.amp.GradScaler("cpu", init_scale=scale)
    capped = cap_gradient(features, cap, scaler if with_scaler else None)
    scaler.scale(objective(capped)).backward()
    return features.grad / scale


@pytest.mark.parametrize("name", cards())
def test_the_cap_is_the_same_under_any_scale(name):
    loss, _, labels = make(name)
    loss.eval()

    def summed(features):
        return sum(loss.terms(features.double(), labels).values())

    plain, scaled = (unscaled_gradient(scale, summed, cap=0.05) for scale in (1.0, 65536.0))
    assert torch.allclose(plain, scaled) and plain.norm(dim=1).max().item() == pytest.approx(0.05 / 10)


def test_another_loss_takes_the_scaler_and_in_float16_asks_for_it():
    def foreign(features):
        return F.mse_loss(features, torch.full_like(features, 9))

    assert torch.allclose(unscaled_gradient(1.0, foreign), unscaled_gradient(1024.0, foreign, with_scaler=True))
    with pytest.raises(GovizError, match="scaler=scaler"):
        foreign(cap_gradient(torch.ones(4, 2, dtype=torch.float16, requires_grad=True))).backward()


@pytest.mark.parametrize("weight", [0, 0.01, 5])
def test_a_goviz_loss_beside_another_does_not_pass_its_weight_off_as_the_scale(weight):
    loss, features, labels = make()

    def mixed(features):
        return F.mse_loss(features, torch.full_like(features, 9)) + weight * loss(features, labels)

    (whole,) = torch.autograd.grad(mixed(features.requires_grad_()), features)
    expected = whole * (0.25 / whole.norm(dim=1, keepdim=True)).clamp(max=1)
    assert torch.allclose(unscaled_gradient(1.0, mixed), expected)
    assert torch.allclose(unscaled_gradient(65536.0, mixed, with_scaler=True), expected)
    if weight:
        with pytest.raises(GovizError, match="scaler=scaler"):
            unscaled_gradient(65536.0, mixed)


def test_a_cap_of_zero_is_none():
    loss, features, labels = make()
    (expected,) = torch.autograd.grad(loss(features.requires_grad_(), labels), features)
    assert torch.equal(unscaled_gradient(1.0, lambda x: loss(x, labels), cap=0), expected)


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("name", cards())
def test_every_loss_computes_in_float32_under_autocast(name, half):
    loss, features, labels = make(name)
    twin, features = copy.deepcopy(loss), features.to(half)
    with torch.autocast("cpu", half):
        value, predicted = loss(features, labels), loss.predict(features)
    assert torch.equal(value, twin(features.float(), labels)) and torch.equal(predicted, twin.predict(features.float()))
    assert {tensor.dtype for tensor in loss.state_dict().values()} <= {torch.float32}


@pytest.mark.parametrize("name", cards())
def test_every_loss_survives_a_step_that_overflowed(name):
    loss, features, labels = make(name)
    network = torch.nn.Linear(2, 2)
    optimiser = torch.optim.SGD([*network.parameters(), *loss.parameters()], 0.01)
    scaler, start = torch.amp.GradScaler("cpu", init_scale=8), network.weight.clone()
    for size in (1e9, 1):
        optimiser.zero_grad()
        with torch.autocast("cpu", torch.float16):
            value = loss(cap_gradient(network(size * features)), labels)
        scaler.scale(value).backward()
        scaler.step(optimiser)
        scaler.update()
    assert value.isfinite() and scaler.get_scale() == 4 and not torch.equal(network.weight, start)
    assert all(tensor.isfinite().all() for tensor in loss.state_dict().values())


@pytest.mark.parametrize("name", cards())
def test_labels_may_be_of_any_integer_type(name):
    loss, features, labels = make(name)  # a batch as large as the number of classes, where a mask would fit
    loss.eval()
    for kind in (torch.uint8, torch.int8, torch.int16, torch.uint16, torch.int32):
        assert torch.equal(loss(features, labels.to(kind)), loss(features, labels))


def test_accumulated_batches_are_capped_as_one_batch_is():
    loss, features, labels = make()
    whole = unscaled_gradient(1.0, lambda x: loss(x, labels))
    features.requires_grad_()
    for rows in (slice(0, 5), slice(5, 10)):
        (loss(cap_gradient(features[rows]), labels[rows]) / 2).backward()
    assert torch.allclose(features.grad, whole, atol=1e-6)
