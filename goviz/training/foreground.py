"""Train in this process, with progress on standard error. Ctrl-C stops with a checkpoint."""

import sys
import traceback
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module

from goviz.config import Config
from goviz.datasets.prepare import prepare
from goviz.geometry.diagnosis import diagnosis_of
from goviz.progress import Bar
from goviz.runs import Run, State
from goviz.runs.permissions import Action
from goviz.runs.store import create_run, experiment_key, reusable_runs
from goviz.training.failures import explain, needs_traceback
from goviz.training.graphed import GraphedTrainer
from goviz.training.race import Race
from goviz.training.session import Session
from goviz.training.trainer import Trainer


def trained(config: Config) -> Run:
    """A run with this config that has reached its end: a stored one if there is one, resumed if need be."""
    images = prepare(config).key
    run = reusable_runs().get(experiment_key(config, images)) or create_run(config, images=images)
    return to_its_end(run)


def to_its_end(run: Run, quietly: bool = False) -> Run:
    if not run.state.ended:
        train_in_foreground([run], quietly=quietly)
    if run.state is State.STOPPED:
        raise KeyboardInterrupt
    return run


def train_in_foreground(runs: Sequence[Run], kind: type[Trainer] = GraphedTrainer, quietly: bool = False) -> None:
    import_module("sklearn.neighbors")  # now, so that it is not counted as training time
    race = Race(kind)
    # Standard output is kept for the result, whatever a user's loss prints.
    with redirect_stdout(sys.stderr), race.stopping_on_signals():
        for run in runs:
            # These override what the page asked for, and a pause that no worker lived to see.
            race.enter(run, Action.FULL_SPEED, Action.FINISH, Action.RESUME)
        while quietly and race.sessions:
            race.advance()
        sessions = list(race.sessions.values())
        for note in {session.trainer.device_note for session in sessions} - {""}:
            print(note)
        if sessions:
            _show_progress(race, sessions, runs[0].id if len(runs) == 1 else f"{len(runs)} runs")
    for run in () if quietly else runs:
        if error := race.failures.get(run):
            if needs_traceback(error, run.first_config):
                traceback.print_exception(error)
            message = explain(error, run.first_config)
        else:
            message = run.status().message or diagnosis_of(run)
        if message:
            print(f"{run.id}: {message}", file=sys.stderr)


def _show_progress(race: Race, sessions: list[Session], label: str) -> None:
    """Until the race is over."""
    done = sum(session.step for session in sessions)
    with Bar(desc=label, initial=done, unit="step") as bar:
        while race.sessions:
            bar.total = sum(session.last_step for session in sessions)
            race.advance()
            if (status := sessions[0].writer.status).test_accuracy is not None:
                bar.set_postfix_str(f"accuracy {status.accuracy_text}", refresh=False)
            bar.update(sum(session.step for session in sessions) - bar.n)
