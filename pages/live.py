"""Train one loss, watch it and tune it."""

from functools import partial

import streamlit as st

from goviz.config import Change
from goviz.lessons.catalog import showcase
from goviz.runs.commands import wanted_config
from goviz.runs.permissions import Action, allows
from goviz.runs.store import list_runs
from goviz.ui import actions, address, inputs, own_images
from goviz.ui.stage import chart, stage

picture, controls = st.columns([5, 2], gap="medium")
panel = controls.container(gap="xsmall")

with panel, st.container(gap="xsmall"):
    if not st.query_params:  # a second tab finds the run that is training
        address.open_runs([run for run in list_runs()[:20] if run.state.active][:1])
    opened = next(iter(address.read_runs()), None)
    run = opened or showcase(st.query_params.get("loss", "go"))
    current = wanted_config(run)
    # The next run repeats the open one, but for what the address says.
    as_begun = current.after([Change(0, "epochs", run.first_config.epochs)])
    base = as_begun.overrides(with_loss=not current.own_card)
    upcoming, dataset, has_dataset = address.read_next_run(base if opened and not run.from_own_loop else {})
    same = (upcoming.loss, upcoming.recipe) == (current.loss, current.recipe)
    tuning = opened and (same or (current.own_card and "loss" not in st.query_params))
    can_train = has_dataset and own_images.findings(upcoming, [run])
    actions.troubles([run])


def choose_loss(loss: str) -> None:
    for name in address.loss_hyperparameter_names():
        address.put(name, None)
    address.put("loss", loss)


def slide(name: str, value: float) -> None:
    address.put(name, None if tuning else value)  # a run keeps its own values
    if tuning:
        actions.tune([run], [run], name, value)


with panel:
    with st.container(horizontal=True, gap="xsmall"):
        inputs.loss_chooser("loss", upcoming.loss, choose_loss, label_visibility="collapsed")
        start = partial(actions.start, [upcoming], [run])
        actions.button("Train", start, type="primary", width=130, disabled=not can_train)
    if run.recorded:
        actions.button("Continue live", partial(actions.continue_live, run), width="stretch")
    else:
        actions.transport([run])
    with st.container(horizontal=True, gap="xsmall"):
        inputs.training_settings(upcoming, dataset, left_out=("lr",))
        actions.fork_form(run)
        actions.export_menu([run])
    shown = current if tuning else upcoming
    if not tuning or allows(run, Action.FORK):
        inputs.sliders(shown.tunable, shown, f"live-{shown.card.class_name}", slide)
    inputs.formula(shown)
    inputs.class_picker(run.status().class_names)

with picture:
    stage([run])

for kinds, height in ((("terms", "accuracies"), "18rem"), (("angles", "radii"), "26rem")):
    for column, kind in zip(st.columns(2, gap="large"), kinds, strict=True):
        with column:
            chart(kind, height, kind=kind, runs=[run.id])
