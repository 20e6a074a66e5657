"""Widgets for settings."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from goviz.config import Config
from goviz.config.cards import cards
from goviz.config.defaults import DATASETS, DEVICES, NETWORKS, RECIPES
from goviz.config.hyperparameters import Hyperparameter
from goviz.config.schema import HYPERPARAMETERS
from goviz.ui import address, own_images
from goviz.ui.binding import bound
from goviz.ui.text import plain


def select(
    label: str, choices: Iterable[str], name: str, value: str, on_change: Callable[[str], object], **options: Any
) -> None:
    choices = list(dict.fromkeys([*choices, value]))
    binding: dict[str, Any] = bound(name, value, on_change, "index") | {"index": choices.index(value)}
    st.selectbox(label, choices, **binding, **options)


def sliders(
    hyperparameters: Mapping[str, Hyperparameter], config: Config, key: str, on_change: Callable[[str, Any], object]
) -> None:
    for name, hyperparameter in hyperparameters.items():
        label, value, report = plain(hyperparameter.label), config[name], partial(on_change, name)
        if hyperparameter.whole and hyperparameter.stops == (0, 1):
            st.toggle(label, help=plain(hyperparameter.help), **bound(f"{key}-{name}", bool(value), report))
        else:
            low, high = hyperparameter.stops[0], hyperparameter.stops[-1]
            between = (
                []
                if len(hyperparameter.stops) > 2
                else [round(low + (high - low) * k / 20, 0 if hyperparameter.whole else 6) for k in range(20)]
            )
            options = sorted({float(stop) for stop in (*hyperparameter.stops, *between, value)})
            binding = bound(f"{key}-{name}", float(value), report)
            st.select_slider(label, options, format_func="{:g}".format, help=plain(hyperparameter.help), **binding)


def loss_chooser(key: str, value: str, on_change: Callable[[str], object], **options: Any) -> None:
    select("Loss", cards(), key, value, on_change, format_func=lambda name: cards()[name].title, **options)


def formula(config: Config) -> None:
    card = config.card
    if card.formula:
        # A stored run brings its own card, and a dollar sign in it would end the formula and begin Markdown.
        st.latex(rf"\begin{{aligned}}{card.formula_with(config.loss_values).replace('$', '')}\end{{aligned}}")
    st.caption(f"{plain(card.explanation)} {f'*{plain(card.citation)}*' if card.citation else ''}")


def training_settings(config: Config, dataset: str, left_out: tuple[str, ...] = ()) -> None:
    """Everything about the next run but its loss. `dataset` is what was asked for, even if it is not there."""
    with st.popover("Settings", icon=":material/tune:"), st.container(width=620):
        choices = {"recipe": RECIPES, "dataset": DATASETS, "network": NETWORKS, "device": DEVICES}
        for column, (name, valid) in zip(st.columns(4), choices.items(), strict=True):
            value, put = dataset if name == "dataset" else config[name], partial(address.put, name)
            with column:
                select(name.capitalize(), valid, f"next-{name}", value, put, format_func=lambda text: Path(text).name)
        own_images.chooser(dataset, config)
        columns = st.columns(4)
        for place, name in enumerate(name for name in HYPERPARAMETERS if name not in left_out):
            # No bounds on the widget: `parse` has the one message that names the setting and its range.
            hyperparameter, kind = HYPERPARAMETERS[name], int if HYPERPARAMETERS[name].whole else float
            columns[place % 4].number_input(
                hyperparameter.label,
                step=1 if hyperparameter.whole else 0.1,
                format="%d" if hyperparameter.whole else "%g",
                help=f"{hyperparameter.help} `{name}` is {hyperparameter.range}.",
                **bound(f"next-{name}-number", kind(config[name]), partial(address.put, name)),
            )


def class_picker(class_names: list[str]) -> None:
    if len(class_names) > 10:
        picked = [k for k in address.read_classes() if k < len(class_names)][:10]
        st.multiselect(
            "Classes in colour",
            range(len(class_names)),
            format_func=class_names.__getitem__,
            max_selections=10,
            placeholder="The first ten",
            **bound("classes", picked, lambda picked: address.put("classes", ",".join(map(str, picked))), "default"),
        )
