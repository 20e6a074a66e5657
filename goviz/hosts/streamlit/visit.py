"""One stay on one page.

Python reads the address once, on arrival, to fill in the forms, and never writes it. The forms then own their values,
and the browser keeps those in the address.
"""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from goviz.protocol.widgets import Forms
from goviz.runs import Run


@dataclass
class Visit:
    page: str
    arrival: dict[str, list[str]]  # the query parameters
    parameters: dict[str, list[str]] = field(default_factory=dict)  # the forms' values
    opened: list[str] = field(default_factory=list)
    panel: int = 1
    opening: str = ""
    # What a form keeps between redraws. Streamlit may cut a redraw short at any use of its own session state.
    kept: dict[str, Any] = field(default_factory=dict)

    def given(self, name: str) -> str:
        return self.arrival.get(name, [""])[-1]

    def keep_in_address(self, name: str, *texts: str) -> None:
        self.parameters[name] = [text for text in texts if text]

    def open(self, runs: Sequence[Run], panel: int = 1) -> None:
        """Put these on the stage."""
        self.opened, self.panel, self.opening = [run.id for run in runs], panel, uuid.uuid4().hex

    @property
    def forms(self) -> Forms:
        return Forms(self.parameters, self.opened, self.panel, self.opening)


def arrive(page: str) -> None:
    if "visit" not in st.session_state or current().page != page:
        st.session_state["visit"] = Visit(page, {name: st.query_params.get_all(name) for name in st.query_params})


def current() -> Visit:
    return st.session_state["visit"]
