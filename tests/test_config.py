import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from goviz import GovizError
from goviz.config import Config, parse_config
from goviz.config.cards import cards
from goviz.config.defaults import RECIPES
from goviz.config.schema import HYPERPARAMETERS


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"alpha": 0}, "alpha must be a number from 1 to 100"),
        ({"lam": "nan"}, "lam must be a number from 0 to 2"),
        ({"lr": "inf"}, "lr must be a number from 0 to 1"),
        ({"epochs": "2.5"}, "epochs must be a whole number from 1 to 1000"),
        ({"lamb": 1}, "must be one of alpha, lam, .* Did you mean lam"),
        ({"loss": "softmax", "alpha": 3}, "a setting for Soft-max"),
        ({"loss": "mine.py:Loss"}, "loss must be one of go, softmax"),
        ({"dataset": "mnsit"}, "dataset must be one of mnist, fashion-mnist"),
    ],
)
def test_a_bad_value_is_named_with_its_range(given, message):
    with pytest.raises(GovizError, match=message):
        parse_config(given)


@given(st.sampled_from([*HYPERPARAMETERS, "alpha", "lam", "dataset", "loss"]), st.text() | st.floats() | st.integers())
def test_any_value_is_either_in_range_or_refused(name, value):
    try:
        config = parse_config({name: value})
    except GovizError as error:
        assert name in str(error)
    else:
        hyperparameters = config.card.hyperparameters | HYPERPARAMETERS
        assert all(
            hyperparameter.stops[0] <= config[key] <= hyperparameter.stops[-1]
            for key, hyperparameter in hyperparameters.items()
        )


@given(st.sampled_from(list(cards())), st.sampled_from(list(RECIPES)), st.data())
def test_settings_survive_json_and_their_shortest_form(loss, recipe, data):
    values = {
        name: data.draw(st.sampled_from(hyperparameter.stops))
        for name, hyperparameter in (cards()[loss].hyperparameters | HYPERPARAMETERS).items()
    }
    network = "timm/resnet18" if values["finetune"] else "samplenet"
    values |= {"hidden": 0, "side_head": 0} if values["finetune"] else {}
    config = parse_config({"loss": loss, "recipe": recipe, "network": network, **values})
    assert Config.from_json(json.loads(json.dumps(config.to_json()))) == config
    assert parse_config(config.overrides()) == config


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ({"loss": "GO", "dataset": "MNIST", "lambda": 0.3}, {"lam": 0.3}),
        ({"Loss": "L-GM", "λ": 1, "Learning rate": 0.1}, {"loss": "lgm", "lam": 1, "lr": 0.1}),
        ({"α": 5, "batch-size": 8, "recipe": "Paper"}, {"alpha": 5, "batch_size": 8, "recipe": "paper"}),
        ({"dataset": "CIFAR-10", "network": "ResNet-20"}, {"dataset": "cifar10", "network": "resnet20"}),
    ],
)
def test_names_are_taken_as_meant(typed, meant):
    assert parse_config(typed).overrides() == meant


@pytest.mark.parametrize(("name", "typo", "right"), [("loss", "centre", "center"), ("dataset", "mnsit", "mnist")])
def test_a_near_miss_gets_a_suggestion(name, typo, right):
    with pytest.raises(GovizError, match=f"Did you mean {right}"):
        parse_config({name: typo})


def test_a_data_dir_that_would_be_ignored_is_refused(tmp_path, goviz):
    for command in (["train"], ["train", "--dataset", tmp_path], ["sweep", "table2"]):
        code, _, message = goviz(*command, "--data-dir", tmp_path)
        assert code == 2 and f"use --dataset {tmp_path}" in message
