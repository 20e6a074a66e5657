"""What a network expects of its images, known without torch."""

import json
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from goviz import GovizError
from goviz.datasets.cache import is_cached, open_as_in
from goviz.datasets.dataset import Dataset
from goviz.datasets.decoding import Framing, Levels
from goviz.runs import Run
from goviz.runs.files import reading
from goviz.runs.weights import header_of, last_checkpoint

SAMPLED = 256  # training images, for the mean and the deviation
DECODED_BYTES = 64_000_000  # that a long list of files takes at a time


class Preprocessing(NamedTuple):
    shape: tuple[int, ...]  # height, width, channels
    levels: Levels
    mean: tuple[float, ...]  # of each channel, in bytes
    std: tuple[float, ...]
    digits: bool = False  # whether a drawing is scaled and centred as MNIST's were
    framing: Framing | None = None  # a pretrained network's

    @property
    def images_at_a_time(self) -> int:
        return max(1, DECODED_BYTES // math.prod(self.shape))

    @classmethod
    def of(cls, dataset: Dataset) -> "Preprocessing":
        images = dataset.train.images
        # Spread through the split, in case it is sorted by class.
        pixels = images[np.linspace(0, images.shape[0] - 1, SAMPLED).astype(int)].astype(np.float32)
        mean, std = pixels.mean((0, 1, 2), np.float64), pixels.std((0, 1, 2), np.float64).clip(1)
        return cls(images.shape[1:], dataset.levels, tuple(mean.tolist()), tuple(std.tolist()), dataset.key == "mnist")


@lru_cache(maxsize=64)
def preprocessing_of(run: Run) -> Preprocessing:
    """From a checkpoint's header or, in format 1, which had none, from the training images."""
    path, key = run.checkpoint_path(last_checkpoint(run)), run.stored_status().images
    if about := header_of(path).get("goviz"):
        with reading(path):
            stored = json.loads(about)["preprocessing"]
            shape, mean, std = (tuple(stored[name]) for name in ("shape", "mean", "std"))
            framing = Framing(*stored["framing"]) if stored.get("framing") else None
            return Preprocessing(shape, Levels(*stored["levels"]), mean, std, stored["digits"], framing)
    if not is_cached(key):
        raise GovizError(
            f"goviz 0.2.0 did not store how run {run.id} scales its images, and their cached copy, {key}, is not here."
        )
    return Preprocessing.of(open_as_in(run.first_config, key))
