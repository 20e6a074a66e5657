"""Train any number of runs together in one process. A single run is a race of one."""

import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from goviz.progress import Stopped
from goviz.runs import Run, State
from goviz.runs.commands import all_at_once, send
from goviz.runs.permissions import Action
from goviz.runs.writer import RunWriter
from goviz.training.cadence import SMOOTH, THRIFTY, LiveClock
from goviz.training.failures import explain
from goviz.training.graphed import GraphedTrainer
from goviz.training.session import Session
from goviz.training.trainer import Trainer

SECONDS_BETWEEN_COMMANDS = 0.015
# Ctrl-C, a request to end, a closed terminal, and Windows' Ctrl-Break; each where the system has it.
STOPPING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]


class Race:
    """In each round every entrant takes one step, and commands are obeyed between rounds.

    So entrants that begin together stay level on any number of cores, and what they are all told happens at one step.
    """

    def __init__(self, kind: type[Trainer] = GraphedTrainer) -> None:
        self.kind = kind
        self.sessions: dict[Run, Session] = {}
        self.failures: dict[Run, Exception] = {}
        self.stopping = threading.Event()
        self._clock = LiveClock()
        self._next_look_at = 0.0

    def enter(self, run: Run, *commands: Action) -> None:
        """The `commands` are sent only once this process is the run's writer."""
        if run in self.sessions:
            return
        writer = RunWriter(run)
        with self._failing_alone(writer):
            for action in commands:
                send(run, action)
            self.sessions[run] = Session(writer, self.kind, self.stopping.is_set)
            self._next_look_at = 0.0

    def advance(self) -> None:
        """One round. It first waits, briefly, if no entrant is due."""
        due_at = min((session.next_step_at for session in self.sessions.values()), default=0)
        if (wait := min(due_at, self._next_look_at) - time.monotonic()) > 0:
            time.sleep(wait)

        now = time.monotonic()
        if self._has_news(now):
            with all_at_once():
                self._each(lambda session: session.obey(now))
        if self.stopping.is_set():
            self._each(Session.stop)
        self._each(lambda session: session.advance(now))
        self._stream(now)

    def _stream(self, now: float) -> None:
        """Live frames, of all the entrants at one step."""
        moved = [session for session in self.sessions.values() if session.has_moved]
        rate = SMOOTH if any(session.wants_smooth_frames(now) for session in moved) else THRIFTY
        if moved and self._clock.is_due(rate):
            with self._clock.streaming():
                self._each(Session.stream)
            time.sleep(rate.seconds_for_the_page)

    def _has_news(self, now: float) -> bool:
        if any(session.at_end for session in self.sessions.values()):
            return True
        if now < self._next_look_at:
            return False
        self._next_look_at = now + SECONDS_BETWEEN_COMMANDS
        return any(session.has_commands() for session in self.sessions.values())

    def _each(self, act: Callable[[Session], None]) -> None:
        for session in list(self.sessions.values()):
            with self._failing_alone(session.writer):
                if not session.over:
                    act(session)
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
