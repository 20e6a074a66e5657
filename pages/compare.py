"""Race losses, or put stored runs side by side."""

import streamlit as st

from goviz.geometry.comparison import group_by_seed, measure_table
from goviz.geometry.measures import MEASURES
from goviz.hosts.streamlit import next_run
from goviz.hosts.streamlit.text import problems_shown, table
from goviz.hosts.streamlit.widgets import chart, stage, widget
from goviz.lessons.catalog import SHOWCASE, recorded
from goviz.runs import Run


@st.fragment(run_every="2s")
def measures(runs: list[Run]) -> None:
    with problems_shown():
        table(*measure_table(group_by_seed(runs)))


picture, side = st.columns([7, 3], gap="medium")
with picture:
    on_stage = stage([recorded(loss) for loss in SHOWCASE], role="compare")
with side, st.container(gap="xsmall"):
    next_race_card = st.container()
    widget("controls")

st.subheader("Measures on the test images", anchor=False)
with st.container():
    if on_stage:
        measures(on_stage.runs)
st.caption(
    "At each run's last finished epoch; ± is the standard deviation over seeds. A value is marked only where it beats "
    "every other row outside the noise (Welch's t-test, 5%), which takes at least two seeds."
)
curves, matrix = st.columns([3, 2], gap="large", vertical_alignment="bottom")
with curves:
    measure = st.selectbox("Curve", MEASURES, format_func=lambda name: MEASURES[name].label, width=260)
    chart("measure", "24rem", kind=measure, of_all_runs=True)
with matrix:
    chart("confusion", "28rem", kind="confusion")

with next_race_card:  # last, since it may have a folder of images to read
    next_run.race_card(on_stage)
