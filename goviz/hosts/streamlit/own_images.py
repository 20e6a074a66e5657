"""A user's own images on the page: choosing them, and what was found in them."""

from collections.abc import Callable
from contextlib import suppress
from html import escape
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from goviz import GovizError
from goviz.config import Config
from goviz.config.choices import meant
from goviz.config.defaults import DATASETS
from goviz.datasets import open_dataset
from goviz.datasets.archives import unpack
from goviz.datasets.cache import is_cached, open_as_in
from goviz.datasets.folders import prepare_folder
from goviz.hosts.streamlit import visit
from goviz.hosts.streamlit.text import plain


def chooser(refuse: Callable[[str], None], left: DeltaGenerator, right: DeltaGenerator) -> tuple[str, bool]:
    """The path that was typed or uploaded to, if any, and False if an upload cannot be used."""
    stay = visit.current()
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
    return "" if config.dataset in DATASETS else prepare_folder(Path(config.dataset), config.cached_size)


def class_names(config: Config) -> list[str]:
    """All of the next run's data set's, as far as they are known."""
    with suppress(GovizError, OSError):  # `show_findings` says what is wrong
        return open_dataset(known_key(config), 0).class_names
    return []


def known_key(config: Config) -> str:
    """As the images were when the form first saw them. Train reads the folder again."""
    if config.dataset in DATASETS:
        return config.dataset
    kept, name = visit.current().kept, _kept_name(config)
    if name not in kept:
        with st.spinner("Reading the images…"):
            kept[name] = key_of(config)
    return kept[name]


def forget(config: Config) -> None:
    visit.current().kept.pop(_kept_name(config), None)


def _kept_name(config: Config) -> str:
    return f"images {config.dataset} {config.cached_size}"


def list_findings(findings: list[str]) -> None:
    st.html("".join(f'<p class="gv-finding">{escape(sentence)}</p>' for sentence in findings))


def show_findings(config: Config, images_on_stage: str) -> None:
    """Says what is in the next run's folder, unless the stage does. Raises if it cannot be trained on."""
    if not is_cached(images := known_key(config)):
        return
    findings = open_as_in(config, images).findings
    if config.dataset not in DATASETS and images != images_on_stage:
        with st.expander(plain(f"Train will use {config.shown('dataset')}"), expanded=True):
            list_findings(findings)
