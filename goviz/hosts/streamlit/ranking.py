"""A ranking of the losses, and what to do next with its winner."""

import shlex
from html import escape

import streamlit as st

from goviz.hosts.streamlit.text import Link, plain, table
from goviz.hosts.streamlit.widgets import widget
from goviz.photos.rankings import SCORES, Ranking
from goviz.protocol.widgets import ModelOptions

MOST_COMPARED = 4
ONWARDS = ":material/arrow_forward:"


def show(ranking: Ranking) -> None:
    first, *rest = map(escape, ranking.verdict())
    st.html(f'<p class="gv-verdict"><b>{first}</b> {" ".join(rest)}</p>')
    _next_steps(ranking)
    header, rows, level = ranking.table()
    linked = [
        [[Link(name, f"/?run={entrant.runs[0]}")] if entrant.runs else name, *cells]
        for (name, *cells), entrant in zip(rows, ranking.entrants, strict=True)
    ]
    table(header, linked, level, "gv-ranking")
    st.caption(plain(f"Green rows are not clearly behind the first. {ranking.method}"))
    st.markdown(plain(f"To train {ranking.best_loss.title} again:"))
    st.code(shlex.join(ranking.command), "bash", wrap_lines=True)


def _next_steps(ranking: Ranking) -> None:
    best = ranking.best_loss
    leaders = [
        run for entrant in [each for each in ranking.entrants if each.loss][:MOST_COMPARED] for run in entrant.runs
    ]
    compared = {"run": leaders} | ({"score": [SCORES[best.reading]]} if ranking.aim == "reject" else {})
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        with st.container(width="content"):
            widget("model", ModelOptions(ranking.model, f"Download {best.title} as ONNX"), key=ranking.model)
        st.page_link("pages/suspects.py", label="Find wrong labels", query_params={"run": ranking.model}, icon=ONWARDS)
        st.page_link("pages/compare.py", label="Compare the leaders", query_params=compared, icon=ONWARDS)
        if ranking.plane and ranking.plane.runs:
            st.page_link(
                "pages/live.py", label="See it in the plane", query_params={"run": ranking.plane.runs[0]}, icon=ONWARDS
            )
