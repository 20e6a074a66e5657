"""The card that sets up the next run or race, and starts it. Nothing in it changes the runs on the stage."""

import time
from collections.abc import Collection, Sequence
from dataclasses import replace

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from goviz import GovizError
from goviz.config import Config, parse_config
from goviz.config.parsing import existing_path
from goviz.hosts.streamlit import entrants, forking, own_images, settings, stored_runs, visit
from goviz.hosts.streamlit.settings import Settings
from goviz.hosts.streamlit.text import plain, problem, problems_shown
from goviz.hosts.streamlit.widgets import OnStage
from goviz.phrases import counted
from goviz.runs.store import create_run
from goviz.service.pool import POOL
from goviz.service.steering import start

DOUBLE_CLICK_SECONDS = 2  # within which the same run is not started twice
IMAGE_PLACES = ("dataset", "data_dir")
IMAGES_AND_NETWORK = (
    *IMAGE_PLACES,
    "unknown_classes",
    "image_size",
    "network",
    "weights_file",
    "finetune",
    "feature_dim",
)


def run_card(on_stage: OnStage | None) -> None:
    """The next run repeats the one on the stage, but for what the form says."""
    chosen = _inheriting(on_stage)
    with st.container(border=True, gap="xsmall", key="next"):
        summary, first_row = st.empty(), st.container(horizontal=True, gap="xsmall", wrap=False)
        with first_row:
            settings.loss_field(chosen)
        with st.container(horizontal=True, gap="xsmall"):
            by_the_images = settings.popover(chosen, with_loss=True)
            forking.button(on_stage)
        _check(chosen, on_stage, by_the_images)
        _train_button(first_row, [chosen.config] if on_stage and not chosen.problems else [], on_stage)
        summary.markdown(f"**Next run**: {plain(_run_summary(chosen))}")


def race_card(on_stage: OnStage | None) -> None:
    """On the images and the network of the runs on the stage, unless those are MNIST's."""
    of_the_stage = _inheriting(on_stage).inherited
    shared = {name: of_the_stage[name] for name in IMAGES_AND_NETWORK if name in of_the_stage}
    chosen = Settings(shared if "dataset" in shared else {})
    with st.container(border=True, gap="xsmall", key="next"):
        summary, first_row = st.empty(), st.container(horizontal=True, gap="xsmall", wrap=False)
        with st.container(horizontal=True, gap="xsmall"):
            by_the_images = settings.popover(chosen, with_loss=False)
            forking.button(on_stage)
            stored_runs.button(on_stage)
        with first_row:
            line_up, seeds = entrants.popover(chosen)
        _check(chosen, on_stage, by_the_images)
        race = [replace(entrant, seed=entrant.seed + number) for number in range(seeds) for entrant in line_up]
        POOL.warm(len(race))
        _train_button(first_row, race if on_stage and not chosen.problems else [], on_stage)
        names = ", ".join(entrant.title if "," not in entrant.title else f"({entrant.title})" for entrant in line_up)
        described = f"{names or 'no entrants yet'}; {counted(seeds, 'seed')}; {_training(chosen.config)}."
        summary.markdown(f"**Next race**: {plain(described)}")


def _inheriting(on_stage: OnStage | None) -> Settings:
    if not on_stage or on_stage.steered.is_outside:
        return Settings({}, "" if on_stage else Config.loss)
    config = replace(on_stage.sliders(), epochs=on_stage.steered.first_config.epochs)
    overrides, missing = config.overrides(with_loss=not config.own_card), ""
    try:
        parse_config({name: overrides[name] for name in IMAGE_PLACES if name in overrides})
    except GovizError:
        overrides = {name: value for name, value in overrides.items() if name not in IMAGE_PLACES}
        missing = config.data_dir or config.dataset
    if not existing_path(config.weights_file):
        overrides.pop("weights_file", None)
    return Settings(overrides, config.loss, missing)


def _check(chosen: Settings, on_stage: OnStage | None, by_the_images: DeltaGenerator) -> None:
    """Reads the user's images, and says whatever keeps Train off."""
    if chosen.missing_images and "dataset" not in chosen.asked:
        reason = f"The images of the run on the stage are no longer in {chosen.missing_images}. Choose a data set."
        chosen.refuse(reason, by_the_images)
    elif chosen.asked.keys() & {"dataset", "holdout", "image_size", "unknown_classes"}:
        try:
            own_images.show_findings(chosen.config, on_stage.steered.stored_status().images if on_stage else "")
        except (GovizError, OSError) as error:
            chosen.refuse(str(error), by_the_images)
    if chosen.problems and not chosen.is_open:
        for reason in chosen.problems:
            problem(reason)
        st.button("Check again", type="tertiary")


def _train_button(row: DeltaGenerator, configs: Sequence[Config], on_stage: OnStage | None) -> None:
    stay = visit.current()
    # A click is noted, and acted on only here, with the fields' values that came with it.
    row.button(
        "Train",
        "train",
        type="primary",
        width=110,
        disabled=not configs,
        on_click=stay.kept.update,
        kwargs={"clicked": True},
    )
    clicked = stay.kept.pop("clicked", False)
    if not (clicked and configs and on_stage):
        return
    started_at, started = stay.kept.get("started", (0, []))
    if started == configs and time.monotonic() - started_at < DOUBLE_CLICK_SECONDS:
        return
    with problems_shown():
        images = own_images.key_of(configs[0])  # the entrants share a data set
        runs = [create_run(config, images=images) for config in configs]
        paused = start(POOL, runs, in_place_of=on_stage.runs)
        stay.open(runs)
        stay.kept["started"] = (time.monotonic(), configs)
        if paused:
            st.toast("Paused what was training here. It is on the Runs page.")


def _run_summary(chosen: Settings) -> str:
    config, follows_sliders = chosen.config, chosen.follows_sliders
    is_reshaped = bool(chosen.asked.keys() & {"feature_dim", "network"})  # a margin's default follows the dimension
    named = [
        name
        for name, each in config.card.hyperparameters.items()
        if name in chosen.asked or not follows_sliders or (is_reshaped and each.roomy is not None)
    ]
    values = [*map(config.describe, named)]
    if follows_sliders:
        values.append("the other sliders' values" if named or "lr" in chosen.asked else "the sliders' values")
    training = _training(config, left_out=() if "lr" in chosen.asked or not follows_sliders else ("lr",))
    start = "with a new head" if config.is_pretrained else "from scratch"
    return f"{config.card.title} {start}{', with ' * bool(values)}{' and '.join(values)}; {training}."


def _training(config: Config, left_out: Collection[str] = ()) -> str:
    said = ("dataset", "epochs", *left_out, *(("network", "finetune") if config.is_pretrained else ()))
    others = [config.describe(name) for name in config.overrides(with_loss=False) if name not in said]
    if config.is_pretrained:
        others.insert(0, f"on {config.pretrained_title}")
    dataset = "MNIST" if config.dataset == "mnist" else config.shown("dataset")
    return ", ".join([f"{counted(config.epochs, 'epoch')} of {dataset}", *others])
