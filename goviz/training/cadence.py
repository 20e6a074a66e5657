"""When a run takes a frame, and of which images. goviz's loop and a user's own keep the same cadence."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from goviz.runs.watching import Pin


class Sizes(NamedTuple):
    test: int | None  # None is all of them
    train: int


LIVE, EARLY, WHOLE = Sizes(500, 150), Sizes(1000, 250), Sizes(None, 2000)
EARLY_STEPS = (4, 8, 16, 32, 64, 128, 256)  # kept for replay, since most of the action is in the first epoch
ROWS_PER_EPOCH = 10  # of the loss's curves

# A paced run has time to spare, and still makes ten frames a second though each epoch's end holds them up.
SECONDS_BETWEEN_PACED_FRAMES = 0.08
SECONDS_BETWEEN_FRAMES = 0.29
LARGEST_SHARE_FOR_FRAMES = 0.3  # of the time, however slow the network, and however many entrants share it


class Cadence:
    def __init__(self, steps_per_epoch: int) -> None:
        self.steps_per_epoch = steps_per_epoch
        self._next_live_at = 0.0

    def due(self, step: int) -> Sizes | None:
        if step % self.steps_per_epoch == 0:
            return WHOLE
        if step in EARLY_STEPS and step < self.steps_per_epoch:
            return EARLY
        return LIVE if time.perf_counter() >= self._next_live_at else None

    @contextmanager
    def streaming(self, paced: bool = False, entrants: int = 1) -> Iterator[None]:
        began = time.perf_counter()
        yield
        affordable = entrants * (time.perf_counter() - began) / LARGEST_SHARE_FOR_FRAMES
        self._next_live_at = began + max(SECONDS_BETWEEN_PACED_FRAMES if paced else SECONDS_BETWEEN_FRAMES, affordable)


def sample_ids(order: np.ndarray, size: int | None, split: str, pins: Sequence[Pin]) -> np.ndarray:
    """The first `size` ids of `order` and any that are pinned, ascending. A smaller sample is part of a larger one."""
    pinned = [pin.id for pin in pins if pin.split == split and pin.id in order]
    return np.union1d(order[:size], np.array(pinned, order.dtype))
