"""The line-up of the next race. In the address, each entrant is a loss and its values: `go` or `go:lam=0,alpha=10`."""

import uuid
from contextlib import suppress
from typing import NamedTuple

import streamlit as st

from goviz import GovizError
from goviz.config import Config, parse_config
from goviz.config.cards import cards
from goviz.config.hyperparameters import Hyperparameter
from goviz.config.parsing import choose_loss, choose_setting
from goviz.hosts.streamlit import visit
from goviz.hosts.streamlit.settings import Settings
from goviz.hosts.streamlit.text import plain, problem
from goviz.lessons.catalog import SHOWCASE

MOST_ENTRANTS = 16
SEEDS = Hyperparameter("Seeds", (1, 5), whole=True)


class Entry(NamedTuple):
    """An entrant as it arrived or was added. Its fields have its values from then on."""

    key: str
    loss: str
    values: dict[str, str]


def popover(shared: Settings) -> tuple[list[Config], int]:
    """The entrants, and how many seeds each runs for."""
    stay = visit.current()
    asked = (stay.arrival.get("entrant") or SHOWCASE)[:MOST_ENTRANTS]
    entries: list[Entry] = stay.kept.setdefault("entrants", [_entry(text) for text in asked if text != "none"])
    opened = st.popover("Entrants", icon=":material/groups:", width="stretch", key="entrants", on_change="rerun")
    line_up, texts = [], []
    with opened, st.container(width=660, gap="xsmall"):
        seeds = _seeds(shared)
        common = shared.config.overrides(with_loss=False)
        if "lr" in shared.asked:  # one loss's default is not another's
            common["lr"] = shared.config.lr
        for entry in entries:
            values = _fields(entry, entries, shared.config.feature_dim)
            texts.append(
                f"{entry.loss}:{','.join(f'{name}={text}' for name, text in values.items())}".removesuffix(":")
            )
            try:
                line_up.append(parse_config(common | values | {"loss": entry.loss}))
            except GovizError as error:
                shared.problems.append(str(error))
                if opened.open:
                    problem(str(error))
        _adders(entries)
    shared.is_open |= bool(opened.open)
    stay.keep_in_address("entrant", *(() if texts == list(SHOWCASE) else texts or ["none"]))
    return line_up, seeds


def _entry(text: str) -> Entry:
    loss, _, pairs = text.partition(":")
    values = {name: value for name, _, value in (pair.partition("=") for pair in pairs.split(",") if pair)}
    with suppress(GovizError):  # it stays as it was given, to be named and removed
        loss = choose_loss(loss)
        values = {choose_setting("", name, cards()[loss].hyperparameters): value for name, value in values.items()}
    return Entry(uuid.uuid4().hex, loss, values)


def _fields(entry: Entry, entries: list[Entry], dimensions: int) -> dict[str, str]:
    card, values = cards().get(entry.loss), dict(entry.values)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.markdown(f"**{plain(card.title if card else entry.loss)}**", width=80)
        for name, hyperparameter in card.hyperparameters.items() if card else ():
            assert card
            default = f"{card.defaults_in(dimensions)[name]:g}" + ", or auto" * hyperparameter.auto
            values[name] = st.text_input(
                plain(hyperparameter.at_the_start),
                values.get(name, ""),
                key=f"{entry.key} {name}",
                placeholder=default,
                width=80 if hyperparameter.is_switch else 140,
            )
        st.space("stretch")
        st.button("Remove", f"{entry.key} remove", on_click=_remove, args=(entries, entry), type="tertiary")
    return {name: text.strip() for name, text in values.items() if text.strip()}


def _remove(entries: list[Entry], entry: Entry) -> None:
    entries[:] = [each for each in entries if each != entry]


def _adders(entries: list[Entry]) -> None:
    def add(loss: str) -> None:
        entries.append(_entry(loss))

    st.caption("Add an entrant. A loss may enter twice, with other values.")
    with st.container(horizontal=True, gap="xxsmall"):
        for loss, card in cards().items():
            full = len(entries) >= MOST_ENTRANTS
            st.button(plain(f"+ {card.title}"), f"add {loss}", on_click=add, args=(loss,), disabled=full)


def _seeds(shared: Settings) -> int:
    stay, counts = visit.current(), [str(count) for count in range(1, 1 + int(SEEDS.stops[-1]))]
    given = stay.given("seeds") or counts[0]
    choices = list(dict.fromkeys([*counts, given]))  # a wrong one too, so that it can be seen and mended
    chosen = st.segmented_control(
        "Seeds for each entrant", choices, default=given, required=True, format_func=plain, key="seeds"
    )
    stay.keep_in_address("seeds", "" if chosen == counts[0] else chosen)
    try:
        return int(SEEDS.parse("seeds", chosen))
    except GovizError as error:
        shared.problems.append(str(error))
        return 1
