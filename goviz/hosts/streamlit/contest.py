"""The form that starts a ranking of the losses."""

from typing import NamedTuple

import streamlit as st

from goviz import GovizError
from goviz.config.choices import joined_names, meant, split_names
from goviz.config.defaults import PHOTO_NETWORK, PRETRAINED, title_of
from goviz.datasets import Dataset, open_dataset
from goviz.hosts.streamlit import own_images, visit
from goviz.hosts.streamlit.text import problem
from goviz.photos.contest import Contest
from goviz.photos.rankings import AIMS
from goviz.service import jobs

JOB = "ranking"
TEXT_FIELDS = {
    "image_size": ("Image size", "the network's own", "Half the side is about four times as quick, and less accurate."),
    "feature_dim": ("Feature dimensions", "64", "2 shows the forces, and costs accuracy."),
    "epochs": ("Epochs", "8", "Of each head. More take longer, and may learn wrong labels by heart."),
    "weights_file": ("Weights file", "downloaded", "The network's .safetensors file on this machine, to work offline."),
}


class Chosen(NamedTuple):
    aim: str
    dataset: Dataset | None


def form() -> Chosen:
    stay, problems = visit.current(), list[str]()
    path, _ = own_images.chooser(problems.append, st.container(), st.container())
    stay.keep_in_address("dataset", path)
    by_the_images = st.container()
    aims = list(AIMS)
    aim = st.segmented_control(
        "Aim",
        aims,
        default=meant(stay.given("aim"), aims) or aims[0],
        required=True,
        format_func=str.capitalize,
        key="aim",
    )
    stay.keep_in_address("aim", "" if aim == aims[0] else aim)
    st.caption(f"To {AIMS[aim].purpose}.")
    by_the_aim = st.container()
    given = {"dataset": path, **_network_fields()}

    dataset = contest = None
    try:
        if path:
            dataset = open_dataset(own_images.known_key(Contest.parsed(aim, {"dataset": path}).shared), 0)
            if aim != "classify":
                with by_the_aim:
                    given["unknown_classes"] = _unknown_classes(aim, dataset)
            contest = Contest.parsed(aim, given).on(dataset.key)
    except (GovizError, OSError) as error:
        problems.append(str(error))
    with by_the_images:
        for reason in problems:
            problem(reason)
        if problems:
            st.button("Check again", type="tertiary")
    is_busy = bool((job := jobs.named(JOB)) and job.is_active)
    if st.button("Race the losses", type="primary", width="stretch", disabled=is_busy or not contest) and contest:
        own_images.forget(contest.shared)  # the job reads the folder as it is now
        jobs.start(JOB, "goviz.photos.choosing:choose", contest)
        st.rerun()
    return Chosen(aim, dataset)


def _network_fields() -> dict[str, str]:
    stay = visit.current()
    start = stay.given("network") or PHOTO_NETWORK
    networks = list(dict.fromkeys([*PRETRAINED, start]))
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall", wrap=False):
        network = st.selectbox(
            "Pretrained network",
            networks,
            networks.index(start),
            title_of,
            "photo network",
            help="Or type timm/NAME, for any of timm's. It is downloaded once, and stays frozen.",
            accept_new_options=True,
        )
        given = {"network": "" if network == PHOTO_NETWORK else network}
        with st.popover("More"):
            for name, (label, placeholder, hint) in TEXT_FIELDS.items():
                given[name] = st.text_input(label, stay.given(name), placeholder=placeholder, help=hint).strip()
    for name, text in given.items():
        stay.keep_in_address(name, text)
    return {name: text for name, text in given.items() if text}


def _unknown_classes(aim: str, dataset: Dataset) -> str:
    stay = visit.current()
    chosen = st.multiselect(
        "Unknown classes",
        dataset.class_names,
        [name for name in split_names(stay.given("unknown_classes")) if name in dataset.class_names],
        key=f"unknown {dataset.key}",
        placeholder="A fifth of them, by lot" if aim == "reject" else "None",
        help="These are kept out of training. They are what is to be rejected, or retrieved among.",
        select_all=False,
    )
    stay.keep_in_address("unknown_classes", names := joined_names(chosen))
    return names
