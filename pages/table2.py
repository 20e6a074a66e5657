import streamlit as st

from goviz.geometry.comparison import mean_and_spread
from goviz.hosts.streamlit import lesson
from goviz.hosts.streamlit.widgets import stage
from goviz.lessons.catalog import GRID, recorded
from goviz.lessons.claims import over_seeds

picture, words = lesson.lesson("table2", (4, 1))
with picture:
    titles = [f"α = {cell['alpha']}, λ = {cell['lam']}" for cell in GRID]
    stage([recorded(**cell) for cell in GRID], lesson.HEIGHT, titles=titles, bare=True, regions=False)
with words:
    st.markdown(
        "α sharpens the tangential term, and λ weighs the radial one. Each cell is one seed of our `fast` recipe; its "
        "title opens the run.\n\n"
        f"For scale: three seeds of α = 20, λ = 0.1 give {mean_and_spread(over_seeds('go').values('accuracy'), '.2%')}."
    )
    lesson.question("Find the best cell. Would you bet on it under another seed?")
