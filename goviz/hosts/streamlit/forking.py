"""Branch a run from an epoch, then show both futures on the Compare page."""

import streamlit as st

from goviz.config import Change
from goviz.config.cards import cards
from goviz.config.parsing import parse_changes
from goviz.hosts.streamlit import visit
from goviz.hosts.streamlit.text import plain, problem, problems_shown
from goviz.hosts.streamlit.widgets import OnStage
from goviz.phrases import some
from goviz.runs import Run, lineage
from goviz.runs.history import gestures
from goviz.runs.permissions import Action, refusal
from goviz.service.pool import POOL
from goviz.service.steering import start


def button(on_stage: OnStage | None) -> None:
    if on_stage and on_stage.steered.is_outside:
        return
    if st.button("Fork", icon=":material/fork_right:", disabled=not on_stage) and on_stage:
        run, epochs = on_stage.steered, lineage.forkable_epochs(on_stage.steered)
        # Without a past frame on the stage, the middle leaves both futures something to show.
        shown = max(epochs, default=0) / 2 if on_stage.step is None else on_stage.step / run.status().steps_per_epoch
        _dialog(on_stage, epochs, max([epoch for epoch in epochs if epoch <= shown] or epochs[:1], default=0))


@st.dialog("Fork: two futures from one past")
def _dialog(on_stage: OnStage, epochs: list[int], default_epoch: int) -> None:
    parent = on_stage.steered
    if reason := refusal(parent, Action.FORK, on_page=True) or (
        "" if epochs else "It has no weights to fork from yet."
    ):
        problem(reason)
        return
    with problems_shown():
        left, right = st.columns(2)
        epoch = left.selectbox("From epoch", epochs, epochs.index(default_epoch))
        step = epoch * parent.status().steps_per_epoch
        then, losses = parent.config(step), list(cards())
        loss = right.selectbox(
            "Loss", losses, losses.index(then.loss), lambda name: cards()[name].title, f"fork {epoch}"
        )
        wanted: dict[str, str] = {} if loss == then.loss else {"loss": loss}
        config = then.after(Change(step, *each) for each in parse_changes(then, wanted).items())

        with st.form("fork", border=False):
            for column, (name, each) in zip(st.columns(len(config.tunable)), config.tunable.items(), strict=True):
                value = config.shown(name)
                text = column.text_input(plain(each.label), value, key=f"fork {epoch} {loss} {name}")
                wanted |= {} if text == value else {name: text}
            later_tuning = _later_tuning_choice(parent, step)
            if st.form_submit_button("Play both futures", type="primary", width="stretch"):
                _play(on_stage, lineage.fork(parent, epoch, wanted, later_tuning=later_tuning))


def _later_tuning_choice(parent: Run, step: int) -> bool:
    later = gestures(change for change in parent.changes() if change.step > step and change.name != "epochs")
    if not later:
        return False
    named = [f"{parent.config(last.step).describe(last.name)} at step {last.step}" for *_, last in later]
    return st.checkbox(plain(f"Replay the later tuning too ({some(named, 3)}), except for what I change here"))


def _play(on_stage: OnStage, child: Run) -> None:
    futures = [on_stage.steered, child]
    start(POOL, [child], in_place_of=[run for run in on_stage.runs if run not in futures], beside=futures)
    if visit.current().page == "compare":
        visit.current().open(futures, panel=2)
        st.rerun()
    st.switch_page("pages/compare.py", query_params={"run": [run.id for run in futures], "panel": "2"})
