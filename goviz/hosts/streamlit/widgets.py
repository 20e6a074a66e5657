"""The widgets of `goviz/web`, as Streamlit elements. What they show comes from the service, not from redraws."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import streamlit as st

from goviz import GovizError
from goviz.config import Config
from goviz.figures.exports import FORMATS
from goviz.figures.palette import FORCE_COLORS
from goviz.hosts.streamlit import visit
from goviz.hosts.streamlit.routes import WEB_URL
from goviz.protocol.basics import Message, Role
from goviz.protocol.calls import Nothing
from goviz.protocol.scenes import StageView
from goviz.protocol.widgets import ChartOptions, Shown, StageOptions
from goviz.runs import Run
from goviz.runs.commands import wanted_config
from goviz.runs.store import find_run

FIRST_SCREEN = "calc(100vh - 4.6rem)"
_LOADER = f"""
export default function (component) {{
  const host = import(location.origin + "{WEB_URL}/streamlit.js");
  host.then(({{ render }}) => render(component));
  return () => host.then(({{ remove }}) => remove(component));
}}
"""


class OnStage(NamedTuple):
    runs: list[Run]
    steered: Run
    step: int | None  # of the steered run's picture, if that is in its past
    unknown: str  # as in a view

    def sliders(self) -> Config:
        """The config that the sliders show at this moment."""
        if self.step is None:
            return wanted_config(self.steered)
        return self.steered.config_of(self.steered.frame(self.step))


def widget(name: str, options: Message | None = None, key: str = "", **callbacks: Any) -> Any:
    data = {"widget": name, "options": msgspec.to_builtins(options or Nothing()), "redraw": time.time()}
    return _component()(key=f"{visit.current().page} {name} {key}", data=data, **callbacks)


def stage(runs: Sequence[Run], role: Role, height: str = FIRST_SCREEN) -> OnStage | None:
    """One panel a run, unless the address names others.

    Returns what it shows, once it has said so, and for as long as those runs are there.
    """
    view = StageView(term="off" if len(runs) > 1 else "all")
    options = StageOptions([run.id for run in runs], view, FORCE_COLORS, FORMATS, height, role)
    if told := widget("stage", options, on_shown_change=lambda: None).shown:
        shown = msgspec.convert(told, Shown)
        with suppress(GovizError):  # the stage names a run that has been deleted
            found = [find_run(run_id) for run_id in shown.runs]
            return OnStage(found, find_run(shown.steered), shown.step, shown.unknown)
    return None


def chart(key: str, height: str, **source: Any) -> None:
    widget("chart", ChartOptions(height, **source), key)


@st.cache_resource(show_spinner=False)
def _component() -> Any:
    return st.components.v2.component("goviz", js=_LOADER, isolate_styles=False)
