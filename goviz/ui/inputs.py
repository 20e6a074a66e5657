"""Widgets for settings. Each shows a value that lives elsewhere, in the address or in a run, and reports changes."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from goviz.datasets.archives import unpack
from goviz.datasets.folders import list_classes
from goviz.settings import DATASETS, DEVICES, NETWORKS, RECIPES, Settings
from goviz.settings.cards import cards
from goviz.settings.knobs import TRAINING_KNOBS, Knob
from goviz.ui import address
from goviz.ui.text import plain, problems_shown


def bound(name: str, value: Any, on_change: Callable[[Any], object], given_as: str = "value") -> dict[str, Any]:
    """Arguments that tie a widget to `value`, which it takes as its argument `given_as`.

    A value that has changed elsewhere gets a new widget. Streamlit sends a value set through its session state only
    once, and a browser that misses that redraw would report the one it still has as the user's choice.
    """
    keys, known = (st.session_state.setdefault(each, {}) for each in ("widget keys", "known values"))
    if name not in keys or st.session_state.get(keys[name]) != value:  # otherwise it stays, so that a drag goes on
        keys[name] = f"bound-{name}-{len(known)}"
    key = keys[name]
    known[key] = value

    def report() -> None:
        if st.session_state[key] != known[key]:  # after an interrupted rerun, Streamlit also reports unchanged widgets
            known[key] = st.session_state[key]
            with problems_shown():
                on_change(known[key])

    return {"key": key, "on_change": report, given_as: value}


def select(
    label: str, choices: Iterable[str], name: str, value: str, on_change: Callable[[str], object], **options: Any
) -> None:
    choices = list(dict.fromkeys([*choices, value]))
    binding: dict[str, Any] = bound(name, value, on_change, "index") | {"index": choices.index(value)}
    st.selectbox(label, choices, **binding, **options)


def sliders(knobs: Mapping[str, Knob], settings: Settings, key: str, on_change: Callable[[str, Any], object]) -> None:
    for name, knob in knobs.items():
        label, value, report = plain(knob.label), settings[name], partial(on_change, name)
        if knob.whole and knob.stops == (0, 1):
            st.toggle(label, help=plain(knob.help), **bound(f"{key}-{name}", bool(value), report))
        else:
            low, high = knob.stops[0], knob.stops[-1]
            between = (
                []
                if len(knob.stops) > 2
                else [round(low + (high - low) * k / 20, 0 if knob.whole else 6) for k in range(20)]
            )
            options = sorted({float(stop) for stop in (*knob.stops, *between, value)})
            binding = bound(f"{key}-{name}", float(value), report)
            st.select_slider(label, options, format_func="{:g}".format, help=plain(knob.help), **binding)


def loss_chooser(key: str, value: str, on_change: Callable[[str], object], **options: Any) -> None:
    select("Loss", cards(), key, value, on_change, format_func=lambda name: cards()[name].title, **options)


def formula(settings: Settings) -> None:
    card = settings.card
    if card.formula:
        # A stored run brings its own card, and a dollar sign in it would end the formula and begin Markdown.
        st.latex(rf"\begin{{aligned}}{card.formula_with(settings.values).replace('$', '')}\end{{aligned}}")
    st.caption(f"{plain(card.explanation)} {f'*{plain(card.citation)}*' if card.citation else ''}")


def training_settings(settings: Settings, left_out: tuple[str, ...] = ()) -> None:
    """Everything about the next run but its loss."""
    with st.popover("Settings", icon=":material/tune:"), st.container(width=620):
        choices = {"recipe": RECIPES, "dataset": DATASETS, "network": NETWORKS, "device": DEVICES}
        for column, (name, valid) in zip(st.columns(4), choices.items(), strict=True):
            value, put = getattr(settings, name), partial(address.put, name)
            with column:
                select(name.capitalize(), valid, f"next-{name}", value, put, format_func=lambda text: Path(text).name)
        _own_images(settings)
        columns = st.columns(4)
        for place, name in enumerate(name for name in TRAINING_KNOBS if name not in left_out):
            # No bounds on the widget: `Knob.parse` has the one message that names the setting and its range.
            knob, kind = TRAINING_KNOBS[name], int if TRAINING_KNOBS[name].whole else float
            columns[place % 4].number_input(
                knob.label,
                step=1 if knob.whole else 0.1,
                format="%d" if knob.whole else "%g",
                help=f"{knob.help} `{name}` is {knob.range}.",
                **bound(f"next-{name}-number", kind(settings[name]), partial(address.put, name)),
            )


def _own_images(settings: Settings) -> None:
    def take_upload() -> None:
        if upload := st.session_state["upload"]:
            with problems_shown():
                list_classes(folder := unpack(upload, upload.name))  # to name a fault now, rather than at Train
                address.put("dataset", folder)

    left, right = st.columns(2)
    left.file_uploader("Your own images: a zip with one folder a class", "zip", key="upload", on_change=take_upload)
    own = "" if settings.dataset in DATASETS else settings.dataset
    right.text_input("Or their folder", **bound("next-folder", own, partial(address.put, "dataset")))
    binding = bound("next-copy", settings.data_dir, partial(address.put, "data_dir"))
    right.text_input("Your copy of a published data set", placeholder="Leave empty to download it", **binding)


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
