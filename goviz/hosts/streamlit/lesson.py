"""What every lesson has: a title, a picture with a few words beside it, a question, and a presentation switch."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from goviz.config.hyperparameters import Hyperparameter
from goviz.hosts.streamlit import visit
from goviz.hosts.streamlit.text import problems_shown
from goviz.hosts.streamlit.widgets import widget
from goviz.paths import WEB

LESSONS = {
    "figure1": "Figure 1: spokes or clusters",
    "sandbox": "Figures 2 and 3: which way is down?",
    "figure4": "Figure 4: what λ does",
    "table1": "Table 1: seven losses",
    "table2": "Table 2: α and λ",
    "breaks": "Why it breaks",
    "claims": "The paper's claims",
}
HEIGHT = "calc(100vh - var(--above-lesson))"


def heading(name: str) -> None:
    stay, names = visit.current(), list(LESSONS)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html(f'<h1 class="gv-title">{LESSONS[name]}</h1>')
        links = st.container(horizontal=True, width="content")
        with st.container(width="content"):
            widget("link")
        presenting = st.toggle("Present", stay.given("present") == "1", key=f"present {name}")
    stay.keep_in_address("present", "1" * presenting)
    for label, place in (("Back", names.index(name) - 1), ("Next", names.index(name) + 1)):
        exists = 0 <= place < len(names)  # if not, the link stays, so that the other one does not move into its place
        page = f"pages/{names[place] if exists else name}.py"
        links.page_link(page, label=label, query_params={"present": "1"} if presenting else {}, disabled=not exists)
    if presenting:
        light, dark = (st.get_option(f"theme.{theme}.backgroundColor") or "Canvas" for theme in ("light", "dark"))
        style = (WEB / "present.css").read_text("utf-8")
        st.html(f"<style>{style} .st-key-page {{ background: light-dark({light}, {dark}) }}</style>")


def lesson(name: str, widths: tuple[int, int] = (3, 1)) -> tuple[DeltaGenerator, DeltaGenerator]:
    """The picture's column and the words'."""
    heading(name)
    picture, words = st.columns(widths, gap="medium")
    return picture, words.container(gap="xsmall")


def question(text: str) -> None:
    st.info(f"**Try it.** {text}")


def slider(label: str, name: str, options: tuple[float, ...]) -> float:
    """Over the values that have been recorded. It starts at the one nearest to the address's."""
    stay, asked = visit.current(), options[0]
    with problems_shown():
        asked = Hyperparameter(label, options).parse(name, stay.given(name) or asked)
    start = min(options, key=lambda option: abs(option - asked))
    value = st.select_slider(label, options, start, "{:g}".format, name)
    stay.keep_in_address(name, "" if value == options[0] else f"{value:g}")
    return value
