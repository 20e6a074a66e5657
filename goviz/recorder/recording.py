"""Writes a user's loop as a run: its curves, its frames as often as it can afford them, and its end."""

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from goviz.recorder.framing import EARLY, FIRST, LIVE, Framer
from goviz.runs import Run, State
from goviz.runs.frames import Frame
from goviz.runs.watching import is_watched, pins_of
from goviz.runs.writer import RunWriter
from goviz.training.cadence import ROWS_PER_EPOCH, THRIFTY, WHOLE, LiveClock, Sizes, kept_sizes

SHARE_OF_TIME = 0.05  # that the recorder may take. An epoch's frame is taken whatever it costs.
LEAST_LIVE_SHARE = 0.015  # that live frames get, even where steps are so short that nothing else is left
MOST_SKIPPED_STEPS = 32  # that the first frame waits for, while a GradScaler finds its scale
GRACE_SECONDS = 0.1  # beyond its share, so that a loop of a few seconds still has its first steps on the timeline


class Recording:
    def __init__(self, run: Run, framer: Framer, class_names: list[str], **status: Any) -> None:
        self.run, self.is_open, self.step = run, True, 0
        self._framer, self._class_names, self._writer = framer, class_names, RunWriter(run)
        self._steps_per_epoch: int = status["steps_per_epoch"]
        self._terms: list[dict[str, Tensor | float]] = []  # since the last row, and not yet read from their device
        self._unsound_since: int | None = None  # the step from which the loss has not been finite
        self._framed_step, self._clock = -1, LiveClock()
        self._began_at = self._framed_at = time.perf_counter()
        self._spent = len(framer.first.ids) * framer.seconds_per_point
        self._report(state=State.RUNNING, **status)

    @contextmanager
    def timed(self) -> Iterator[None]:
        began_at = time.perf_counter()
        yield
        self._spent += time.perf_counter() - began_at

    def add_step(self, terms: Mapping[str, Tensor | float]) -> None:
        self.step += 1
        self._terms.append({})
        self.add_terms(terms)

    def add_terms(self, terms: Mapping[str, Tensor | float]) -> None:
        """To the latest step."""
        for name, term in terms.items():
            self._terms[-1][name] = term.detach().clone() if isinstance(term, Tensor) else term  # `/=` may follow

    def take_frames(self, is_last: bool = False) -> None:
        """Any that are due, now that the latest step has been taken."""
        if self._framed_step >= self.step:
            return
        kept = kept_sizes(self.step, self._steps_per_epoch)
        if not (self._framer.is_ready() or is_last or kept is WHOLE or self.step > MOST_SKIPPED_STEPS):
            return
        if self._framed_step < 0:
            self._writer.keep(self._frame(0, FIRST))
            self._report()
        self._framed_step = self.step
        if len(self._terms) > self._steps_per_epoch // ROWS_PER_EPOCH:
            self._add_row(but_for_the_latest=True)
        if kept is WHOLE and self.step:
            self._writer.keep(frame := self._frame(self.step, WHOLE), on_stage=True)
            self._writer.add_epoch(frame, self._framer.measure)
            self._report()
        elif kept and self.step and self._can_afford(EARLY):
            self._writer.keep(self._frame(self.step, EARLY), on_stage=True)
            self._report()
        elif self.step and self._clock.is_due(THRIFTY):
            with self._clock.streaming():
                # Its features show whether a loss that is not finite has done any harm.
                if self._unsound_since or (is_watched(self.run) and (self._can_afford(LIVE) or self._is_overdue())):
                    self._writer.show(self._frame(self.step, LIVE))
                self._report()

    def end(self, error: BaseException | None) -> None:
        if isinstance(error, Exception):
            self.fail(f"Your loop raised {error!r}.", error)
            return
        self.take_frames(is_last=True)
        self._add_row()
        if self._unsound_since:
            raise FloatingPointError
        if self.step % self._steps_per_epoch:
            self._writer.keep(self._frame(self.step, WHOLE), on_stage=True)
        self._close(state=State.STOPPED if error else State.FINISHED)

    def diverge(self) -> str:
        self._add_row()
        what = "loss" if self._unsound_since else "features"
        message = f"Your loop diverged: its {what} stopped being finite by step {self._unsound_since or self.step:,}."
        self._close(state=State.DIVERGED, message=message)
        return message

    def fail(self, reason: str, error: BaseException) -> None:
        self.is_open = False
        with self._writer:
            self._writer.fail(reason, error)

    def _close(self, **news: object) -> None:
        self._report(**news)
        self.is_open = False
        self._writer.close()

    def _frame(self, step: int, sizes: Sizes) -> Frame:
        began_at = time.perf_counter()
        frame = self._framer.frame(step, sizes, pins_of(self.run) if sizes is LIVE else ())
        if step:  # whose features were found before the loop began
            self._framer.seconds_per_point = (time.perf_counter() - began_at) / len(frame.test.ids)
        self._report_classes()
        self._framed_at = time.perf_counter()
        return frame

    def _is_overdue(self) -> bool:
        cost = min(LIVE.test or 0, self._framer.count) * self._framer.seconds_per_point
        return cost <= LEAST_LIVE_SHARE * (time.perf_counter() - self._framed_at)

    def _can_afford(self, sizes: Sizes) -> bool:
        """The epoch's frame is saved up for as the epoch goes."""
        whole, through_the_epoch = self._framer.count, self.step % self._steps_per_epoch / self._steps_per_epoch
        points = min(sizes.test or whole, whole) + through_the_epoch * whole
        allowed = GRACE_SECONDS + SHARE_OF_TIME * (time.perf_counter() - self._began_at - self._spent)
        return self._spent + points * self._framer.seconds_per_point <= allowed

    def _add_row(self, but_for_the_latest: bool = False) -> None:
        """The mean of the steps whose terms are finite. A GradScaler skips the others, and training goes on.

        The latest step may yet be given more terms.
        """
        count, first_step, sound = len(self._terms) - but_for_the_latest, self.step + 1 - len(self._terms), []
        for step, terms in enumerate(self._terms[:count], first_step):
            values = {name: torch.as_tensor(term).float().mean().item() for name, term in terms.items()}
            if not all(map(math.isfinite, values.values())):
                self._unsound_since = self._unsound_since or step
            elif values:
                self._unsound_since = None
                sound.append(values)
        del self._terms[:count]
        if sound:
            means = {name: fmean(each[name] for each in sound if name in each) for name in sound[-1]}
            self._writer.add_batches({"step": first_step + count - 1, "accuracy": None, "terms": means})

    def _report_classes(self) -> None:
        """Before any frame that has a new one."""
        if len(self._class_names) < self._framer.classes:
            self._class_names = self._class_names + list(map(str, range(len(self._class_names), self._framer.classes)))
            self._report()

    def _report(self, **news: object) -> None:
        progress = {"step": self.step, "train_seconds": time.perf_counter() - self._began_at}
        self._writer.report(**progress, class_names=self._class_names, **self._framer.about(), **news)
