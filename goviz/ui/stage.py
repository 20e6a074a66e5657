"""The stage and its charts, as Streamlit elements. What they show comes from `routes`, not from reruns."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from goviz.figures.overview import DEFAULT_VIEW, FORCE_COLORS, milestone
from goviz.runs import Run
from goviz.ui import address
from goviz.ui.routes import STATIC_URL
from goviz.ui.shell import status_shown

FIRST_SCREEN = "calc(100vh - 4.6rem)"
_BRIDGE = f"""
export default function (component) {{
  const bridge = import(location.origin + "{STATIC_URL}/component.js");
  bridge.then(({{ render }}) => render(component));
  return () => bridge.then(({{ remove }}) => remove(component));
}}
"""


@st.cache_resource(show_spinner=False)
def _component() -> Any:
    return st.components.v2.component("goviz", js=_BRIDGE, isolate_styles=False)


def widget(name: str, key: str, data: dict[str, Any], **callbacks: Any) -> None:
    _component()(key=key, data={"widget": name, **data}, **callbacks)


def stage(
    runs: Sequence[Run],
    height: str = FIRST_SCREEN,
    autoplay: bool = False,
    bare: bool = False,
    titles: Sequence[str] = (),
    **defaults: Any,
) -> None:
    """One panel a run. `defaults` are the view's switches where the address does not set them."""
    defaults = DEFAULT_VIEW | ({"term": "off"} if len(runs) > 1 else {}) | defaults
    data = {
        "runs": [run.id for run in runs],
        "milestones": [milestone(run, status_shown(run)) for run in runs],
        "address": address.query(),
        "view": address.read_view(defaults),
        "forceColors": FORCE_COLORS,
        "height": height,
        "autoplay": autoplay,
        "bare": bare,
        "titles": list(titles),
    }

    def keep_view() -> None:
        address.write_view(st.session_state["stage"]["view"], defaults)

    widget("stage", "stage", data, on_view_change=keep_view, on_milestone_change=lambda: None)


def chart(key: str, height: str = "20rem", **source: Any) -> None:
    """A finished `figure`, or the `kind` and `runs` of one that follows the stage."""
    widget("chart", f"chart-{key}", {"height": height, **source})
