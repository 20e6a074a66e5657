"""A sweep: a grid of runs from one TOML file, and its table of results."""

import itertools
import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from goviz import GovizError
from goviz.settings import DATASETS, NAMED_DEFAULTS, Settings, require_choice
from goviz.settings.cards import cards
from goviz.settings.knobs import TRAINING_KNOBS

SHIPPED = Path(__file__).parent / "paper"
MOST_CELLS = 2000


@dataclass(frozen=True)
class Sweep:
    name: str
    title: str
    cells: list[Settings]


def read_sweep(path: Path, overrides: Mapping[str, Any]) -> Sweep:
    """`path` may also be a shipped sweep's name, such as table1. `overrides` replace the file's values and axes."""
    shipped = {each.stem: each for each in sorted(SHIPPED.glob("*.toml"))}
    if not path.is_file():
        require_choice("A sweep that is not a file", str(path).removesuffix(".toml"), shipped)
        path = shipped[path.stem]
    try:
        described = tomllib.loads(path.read_text("utf-8-sig"))
        for key in described:
            require_choice("a top-level key", key, ("title", "settings", "grid"))
        return Sweep(path.stem, str(described.get("title", path.stem)), _cells(described, overrides, path.parent))
    except (GovizError, tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise GovizError(f"{path}: {error}") from error


def _cells(described: dict[str, Any], overrides: Mapping[str, Any], folder: Path) -> list[Settings]:
    fixed, grid = described.get("settings", {}), described.get("grid", {})
    if not (isinstance(fixed, dict) and isinstance(grid, dict)):
        raise GovizError("settings and grid must be tables, begun by [settings] and [grid].")
    for name, values in grid.items():
        if name in fixed or not (isinstance(values, list) and values):
            raise GovizError(f"{name} under [grid] must be a list of values, and must not be under [settings] too.")
    axes = {name: [value] for name, value in fixed.items()} | grid
    for name in {"dataset", "data_dir"} & axes.keys():  # a path in the file is relative to the file
        paths = [folder / Path(str(value)).expanduser() for value in axes[name]]
        axes[name] = [
            str(path) if _is_path(name, value, path) else value for value, path in zip(axes[name], paths, strict=True)
        ]
    axes |= {name: [value] for name, value in overrides.items()}
    for loss in (losses := axes.get("loss", ["go"])):
        require_choice("loss", str(loss), cards())
    own_knobs = dict.fromkeys(name for loss in losses for name in cards()[loss].knobs)
    for name in axes:
        require_choice("a setting", name, [*NAMED_DEFAULTS, *TRAINING_KNOBS, *own_knobs])
    if (count := math.prod(map(len, axes.values()))) > MOST_CELLS:
        raise GovizError(f"the grid has {count:,} cells; the limit is {MOST_CELLS:,}.")
    cells = {}
    for values in itertools.product(*axes.values()):
        given = dict(zip(axes, values, strict=True))
        # A knob applies only to the losses that have it, so soft-max beside two values of λ still runs once.
        others = own_knobs.keys() - cards()[given.get("loss", "go")].knobs.keys()
        settings = Settings.parse({name: value for name, value in given.items() if name not in others})
        cells[repr(settings)] = settings
    return list(cells.values())


def _is_path(name: str, value: object, path: Path) -> bool:
    return bool(value) if name == "data_dir" else value not in DATASETS and path.exists()
