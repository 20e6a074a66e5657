"""Photos in a grid, each with its file's name."""

from collections.abc import Iterable
from html import escape
from urllib.parse import urlencode

import numpy as np
import streamlit as st

from goviz.datasets import Dataset
from goviz.figures.scene import SPLIT_NAMES
from goviz.figures.thumbnails import data_url, png, sharp_image_in
from goviz.photos.suspects import Duplicate, Suspect, duplicate_rows, suspect_rows
from goviz.phrases import encodable
from goviz.runs import Run

SAMPLES = 15


def samples_of(dataset: Dataset) -> list[str]:
    """A few training images, with the classes taking turns."""
    train = dataset.train
    turns = [
        (turn, label, row)
        for label in np.unique(train.labels)[:SAMPLES]
        for turn, row in enumerate(np.flatnonzero(train.labels == label)[:SAMPLES])
    ]
    return [
        _figure(
            data_url("image/png", png(sharp_image_in(dataset, "train", row))),
            dataset.class_names[label],
            encodable(train.files[row]) if train.files else "",
        )
        for _, label, row in sorted(turns)[:SAMPLES]
    ]


def suspects(run: Run, listed: list[Suspect]) -> None:
    show(
        _figure(
            _address(run, each.split, each.id),
            f"{row['label']} → {row['suggested']}?",
            f"score {each.score:.4f} · {SPLIT_NAMES[each.split]}",
            str(row["file"]),
        )
        for each, row in zip(listed, suspect_rows(run, listed), strict=True)
    )


def duplicates(run: Run, listed: list[Duplicate]) -> None:
    pairs = []
    for each, row in zip(listed, duplicate_rows(run, listed), strict=True):
        figures = [
            _figure(_address(run, split, id), str(row[f"{split}_label"]), SPLIT_NAMES[split], str(row[f"{split}_file"]))
            for split, id in (("test", each.test_id), ("train", each.train_id))
        ]
        pairs.append(f'<div class="gv-pair">{"".join(figures)}</div>')
    show(pairs)


def show(figures: Iterable[str]) -> None:
    st.html(f'<div class="gv-gallery">{"".join(figures)}</div>')


def _address(run: Run, split: str, id: int) -> str:
    return "/goviz/image?" + urlencode({"run": run.id, "split": split, "id": id, "sharp": 1})


def _figure(address: str, title: str, *lines: str) -> str:
    caption = f"<b>{escape(title)}</b>" + "".join(f"<small>{escape(line)}</small>" for line in lines)
    return f'<figure><img src="{escape(address)}" alt="" loading="lazy"><figcaption>{caption}</figcaption></figure>'
