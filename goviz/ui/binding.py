"""Widgets that show a value which lives elsewhere, in the address or in a run, and report changes."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from goviz.ui.text import problems_shown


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
