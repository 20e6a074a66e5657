"""A lane is one process's share of a race. The race calls each lane alike, whichever process it is in."""

import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import psutil

from goviz import GovizError
from goviz.config import Config
from goviz.datasets import open_dataset
from goviz.geometry.measures import measure_frame
from goviz.progress import Stopped
from goviz.runs import Run, State
from goviz.runs.commands import fail_abandoned, send
from goviz.runs.permissions import Action
from goviz.runs.writer import RunWriter
from goviz.training.cadence import LIVE
from goviz.training.cores import ONE_THREAD
from goviz.training.failures import explain
from goviz.training.graphed import GraphedTrainer
from goviz.training.session import Session, Standing
from goviz.training.signals import on_stopping_signals
from goviz.training.trainer import Trainer


class Answer(NamedTuple):
    result: Any
    entrants: dict[Run, Standing]  # as they are afterwards


class Lane:
    def __init__(self, kind: type[Trainer] = GraphedTrainer, is_ending: Callable[[], bool] = lambda: False) -> None:
        self.kind, self.is_ending = kind, is_ending
        self.sessions: dict[Run, Session] = {}
        self.failures: dict[Run, Exception] = {}

    def answer(self, method: str, *arguments: Any) -> Answer:
        result = getattr(self, method)(*arguments)
        return Answer(result, {run: session.standing for run, session in self.sessions.items()})

    def enter(self, run: Run, commands: tuple[Action, ...]) -> None:
        """The `commands` are sent only once this process is the run's writer."""
        writer = RunWriter(run)
        with self._failing_alone(writer):
            for action in commands:
                send(run, action)
            self.sessions[run] = Session(writer, self.kind, self.is_ending)

    def has_commands(self) -> bool:
        return any(session.has_commands() for session in self.sessions.values())

    def obey(self, now: float) -> None:
        self._each(lambda session: session.obey(now))

    def advance(self, now: float, cores: int) -> None:
        self._each(lambda session: session.advance(now, cores))

    def stream(self) -> None:
        self._each(Session.stream)

    def stop(self) -> None:
        self._each(Session.stop)

    def _each(self, act: Callable[[Session], None]) -> None:
        for session in list(self.sessions.values()):
            with self._failing_alone(session.writer):
                if not session.over:
                    act(session)
                if session.over:
                    self._leave(session.writer)

    @contextmanager
    def _failing_alone(self, writer: RunWriter) -> Iterator[None]:
        try:
            yield
        except Stopped:
            writer.report(state=State.STOPPED, message="")
            self._leave(writer)
        except Exception as error:
            writer.fail(explain(error, writer.run.first_config), error)
            traceback.clear_frames(error.__traceback__)  # they would keep the trainer, and its memory on the GPU
            self.failures[writer.run] = error
            self._leave(writer)

    def _leave(self, writer: RunWriter) -> None:
        self.sessions.pop(writer.run, None)
        writer.close()


class Helper:
    """A lane in a process of its own. If that dies, its entrants fail, and the rest of the race goes on."""

    def __init__(self) -> None:
        from loky.backend import get_context

        context = get_context("loky")  # multiprocessing's own would run the main module again
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=[theirs], env=ONE_THREAD)
        self._process.start()
        theirs.close()
        self.entrants: dict[Run, Standing] = {}
        self._is_warm = False

    @property
    def is_alive(self) -> bool:
        return self._process.is_alive()

    def is_ready(self, wait: bool = False) -> bool:
        if not self._is_warm and (wait or self._pipe.poll()):
            self.result()
            self._is_warm = True
        return self._is_warm and self.is_alive

    def ask(self, method: str, *arguments: Any) -> None:
        with suppress(OSError):  # it has died, as `result` will find
            self._pipe.send((method, *arguments))

    def result(self) -> Any:
        try:
            result, self.entrants = self._pipe.recv()
        except (EOFError, OSError):
            self._process.join()
            fail_abandoned(self.entrants, self._process.exitcode)
            result, self.entrants = None, {}
        if isinstance(result, Exception):
            raise result
        return result

    def close(self) -> None:
        self._pipe.close()
        if self.is_alive and not self.entrants:  # it has nothing to save, and may still be warming up
            psutil.Process(self._process.pid).kill()
        self._process.join()


def warm_up(device: str) -> None:
    """Pay for imports, data and kernels before anyone clicks Train."""
    trainer = Trainer(Config(device=device), open_dataset("mnist", 0))
    trainer.train_step(0)
    measure_frame(trainer.frame(LIVE))


def _serve(pipe: Connection) -> None:
    lane = Lane()
    with on_stopping_signals(lambda: None):  # the race gets them too, and stops every lane at one step
        warm_up("cpu")
        with suppress(EOFError, OSError):
            pipe.send(Answer(None, {}))
            while request := pipe.recv():
                try:
                    answer = lane.answer(*request)
                except (GovizError, OSError) as refusal:  # of a run that was to enter
                    answer = lane.answer("has_commands")._replace(result=refusal)
                pipe.send(answer)
        lane.stop()  # the race's process has gone
        lane.advance(time.monotonic(), cores=1)
