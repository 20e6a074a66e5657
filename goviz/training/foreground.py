"""Train in this process, with progress on standard error. Ctrl-C stops with a checkpoint."""

import signal
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module

from tqdm import tqdm

from goviz.geometry.diagnosis import diagnosis_of
from goviz.runs import Run
from goviz.runs.lineage import runs_with
from goviz.settings import Settings
from goviz.training.graphed import GraphedTrainer
from goviz.training.race import Race
from goviz.training.trainer import Trainer


def trained(settings: Settings) -> Run:
    """A run with these settings that has reached its end: a stored one if there is one, resumed if need be."""
    run = runs_with([settings])[0] or Run.create(settings)
    if not run.has_ended():
        train_in_foreground([run])
    if run.status().state == "stopped":
        raise KeyboardInterrupt
    return run


def train_in_foreground(runs: Sequence[Run], kind: type[Trainer] = GraphedTrainer) -> None:
    import_module("sklearn.neighbors")  # now, so that it is not counted as training time
    race = Race(kind)
    # Standard output is kept for the result, whatever a user's loss prints.
    with redirect_stdout(sys.stderr), race.stopping_on(signal.SIGINT, signal.SIGTERM):
        for run in runs:
            race.enter(run)
        for run in race.sessions:
            run.send("resume")  # overrides a pause that no worker lived to see
        sessions = list(race.sessions.values())
        label = runs[0].id if len(runs) == 1 else f"{len(runs)} runs"
        done = sum(session.step for session in sessions)
        with tqdm(desc=label, initial=done, unit="step", mininterval=0.5 if sys.stderr.isatty() else 10) as bar:
            while race.sessions:
                bar.total = sum(session.last_step for session in sessions)
                race.advance()
                if (accuracy := sessions[0].journal.status.test_accuracy) is not None:
                    bar.set_postfix_str(f"accuracy {accuracy:.2%}", refresh=False)
                bar.update(sum(session.step for session in sessions) - bar.n)
    for run in runs:
        if message := race.failures.get(run) or run.status().message or diagnosis_of(run):
            print(f"{run.id}: {message}", file=sys.stderr)
