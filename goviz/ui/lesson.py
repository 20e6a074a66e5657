"""What every lesson has: a title, a picture with a few words beside it, a question, and a presentation switch."""

from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from goviz.config.hyperparameters import Hyperparameter
from goviz.paths import STATIC
from goviz.ui import address
from goviz.ui.binding import bound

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
    presenting = bool(address.read_number("present", address.SWITCH, 0))
    names = list(LESSONS)
    with st.container(horizontal=True, vertical_alignment="center"):
        if presenting:
            st.html(STATIC / "present.css")
        st.subheader(LESSONS[name], anchor=False)
        for label, place in (("Back", names.index(name) - 1), ("Next", names.index(name) + 1)):
            if 0 <= place < len(names):
                st.page_link(
                    f"pages/{names[place]}.py", label=label, query_params={"present": "1"} if presenting else {}
                )
        with st.container(key="controls-link", width="content"), st.popover("Link", type="tertiary"):
            st.code(f"{st.context.url}?{address.query()}".removesuffix("?"), language=None)
        st.toggle("Present", **bound("present", presenting, lambda on: address.put("present", on or None)))


def lesson(name: str, widths: tuple[int, int] = (3, 1)) -> tuple[DeltaGenerator, DeltaGenerator]:
    """The picture's column and the words'."""
    heading(name)
    picture, words = st.columns(widths, gap="medium")
    return picture, words.container(gap="xsmall")


def question(text: str) -> None:
    st.info(f"**Try it.** {text}")


def slider(label: str, name: str, options: tuple[float, ...], default: float) -> float:
    """A slider over the address's value."""
    value = float(address.read_number(name, Hyperparameter(label, options), default))
    binding = bound(f"lesson-{name}", value, partial(address.put, name))
    st.select_slider(label, sorted({*map(float, options), value}), format_func="{:g}".format, **binding)
    return value
