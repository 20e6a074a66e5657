"""A data set, opened."""

from dataclasses import dataclass, field, replace

import numpy as np

from goviz import GovizError
from goviz.datasets.decoding import SIXTEEN_BITS, ImageFiles, Levels


@dataclass(frozen=True, eq=False)
class Split:
    images: np.ndarray | ImageFiles  # (N, height, width, channels) uint8
    labels: np.ndarray  # (N,)
    files: list[str] = field(default_factory=list)  # relative to the data set's folder; empty if it has none

    def __getitem__(self, rows: slice) -> "Split":
        return Split(self.images[rows], self.labels[rows], self.files[rows])


@dataclass(frozen=True, eq=False)
class Dataset:
    key: str  # its identity
    class_names: list[str]
    train: Split
    test: Split
    findings: list[str] = field(default_factory=list)  # of a folder: its classes, its splits, and what was left out
    levels: Levels = SIXTEEN_BITS  # by which its deep images became bytes

    @property
    def streamed(self) -> bool:
        return isinstance(self.train.images, ImageFiles)

    def split(self, name: str) -> Split:
        return self.train if name == "train" else self.test

    def holding_out(self, count: int) -> "Dataset":
        """With the last `count` training images in place of the test split, for tuning."""
        if count > (most := len(self.train.labels) - 2):
            raise GovizError(f"holdout must be from 0 to {most} for this data set, not {count}.")
        # A folder's copies lie side by side, and must not be parted.
        while self.train.files and count < most and np.array_equal(*self.train.images[np.array([-count - 1, -count])]):
            count += 1
        held_out = [f"The last {count:,} training images are held out, and tested on in place of the test images."]
        findings = self.findings and self.findings + held_out
        return replace(self, train=self.train[:-count], test=self.train[-count:], findings=findings)
