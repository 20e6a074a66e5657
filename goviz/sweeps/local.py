"""A sweep's cells on this machine: the light ones a core each, and the others in turn."""

import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from goviz import GovizError
from goviz.geometry.naming import Experiment
from goviz.inference.retrieval import retrieval_of
from goviz.progress import Shares
from goviz.runs import Run, State
from goviz.runs.store import create_run, experiment_key
from goviz.runs.writer import RunWriter
from goviz.sweeps.estimate import estimate_seconds
from goviz.training.cores import is_light, processes_for, side_by_side, torch_threads
from goviz.training.foreground import tell_of_trouble, to_its_end
from goviz.training.signals import on_stopping_signals

STARTING_SECONDS = 3  # of a process
LEAST_SECONDS = 15  # on one core, for more processes to be worth starting

Outcome = Run | Exception


class Plan(NamedTuple):
    """The cells are by their place in the sweep."""

    side_by_side: dict[int, Experiment]
    in_turn: dict[int, Experiment]
    processes: int
    seconds: float


def plan_for(cells: dict[int, Experiment]) -> Plan:
    light = {place: cell for place, cell in cells.items() if is_light(cell.config)}
    others = {place: cell for place, cell in cells.items() if place not in light}
    with torch_threads(1):
        light_seconds = estimate_seconds(list(light.values()))
    other_seconds, processes = estimate_seconds(list(others.values())), processes_for(len(light))
    if processes == 1 or light_seconds < LEAST_SECONDS:
        return Plan({}, cells, 1, light_seconds + other_seconds)
    return Plan(light, others, processes, STARTING_SECONDS + light_seconds / processes + other_seconds)


def train_here(plan: Plan, sweep: str, stored: dict[str, Run]) -> Generator[tuple[int, Outcome]]:
    def run_for(cell: Experiment) -> Run:
        return stored.get(experiment_key(*cell)) or create_run(cell.config, images=cell.images, sweep=sweep)

    if plan.side_by_side:
        yield from _side_by_side(plan, sweep, run_for)
    for place, cell in plan.in_turn.items():
        yield place, _trained(run_for(cell).path, sweep, quietly=False)


def finish_measuring(run: Run) -> None:
    if run.state is State.FINISHED:
        with suppress(GovizError):  # a lost frame leaves those cells of the table blank
            retrieval_of(run)


def _side_by_side(plan: Plan, sweep: str, run_for: Callable[[Experiment], Run]) -> Iterator[tuple[int, Outcome]]:
    cells, under_way, done, stopping = plan.side_by_side, dict[int, Run](), 0, threading.Event()

    def job_for(place: int) -> partial[Outcome]:
        under_way[place] = run_for(cells[place])
        return partial(_trained, under_way[place].path, sweep, quietly=True)

    def meanwhile() -> None:
        if stopping.is_set():
            raise KeyboardInterrupt
        statuses = {place: run.status() for place, run in under_way.items()}
        begun = sum(each.step / each.steps_per_epoch / cells[place].config.epochs for place, each in statuses.items())
        bar.update(done + begun - bar.n)

    doing = f"{len(cells)} cells, {plan.processes} at a time"
    with on_stopping_signals(stopping.set), Shares(doing, len(cells)) as bar:
        for place, outcome in side_by_side(cells, job_for, plan.processes, meanwhile):
            del under_way[place]
            done += 1
            if isinstance(outcome, Run):
                tell_of_trouble(outcome)
            yield place, outcome


def _trained(folder: Path, sweep: str, quietly: bool) -> Outcome:
    try:
        if not (run := Run(folder)).about.sweep and not run.state.ended:  # begun elsewhere, and now not to be tuned
            with RunWriter(run) as writer:
                writer.amend_about(sweep=sweep)
        finish_measuring(run := to_its_end(Run(folder), quietly))
        return run
    except (GovizError, OSError) as error:
        return error
