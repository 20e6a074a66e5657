"""Train any number of runs together. A single run is a race of one."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch

from goviz.runs import Run
from goviz.runs.commands import all_at_once
from goviz.runs.permissions import Action
from goviz.training.cadence import SMOOTH, THRIFTY, LiveClock
from goviz.training.cores import is_light, processes_for
from goviz.training.graphed import GraphedTrainer
from goviz.training.lanes import Helper, Lane
from goviz.training.session import Standing
from goviz.training.signals import on_stopping_signals
from goviz.training.trainer import Trainer

SECONDS_BETWEEN_COMMANDS = 0.015


class Race:
    """In each round every entrant takes one step, and commands are obeyed between rounds.

    So entrants that begin together stay level on any number of cores, and what they are all told happens at one step.
    """

    def __init__(self, kind: type[Trainer] = GraphedTrainer) -> None:
        self.stopping = threading.Event()
        self.lane, self.helpers = Lane(kind, self.stopping.is_set), list[Helper]()
        self.entrants: dict[Run, Standing] = {}
        self._clock = LiveClock()
        self._next_look_at = 0.0

    @contextmanager
    def in_charge(self) -> Iterator[None]:
        """Signals make an orderly stop, with a checkpoint. The helpers end with the block."""
        try:
            with on_stopping_signals(self.stopping.set):
                yield
        finally:
            for helper in self.helpers:
                helper.close()

    def hire(self, entrants: int) -> None:
        """Start helpers enough for so many. They take a few seconds to be ready."""
        self.helpers = [helper for helper in self.helpers if helper.entrants or helper.is_alive]
        self.helpers += [Helper() for _ in range(processes_for(entrants) - 1 - len(self.helpers))]

    def expect(self, runs: Sequence[Run]) -> None:
        """Have helpers for runs that are about to enter together. Nothing that is training is held up for them."""
        if (movable := sum(map(_can_move, runs))) > 1:
            self.hire(movable)
            for helper in self.helpers:
                helper.is_ready(wait=not self.entrants)

    def enter(self, run: Run, *commands: Action) -> None:
        """In the emptiest lane that is ready."""
        if run in self.entrants:
            return
        ready = [each for each in self.helpers if each.is_ready() and len(each.entrants) < len(self.lane.sessions)]
        if ready and _can_move(run):
            helper = min(ready, key=lambda each: len(each.entrants))
            helper.ask("enter", run, commands)
            helper.result()
        else:
            self.lane.enter(run, commands)
        self._call("has_commands")  # for the standings
        self._next_look_at = 0.0

    def advance(self) -> None:
        """One round. It first waits, briefly, if no entrant is due."""
        due_at = min((each.next_step_at for each in self.entrants.values()), default=0)
        if (wait := min(due_at, self._next_look_at) - time.monotonic()) > 0:
            time.sleep(wait)

        now = time.monotonic()
        if self._has_news(now):
            with all_at_once():
                self._call("obey", now)
        if self.stopping.is_set():
            self._call("stop")
        busy = bool(self.lane.sessions) + sum(bool(helper.entrants) for helper in self.helpers)
        self._call("advance", now, max(1, torch.get_num_threads() // max(1, busy)))
        self._stream(now)

    def _stream(self, now: float) -> None:
        """Live frames, of all the entrants at one step."""
        moved = [each for each in self.entrants.values() if each.has_moved]
        rate = SMOOTH if any(now < each.smooth_until for each in moved) else THRIFTY
        if moved and self._clock.is_due(rate):
            with self._clock.streaming():
                self._call("stream")
            time.sleep(rate.seconds_for_the_page)

    def _has_news(self, now: float) -> bool:
        if any(each.step >= each.last_step for each in self.entrants.values()):
            return True
        if now < self._next_look_at:
            return False
        self._next_look_at = now + SECONDS_BETWEEN_COMMANDS
        return any(self._call("has_commands"))

    def _call(self, method: str, *arguments: Any) -> list[Any]:
        """That method of every lane, all at once."""
        busy = [helper for helper in self.helpers if helper.entrants]
        for helper in busy:
            helper.ask(method, *arguments)
        result, self.entrants = self.lane.answer(method, *arguments)
        results = [result, *(helper.result() for helper in busy)]
        for helper in busy:
            self.entrants |= helper.entrants
        return results


def _can_move(run: Run) -> bool:
    """A frozen body's runs stay, since they share its outputs, and a head's step is over in a moment."""
    config = run.first_config
    return is_light(config) and not (config.is_frozen or config.own_card)
