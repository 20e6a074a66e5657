"""When a run takes a frame, and of how many images. goviz's loop and a user's own keep the same cadence."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Sizes(NamedTuple):
    test: int | None  # None is all of them
    train: int


LIVE, EARLY, WHOLE = Sizes(500, 150), Sizes(1000, 250), Sizes(None, 2000)
EARLY_STEPS = (4, 8, 16, 32, 64, 128, 256)  # kept for replay, since most of the action is in the first epoch
SECONDS_BETWEEN_FRAMES = 0.29
ROWS_PER_EPOCH = 10  # of the loss's curves


class Cadence:
    def __init__(self, steps_per_epoch: int) -> None:
        self.steps_per_epoch, self.entrants, self._next_live_at = steps_per_epoch, 1, 0.0

    def due(self, step: int) -> Sizes | None:
        if step % self.steps_per_epoch == 0:
            return WHOLE
        if step in EARLY_STEPS and step < self.steps_per_epoch:
            return EARLY
        return LIVE if time.perf_counter() >= self._next_live_at else None

    @contextmanager
    def streaming(self) -> Iterator[None]:
        """However slow the network, live frames get under a third of the time, shared among a race's entrants."""
        began = time.perf_counter()
        yield
        self._next_live_at = began + max(SECONDS_BETWEEN_FRAMES, 3.5 * self.entrants * (time.perf_counter() - began))
