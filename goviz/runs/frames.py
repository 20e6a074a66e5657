"""A frame: named sets of points at one training step, with everything that the loss had to say about them."""

import json
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, fields
from functools import wraps
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from goviz.config.hyperparameters import AUTO
from goviz.runs.files import BRIEF_SECONDS, patiently, read_bytes, reading, replacing
from goviz.runs.migrations import upgraded_frame

SPLITS = ("test", "train")
ALL_TERMS = "all terms"

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class UnlabelledPoints:
    ids: np.ndarray  # (N,) rows of the images that they came from
    features: np.ndarray  # (N, D) float32
    predictions: np.ndarray  # (N,)
    # (N,) float32: the log-odds of the likeliest class. None in format 1, or if the loss has no logits.
    confidence: np.ndarray | None = field(default=None, kw_only=True)


@dataclass(frozen=True, eq=False)
class UnknownPoints(UnlabelledPoints):
    classes: np.ndarray  # (N,) places among the classes that were kept out of training


@dataclass(frozen=True, eq=False)
class Points(UnlabelledPoints):
    labels: np.ndarray  # (N,) as trained on, so with any label noise
    forces: np.ndarray  # (terms, N, 2) float16: each term's −∂loss/∂x along and across the radius
    # Above two dimensions, the part across is only a length. These say more. Format 1 lacks them.
    turning: np.ndarray | None = field(default=None, kw_only=True)  # (terms, N): its part that widens the class's angle
    total: np.ndarray | None = field(default=None, kw_only=True)  # (N, 2): as `forces`, of the sum of several terms
    vectors: np.ndarray | None = field(default=None, kw_only=True)  # (terms, N, 3): the forces themselves, in 3-D

    @property
    def has_forces(self) -> bool:
        return self.forces.size > 0

    def named_forces(self, terms: list[str], dimensions: int) -> dict[str, np.ndarray]:
        """Each term's, and under ALL_TERMS the sum of several."""
        named = {term: self.force_of(slice(place, place + 1)) for place, term in enumerate(terms)}
        # Above two dimensions, format 1 has only each term's length, and lengths do not add up.
        if len(terms) > 1 and (self.total is not None or dimensions == 2):
            named[ALL_TERMS] = self.force_of(slice(None))
        return named

    def force_of(self, terms: slice) -> np.ndarray:
        """(N, 2), as `forces`: of one term, or of all together."""
        chosen = self.forces[terms]
        if len(chosen) > 1 and self.total is not None:
            return self.total.astype(np.float32)
        return chosen.sum(0, np.float32)

    def only(self, rows: slice | np.ndarray) -> "Points":
        by_term = ("forces", "turning", "vectors")
        arrays = {name: array for name, array in vars(self).items() if array is not None}
        return Points(**{name: each[:, rows] if name in by_term else each[rows] for name, each in arrays.items()})

    @property
    def accuracy(self) -> float:
        return float((self.labels == self.predictions).mean())


def directions_in(marks: dict[str, np.ndarray]) -> np.ndarray | None:
    return marks.get("directions", marks.get("mean_directions"))


_KINDS = {"labels": Points, "classes": UnknownPoints}  # by the array that only it has


@dataclass(frozen=True, eq=False)
class Frame:
    step: int
    terms: list[str]
    sets: dict[str, UnlabelledPoints]  # the two splits, and any others
    # What the loss learned (see `Loss.marks`). With 2-D features also `regions`, the predicted class on a polar grid
    # (rings, angles from −π to π), and `region_radii`; and beside unknown points, `region_confidence` on that grid.
    marks: dict[str, np.ndarray]
    settings: dict[str, Any] = field(default_factory=dict)  # that the forces are of: see `Config.live_settings`

    @property
    def test(self) -> Points:
        return self.points("test")

    @property
    def train(self) -> Points:
        return self.points("train")

    @property
    def unknown(self) -> UnlabelledPoints | None:
        return self.sets.get("unknown")

    @property
    def class_directions(self) -> np.ndarray | None:
        """(K, D): the loss's own, or else, above 2-D and not in format 1, the mean ones of the test points."""
        return directions_in(self.marks)

    @property
    def chosen(self) -> dict[str, float]:
        """The value that the loss had chosen, for each setting that was left to it."""
        marks = {name: self.marks.get(f"chosen_{name}") for name, value in self.settings.items() if value == AUTO}
        return {name: float(f"{mark.item():.3g}") for name, mark in marks.items() if mark is not None}

    def points(self, name: str) -> Points:
        if not isinstance(points := self.sets[name], Points):
            raise LookupError(f"the {name} points have no labels")
        return points

    def write(self, path: Path, durable: bool) -> None:
        arrays: dict[str, Any] = {f"marks.{name}": array for name, array in self.marks.items()}
        for set_name, points in self.sets.items():
            arrays |= {f"{set_name}.{name}": array for name, array in vars(points).items() if array is not None}
        about = {"step": self.step, "terms": self.terms, "sets": list(self.sets), "settings": self.settings}
        arrays["about"] = np.array(json.dumps(about))
        # Above two dimensions a frame is nearly all features, which do not compress.
        save = np.savez_compressed if durable and self.test.features.shape[1] == 2 else np.savez
        with replacing(path, durable) as scratch, scratch.open("wb") as file:
            save(file, **arrays)

    @classmethod
    def read(cls, path: Path) -> "Frame":
        with reading(path), np.load(BytesIO(read_bytes(path)), allow_pickle=False) as stored:
            about = upgraded_frame(json.loads(stored["about"].item()))
            sets = {}
            for name in about["sets"]:
                kind = next((kind for key, kind in _KINDS.items() if f"{name}.{key}" in stored), UnlabelledPoints)
                arrays = [each.name for each in fields(kind) if f"{name}.{each.name}" in stored]
                sets[name] = kind(**{array: stored[f"{name}.{array}"] for array in arrays})
            marks = {name.removeprefix("marks."): stored[name] for name in stored if name.startswith("marks.")}
            return cls(about["step"], about["terms"], sets, marks, about.get("settings", {}))


class Forces(NamedTuple):
    terms: list[str]
    points: Points  # with no features


def read_forces(path: Path, split: str) -> Forces:
    """Without reading the features, which can be most of a frame."""
    with reading(path), patiently(lambda: np.load(path, allow_pickle=False), BRIEF_SECONDS) as stored:
        arrays = {name: stored.get(f"{split}.{name}") for name in ("ids", "predictions", "labels", "forces", "total")}
        return Forces(json.loads(stored["about"].item())["terms"], Points(**arrays, features=np.zeros((0, 0))))


def kept_with_frame(find: Callable[..., Result]) -> Callable[..., Result]:
    """Caches a function of a frame and further arguments, for as long as something else holds that frame."""
    results: WeakKeyDictionary[Frame, dict[tuple[Hashable, ...], Result]] = WeakKeyDictionary()

    @wraps(find)
    def kept(frame: Frame, *arguments: Hashable) -> Result:
        if arguments not in (known := results.setdefault(frame, {})):
            known[arguments] = find(frame, *arguments)
        return known[arguments]

    return kept
