import math
import re

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytorch_metric_learning import distances
from pytorch_metric_learning import losses as metric_losses

from goviz.config import parse_config
from goviz.config.cards import Card, cards
from goviz.losses import GOLoss, cap_gradient
from goviz.losses._building import build_loss
from goviz.paths import APP

HYPERPARAMETERS_BY_LOSS = [(loss, name) for loss, card in cards().items() for name in card.hyperparameters]
HYPERPARAMETERS_BY_LOSS.remove(("go", "covariance"))  # which is part of the classifier


def make(name, dimensions=2, **values):
    """In float64, with every parameter and buffer moved off its start, and some features for it."""
    torch.manual_seed(0)
    loss = build_loss(parse_config({"loss": name, "feature_dim": dimensions, **values}), 5).double().eval()
    for key, tensor in loss.state_dict().items():
        tensor += 700 if key == "steps" else 0.3 * torch.randn_like(tensor)
    return loss, 2 * torch.randn(24, dimensions).double(), torch.arange(24) % 5


def gradient(loss, features, labels):
    features = features.clone().requires_grad_()
    return torch.autograd.grad(loss(features, labels), features)[0]


def surprise(logits, y):
    return math.log(sum(math.exp(z) for z in logits)) - logits[y]


def cosine(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def naive(name, p, v, x, y):
    """One sample's loss, from parameters `p` and values `v`, as the papers write it."""
    norm, w = np.linalg.norm, p.get("weight")
    plain = None if w is None else surprise([row @ x for row in w], y)
    match name:
        case "go":
            sigma = max(math.exp(p["log_sigma"][y]), 0.1)
            # Bayes' rule over Gaussians on the unit sphere, which is the paper's own route.
            likelihoods = [math.exp(-v["alpha"] * norm(x / norm(x) - row / norm(row)) ** 2 / 2) for row in w]
            radial = (norm(x) - norm(w[y])) ** 2 / (2 * sigma**2) + math.log(sigma)
            return -math.log(likelihoods[y] / sum(likelihoods)) + v["lam"] * radial
        case "softmax":
            return plain
        case "center":
            return plain + v["lam"] * norm(x - p["centers"][y]) ** 2 / 2
        case "ring":
            return plain + v["lam"] * (norm(x) - p["radius"]) ** 2 / 2
        case "lgm":
            covariances = [np.diag(np.exp(row)) for row in p["log_variance"]]
            d = [(x - mu) @ np.linalg.inv(c) @ (x - mu) / 2 for mu, c in zip(p["centers"], covariances, strict=True)]
            half = [math.log(np.linalg.det(c)) / 2 for c in covariances]
            logits = [-d[k] * (1 + v["margin"] * (k == y)) - half[k] for k in range(len(d))]
            return surprise(logits, y) + v["lam"] * (d[y] + half[y])
        case "gcpl":
            d = [norm(x - row) ** 2 for row in p["centers"]]
            return surprise([-each / v["temperature"] for each in d], y) + v["lam"] * d[y] / 2
        case "sl":
            others = sum(math.exp(-surprise([row @ x for row in w], k)) for k in range(len(w)) if k != y)
            return v["a"] * plain + v["b"] * 4 * others
        case "gce":
            return (1 - math.exp(-plain) ** v["q"]) / v["q"]
        case "lsoftmax":
            theta, beta = math.acos(cosine(x, w[y])), v["beta_floor"]
            k = math.floor(v["m"] * theta / math.pi)
            psi = (-1) ** k * math.cos(v["m"] * theta) - 2 * k
            logits = [row @ x for row in w]
            logits[y] = norm(w[y]) * norm(x) * (beta * math.cos(theta) + psi) / (1 + beta)
            return surprise(logits, y)
        case "arcface":
            logits, m = [cosine(x, row) for row in p["inner.W"].T], math.radians(v["margin"])
            theta = math.acos(logits[y])
            logits[y] = math.cos(theta + m) if theta + m <= math.pi else logits[y] - m * math.sin(m)
            return surprise([v["scale"] * z for z in logits], y)
        case "cosface":
            return surprise(
                [v["scale"] * (cosine(x, row) - v["margin"] * (k == y)) for k, row in enumerate(p["inner.W"].T)], y
            )


@pytest.mark.parametrize("dimensions", [2, 7])
@pytest.mark.parametrize(
    "name", ["go", "softmax", "center", "ring", "lgm", "gcpl", "sl", "gce", "lsoftmax", "arcface", "cosface"]
)
def test_matches_a_naive_formula(name, dimensions):
    loss, features, labels = make(name, dimensions)
    parameters = {key: tensor.numpy() for key, tensor in loss.state_dict().items()}
    each = [
        naive(name, parameters, cards()[name].defaults, x, y)
        for x, y in zip(features.numpy(), labels.tolist(), strict=True)
    ]
    assert loss(features, labels).item() == pytest.approx(np.mean(each), rel=1e-9)


@given(st.integers(1, 14), st.integers(1, 5), st.integers(0, 999))
def test_pair_losses_average_over_what_breaks_their_rule_as_their_cards_say(count, classes, seed):
    random = np.random.default_rng(seed)
    x, y = random.normal(size=(count, 3)), random.integers(classes, size=count)
    d = np.linalg.norm(x[:, None] - x, axis=2)
    same = [(a, b) for a in range(count) for b in range(count) if a != b and y[a] == y[b]]
    other = [(a, b) for a in range(count) for b in range(count) if y[a] != y[b]]

    def mean_above_zero(values):
        return np.mean([value for value in values if value > 0] or [0])

    expected = {
        "triplet": mean_above_zero(d[a, p] - d[a, n] + 1 for a, p in same for b, n in other if a == b),
        "contrastive": mean_above_zero(d[pair] for pair in same) + mean_above_zero(2 - d[pair] for pair in other),
    }
    for name, pairs in expected.items():
        value = make(name, 3)[0](torch.tensor(x), torch.tensor(y)).item()
        assert value == pytest.approx(pairs + 0.1 * (x.mean(0) ** 2).sum()) and "{mean}_{v>0}" in cards()[name].formula


def test_triplet_is_the_librarys_in_quadratic_memory():
    loss, features, labels = make("triplet")
    library = metric_losses.TripletMarginLoss(1, distance=distances.LpDistance(normalize_embeddings=False))
    assert torch.allclose(gradient(loss.pair_term, features, labels), gradient(library, features, labels))
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], profile_memory=True) as profile:
        gradient(loss.float(), torch.randn(1024, 2), torch.arange(1024) % 5)
    assert 0 < sum(max(event.self_cpu_memory_usage, 0) for event in profile.events()) < 300e6


