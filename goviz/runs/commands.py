"""What anyone may tell a run's writer. Each command is a file in `commands/`."""

import time
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from goviz import GovizError
from goviz.config import Change, Config
from goviz.config.parsing import parse_changes
from goviz.paths import home
from goviz.runs.files import read_json, reading, write_json
from goviz.runs.permissions import Action, allows, require
from goviz.runs.run import Run
from goviz.runs.status import State
from goviz.runs.writer import RunWriter

LONGEST_WAIT_SECONDS = 5  # for the lock. A process that was suspended while it held it must not halt the others.


class Command(NamedTuple):
    path: Path
    action: Action
    values: dict[str, Any]  # for tuning
    drag: str  # the same in all the commands of one drag of a slider


@contextmanager
def all_at_once() -> Iterator[None]:
    """Senders and writers take turns in this, so that what is sent to several runs reaches them at the same step."""
    with ExitStack() as held:
        with suppress(OSError):  # a timeout, or a read-only home, in which nothing can be sent
            lock = FileLock(home() / ".commands.lock", timeout=LONGEST_WAIT_SECONDS, poll_interval=0.001)
            held.enter_context(lock)
        yield


def send(run: Run, action: Action, drag: str = "", /, **values: object) -> None:
    require(run, action)
    command = {"action": action, "values": parse_changes(run.config(), values), "drag": drag}
    (run.path / "commands").mkdir(exist_ok=True)  # git and some archivers drop empty folders
    # Windows' clock moves in steps of 16 ms, which would leave the order of two commands to chance.
    number = max([time.time_ns(), *(int(path.stem.split("-")[0]) + 1 for path in _paths(run))])
    write_json(run.path / "commands" / f"{number}-{uuid.uuid4().hex[:4]}.json", command)


def pending(run: Run, done: Collection[Path] = ()) -> list[Command]:
    """The commands not yet carried out, oldest first."""
    commands = []
    for path in _paths(run):
        if path not in done:
            with suppress(GovizError), reading(path):  # the writer has just taken it
                stored = read_json(path)
                commands.append(Command(path, Action(stored["action"]), stored["values"], stored.get("drag", "")))
    return commands


def fail_abandoned(runs: Iterable[Run], exit_code: int) -> None:
    """Say so in the runs whose process has died."""
    killed = f"was killed by signal {-exit_code}, as happens when memory runs out"
    how = killed if exit_code < 0 else f"exited with code {exit_code}"
    for run in runs:
        with suppress(GovizError, OSError), RunWriter(run) as writer:
            if writer.status.state is State.RUNNING or pending(run):
                writer.fail(f"The training process {how}. Finished epochs are safe.")


def wanted_config(run: Run) -> Config:
    """The latest config, with the tuning that is still on its way."""
    waiting = [Change(0, name, value) for command in pending(run) for name, value in command.values.items()]
    return run.config().after(waiting if waiting and allows(run, Action.TUNE) else [])


def _paths(run: Run) -> list[Path]:
    return sorted(path for path in (run.path / "commands").glob("*-????.json") if path.stem[:-5].isdecimal())
