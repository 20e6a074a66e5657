import streamlit as st

from goviz.config.cards import cards
from goviz.figures.palette import FORCE_COLORS
from goviz.hosts.streamlit import lesson
from goviz.hosts.streamlit.widgets import widget
from goviz.lessons.sandbox import EDGE
from goviz.protocol.calls import Sandbox
from goviz.protocol.widgets import SandboxOptions
from goviz.service.drawing import slider_of

go = cards()["go"]
start = Sandbox(x=(-0.7, 0.5), w=(1.3, 1.0), alpha=go.defaults["alpha"], lam=go.defaults["lam"], descend=False)
sliders = [slider_of(name, go.hyperparameters[name]) for name in ("alpha", "lam")]

lesson.heading("sandbox")
widget("sandbox", SandboxOptions(start, EDGE, sliders, FORCE_COLORS))
words, ask = st.columns([5, 3], gap="medium")
words.markdown(
    "Drag the feature **x** and its class's weight **w**. The thin arrow is where each loss sends x. The inner product "
    "pushes along w for ever. Distance heads straight for w, changing angle and length in one move. GO gives each its "
    "own force, at right angles; its long arrows are drawn shorter than they are."
)
with ask:
    lesson.question("Let x descend with λ = 0, then with λ = 1. Which of GO's two arrows changes?")
