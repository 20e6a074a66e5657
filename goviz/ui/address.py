"""The page's state lives in its URL, so a refresh, a second tab or a shared link finds it again."""

from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlencode

import streamlit as st

from goviz.config import Config, parse_config
from goviz.config.cards import cards
from goviz.config.choices import choose
from goviz.config.defaults import takes_data_dir
from goviz.config.hyperparameters import Hyperparameter
from goviz.config.schema import HYPERPARAMETERS, NAMED_SETTINGS
from goviz.runs import Run
from goviz.runs.store import find_run
from goviz.ui.text import problems_shown

VIEW_CHOICES = {
    "space": ("plane", "unrolled", "umap"),
    "split": ("test", "train"),
    "term": ("all", "off", *"0123456789"),
}
VIEW_NUMBERS = {"at": Hyperparameter("", (0, 2000)), "focus": Hyperparameter("", (0, 10**8), whole=True)}
SWITCH = Hyperparameter("", (0, 1), whole=True)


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
            (run := find_run(run_id)).config()  # so that a damaged run is named here, and the page goes on
            runs.append(run)
    return runs


def read_number(name: str, hyperparameter: Hyperparameter, default: Any) -> Any:
    with problems_shown():
        return hyperparameter.parse(name, st.query_params[name]) if name in st.query_params else default
    return default


def loss_hyperparameter_names() -> set[str]:
    return {name for card in cards().values() for name in card.hyperparameters}


class NextRun(NamedTuple):
    config: Config
    dataset: str  # as asked for
    has_dataset: bool  # if not, the config's is only the default, and nothing may train on it


def read_next_run(base: Mapping[str, Any]) -> NextRun:
    """`base` with the address's settings on top. Each one that is wrong is named, and left out."""
    other_loss = st.query_params.get("loss") not in (None, base.get("loss", Config.loss))
    of_losses = loss_hyperparameter_names()
    asked = {name: value for name, value in base.items() if not (other_loss and name in of_losses)}
    asked |= st.query_params.to_dict()
    given: dict[str, Any] = {}
    for name in (*NAMED_SETTINGS, *HYPERPARAMETERS, *sorted(of_losses)):
        if name in asked and (name != "data_dir" or takes_data_dir(parse_config(given).dataset)):
            with problems_shown():
                parse_config(given | {name: asked[name]})
                given[name] = asked[name]
    config = parse_config(given)
    if "dataset" in asked and "dataset" not in given:
        return NextRun(config, asked["dataset"], has_dataset=False)
    return NextRun(config, config.dataset, has_dataset=True)


def read_view(defaults: Mapping[str, Any]) -> dict[str, Any]:
    view = dict(defaults)
    for name in view.keys() & st.query_params.keys():
        if name in VIEW_CHOICES:
            with problems_shown():
                view[name] = choose(name, st.query_params[name], VIEW_CHOICES[name])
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
