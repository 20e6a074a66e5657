"""A frame: named sets of points at one training step, with everything that the loss had to say about them."""

import json
from dataclasses import dataclass, field, fields
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from goviz.runs.files import read_bytes, reading, replacing
from goviz.runs.migrations import upgraded_frame

SPLITS = ("test", "train")


@dataclass(frozen=True, eq=False)
class UnlabelledPoints:
    ids: np.ndarray  # (N,) rows of the images that they came from
    features: np.ndarray  # (N, D) float32
    predictions: np.ndarray  # (N,)


@dataclass(frozen=True, eq=False)
class Points(UnlabelledPoints):
    labels: np.ndarray  # (N,) as trained on, so with any label noise
    forces: np.ndarray  # (terms, N, 2) float16: each term's −∂loss/∂x along and across the radius

    @property
    def accuracy(self) -> float:
        return float((self.labels == self.predictions).mean())


@dataclass(frozen=True, eq=False)
class Frame:
    step: int
    terms: list[str]
    sets: dict[str, UnlabelledPoints]  # the two splits, and any others
    # What the loss learned (see `Loss.marks`). With 2-D features also `regions`, the predicted class on a polar grid
    # (rings, angles from −π to π), and `region_radii`.
    marks: dict[str, np.ndarray]
    settings: dict[str, Any] = field(default_factory=dict)  # that the forces are of: see `Config.live_settings`

    @property
    def test(self) -> Points:
        return self.points("test")

    @property
    def train(self) -> Points:
        return self.points("train")

    def points(self, name: str) -> Points:
        if not isinstance(points := self.sets[name], Points):
            raise LookupError(f"the {name} points have no labels")
        return points

    def write(self, path: Path, durable: bool) -> None:
        arrays: dict[str, Any] = {f"marks.{name}": array for name, array in self.marks.items()}
        for set_name, points in self.sets.items():
            arrays |= {f"{set_name}.{name}": array for name, array in vars(points).items()}
        about = {"step": self.step, "terms": self.terms, "sets": list(self.sets), "settings": self.settings}
        arrays["about"] = np.array(json.dumps(about))
        with replacing(path, durable) as scratch, scratch.open("wb") as file:
            (np.savez_compressed if durable else np.savez)(file, **arrays)

    @classmethod
    def read(cls, path: Path) -> "Frame":
        with reading(path), np.load(BytesIO(read_bytes(path)), allow_pickle=False) as stored:
            about = upgraded_frame(json.loads(stored["about"].item()))
            sets = {}
            for name in about["sets"]:
                kind = Points if f"{name}.labels" in stored else UnlabelledPoints
                sets[name] = kind(**{each.name: stored[f"{name}.{each.name}"] for each in fields(kind)})
            marks = {name.removeprefix("marks."): stored[name] for name in stored if name.startswith("marks.")}
            return cls(about["step"], about["terms"], sets, marks, about.get("settings", {}))
