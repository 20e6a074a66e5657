"""Train any number of runs together in one process. A single run is a race of one."""

import signal
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from goviz.runs import Run
from goviz.runs.writer import RunWriter
from goviz.training.failures import explain
from goviz.training.graphed import GraphedTrainer
from goviz.training.session import Session
from goviz.training.trainer import Trainer

SECONDS_BETWEEN_COMMANDS = 0.03
# Ctrl-C, a request to end, a closed terminal, and Windows' Ctrl-Break; each where the system has it.
STOPPING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]


class Race:
    """The entrant furthest behind always takes the next step, so they advance together on any number of cores."""

    def __init__(self, kind: type[Trainer] = GraphedTrainer) -> None:
        self.kind = kind
        self.sessions: dict[Run, Session] = {}
        self.failures: dict[Run, Exception] = {}
        self.stopping = threading.Event()
        self._commanded: list[Run] = []
        self._next_look_at = 0.0

    def enter(self, run: Run) -> None:
        if run in self.sessions:
            return
        writer = RunWriter(run)
        with self._failing_alone(writer):
            self.sessions[run] = Session(writer, self.kind)
            self._next_look_at = 0.0

    def advance(self) -> None:
        if time.monotonic() >= self._next_look_at:  # a leader's commands do not wait for the rest to catch up
            self._next_look_at = time.monotonic() + SECONDS_BETWEEN_COMMANDS
            self._commanded = [run for run, session in self.sessions.items() if session.has_commands()]
        commanded = bool(self._commanded)
        run = self._commanded.pop() if commanded else min(self.sessions, key=lambda run: self.sessions[run].epoch)
        session = self.sessions[run]
        with self._failing_alone(session.writer):
            session.cadence.entrants = len(self.sessions)
            session.advance(commanded, stop=self.stopping.is_set())
            if session.over:
                self._leave(session.writer)

    @contextmanager
    def stopping_on_signals(self) -> Iterator[None]:
        """Turn them into an orderly stop, with a checkpoint. Under nohup, a hang-up stays ignored."""
        heeded = [
            each for each in STOPPING_SIGNALS if each.name != "SIGHUP" or signal.getsignal(each) != signal.SIG_IGN
        ]
        previous = {each: signal.signal(each, lambda *_: self.stopping.set()) for each in heeded}
        try:
            yield
        finally:
            for each, handler in previous.items():
                signal.signal(each, handler)

    @contextmanager
    def _failing_alone(self, writer: RunWriter) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            writer.fail(explain(error, writer.run.first_config), error)
            traceback.clear_frames(error.__traceback__)  # they would keep the trainer, and its memory on the GPU
            self.failures[writer.run] = error
            self._leave(writer)

    def _leave(self, writer: RunWriter) -> None:
        self.sessions.pop(writer.run, None)
        writer.close()
