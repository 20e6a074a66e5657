"""Race losses, or put stored runs side by side."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from goviz.config.hyperparameters import Hyperparameter
from goviz.geometry.comparison import group_by_seed, measure_table, on_same_images
from goviz.geometry.measures import MEASURES
from goviz.geometry.naming import titles_of
from goviz.lessons.catalog import SHOWCASE, recorded
from goviz.paths import RECORDED
from goviz.runs import Run
from goviz.runs.commands import wanted_config
from goviz.runs.permissions import Action, allows
from goviz.runs.store import list_runs
from goviz.ui import actions, address, entrants, inputs, own_images
from goviz.ui.binding import bound
from goviz.ui.listing import row_of
from goviz.ui.stage import chart, stage
from goviz.ui.text import problem, table

SEEDS = Hyperparameter("Seeds", (1, 5), whole=True)
MOST_PANELS = 16
PANEL = Hyperparameter("Panel", (1, MOST_PANELS), whole=True)

picture, controls = st.columns([5, 2], gap="medium")
panel = controls.container(gap="xsmall")

with panel, st.container(gap="xsmall"):
    asked = address.read_runs() or [recorded(loss) for loss in SHOWCASE]
    if (runs := on_same_images(asked)) != asked:
        problem("Only runs on the same images can be compared. Those unlike the first are left out.")
    shared, dataset, has_dataset = address.read_next_run({})
    line_up, seeds = entrants.read(shared), address.read_number("seeds", SEEDS, 1)
    can_train = has_dataset and own_images.findings(shared, runs)
    actions.troubles(runs)

groups = group_by_seed(runs)
crowded = len(runs) > MOST_PANELS or (seeds > 1 and len(groups) > 1)  # each entrant then shows its first seed
shown = ([group.runs[0] for group in groups] if crowded else runs)[:MOST_PANELS]


def choose_panel(label: str, name: str, width: Any = "stretch") -> Run:
    """Its number is in the address, so that the choice outlives a title or a run, which tuning changes."""
    titles = [f"{number}. {title}" for number, title in enumerate(titles_of(shown), 1)]
    place = min(address.read_number(name, PANEL, 1), len(shown)) - 1

    def choose(title: str) -> None:
        address.put(name, titles.index(title) + 1)

    inputs.select(label, titles, f"{name} among {titles}", titles[place], choose, width=width)
    return shown[place]


with panel:
    entrants.chooser(line_up)
    with st.container(horizontal=True, gap="xsmall"):
        race = [replace(each, seed=each.seed + k) for k in range(seeds) for each in line_up]
        start = partial(actions.start, race, runs)
        actions.button("Train", start, type="primary", disabled=not (race and can_train), width="stretch")
        entrants.values_form(line_up)
        inputs.training_settings(shared, dataset)
    binding = bound("seeds", seeds, partial(address.put, "seeds"), "default")
    st.segmented_control("Seeds", range(1, 6), required=True, help="Each entrant runs once for each seed.", **binding)
    if not all(run.recorded for run in runs):
        actions.transport(runs)
    chosen = choose_panel("Panel to tune or fork", "panel")
    if allows(chosen, Action.FORK) and not chosen.recorded:
        alike = next(group.runs for group in groups if chosen in group.runs)
        config = wanted_config(chosen)
        inputs.sliders(config.tunable, config, f"tune-{chosen.id}", partial(actions.tune, alike, runs))
    inputs.class_picker(chosen.status().class_names)
    with st.container(horizontal=True, gap="xsmall"):
        with st.popover("Stored runs"), st.container(width=520):
            labels = {run.id: f"{row_of(run)['Name']} ({run.id})" for run in list_runs() + list_runs(RECORDED)}
            listed = [run.id for run in runs if run.id in labels]
            binding = bound("stored-runs", listed, partial(address.put, "run"), "default")
            st.multiselect("Runs to compare", labels, format_func=labels.__getitem__, **binding)
        actions.fork_form(chosen)
        actions.export_menu(shown)
    if chosen.recorded:
        inputs.formula(chosen.config())

with picture:
    stage(shown)

st.subheader("Measures on the test images", anchor=False)
table(*measure_table(groups))
st.caption(
    "At each run's last finished epoch; ± is the standard deviation over seeds. A value is marked only where it beats "
    "every other row outside the noise (Welch's t-test, 5%), which takes at least two seeds."
)
curves, matrix = st.columns([3, 2], gap="large")
with curves:
    measure = st.selectbox("Curve", MEASURES, format_func=lambda name: MEASURES[name].label, width=260)
    chart("measure", "24rem", kind=measure, runs=[run.id for run in runs])
with matrix:
    chart("confusion", "24rem", kind="confusion", runs=[choose_panel("Confusion of", "confusion", width=260).id])
