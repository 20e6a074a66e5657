"""What surrounds every page."""

import streamlit as st

from goviz.paths import STATIC
from goviz.ui.pool import POOL
from goviz.ui.text import problems_shown


def show(page: st.Page) -> None:
    st.set_page_config(page_title=f"{page.title} · goviz", layout="wide")
    st.html(f"<style>{''.join((STATIC / name).read_text('utf-8') for name in ('page.css', 'stage.css'))}</style>")
    POOL.warm()
    with problems_shown():
        page.run()
