"""Train any number of runs together in one process. A single run is a race of one."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from goviz import GovizError
from goviz.runs import Run
from goviz.training.graphed import GraphedTrainer
from goviz.training.session import Session
from goviz.training.trainer import Trainer

SECONDS_BETWEEN_COMMANDS = 0.03


class Race:
    """The entrant furthest behind always takes the next step, so they advance together on any number of cores."""

    def __init__(self, kind: type[Trainer] = GraphedTrainer) -> None:
        self.kind = kind
        self.sessions: dict[Run, Session] = {}
        self.failures: dict[Run, str] = {}
        self.stopping = threading.Event()
        self._locks: dict[Run, ExitStack] = {}
        self._commanded: list[Run] = []
        self._next_look_at = 0.0

    def enter(self, run: Run) -> None:
        if run in self.sessions:
            return
        lock = ExitStack()
        lock.enter_context(run.writer())
        self._locks[run] = lock
        with self._failing_alone(run):
            self.sessions[run] = Session(run, self.kind)
            self._next_look_at = 0.0

    def advance(self) -> None:
        run = min(self.sessions, key=lambda run: self.sessions[run].epoch)
        if time.monotonic() >= self._next_look_at:  # a leader's commands do not wait for the rest to catch up
            self._next_look_at = time.monotonic() + SECONDS_BETWEEN_COMMANDS
            self._commanded = [run for run in self.sessions if run.commands()]
        commanded = bool(self._commanded)
        run = self._commanded.pop() if commanded else run
        with self._failing_alone(run):
            self.sessions[run].cadence.entrants = len(self.sessions)
            self.sessions[run].advance(commanded, stop=self.stopping.is_set())
            if self.sessions[run].over:
                self._leave(run)

    @contextmanager
    def stopping_on(self, *signals: signal.Signals) -> Iterator[None]:
        """Turn these signals into an orderly stop, with a checkpoint."""
        previous = {number: signal.signal(number, lambda *_: self.stopping.set()) for number in signals}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    @contextmanager
    def _failing_alone(self, run: Run) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.failures[run] = explain(error)
            self._leave(run, self.failures[run])

    def _leave(self, run: Run, failure: str = "") -> None:
        with self._locks.pop(run):
            if session := self.sessions.pop(run, None):
                session.journal.close()
            if failure:
                run.write_failure(failure)


def explain(error: Exception) -> str:
    if isinstance(error, GovizError):
        return str(error).rpartition("GovizError: ")[2].strip()  # a DataLoader or Ray puts its traceback first
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error):
        return "Training ran out of memory. Close other programs and resume, or use a smaller batch_size or network."
    if isinstance(error, OSError):
        return f"The run could not be written: {error.strerror or error}. Its finished epochs are safe."
    return f"Training failed with {type(error).__name__}: {error}"
