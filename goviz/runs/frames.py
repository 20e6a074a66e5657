"""A frame: the features at one training step, with everything that the loss had to say about them."""

import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from goviz.runs.files import reading, replacing

SPLITS = ("test", "train")


@dataclass(frozen=True, eq=False)
class Points:
    ids: np.ndarray  # (N,) rows of the data set's split
    features: np.ndarray  # (N, D) float32
    labels: np.ndarray  # (N,) as trained on, so with any label noise
    predictions: np.ndarray  # (N,)
    forces: np.ndarray  # (terms, N, 2) float16: each term's −∂loss/∂x along and across the radius

    @property
    def accuracy(self) -> float:
        return float((self.labels == self.predictions).mean())


@dataclass(frozen=True, eq=False)
class Frame:
    step: int
    terms: list[str]
    test: Points
    train: Points
    # What the loss learned (see `Loss.marks`). With 2-D features also `regions`, the predicted class on a polar grid
    # (rings, angles from −π to π), and `region_radii`.
    marks: dict[str, np.ndarray]

    def points(self, split: str) -> Points:
        return self.train if split == "train" else self.test

    def write(self, path: Path, durable: bool) -> None:
        arrays: dict[str, Any] = {f"marks.{name}": array for name, array in self.marks.items()}
        for split in SPLITS:
            arrays |= {f"{split}.{name}": array for name, array in vars(self.points(split)).items()}
        arrays["about"] = np.array(json.dumps({"step": self.step, "terms": self.terms}))
        with replacing(path, durable) as scratch, scratch.open("wb") as file:
            (np.savez_compressed if durable else np.savez)(file, **arrays)

    @classmethod
    def read(cls, path: Path) -> "Frame":
        with reading(path), path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            splits = {split: Points(*(stored[f"{split}.{field.name}"] for field in fields(Points))) for split in SPLITS}
            marks = {name.removeprefix("marks."): stored[name] for name in stored if name.startswith("marks.")}
            about = json.loads(stored["about"].item())
            return cls(about["step"], about["terms"], splits["test"], splits["train"], marks)
