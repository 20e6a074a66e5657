"""The images inside a lasso, as a table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from goviz.protocol.calls import Pictures


def selection_rows(
    pictures: Pictures, ids: Sequence[int], split: str, files: list[str], unknown: list[str]
) -> list[list[Any]]:
    """The headings, then one row an image, with each panel's prediction.

    `files` are the split's, and `unknown` the unknown images'.
    """
    scenes = [scene for scene in pictures.scenes if scene]
    headings = ["prediction"] if len(scenes) == 1 else [f"prediction by {title}" for title in pictures.titles]
    rows: dict[int, list[Any]] = {}
    for place, scene in enumerate(scenes):
        for row in np.flatnonzero(np.isin(scene.ids, ids)):
            if (point := int(scene.ids[row])) not in rows:
                number, kind, names = (point, split, files) if point >= 0 else (-1 - point, "unknown", unknown)
                file, label = names[number] if names else "", scene.names[scene.labels[row]]
                rows[point] = [file, kind, number, label, *[""] * len(scenes)]
            rows[point][place - len(scenes)] = scene.names[scene.predictions[row]]
    return [["file", "split", "id", "label", *headings], *sorted(rows.values())]
