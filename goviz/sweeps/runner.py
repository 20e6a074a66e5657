"""Train a sweep's cells, here or on a Ray cluster."""

import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from goviz import GovizError
from goviz.datasets.prepare import prepare
from goviz.figures.overview import duration
from goviz.runs import Run
from goviz.runs.lineage import runs_with
from goviz.settings import Settings
from goviz.sweeps import Sweep
from goviz.sweeps.results import write_results
from goviz.training.foreground import trained
from goviz.training.graphed import WARM_UP_STEPS, GraphedTrainer
from goviz.training.race import explain

Outcome = tuple[int, Run | Exception]  # with the cell's place


def run_sweep(sweep: Sweep, ray_address: str | None = None, estimate_only: bool = False) -> tuple[Path | None, bool]:
    """The results' folder, and whether every cell finished. The tables are written again after each cell."""
    stored = enumerate(runs_with(sweep.cells))
    outcomes: dict[int, Run | Exception] = {place: run for place, run in stored if run and run.has_ended()}
    waiting = {place: cell for place, cell in enumerate(sweep.cells) if place not in outcomes}
    seconds = estimate_seconds(list(waiting.values()))
    print(
        f"{sweep.title}: {len(sweep.cells)} cells, {len(outcomes)} already done. "
        f"The rest would take about {duration(seconds)} on this machine.",
        file=sys.stderr,
    )
    if estimate_only:
        return None, True
    if ray_address:
        from goviz.sweeps.cluster import train_on_ray

        arriving = train_on_ray(waiting, ray_address)
    else:
        arriving = _train_here(waiting)
    result = _write(sweep, outcomes)
    for place, outcome in arriving:
        outcomes[place] = outcome
        result = _write(sweep, outcomes)
    return result


def estimate_seconds(cells: list[Settings]) -> float:
    """From a few real steps of each kind of cell."""
    total, epoch_seconds = 0.0, {}
    for cell in cells:
        sizes = (cell[name] for name in ("batch_size", "train_size", "holdout", "image_size", "feature_dim"))
        if (kind := (cell.dataset, cell.network, cell.recipe, cell.device, *sizes)) not in epoch_seconds:
            epoch_seconds[kind] = 0.0
            with suppress(GovizError, OSError, RuntimeError):  # the cell will fail in its turn, and say why
                trainer = GraphedTrainer(cell, prepare(cell))
                for _ in range(first := WARM_UP_STEPS + 1 if trainer.has_graphs() else 1):  # these set the kernels up
                    float(trainer.train_step(0)["accuracy"])
                began = time.perf_counter()
                while trainer.step == first or time.perf_counter() - began < 0.5:
                    float(trainer.train_step(0)["accuracy"])
                # Measuring an image costs about a third as much as training on it.
                steps = trainer.batches.steps_per_epoch + len(trainer.batches.labels["test"]) / trainer.batches.size / 3
                epoch_seconds[kind] = steps * (time.perf_counter() - began) / (trainer.step - first)
        total += cell["epochs"] * epoch_seconds[kind]
    return total


def _train_here(cells: dict[int, Settings]) -> Iterator[Outcome]:
    for place, cell in cells.items():
        try:
            yield place, trained(cell)
        except (GovizError, OSError) as error:
            yield place, error


def _write(sweep: Sweep, outcomes: dict[int, Run | Exception]) -> tuple[Path, bool]:
    runs, failures = [], []
    for place, outcome in sorted(outcomes.items()):
        if isinstance(outcome, Run) and outcome.status().state == "finished":
            runs.append(outcome)
        else:
            cell = ", ".join(f"{name}={value}" for name, value in sweep.cells[place].departures().items())
            reason = (
                outcome.status().message or outcome.status().state if isinstance(outcome, Run) else explain(outcome)
            )
            failures.append(f"{cell or 'the defaults'}: {reason}")
    return write_results(sweep, runs, failures), not failures
