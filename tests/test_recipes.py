"""What helps a loss along: chosen α and λ, the class covariance, the classes' order, and the optimisers."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

import goviz
from goviz import GovizError
from goviz.cli.output import summary, summary_line
from goviz.config import Change, Config, parse_config
from goviz.config.cards import cards
from goviz.datasets import open_dataset
from goviz.figures.overview import change_marks
from goviz.losses import GOLoss, _adapting
from goviz.training import optimisers
from goviz.training.likeness import best_circle, places_by_likeness
from goviz.training.trainer import Trainer
from tests.conftest import QUICK, features, finished, new_run
from tests.test_training import advance


def clustered(loss):
    labels = torch.arange(200) % len(loss.weight)
    return (loss.weight[labels] + 0.1 * torch.randn(200, loss.weight.shape[1])).detach().requires_grad_(), labels


@pytest.mark.parametrize("covariance", [0, 1])
@pytest.mark.parametrize("dimensions", [2, 64])
def test_alpha_and_lambda_settle_where_their_rules_say(dimensions, covariance):
    torch.manual_seed(0)
    loss = GOLoss(10, dimensions, alpha="auto", lam="auto", covariance=covariance)
    x, labels = clustered(loss)
    for _ in range(600):
        loss(x, labels)
    chosen = [each.clone() for each in loss.buffers()]
    with torch.no_grad():  # as in validating
        loss(-x, labels)
    tangential, radial = (
        200 * torch.autograd.grad(term, x)[0].norm(dim=1) for term in loss.eval().terms(x, labels).values()
    )
    assert all(map(torch.equal, chosen, loss.buffers()))
    balance = radial.mean() / tangential.clamp(max=_adapting.LONGEST_FORCE).mean()
    assert balance.item() == pytest.approx(_adapting.RADIAL_SHARE, rel=0.01)
    own = loss.class_logits(x).softmax(1)[range(200), labels]
    assert own.logit().median().item() == pytest.approx(_adapting.TARGET_LOG_ODDS, abs=0.15)


def test_a_searched_default_holds_only_where_it_was_searched_and_never_for_a_stored_run():
    elsewhere = [{"loss": "go"}, {"feature_dim": 16}, {"network": "resnet20"}, {"lr": 0.06}]
    assert [parse_config({"loss": "arcface"} | given_).lr for given_ in [{}, *elsewhere]] == [0.03] + [0.06] * 4
    stored = parse_config({"loss": "arcface", "lr": 0.06}).to_json()
    assert Config.from_json(stored).lr == 0.06


def test_auto_is_a_value_of_gos_alpha_and_lambda_alone():
    assert parse_config({"α": "Auto", "lambda": "auto"}).title == "GO, α = auto, λ = auto"
    assert parse_config({"covariance": "on", "learn_sigma": "False"}).title == "GO, Learn σ = 0, Covariance = 1"
    for given_, message in [({"loss": "center", "lam": "auto"}, "Only GO's alpha and lam"), ({"lam": "x"}, "or auto")]:
        with pytest.raises(GovizError, match=message):
            parse_config(given_)
    with pytest.raises(GovizError, match="alpha must be"):
        GOLoss(10, 2, alpha="20")


def test_switches_thrown_while_training_resume_exactly_and_load():
    changes = [
        Change(2, "alpha", "auto"),
        Change(3, "covariance", 1),
        Change(10, "lam", "auto"),
        Change(12, "alpha", 7),
    ]
    whole = finished(new_run(changes, hidden=16, side_head=1))
    broken = finished(advance(new_run(changes, hidden=16, side_head=1), 11, "pause"))
    assert np.array_equal(features(broken), features(whole))
    assert [list(whole.frame(step).chosen) for step in (0, 8, 16)] == [[], ["alpha"], ["lam"]]
    assert change_marks(whole)[0].text == "α = auto at step 2"
    assert summary(whole)["chosen"] == whole.frame().chosen and "(chose lam = " in summary_line(whole)
    model, test = goviz.load(whole.id), whole.frame().test
    assert model.loss.log_variance.std() > 0
    assert np.array_equal(model.predict(open_dataset("mnist", 200).test.images[test.ids]), test.predictions)


def test_saved_weights_load_under_other_switches():
    plain, switched = GOLoss(10, 2), GOLoss(10, 2, alpha="auto", covariance=1)
    assert list(plain.state_dict()) == ["weight", "log_sigma"]
    switched.load_state_dict(plain.state_dict())
    switched.log_variance.data.normal_()
    plain.load_state_dict(switched.state_dict())
    x, labels = clustered(plain)
    assert torch.allclose(plain(x, labels), GOLoss(10, 2)(x, labels), atol=1e-5)


def test_the_class_covariance_is_bayes_rule_over_gaussians_and_its_force_stays_tangential():
    loss = GOLoss(5, 3, alpha=4, covariance=1)
    loss.log_variance.data = torch.tensor([-1.0, 0, 1, 0.5, -0.5])
    x, labels = clustered(loss)
    gaussians = torch.distributions.Normal(F.normalize(loss.weight), (loss.log_variance.exp() / 4).sqrt()[:, None])
    log_densities = gaussians.log_prob(F.normalize(x)[:, None]).sum(2)
    term = loss.terms(x, labels)["tangential"]
    assert torch.allclose(term, F.cross_entropy(log_densities, labels), atol=1e-5)
    assert torch.equal(loss.predict(x), log_densities.argmax(1))
    assert (torch.autograd.grad(term, x)[0] * x).sum(1).abs().max() < 1e-7


@given(st.integers(2, 12), st.integers(0, 999))
def test_classes_that_lie_on_a_circle_are_put_back_in_its_order(classes, seed):
    places = np.random.default_rng(seed).permutation(classes)
    likeness = -np.abs(np.sin(math.pi * (places[:, None] - places) / classes))
    steps = np.diff(places[best_circle(likeness)]) % classes
    assert set(steps) in ({1}, {classes - 1})


def test_every_loss_and_seed_starts_look_alikes_side_by_side_but_not_on_mnist():
    assert (parse_config({}).by_likeness, parse_config({"dataset": "fashion-mnist"}).by_likeness) == (0, 1)
    places = places_by_likeness(Trainer(parse_config(QUICK), digits := open_dataset("mnist", 200)).batches)
    assert (places[4] - places[9]) % 10 in (1, 9)
    for seed, loss in enumerate(name for name in cards() if name not in ("contrastive", "triplet")):
        given_ = QUICK | {"loss": loss, "seed": seed, "by_likeness": 1, "label_noise": 0.5}
        marks = Trainer(parse_config(given_), digits).model.loss.marks()
        x, y = marks.get("directions", marks.get("centers")).detach().T
        assert np.array_equal((torch.atan2(y, x) * 5 / math.pi).round() % 10, places), loss


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(optimisers.AdamW, torch.optim.AdamW), (optimisers.SGD, lambda *a, **k: torch.optim.SGD(*a, momentum=0.9, **k))],
)
def test_the_optimisers_are_torchs(ours, theirs):
    first, second = (torch.nn.Parameter(torch.linspace(-1, 1, 12)) for _ in range(2))
    own, reference = ours([first], share=0.5, decay=0.1), theirs([second], lr=0.05, weight_decay=0.1)
    own.set_rate(0.1)
    for _ in range(4):
        first.grad = torch.randn(12)
        second.grad = first.grad.clone()
        own.step()
        reference.step()
    assert torch.allclose(first, second, atol=1e-6) and first.grad is None


@pytest.mark.parametrize("shape", [(2, 32, 288), (1, 64, 16)])
def test_muons_updates_keep_the_gradients_axes_and_even_out_their_lengths(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    gradients = left * torch.logspace(0, -1.5, min(shape[1:])) @ right
    lengths = left.mT @ optimisers._orthogonalised(gradients) @ right.mT
    diagonal = lengths.diagonal(0, 1, 2)
    assert torch.allclose(lengths, diagonal.diag_embed(), atol=1e-3) and 0.6 < diagonal.min() < diagonal.max() < 1.25
