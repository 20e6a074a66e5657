"""Train in this process, with progress on standard error. Ctrl-C stops with a checkpoint."""

import sys
import traceback
from collections.abc import Sequence
from contextlib import redirect_stdout

from goviz.config import Config
from goviz.datasets.prepare import prepare
from goviz.geometry.diagnosis import diagnosis_of
from goviz.progress import Bar, is_told_to_stop
from goviz.runs import Run, State
from goviz.runs.permissions import Action
from goviz.runs.store import create_run, experiment_key, reusable_runs
from goviz.training.failures import explain, needs_traceback
from goviz.training.graphed import GraphedTrainer
from goviz.training.race import Race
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
    race = Race(kind)
    # Standard output is kept for the result, whatever a user's loss prints.
    with redirect_stdout(sys.stderr), race.in_charge():
        race.expect(runs)
        for run in runs:
            # These override what the page asked for, and a pause that no worker lived to see.
            race.enter(run, Action.FULL_SPEED, Action.FINISH, Action.RESUME)
        while quietly and race.entrants:
            if is_told_to_stop():
                race.stopping.set()
            race.advance()
        for note in {run.status().device_note for run in race.entrants} - {""}:
            print(note)
        if race.entrants:
            _show_progress(race, runs[0].id if len(runs) == 1 else f"{len(runs)} runs")
    for run in () if quietly else runs:
        tell_of_trouble(run, race.lane.failures.get(run))


def tell_of_trouble(run: Run, error: Exception | None = None) -> None:
    if error and needs_traceback(error, run.first_config):
        traceback.print_exception(error)
    if message := explain(error, run.first_config) if error else run.status().message or diagnosis_of(run):
        Bar.write(f"{run.id}: {message}", sys.stderr)  # clear of any bar


def _show_progress(race: Race, label: str) -> None:
    """Until the race is over."""
    standings, first = dict(race.entrants), next(iter(race.lane.sessions.values()), None)
    with Bar(desc=label, initial=sum(each.step for each in standings.values()), unit="step") as bar:
        while race.entrants:
            bar.total = sum(each.last_step for each in standings.values())
            race.advance()
            standings |= race.entrants
            if first and (status := first.writer.status).test_accuracy is not None:
                bar.set_postfix_str(f"accuracy {status.accuracy_text}", refresh=False)
            bar.update(sum(each.step for each in standings.values()) - bar.n)
