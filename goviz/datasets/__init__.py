"""Images as bytes, without torch: the worker trains on them, and the web process shows them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from goviz import GovizError


@dataclass(frozen=True, eq=False)
class Split:
    images: np.ndarray  # (N, height, width, channels) uint8
    labels: np.ndarray  # (N,)


@dataclass(frozen=True, eq=False)
class Dataset:
    key: str
    class_names: list[str]
    train: Split
    test: Split

    def split(self, name: str) -> Split:
        return self.train if name == "train" else self.test

    def holding_out(self, count: int) -> "Dataset":
        """With the last `count` training images in place of the test split, for tuning."""
        images, labels = self.train.images, self.train.labels
        if count > len(labels) - 8:
            raise GovizError(f"holdout must be from 0 to {len(labels) - 8} for this data set, not {count}.")
        kept, held = Split(images[:-count], labels[:-count]), Split(images[-count:], labels[-count:])
        return Dataset(self.key, self.class_names, kept, held)


@cache
def open_dataset(key: str, holdout: int) -> Dataset:
    if holdout:
        return open_dataset(key, 0).holding_out(holdout)
    with np.load(Path(__file__).parent / "mnist" / "mnist.npz") as stored:
        train, test = (Split(stored[f"{name}_images"], stored[f"{name}_labels"]) for name in ("train", "test"))
    return Dataset(key, list("0123456789"), train, test)
