import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from goviz import GovizError
from goviz.settings import RECIPES, Settings
from goviz.settings.cards import cards
from goviz.settings.knobs import TRAINING_KNOBS


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"alpha": 0}, "alpha must be a number from 1 to 100"),
        ({"lam": "nan"}, "lam must be a number from 0 to 2"),
        ({"lr": "inf"}, "lr must be a number from 0 to 1"),
        ({"epochs": "2.5"}, "epochs must be a whole number from 1 to 1000"),
        ({"lambda": 1}, "must be one of alpha, lam, "),
        ({"loss": "softmax", "alpha": 3}, "a setting for Soft-max"),
        ({"loss": "mine.py:Loss"}, "loss must be one of go, softmax"),
        ({"dataset": "mnsit"}, "dataset must be one of mnist, fashion-mnist"),
    ],
)
def test_a_bad_value_is_named_with_its_range(given, message):
    with pytest.raises(GovizError, match=message):
        Settings.parse(given)


@given(st.sampled_from([*TRAINING_KNOBS, "alpha", "lam", "dataset", "loss"]), st.text() | st.floats() | st.integers())
def test_any_value_is_either_in_range_or_refused(name, value):
    try:
        settings = Settings.parse({name: value})
    except GovizError as error:
        assert name in str(error)
    else:
        knobs = settings.card.knobs | TRAINING_KNOBS
        assert all(knob.stops[0] <= settings[key] <= knob.stops[-1] for key, knob in knobs.items())


@given(st.sampled_from(list(cards())), st.sampled_from(list(RECIPES)), st.data())
def test_settings_survive_json_and_their_shortest_form(loss, recipe, data):
    values = {
        name: data.draw(st.sampled_from(knob.stops)) for name, knob in (cards()[loss].knobs | TRAINING_KNOBS).items()
    }
    settings = Settings.parse({"loss": loss, "recipe": recipe, **values})
    assert Settings.from_json(json.loads(json.dumps(settings.to_json()))) == settings
    assert Settings.parse(settings.departures()) == settings
