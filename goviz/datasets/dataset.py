"""A data set, opened."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from goviz import GovizError
from goviz.config.choices import choose
from goviz.datasets.decoding import SIXTEEN_BITS, ImageFiles, Levels
from goviz.datasets.digests import digest_of
from goviz.phrases import counted, some


@dataclass(frozen=True, eq=False)
class Split:
    images: np.ndarray | ImageFiles  # (N, height, width, channels) uint8
    labels: np.ndarray  # (N,)
    files: list[str] = field(default_factory=list)  # relative to the data set's folder; empty if it has none
    digests: list[str] = field(default_factory=list)  # of those files
    sampled: np.ndarray | None = None  # ascending: where these are only some of a split, their rows in the whole

    def __getitem__(self, rows: slice) -> "Split":
        return Split(self.images[rows], self.labels[rows], self.files[rows], self.digests[rows])

    def __len__(self) -> int:
        return len(self.labels)

    def read(self, ids: np.ndarray) -> np.ndarray:
        return self.images[ids]

    @cached_property
    def contents(self) -> list[str]:
        """For each image, a digest that its copies share: of its file, or else of its pixels."""
        return self.digests or [digest_of(self.read(np.array([row])).tobytes()) for row in range(len(self))]

    def of_classes(self, labels: Sequence[int]) -> "Split":
        """Their images alone, labelled by their class's place among `labels`, which ascend."""
        rows, images = np.flatnonzero(np.isin(self.labels, labels)), self.images
        if isinstance(images, ImageFiles):
            images = replace(images, paths=[images.paths[row] for row in rows])
        else:
            images = images[rows]
        files, digests = (names and [names[row] for row in rows] for names in (self.files, self.digests))
        return Split(images, np.searchsorted(labels, self.labels[rows]), files, digests)


@dataclass(frozen=True, eq=False)
class Dataset:
    key: str  # its identity
    class_names: list[str]
    train: Split
    test: Split
    findings: list[str] = field(default_factory=list)  # of a folder: its classes, its splits, and what was left out
    levels: Levels = SIXTEEN_BITS  # by which its deep images became bytes
    unknown: Split | None = None  # the test images of the classes that are kept out of training
    unknown_names: list[str] = field(default_factory=list)
    root: str = ""  # the folder in which its files were last seen
    left_out: Sequence[int] = ()  # training images that are not trained on, so that they can be judged out of sample

    @property
    def streamed(self) -> bool:
        return isinstance(self.train.images, ImageFiles)

    @property
    def splits(self) -> dict[str, Split]:
        return {"test": self.test, "train": self.train} | ({"unknown": self.unknown} if self.unknown else {})

    def split(self, name: str) -> Split:
        return self.splits[name]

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

    def without(self, names: Sequence[str]) -> "Dataset":
        """These classes become unknown. Their training images are dropped here, so that nothing later can see them."""
        what = "Unknown classes have commas between them, and each"
        unknown = sorted({self.class_names.index(choose(what, name, self.class_names)) for name in names})
        known = [label for label in range(len(self.class_names)) if label not in unknown]
        known_names, unknown_names = ([self.class_names[label] for label in labels] for labels in (known, unknown))
        if len(known) < 2:
            left = f"only the class {known_names[0]!r}" if known else "none"
            raise GovizError(f"Training needs at least two classes, and these unknown classes leave {left}.")
        train, test, unseen = self.train.of_classes(known), self.test.of_classes(known), self.test.of_classes(unknown)
        for split, lacking in ((test, known_names), (unseen, unknown_names)):
            if not split:
                raise GovizError(f"There are no test images of {some(lacking)}. Choose other unknown classes.")
        finding = (
            f"Kept out of training: {some(unknown_names)}, with {counted(len(unseen), 'test image')}. "
            f"The other classes have {len(train):,} to train on and {len(test):,} to test on."
        )
        findings = [*self.findings, finding]
        return Dataset(self.key, known_names, train, test, findings, self.levels, unseen, unknown_names, self.root)
