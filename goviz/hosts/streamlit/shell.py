"""What surrounds every page."""

import streamlit as st

from goviz.hosts.streamlit import visit
from goviz.hosts.streamlit.text import problems_shown
from goviz.hosts.streamlit.widgets import widget
from goviz.paths import WEB
from goviz.service.pool import POOL

STYLES = ("stage.css", "lesson.css", "page.css")


def show(page: st.Page) -> None:
    st.set_page_config(page_title=f"{page.title} · goviz", layout="wide")
    st.html(f"<style>{''.join((WEB / name).read_text('utf-8') for name in STYLES)}</style>")
    POOL.warm()
    visit.arrive(page.url_path or "live")
    with st.container(), problems_shown():
        page.run()
    widget("forms", visit.current().forms)
