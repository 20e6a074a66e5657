"""A user's own images on the page: choosing them, and what was found in them."""

from collections.abc import Callable
from html import escape
from pathlib import Path

import streamlit as st

from goviz import GovizError
from goviz.config import Config
from goviz.config.choices import meant
from goviz.config.defaults import DATASETS
from goviz.datasets import open_dataset
from goviz.datasets.archives import unpack
from goviz.datasets.cache import is_cached
from goviz.datasets.folders import prepare_folder
from goviz.hosts.streamlit import visit
from goviz.hosts.streamlit.text import plain


def chooser(refuse: Callable[[str], None]) -> tuple[str, bool]:
    """The path that was typed or uploaded to, if any, and False if an upload cannot be used."""
    stay, (left, right) = visit.current(), st.columns(2)
    upload = left.file_uploader("Your own images, as a zip", "zip", key="upload")
    given = "" if meant(stay.given("dataset"), DATASETS) else stay.given("dataset")
    folder = right.text_input("Or their folder", given, key="folder", disabled=bool(upload))
    if not upload:
        return folder.strip(), True
    try:
        if (key := f"upload {upload.file_id}") not in stay.kept:
            upload.seek(0)
            stay.kept[key] = str(unpack(upload, upload.name))
    except (GovizError, OSError) as error:
        refuse(str(error))
        return "", False
    return stay.kept[key], True


def key_of(config: Config) -> str:
    """The identity of a user's images as they are now. A published data set is left to the worker."""
    return "" if config.dataset in DATASETS else prepare_folder(Path(config.dataset), config.image_size)


def show_findings(config: Config, images_on_stage: str) -> None:
    """Says what is in the next run's folder, unless the stage does. Raises if it cannot be trained on."""
    if config.dataset in DATASETS:
        if is_cached(config.dataset):
            open_dataset(config.dataset, config.holdout)  # refuses to hold out more images than there are
        return
    kept, key = visit.current().kept, f"findings {config.dataset} {config.image_size} {config.holdout}"
    if key not in kept:  # Train reads the folder again
        with st.spinner("Reading the images…"):
            dataset = open_dataset(key_of(config), config.holdout)
        kept[key] = (dataset.key, dataset.findings)
    images, findings = kept[key]
    if images != images_on_stage:
        with st.expander(plain(f"Train will use {config.shown('dataset')}"), expanded=True):
            st.html("".join(f'<p class="gv-finding">{escape(sentence)}</p>' for sentence in findings))
