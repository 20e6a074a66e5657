"""Buttons that act on runs."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from functools import lru_cache, partial
from typing import Any

import streamlit as st

from goviz import GovizError
from goviz.config import Change, Config
from goviz.figures.exports import FORMATS, export_bytes
from goviz.geometry.diagnosis import diagnosis_of
from goviz.runs import Run, State, lineage
from goviz.runs.permissions import Action, allows, require
from goviz.runs.store import create_run
from goviz.ui import address, inputs, own_images
from goviz.ui.pool import POOL
from goviz.ui.shell import status_shown
from goviz.ui.text import plain, problem, problems_shown


def button(label: str, action: Callable[[], object], **options: Any) -> None:
    def act() -> None:
        with problems_shown():
            action()

    st.button(label, on_click=act, **options)


def start(entrants: Sequence[Config], replacing: Sequence[Run]) -> None:
    """The entrants share a data set."""
    images = own_images.key_of(entrants[0])
    start_runs([create_run(config, images=images) for config in entrants], replacing)


def start_runs(runs: list[Run], replacing: Sequence[Run]) -> None:
    """The runs that leave this tab's stage are paused, so that the new ones need not queue behind them."""
    if active := [run for run in replacing if POOL.status(run).state.active and allows(run, Action.PAUSE)]:
        POOL.command(active, Action.PAUSE)
        st.toast("Paused what was training here. It is on the Runs page.")
    POOL.command(runs, Action.RESUME)
    address.open_runs(runs)


def tune(runs: Sequence[Run], on_stage: Sequence[Run], name: str, value: float) -> None:
    """Where that makes forks, they take their parents' places on the stage."""
    successors = dict(zip(runs, POOL.tune(runs, name, value), strict=True))
    if any(run != successor for run, successor in successors.items()):
        address.put("run", [successors.get(run, run).id for run in on_stage])
        st.toast("This is now a fork with the new value. The original run stays as it was.")
    address.put("at", None)


def continue_live(run: Run) -> None:
    start_runs([lineage.fork(run, None, {})], [])


def transport(runs: Sequence[Run]) -> None:
    """Pause, step, resume and stop, for all of these runs at once."""
    states = {run: status_shown(run).state for run in runs}
    steerable = [run for run in runs if allows(run, Action.STOP)]
    active = [run for run in steerable if states[run].active]
    resting = [run for run in steerable if not states[run].active]
    stoppable = active + [run for run in resting if states[run] is State.PAUSED]
    with st.container(horizontal=True, gap="xsmall"):
        for action, chosen in (
            (Action.PAUSE, active) if active else (Action.RESUME, resting),
            (Action.STEP, [] if active else resting),
            (Action.STOP, stoppable),
        ):
            act = partial(POOL.command, chosen, action)
            button(action.capitalize(), act, disabled=not chosen, width="stretch", key=action)
    if queued := [run for run, state in states.items() if state is State.QUEUED]:
        button("Queued: pause the other runs and start now", partial(POOL.make_way_for, queued), width="stretch")


def troubles(runs: Sequence[Run]) -> None:
    for note in {status_shown(run).device_note for run in runs} - {""}:
        st.info(plain(note))
    warnings = []
    for run in runs:
        status, prefix = status_shown(run), f"{run.name}: " if len(runs) > 1 else ""
        if status.state.broken:
            logged = status.state is State.FAILED and run.log_path.exists()
            problem(prefix + status.message + (f" The details are in {run.log_path}" if logged else ""))
        elif diagnosis := _diagnosis(run, status.epochs_done):
            warnings.append(plain(prefix + diagnosis))
    # Several would push the controls off the screen.
    with (
        st.expander(f"{len(warnings)} runs have warnings", icon=":material/warning:")
        if len(warnings) > 1
        else nullcontext()
    ):
        for warning in warnings:
            st.warning(warning)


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
        config = run.config(epoch * run.status().steps_per_epoch)
        config = config.after(Change(0, name, value) for name, value in wanted.items())

        def choose_loss(loss: str) -> None:
            wanted.clear()
            wanted.update({"loss": loss} if loss != run.config(epoch * run.status().steps_per_epoch).loss else {})

        if not config.own_card:
            inputs.loss_chooser("fork-loss", config.loss, choose_loss)
        inputs.sliders(config.tunable, config, "fork", wanted.__setitem__)
        if st.button("Play both futures", type="primary", width="stretch"):
            with problems_shown():
                require(run, Action.FORK, on_page=True)
                child = lineage.fork(run, epoch, wanted)
                POOL.command([child], Action.RESUME)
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
