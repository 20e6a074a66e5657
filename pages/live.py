"""Train one loss, watch it and tune it."""

from collections.abc import Sequence

import streamlit as st

from goviz.config import Config
from goviz.hosts.streamlit import next_run, settings, visit
from goviz.hosts.streamlit.widgets import FIRST_SCREEN, chart, stage, widget
from goviz.lessons.catalog import showcase

WELCOME = """<p class="gv-welcome"><b>goviz shows what a loss function does to a network's features.</b>
Each dot is one image, such as a handwritten digit. Drag a slider, or press <b>Train</b>.</p>"""


def charts(kinds: Sequence[str], height: str) -> None:
    for column, kind in zip(st.columns(len(kinds), gap="large"), kinds, strict=True):
        with column:
            chart(kind, height, kind=kind)


height, welcome = FIRST_SCREEN, None
if not visit.current().given("run"):
    welcome = st.empty()
    welcome.html(WELCOME)
    height = f"calc({FIRST_SCREEN} - 2rem)"

picture, side = st.columns([7, 3], gap="medium")
with picture:
    on_stage = stage([showcase(settings.chosen_loss())], "live", height)
with side, st.container(gap="xsmall"):
    next_run_card = st.container()
    widget("controls")

config = on_stage.steered.first_config if on_stage else Config()
if welcome and config.is_outside:  # which has no sliders
    welcome.empty()
charts(("accuracies",) if config.is_imported else ("terms", "accuracies"), "18rem")
if not on_stage or on_stage.steered.stored_status().training_points != "none":
    by = st.segmented_control(
        "Curves of the forces", ["by term", "by class"], default="by term", required=True, key="forces by"
    )
    charts([f"{part} by class" if by == "by class" else part for part in ("tangential", "radial")], "20rem")
charts(("angles", "radii"), "26rem")

with next_run_card:  # last, since it may have a folder of images to read
    next_run.run_card(on_stage)
