"""The baseline page: the same frames through st.plotly_chart, live in a timed fragment or under a slider."""

import plotly.graph_objects as go
import streamlit as st

from goviz.figures.palette import SERIES
from goviz.runs.store import find_run

runs = [find_run(run_id) for run_id in st.query_params.get_all("run")]


def draw(step):
    for place, (column, run) in enumerate(zip(st.columns(len(runs)), runs, strict=True)):
        frame = run.frame(step)
        x, y = frame.test.features.T
        marker = {"color": frame.test.labels, "colorscale": list(SERIES), "size": 3}
        figure = go.Figure(
            go.Scattergl(x=x, y=y, mode="markers", marker=marker), {"title": str(frame.step), "uirevision": 1}
        )
        column.plotly_chart(figure, key=str(place))


if "scrub" in st.query_params:
    draw(468 * st.slider("Timeline", 1, 6, 6))
else:
    st.fragment(draw, run_every=0.1)(None)
