"""Choose stored runs to put side by side."""

import streamlit as st

from goviz.geometry.comparison import UNLIKE_IMAGES, on_same_images
from goviz.hosts.streamlit import visit
from goviz.hosts.streamlit.text import problem, problems_shown
from goviz.hosts.streamlit.widgets import OnStage
from goviz.paths import RECORDED
from goviz.phrases import some
from goviz.protocol.calls import Row
from goviz.runs import State
from goviz.runs.store import find_run, list_runs
from goviz.service.listing import row_of


def button(on_stage: OnStage | None) -> None:
    if st.button("Stored runs", disabled=not on_stage) and on_stage:
        offered = labels()
        # The recorded runs that the page opens with would rule out every run on other images.
        kept = [] if all(run.recorded for run in on_stage.runs) else [run.id for run in on_stage.runs]
        _dialog(offered, [run_id for run_id in kept if run_id in offered])


def labels() -> dict[str, str]:
    """By id, the newest first."""
    rows = map(row_of, list_runs() + list_runs(RECORDED))
    return {row.id: _label(row) for row in rows if row.state != State.UNREADABLE}


def _label(row: Row) -> str:
    accuracy = "" if row.accuracy is None else f"{row.accuracy:.1%}"
    return " · ".join(filter(None, [row.name, row.dataset, row.settings, accuracy, row.id]))


@st.dialog("Compare stored runs", width="large")
def _dialog(labels: dict[str, str], kept: list[str]) -> None:
    with problems_shown():
        runs = list(map(find_run, st.multiselect("Runs to compare", labels, kept, labels.__getitem__)))
        unlike = [run.id for run in runs if run not in on_same_images(runs)]
        if unlike:
            problem(f"{UNLIKE_IMAGES} Unlike the first: {some(unlike, 3)}.")
        if st.button("Compare", type="primary", disabled=bool(unlike) or not runs):
            visit.current().open(runs)
            st.rerun()
