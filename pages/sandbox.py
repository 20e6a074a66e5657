import streamlit as st

from goviz.config.cards import cards
from goviz.config.hyperparameters import Hyperparameter
from goviz.figures.overview import FORCE_COLORS
from goviz.lessons.sandbox import EDGE
from goviz.ui import address, lesson
from goviz.ui.stage import widget

START = {"x": (-0.7, 0.5), "w": (1.3, 1.0)}


def keep_positions() -> None:
    for name, position in st.session_state["sandbox"]["moved"].items():
        for axis, value in enumerate(position, 1):
            address.put(f"{name}{axis}", value)


lesson.heading("sandbox")
picture = st.container()
words, ask, sliders = st.columns([5, 3, 3], gap="medium")
words.markdown(
    "Drag the feature **x** and its class's weight **w**. The thin arrow is where each loss sends x. The inner product "
    "pushes along w for ever. Distance heads straight for w, changing angle and length in one move. GO gives each its "
    "own force, at right angles."
)
with ask:
    lesson.question("Let x descend with λ = 0, then with λ = 1. Which of GO's two arrows changes?")
with sliders, st.container(gap=None):
    go = cards()["go"]
    values = {
        name: lesson.slider(go.hyperparameters[name].label, name, go.hyperparameters[name].stops, go.defaults[name])
        for name in ("alpha", "lam")
    }
with picture:
    coordinate = Hyperparameter("", (-EDGE, EDGE))
    positions = {
        name: [address.read_number(f"{name}{axis}", coordinate, value) for axis, value in enumerate(start, 1)]
        for name, start in START.items()
    }
    widget(
        "sandbox",
        "sandbox",
        values | positions | {"edge": EDGE, "forceColors": FORCE_COLORS},
        on_moved_change=keep_positions,
    )
