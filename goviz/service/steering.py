"""Commands from a page: who gets them, when they make a fork, and which worker carries them out."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from goviz import GovizError
from goviz.config.parsing import parse_changes
from goviz.runs import Run, State, lineage
from goviz.runs.commands import all_at_once, send
from goviz.runs.permissions import STEERING, Action, allows, refusal, require, takes_a_fork
from goviz.runs.writer import RunWriter
from goviz.service.pool import Pool

WANTS_TRAINING = (Action.TUNE, Action.KEEP_TRAINING)  # so on a run that must stay as it is, they make a fork


def start(pool: Pool, runs: Sequence[Run], in_place_of: Sequence[Run] = (), beside: Sequence[Run] = ()) -> list[Run]:
    """Train new runs together, at a pace that can be watched. Returns the runs that were paused to make way."""
    paused = [run for run in in_place_of if pool.status(run).state.active and allows(run, Action.PAUSE)]
    if paused:
        steer(pool, paused, Action.PAUSE)
    for run in runs:
        send(run, Action.PACE)
        send(run, Action.RESUME)
    pool.submit(runs, [*paused, *beside])
    return paused


def steer(
    pool: Pool,
    runs: Sequence[Run],
    action: Action,
    values: Mapping[str, float | str] | None = None,
    drag: str = "",
    beside: Sequence[Run] = (),
) -> list[Run]:
    """Returns the runs, with a fork in place of each that must stay as it is. FORK trains on from their ends."""
    if action not in (*STEERING, Action.FORK):
        raise GovizError(f"{action} is not a way to steer a run.")
    values = values or {}
    with all_at_once():
        forking = [
            run for run in runs if action is Action.FORK or (action in WANTS_TRAINING and takes_a_fork(run, action))
        ]
        for run in forking:
            require(run, Action.FORK, on_page=True)
            parse_changes(run.config(), values)
        obeying = _those_that_allow([run for run in runs if run not in forking], action, needed=not forking)

        forks = {run: lineage.fork(run, None, {}, later_tuning=False) for run in forking}
        if action is not Action.FORK:
            for run in (*obeying, *forks.values()):
                send(run, action, drag, **values)
        start(pool, list(forks.values()), beside=[*runs, *beside])
        _see_it_done(pool, obeying, action, beside)
    return [forks.get(run, run) for run in runs]


def _those_that_allow(runs: list[Run], action: Action, needed: bool) -> list[Run]:
    """If none does, that is an error, unless they have merely finished since their button was drawn."""
    allowing = [run for run in runs if allows(run, action, on_page=True)]
    if needed and not allowing:
        for run in runs:
            if action in WANTS_TRAINING or run.state is not State.FINISHED:
                raise GovizError(refusal(run, action, on_page=True))
    return allowing


def _see_it_done(pool: Pool, runs: list[Run], action: Action, beside: Sequence[Run]) -> None:
    """A run that is training finds its commands itself. One at rest needs a worker, or else finds them on resuming."""
    resting = {run: state for run in runs if not (state := pool.status(run).state).active}
    match action:
        case Action.RESUME:
            pool.submit(runs, beside)
        case Action.STEP:
            pool.withdraw(runs)
            pool.submit_briefly(runs)
        case Action.TUNE | Action.KEEP_TRAINING:
            # Tuning a paused run only redraws its forces.
            waking = [run for run in resting if action is Action.KEEP_TRAINING or resting[run] is not State.PAUSED]
            for run in waking:
                send(run, Action.RESUME)
            pool.submit(waking, beside)
            pool.submit_briefly([run for run in resting if run not in waking])
        case Action.PAUSE:
            pool.withdraw(runs)
        case Action.STOP:
            pool.withdraw(runs)
            for run in runs:
                if run.state in (State.NEW, State.PAUSED) and not run.has_writer():
                    with suppress(GovizError), RunWriter(run) as writer:  # a worker has just opened it, and will obey
                        writer.report(state=State.STOPPED, unwatched=False)