def test_each_card_is_the_same_with_torch_as_without():
    assert {path.stem for path in (APP / "goviz" / "losses").glob("[a-z]*.py")} == set(cards())
    for name, card in cards().items():
        assert Card.of(type(make(name)[0])) == card
        assert card.explanation and card.citation
        assert set(re.findall(r"<(\w+)>", card.formula)) <= card.hyperparameters.keys()


def test_go_has_its_public_shape():
    loss, features, labels = GOLoss(10, 3), torch.randn(8, 3), torch.arange(8)
    assert {name: tuple(each.shape) for name, each in loss.named_parameters()} == {
        "weight": (10, 3),
        "log_sigma": (10,),
    }
    terms = loss.terms(features, labels)
    assert list(terms) == ["tangential", "radial"]
    assert torch.allclose(loss(features, labels), terms["tangential"] + terms["radial"])
    assert loss.predict(5 * loss.weight).tolist() == list(range(10))


@pytest.mark.parametrize("name", cards())
def test_gradcheck(name):
    loss, features, labels = make(name)
    assert torch.autograd.gradcheck(lambda x: loss(x, labels), features.requires_grad_())


def test_gradcheck_of_gos_parameters_and_the_radius_is_a_target():
    loss, features, labels = make("go")
    assert torch.autograd.gradcheck(lambda _: loss(features, labels), loss.log_sigma)
    assert torch.autograd.gradcheck(lambda _: loss.terms(features, labels)["tangential"], loss.weight)
    assert torch.autograd.grad(loss.terms(features, labels)["radial"], loss.weight, allow_unused=True) == (None,)


@given(st.integers(2, 40), st.floats(1, 100), st.floats(0.001, 2), st.floats(0.01, 100))
def test_gos_two_gradients_are_orthogonal(dimensions, alpha, lam, scale):
    loss, features, labels = make("go", dimensions, alpha=alpha, lam=lam)
    x = (scale * features).requires_grad_()
    tangential, radial = (torch.autograd.grad(term, x)[0] for term in loss.terms(x, labels).values())
    outwards = torch.nn.functional.normalize(x)
    assert tangential.abs().max() > 0 and radial.abs().max() > 0
    assert (tangential * outwards).sum(1).abs().max() < 1e-9 * tangential.abs().max()
    assert torch.allclose(radial, (radial * outwards).sum(1, keepdim=True) * outwards)


@pytest.mark.parametrize("name", cards())
def test_finite_at_zero_norm_cosine_one_and_every_sliders_ends(name):
    card = cards()[name]
    for values in [
        {},
        *({key: hyperparameter.stops[end]} for key, hyperparameter in card.hyperparameters.items() for end in (0, -1)),
    ]:
        loss = build_loss(parse_config({"loss": name, **values}), 10)
        marks = loss.marks()
        own = marks.get("directions", marks.get("centers")).detach()
        features = torch.cat([0 * own, own, -own, own, 1e-20 * own, 1e4 * own]).requires_grad_()
        value = loss(features, torch.arange(60) % 10)
        value.backward()
        assert value.isfinite() and all(each.grad.isfinite().all() for each in [features, *loss.parameters()]), values


@pytest.mark.parametrize(("name", "hyperparameter"), HYPERPARAMETERS_BY_LOSS)
def test_every_setting_changes_the_gradient_and_never_the_prediction(name, hyperparameter):
    loss, features, labels = make(name)
    before, predicted = gradient(loss, features, labels), loss.predict(features)
    stops = cards()[name].hyperparameters[hyperparameter].stops
    setattr(loss, hyperparameter, stops[0] if getattr(loss, hyperparameter) == stops[-1] else stops[-1])
    assert not torch.allclose(gradient(loss, features, labels), before)
    assert torch.equal(loss.predict(features), predicted)


def test_centres_move_at_a_rate_that_ignores_lambda():
    moved = []
    for lam in (0, 1):
        loss, features, labels = make("center", lam=lam)
        start = loss.centers.clone()
        loss.train()(features, labels)
        moved.append(loss.centers - start)
    assert moved[0].abs().min() > 0 and torch.equal(*moved)


def test_the_cap_shortens_long_gradients_and_keeps_their_direction():
    features = torch.zeros(3, 2, requires_grad=True)
    (cap_gradient(features, 2.5) * torch.tensor([[30.0, 40], [0.3, 0.4], [0, 0]])).sum(1).mean().backward()
    assert torch.allclose(3 * features.grad, torch.tensor([[1.5, 2], [0.3, 0.4], [0, 0]]))
