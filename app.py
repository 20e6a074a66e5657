"""Navigation. Start the app with `streamlit run app.py` or `goviz app`."""

import streamlit as st

from goviz.hosts.streamlit import shell
from goviz.hosts.streamlit.lesson import lesson_pages
from goviz.hosts.streamlit.server import SERVER


def navigate() -> None:
    pages = [
        st.Page("pages/live.py", title="Live", default=True),
        st.Page("pages/compare.py", title="Compare"),
        st.Page("pages/photos.py", title="Photos"),
        st.Page("pages/suspects.py", title="Suspects"),
        st.Page("pages/runs.py", title="Runs"),
        st.Page("pages/sweeps.py", title="Sweeps"),
    ]
    shell.show(st.navigation({"": pages, "Lessons": lesson_pages()}, position="top"))


app = st.App(navigate, **SERVER)
