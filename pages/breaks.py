import streamlit as st

from goviz.hosts.streamlit import lesson
from goviz.hosts.streamlit.widgets import chart, stage
from goviz.lessons.catalog import GUARDED, SEEDS, UNGUARDED, recorded
from goviz.lessons.charts import gradient_against_radius

runs = [*(recorded("go", **UNGUARDED, seed=seed) for seed in SEEDS), recorded("go", **GUARDED)]
picture, words = lesson.lesson("breaks", (5, 2))
with picture:
    titles = [*(f"No guards, seed {seed}" for seed in SEEDS), "With the guards"]
    stage(runs, lesson.HEIGHT, autoplay=True, titles=titles, regions=False)
with words:
    st.markdown(
        "Two epochs of the paper's settings. A short feature turns a long way for a small move, so the tangential "
        "gradient grows as **α/‖x‖**, and a few images near the origin swamp their batch. The guards cap each image's "
        "gradient, and clip the whole."
    )
    chart("gradient", "30vh", figure=gradient_against_radius(runs[0]))
    lesson.question("Go back to step 4 and read the axes. How far did the first steps throw the features?")
