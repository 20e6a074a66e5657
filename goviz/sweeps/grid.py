"""A sweep's file, read into its cells."""

import itertools
import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from goviz import GovizError
from goviz.config import Config, parse_config
from goviz.config.cards import cards
from goviz.config.choices import choose, meant
from goviz.config.defaults import DATASETS, is_pretrained, takes_data_dir
from goviz.config.hyperparameters import Hyperparameter
from goviz.config.parsing import PRETRAINED_SETTINGS, SCRATCH_SETTINGS, choose_loss, choose_setting
from goviz.config.schema import HYPERPARAMETERS, NAMED_SETTINGS

SHIPPED = Path(__file__).parent / "shipped"
MOST_CELLS = 2000

Axes = dict[str, list[Any]]  # each setting's values


@dataclass(frozen=True)
class Sweep:
    name: str
    title: str
    source: str  # the file's path, or a shipped sweep's name
    overrides: dict[str, Any]  # from the command line
    cells: list[Config]


def read_sweep(path: Path, overrides: Mapping[str, Any]) -> Sweep:
    """`path` may also be a shipped sweep's name, such as table1. `overrides` replace the file's values and axes."""
    if path.is_file():
        source = str(path.resolve())
    else:
        shipped = sorted(each.stem for each in SHIPPED.glob("*.toml"))
        source = choose("A sweep that is not a file", str(path).removesuffix(".toml"), shipped)
        path = SHIPPED / f"{source}.toml"
    try:
        parts = tomllib.loads(path.read_text("utf-8-sig"))
        parts = {choose("a top-level key", key, ("title", "settings", "grid")): part for key, part in parts.items()}
        axes, overrides = _axes(parts, overrides, path.parent)
        by_loss = _own_axes(parts.get("grid", {}))
        fixed = {name: [value] for name, value in overrides.items()}
        cells = _cells(
            [axes | by_loss.get(loss, {}) | fixed | {"loss": [loss]} for loss in axes["loss"]] if by_loss else [axes]
        )
    except tomllib.TOMLDecodeError as error:
        hint = ' A word needs quotation marks: "auto".' * str(error).startswith("Invalid value")
        raise GovizError(f"{path}: {error}.{hint}") from error
    except (GovizError, UnicodeDecodeError) as error:
        raise GovizError(f"{path}: {error}") from error
    # As parsed, so that another spelling of the same overrides is the same sweep.
    parsed = {name: next(cell[name] for cell in cells if name in cell.values()) for name in sorted(overrides)}
    parsed.pop("data_dir", None)  # it only says where the same images are
    return Sweep(path.stem, str(parts.get("title", path.stem)), source, parsed, cells)


def _axes(parts: dict[str, Any], overrides: Mapping[str, Any], folder: Path) -> tuple[Axes, dict[str, Any]]:
    """The axes with the overrides in place, and the overrides, both by the settings' own names."""
    fixed, grid = parts.get("settings", {}), parts.get("grid", {})
    if not (isinstance(fixed, dict) and isinstance(grid, dict)):
        raise GovizError("settings and grid must be tables, begun by [settings] and [grid].")
    if not (fixed or grid):
        raise GovizError("it has nothing to sweep. Give it a [grid], such as: seed = [0, 1, 2]")
    by_loss, grid = _own_axes(grid), _listed({name: each for name, each in grid.items() if not isinstance(each, dict)})
    in_file = [*((name, [value]) for name, value in fixed.items()), *grid.items()]
    in_flags = [(name, [value]) for name, value in overrides.items()]

    # The losses decide which other settings there are. The file's stay valid when a flag replaces its losses.
    file_losses = _losses(in_file, list(by_loss) or [Config.loss])
    if unused := by_loss.keys() - file_losses:
        raise GovizError(f"it has a table for {min(unused)}, which is not among its losses.")
    losses = _losses(in_flags, file_losses)
    of_losses = _hyperparameters(losses)

    axes: Axes = {}
    for spelling, values in in_file:
        if (name := choose_setting("a setting", spelling, _hyperparameters(file_losses) | of_losses)) in axes:
            raise GovizError(f"{name} is given twice. Put it under either [settings] or [grid].")
        axes[name] = [_beside(folder, name, value) for value in values]
    overrides = {choose_setting("a setting", spelling, of_losses): value for spelling, value in overrides.items()}
    axes |= {name: [value] for name, value in overrides.items()}
    return axes | {"loss": losses}, overrides


def _own_axes(grid: dict[str, Any]) -> dict[str, Axes]:
    """By loss, those of its own table: [grid.LOSS]."""
    tables = {
        choose_loss(name): _listed(table, f"grid.{name}") for name, table in grid.items() if isinstance(table, dict)
    }
    return {
        loss: {choose_setting(f"a setting for {loss}", name, _hyperparameters([loss])): table[name] for name in table}
        for loss, table in tables.items()
    }


def _listed(table: dict[str, Any], heading: str = "grid") -> Axes:
    for name, values in table.items():
        if not (isinstance(values, list) and values):
            raise GovizError(f"{name} under [{heading}] must be a list of values.")
    return table


def _losses(axes: list[tuple[str, list[Any]]], default: list[str]) -> list[str]:
    named = [values for name, values in axes if meant(name, ["loss"])]
    return [choose_loss(loss) for loss in named[-1]] if named else default


def _hyperparameters(losses: list[str]) -> dict[str, Hyperparameter]:
    return {name: each for loss in losses for name, each in cards()[loss].hyperparameters.items()}


def _beside(folder: Path, name: str, value: Any) -> Any:
    """A path in the file is relative to the file."""
    if name not in ("dataset", "data_dir", "weights_file") or not value or str(value) in DATASETS:
        return value
    path = folder / Path(str(value)).expanduser()
    if name == "dataset" and not path.exists() and (published := meant(value, DATASETS)):
        return published
    return str(path) if path.exists() or name == "data_dir" else value


def _cells(grids: list[Axes]) -> list[Config]:
    if (count := sum(math.prod(map(len, axes.values())) for axes in grids)) > MOST_CELLS:
        raise GovizError(f"the grid has {count:,} cells; the limit is {MOST_CELLS:,}.")
    return [cell for axes in grids for cell in _cells_of(axes)]


def _cells_of(axes: Axes) -> list[Config]:
    datasets = [parse_config({"dataset": value}).dataset for value in axes.get("dataset", [Config.dataset])]
    axes = axes | {"dataset": datasets}
    has_pretrained = any(is_pretrained(str(network)) for network in axes.get("network", []))
    cells = {}
    for values in itertools.product(*axes.values()):
        given = dict(zip(axes, values, strict=True))
        # A setting applies only to the cells that have it, so soft-max beside two values of λ still runs once.
        applying = {*NAMED_SETTINGS, *HYPERPARAMETERS, *cards()[given["loss"]].hyperparameters}
        if any(map(takes_data_dir, datasets)) and not takes_data_dir(given["dataset"]):
            applying.remove("data_dir")
        if has_pretrained and not is_pretrained(str(given["network"])):
            applying -= set(PRETRAINED_SETTINGS)
        elif has_pretrained and not all(is_pretrained(str(network)) for network in axes["network"]):
            applying -= set(SCRATCH_SETTINGS)
        config = parse_config({name: value for name, value in given.items() if name in applying})
        cells[repr(config)] = config
    return list(cells.values())
