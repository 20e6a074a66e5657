"""A user's own images on the page: choosing them, and what was found in them."""

from collections.abc import Sequence
from functools import partial
from html import escape
from pathlib import Path

import streamlit as st

from goviz import GovizError
from goviz.config import Config
from goviz.config.defaults import DATASETS, takes_data_dir
from goviz.datasets import open_dataset
from goviz.datasets.archives import unpack
from goviz.datasets.folders import prepare_folder
from goviz.runs import Run
from goviz.ui import address
from goviz.ui.binding import bound
from goviz.ui.shell import status_shown
from goviz.ui.text import plain, problem, problems_shown


def chooser(dataset: str, config: Config) -> None:
    """`dataset` is what was asked for, even if there is no such folder."""

    def take_upload() -> None:
        if upload := st.session_state["upload"]:
            # Until it is unpacked, the address names no data set that could be trained on by mistake.
            address.put("dataset", upload.name)
            with problems_shown():
                address.put("dataset", unpack(upload, upload.name))

    left, right = st.columns(2)
    left.file_uploader("Your own images, as a zip", "zip", key="upload", on_change=take_upload)
    own = "" if dataset in DATASETS else dataset
    right.text_input("Or their folder", **bound("next-folder", own, partial(address.put, "dataset")))
    if takes_data_dir(config.dataset):
        binding = bound("next-copy", config.data_dir, partial(address.put, "data_dir"))
        right.text_input("Your copy of this data set", placeholder="Leave empty to download it", **binding)


def key_of(config: Config) -> str:
    """The identity of a user's images as they are now. A published data set is left to the worker."""
    return "" if config.dataset in DATASETS else prepare_folder(Path(config.dataset), config.image_size)


def findings(upcoming: Config, on_stage: Sequence[Run]) -> bool:
    """Says what is in the next run's folder, or else what was in that of the run on stage. False if it is unusable."""
    statuses = list(map(status_shown, on_stage))
    # While they train, the page is drawn again at every epoch, and must not read the folder each time.
    training_on_it = any(
        status.state.active and run.first_config.dataset == upcoming.dataset
        for run, status in zip(on_stage, statuses, strict=True)
    )
    if "dataset" in st.query_params and upcoming.dataset not in DATASETS and not training_on_it:
        try:
            with st.spinner("Reading the images…"):
                dataset = open_dataset(key_of(upcoming), upcoming.holdout)
        except (GovizError, OSError) as error:
            problem(str(error))
            return False
        if (dataset.key, dataset.findings) != (statuses[0].images, statuses[0].findings):
            _list(f"Train will use {upcoming.shown('dataset')}", dataset.findings, expanded=True)
            return True
    if statuses[0].findings:
        _list(f"This run's images: {on_stage[0].first_config.shown('dataset')}", statuses[0].findings, expanded=False)
    return True


def _list(title: str, sentences: list[str], expanded: bool) -> None:
    with st.expander(plain(title), expanded):
        st.html("".join(f'<p class="gv-finding">{escape(sentence)}</p>' for sentence in sentences))
