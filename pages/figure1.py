import streamlit as st

from goviz.hosts.streamlit import lesson
from goviz.hosts.streamlit.widgets import stage
from goviz.lessons.catalog import recorded
from goviz.lessons.claims import width

runs = [recorded("softmax"), recorded("go")]
picture, words = lesson.lesson("figure1")
with picture:
    stage(runs, lesson.HEIGHT, autoplay=True)
with words:
    st.markdown(
        "One network, the same digits, two losses. Each dot is a test image.\n\n"
        "**Soft-max** rewards length, so its classes grow into spokes. **GO** asks for a direction and a radius, "
        "so they gather into clusters.\n\n"
        f"Read the axes: they end up **{width(runs[0]):.0f}** and **{width(runs[1]):.1f}** units across."
    )
    lesson.question("Point at the dots near the centre. What do those digits have in common?")
