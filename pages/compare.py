"""Race losses, or put stored runs side by side."""

import streamlit as st

from goviz.geometry.comparison import group_by_seed
from goviz.geometry.measures import BY_EPOCH, needs_unknowns
from goviz.hosts.streamlit import measures, next_run
from goviz.hosts.streamlit.text import plain, problems_shown
from goviz.hosts.streamlit.widgets import OnStage, chart, stage, widget
from goviz.lessons.catalog import SHOWCASE, recorded
from goviz.service.measuring import fill_in, unknown_title

NOTE = (
    "At each run's last finished epoch, and higher is better. Recall@1 and MAP@R are found once the runs rest. "
    "± is the standard deviation over seeds. A value is "
    "marked only where it beats every other row outside the noise (Welch's t-test, 5%), which takes at least two seeds."
)


@st.fragment(run_every="2s")
def following_tables(on_stage: OnStage) -> None:
    with problems_shown():
        fill_in(groups := group_by_seed(on_stage.runs), on_stage.unknown)
        title = unknown_title(on_stage.steered, on_stage.unknown)
        auroc = f"**AUROC is against {plain(title)}.**" if title else "For AUROC, press **Unknowns**."
        auroc = "" if on_stage.steered.is_outside else auroc
        measures.tables(groups, f"{auroc} {NOTE}")


picture, side = st.columns([7, 3], gap="medium")
with picture:
    on_stage = stage([recorded(loss) for loss in SHOWCASE], role="compare")
with side, st.container(gap="xsmall"):
    next_race_card = st.container()
    widget("controls")

st.subheader("Measures on the test images", anchor=False)
with st.container():
    if on_stage:
        following_tables(on_stage)
curves, matrix = st.columns([3, 2], gap="large", vertical_alignment="bottom")
with curves:
    has_unknowns = bool(on_stage and on_stage.steered.first_config.unknown_classes)
    offered = [name for name in BY_EPOCH if has_unknowns or not needs_unknowns(name)]
    measure = st.selectbox("Curve", offered, offered.index("accuracy"), lambda name: BY_EPOCH[name].label, width=260)
    chart("measure", "24rem", kind=measure, of_all_runs=True)
with matrix:
    chart("confusion", "28rem", kind="confusion")

with next_race_card:  # last, since it may have a folder of images to read
    next_run.race_card(on_stage)
