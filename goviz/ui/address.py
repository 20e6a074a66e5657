"""The page's state lives in its URL, so a refresh, a second tab or a shared link finds it again."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from goviz.runs import Run
from goviz.settings import NAMED_DEFAULTS, Settings, require_choice
from goviz.settings.cards import cards
from goviz.settings.knobs import TRAINING_KNOBS, Knob
from goviz.ui.text import problems_shown

VIEW_CHOICES = {
    "space": ("plane", "unrolled", "umap"),
    "split": ("test", "train"),
    "term": ("all", "off", *"0123456789"),
}
VIEW_NUMBERS = {"at": Knob("", (0, 2000)), "focus": Knob("", (0, 10**8), whole=True)}
SWITCH = Knob("", (0, 1), whole=True)


def put(name: str, value: object) -> None:
    if value is None or value == "" or value == []:
        st.query_params.pop(name, None)
    else:
        st.query_params[name] = (
            value if isinstance(value, list) else str(int(value) if isinstance(value, bool) else value)
        )


def query() -> str:
    return urlencode({name: st.query_params.get_all(name) for name in st.query_params}, doseq=True)


def open_runs(runs: list[Run]) -> None:
    put("run", [run.id for run in runs])
    for name in VIEW_NUMBERS:
        put(name, None)


def read_runs() -> list[Run]:
    runs = []
    for run_id in dict.fromkeys(st.query_params.get_all("run")):
        with problems_shown():
            (run := Run.find(run_id)).settings()  # so that a damaged run is named here, and the page goes on
            runs.append(run)
    return runs


def read_number(name: str, knob: Knob, default: Any) -> Any:
    with problems_shown():
        return knob.parse(name, st.query_params[name]) if name in st.query_params else default
    return default


def loss_knob_names() -> set[str]:
    return {name for card in cards().values() for name in card.knobs}


def read_settings(base: Mapping[str, Any]) -> Settings:
    """`base` with the address's settings on top. Each one that is wrong is named, and left out."""
    given: dict[str, Any] = {}
    other_loss = st.query_params.get("loss") not in (None, base.get("loss", NAMED_DEFAULTS["loss"]))
    for name in (*NAMED_DEFAULTS, *TRAINING_KNOBS, *sorted(loss_knob_names())):
        inherited = None if other_loss and name in loss_knob_names() else base.get(name)
        if (value := st.query_params.get(name, inherited)) is not None:
            with problems_shown():
                Settings.parse(given | {name: value})
                given[name] = value
    return Settings.parse(given)


def read_view(defaults: Mapping[str, Any]) -> dict[str, Any]:
    view = dict(defaults)
    for name in view.keys() & st.query_params.keys():
        if name in VIEW_CHOICES:
            with problems_shown():
                require_choice(name, st.query_params[name], VIEW_CHOICES[name])
                view[name] = st.query_params[name]
        elif name == "classes":
            view[name] = ",".join(map(str, read_classes()))
        else:
            view[name] = read_number(name, VIEW_NUMBERS.get(name, SWITCH), view[name])
    return view


def read_classes() -> list[int]:
    return [int(k) for k in st.query_params.get("classes", "").split(",") if k.isdecimal() and len(k) < 6]


def write_view(view: Mapping[str, Any], defaults: Mapping[str, Any]) -> None:
    for name in defaults.keys() - {"classes"}:
        put(name, None if view[name] == defaults[name] else view[name])
