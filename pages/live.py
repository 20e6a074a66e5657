"""Train one loss, watch it and tune it."""

import streamlit as st

from goviz.hosts.streamlit import next_run, settings, visit
from goviz.hosts.streamlit.widgets import FIRST_SCREEN, chart, stage, widget
from goviz.lessons.catalog import showcase

WELCOME = """<p class="gv-welcome"><b>goviz shows what a loss function does to a network's features.</b>
Each dot is one image, such as a handwritten digit. Drag a slider, or press <b>Train</b>.</p>"""

height = FIRST_SCREEN
if not visit.current().given("run"):
    st.html(WELCOME)
    height = f"calc({FIRST_SCREEN} - 2rem)"

picture, side = st.columns([7, 3], gap="medium")
with picture:
    on_stage = stage([showcase(settings.chosen_loss())], height, role="live")
with side, st.container(gap="xsmall"):
    next_run_card = st.container()
    widget("controls")

for kinds, chart_height in ((("terms", "accuracies"), "18rem"), (("angles", "radii"), "26rem")):
    for column, kind in zip(st.columns(2, gap="large"), kinds, strict=True):
        with column:
            chart(kind, chart_height, kind=kind)

with next_run_card:  # last, since it may have a folder of images to read
    next_run.run_card(on_stage)
