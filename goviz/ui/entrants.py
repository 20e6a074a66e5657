"""The line-up of the next race. In the address, each entrant is a loss and its values: `go` or `go:lam=0,alpha=10`."""

from functools import partial
from typing import Any

import streamlit as st

from goviz.config import Config, parse_config
from goviz.config.cards import cards
from goviz.lessons.catalog import SHOWCASE
from goviz.ui import address, inputs
from goviz.ui.binding import bound
from goviz.ui.text import problems_shown

MOST_ENTRANTS = 16


def read(shared: Config) -> list[Config]:
    entrants = []
    for text in (st.query_params.get_all("entrant") or SHOWCASE)[:MOST_ENTRANTS]:
        loss, _, values = text.partition(":")
        own = {name: value for name, _, value in (pair.partition("=") for pair in values.split(",") if pair)}
        with problems_shown():
            if loss != "none":
                entrants.append(parse_config(own | shared.overrides(with_loss=False) | {"loss": loss}))
    return entrants


def chooser(entrants: list[Config]) -> None:
    texts = [_text(entrant) for entrant in entrants]

    def choose(losses: list[str]) -> None:
        kept = [text for text, entrant in zip(texts, entrants, strict=True) if entrant.loss in losses]
        _write(kept + [loss for loss in losses if all(entrant.loss != loss for entrant in entrants)])

    chosen = list(dict.fromkeys(entrant.loss for entrant in entrants))
    titles = {name: card.title for name, card in cards().items()}
    binding = bound("entrants", chosen, choose, "default")
    st.pills("Losses to race", titles, selection_mode="multi", format_func=titles.__getitem__, wrap=True, **binding)


def values_form(entrants: list[Config]) -> None:
    texts = [_text(entrant) for entrant in entrants]

    def change(place: int, name: str, value: float) -> None:
        _write([*texts[:place], _text(entrants[place], **{name: float(value)}), *texts[place + 1 :]])

    with st.popover("Entrants", disabled=not entrants), st.container(width=620):
        for place, entrant in enumerate(entrants):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(f"**{entrant.card.title}**", width=90)
                inputs.sliders(
                    entrant.card.hyperparameters, entrant, f"entrant-{place}-{entrant.loss}", partial(change, place)
                )
                again, without = [*texts[: place + 1], *texts[place:]], [*texts[:place], *texts[place + 1 :]]
                st.button("Twice", f"twice-{place}", "Enter it again, to give it other values.", _write, (again,))
                st.button("Remove", f"remove-{place}", on_click=_write, args=(without,))


def _text(entrant: Config, **changed: Any) -> str:
    values = {name: value for name, value in entrant.overrides().items() if name in entrant.loss_values} | changed
    return f"{entrant.loss}:{','.join(f'{name}={value:g}' for name, value in values.items())}".removesuffix(":")


def _write(texts: list[str]) -> None:
    address.put("entrant", texts[:MOST_ENTRANTS] or ["none"])
