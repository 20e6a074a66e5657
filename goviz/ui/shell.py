"""What surrounds every page."""

import streamlit as st

from goviz.paths import STATIC
from goviz.runs import Run, Status
from goviz.ui.pool import POOL
from goviz.ui.text import problems_shown


def show(page: st.Page) -> None:
    st.set_page_config(page_title=f"{page.title} · goviz", layout="wide")
    st.html(f"<style>{''.join((STATIC / name).read_text('utf-8') for name in ('page.css', 'stage.css'))}</style>")
    st.session_state["statuses"] = {}
    POOL.warm()
    with problems_shown():
        page.run()


def status_shown(run: Run) -> Status:
    """One status a redraw. The stage asks for the next when its own differs, so no widget may show an older one."""
    return st.session_state["statuses"].setdefault(run, POOL.status(run))
