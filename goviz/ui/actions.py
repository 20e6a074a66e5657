"""Buttons that act on runs."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import streamlit as st

from goviz import GovizError
from goviz.figures.exports import FORMATS, export_bytes
from goviz.geometry.diagnosis import diagnosis_of
from goviz.runs import ACTIVE, Run, lineage
from goviz.settings import Change, Settings
from goviz.ui import address, inputs
from goviz.ui.pool import POOL, require_built_in
from goviz.ui.shell import status_shown
from goviz.ui.text import plain, problem, problems_shown


def button(label: str, action: Callable[[], object], **options: Any) -> None:
    def act() -> None:
        with problems_shown():
            action()

    st.button(label, on_click=act, **options)


def start(entrants: Sequence[Settings], replacing: Sequence[Run]) -> None:
    start_runs([Run.create(settings) for settings in entrants], replacing)


def start_runs(runs: list[Run], replacing: Sequence[Run]) -> None:
    """The runs that leave this tab's stage are paused, so that the new ones need not queue behind them."""
    if active := [run for run in replacing if POOL.status(run).state in ACTIVE]:
        POOL.command(active, "pause")
        st.toast("Paused what was training here. It is on the Runs page.")
    POOL.command(runs, "resume")
    address.open_runs(runs)


def tune(runs: Sequence[Run], name: str, value: float) -> None:
    POOL.tune(runs, name, value)
    address.put("at", None)


def continue_live(run: Run, **wanted: Any) -> None:
    start_runs([lineage.fork(run, run.status().epochs_done, wanted)], [])


def transport(runs: Sequence[Run]) -> None:
    """Pause, step, resume and stop, for all of these runs at once."""
    states = {run: status_shown(run).state for run in runs if not (run.recorded or run.from_own_loop)}
    active = [run for run, state in states.items() if state in ACTIVE]
    resting = [run for run, state in states.items() if state not in (*ACTIVE, "finished")]
    stoppable = active + [run for run in resting if states[run] == "paused"]
    with st.container(horizontal=True, gap="xsmall"):
        for label, action, chosen in (
            ("Pause", "pause", active) if active else ("Resume", "resume", resting),
            ("Step", "step", [] if active else resting),
            ("Stop", "stop", stoppable),
        ):
            button(label, partial(POOL.command, chosen, action), disabled=not chosen, width="stretch", key=action)
    if queued := [run for run, state in states.items() if state == "queued"]:
        button("Queued: pause the other runs and start now", partial(POOL.make_way_for, queued), width="stretch")


def troubles(runs: Sequence[Run]) -> None:
    for run in runs:
        status, prefix = status_shown(run), f"{run.name}: " if len(runs) > 1 else ""
        if status.state in ("failed", "diverged"):
            problem(prefix + status.message)
        elif diagnosis := _diagnosis(run, status.epochs_done):
            st.warning(plain(prefix + diagnosis))


@lru_cache(maxsize=256)
def _diagnosis(run: Run, _epochs_done: int) -> str:
    with suppress(GovizError):  # the stage names a frame that cannot be read
        return diagnosis_of(run)
    return ""


def fork_form(run: Run) -> None:
    """Branch from an epoch, then show both futures on the Compare page."""
    epochs = lineage.forkable_epochs(run)
    popover = st.popover("Fork", icon=":material/fork_right:", disabled=not epochs)
    if not epochs:
        return
    with popover, st.container(width=340, gap="xsmall"):
        wanted = st.session_state.setdefault(f"fork-of-{run.id}", {})
        on_stage = address.read_number("at", address.VIEW_NUMBERS["at"], epochs[-1] / 2)
        default = max([epoch for epoch in epochs if epoch <= on_stage], default=epochs[0])
        epoch = st.selectbox("From epoch", epochs, epochs.index(default))
        settings = run.settings(epoch * run.status().steps_per_epoch)
        settings = settings.after(Change(0, name, value) for name, value in wanted.items())

        def choose_loss(loss: str) -> None:
            wanted.clear()
            wanted.update({"loss": loss} if loss != run.settings(epoch * run.status().steps_per_epoch).loss else {})

        if not settings.own_card:
            inputs.loss_chooser("fork-loss", settings.loss, choose_loss)
        inputs.sliders(settings.live_knobs, settings, "fork", wanted.__setitem__)
        if st.button("Play both futures", type="primary", width="stretch"):
            with problems_shown():
                require_built_in(run)
                child = lineage.fork(run, epoch, wanted)
                POOL.command([child], "resume")
                st.switch_page("pages/compare.py", query_params={"run": [run.id, child.id]})


def export_menu(runs: Sequence[Run]) -> None:
    ready = all(run.status().epochs_done for run in runs)
    with st.popover("Export", icon=":material/download:", disabled=not (runs and ready)):
        for ending, purpose in FORMATS.items() if runs else ():
            name = runs[0].id if len(runs) == 1 else "comparison"
            st.download_button(
                purpose,
                partial(export_bytes, runs, ending),
                name + (".zip" if ending == ".tsv" else ending),
                on_click="ignore",
                width="stretch",
            )
