import streamlit as st

from goviz.hosts.streamlit import lesson
from goviz.hosts.streamlit.widgets import chart, stage
from goviz.lessons.catalog import LAMBDAS, recorded
from goviz.lessons.charts import against_lambda

picture, words = lesson.lesson("figure4", (5, 3))
with words:
    lam = lesson.slider("λ, the weight of the radial term", "lam", LAMBDAS)
    st.markdown(
        "With λ = 0 nothing acts on length, and the classes are spokes again. The radial term gathers them. "
        "As it grows, it takes more of the network's effort from the angles, which are what tells classes apart."
    )
    charts = {"radial_spread": "Radial spread", "smallest_angle": "Smallest angle (°)"}
    for column, (measure, title) in zip(st.columns(2, gap="xsmall"), charts.items(), strict=True):
        with column:
            chart(measure, "32vh", figure=against_lambda(title, measure, lam))
    lesson.question("Which λ would you choose, if you saw only the pictures? Does the accuracy agree?")
with picture:
    stage([recorded(lam=lam)], lesson.HEIGHT, titles=[f"GO, λ = {lam:g}"], term="off")
