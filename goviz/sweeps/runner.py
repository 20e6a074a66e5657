"""Train a sweep's cells, here or on a Ray cluster."""

import sys
import time
from collections import defaultdict
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from goviz import GovizError
from goviz.config import Config
from goviz.datasets.prepare import prepare
from goviz.geometry.comparison import row_key
from goviz.geometry.naming import Experiment, describe
from goviz.phrases import duration
from goviz.runs import Run, State
from goviz.runs.store import experiment_key, reusable_runs
from goviz.sweeps.grid import Sweep
from goviz.sweeps.local import Outcome, finish_measuring, plan_for, train_here
from goviz.sweeps.results import Row, claim_folder, write_results
from goviz.training.assembly import made_ready
from goviz.training.failures import explain

TABLES_SHARE = 0.03  # of the sweep's time, at most, goes on keeping its tables up to date

SOURCE_SETTINGS = ("dataset", "data_dir", "image_size", "unknown_classes", "network", "weights_file", "finetune")


class Report(NamedTuple):
    folder: Path
    table: str  # Markdown
    complete: bool  # whether every cell finished


def run_sweep(sweep: Sweep, ray_address: str | None = None, estimate_only: bool = False) -> Report | None:
    cells, outcomes = _with_images(sweep.cells)
    stored, waiting = reusable_runs(), {}
    for place, cell in enumerate(cells):
        run = stored.get(experiment_key(*cell))
        if place not in outcomes and run and run.state.ended:
            outcomes[place] = run
        elif place not in outcomes:
            waiting[place] = cell
    done = [outcome.id for outcome in outcomes.values() if isinstance(outcome, Run)]
    plan = plan_for(waiting)
    print(
        f"{sweep.title}: {len(cells)} cells, {len(done)} already done. "
        f"The rest would take about {duration(plan.seconds)} on this machine.",
        file=sys.stderr,
    )
    if estimate_only:
        return None

    if ray_address:
        from goviz.sweeps.cluster import train_on_ray

        arriving = train_on_ray(waiting, sweep.name, ray_address)
    else:
        arriving = train_here(plan, sweep.name, stored)
    folder = claim_folder(sweep, done)
    next_write_at = _write_in_passing(folder, sweep, cells, outcomes)
    try:
        for place, outcome in chain(list(outcomes.items()), arriving):
            outcomes[place] = outcome
            if isinstance(outcome, Run):
                finish_measuring(outcome)
            if time.monotonic() >= next_write_at:
                next_write_at = _write_in_passing(folder, sweep, cells, outcomes)
    except KeyboardInterrupt:
        print(f"Stopped, with {len(outcomes)} of {len(cells)} cells done. Run it again to go on.", file=sys.stderr)
        raise
    finally:  # after Ctrl-C too
        arriving.close()
        report = _write(folder, sweep, cells, outcomes)
    return report


def _with_images(configs: list[Config]) -> tuple[list[Experiment], dict[int, Outcome]]:
    """The distinct cells, each bound to its images and weights as they are now; and by place, any one's error."""
    prepared: dict[tuple[object, ...], Experiment | Exception] = {}
    cells: dict[str, Experiment] = {}
    errors: dict[int, Outcome] = {}
    for config in configs:
        if (source := tuple(config[name] for name in SOURCE_SETTINGS)) not in prepared:
            prepared[source] = _bound(config)
        if isinstance(bound := prepared[source], Experiment):
            weights = {name: bound.config[name] for name in ("network", "weights_digest") if config.is_pretrained}
            cell = Experiment(replace(config, **weights), bound.images)
        else:
            cell = Experiment(config, "")
        if (key := experiment_key(*cell)) not in cells:
            if isinstance(bound, Exception):
                errors[len(cells)] = bound
            cells[key] = cell
    return list(cells.values()), errors


def _bound(config: Config) -> Experiment | Exception:
    try:
        dataset = prepare(replace(config, holdout=0))
        for finding in dataset.findings:
            print(f"{config.shown('dataset')}: {finding}", file=sys.stderr)
        return Experiment(made_ready(config, dataset), dataset.key)
    except (GovizError, OSError) as error:
        return error


def _write_in_passing(folder: Path, sweep: Sweep, cells: list[Experiment], outcomes: dict[int, Outcome]) -> float:
    """Returns when to write next. The tables take longer as they grow, so after every cell would be quadratic."""
    began = time.monotonic()
    _write(folder, sweep, cells, outcomes)
    return began + (time.monotonic() - began) / TABLES_SHARE


def _write(folder: Path, sweep: Sweep, cells: list[Experiment], outcomes: dict[int, Outcome]) -> Report:
    places_by_row = defaultdict(list)
    for place, cell in enumerate(cells):
        places_by_row[row_key(*cell)].append(place)
    names = describe([cells[places[0]] for places in places_by_row.values()])
    rows, failures = [], []
    for name, places in zip(names, places_by_row.values(), strict=True):
        rows.append(row := Row(name, len(places), []))
        for place in (place for place in places if place in outcomes):
            outcome, config = outcomes[place], cells[place].config
            if isinstance(outcome, Exception):
                failures.append(f"{name}, seed {config.seed}: {explain(outcome, config)}")
            elif (status := outcome.name_and_status()[1]).state is State.FINISHED:
                row.runs.append(outcome.id)
            else:
                failures.append(f"{name}, seed {config.seed}: {status.message or status.state}")
    return Report(folder, write_results(folder, sweep, rows, failures), not failures)
