"""On a GPU, a run is written beside its training. Here the CPU stands in, and a slow disk widens every gap."""

import errno
import time

import numpy as np
import pytest

from goviz.runs.frames import Frame
from goviz.training.race import Race
from goviz.training.trainer import Trainer
from tests.conftest import features, finished, new_run


@pytest.fixture(autouse=True)
def slow_disk(monkeypatch):
    write = Frame.write
    monkeypatch.setattr(Frame, "write", lambda *given, **named: time.sleep(0.1) or write(*given, **named))


def overlapped(run):
    """Trains it. Gives the most steps that the trainer was ever ahead of the last frame on disk."""
    race, lead = Race(), 0
    race.enter(run)
    race.lane.sessions[run].writer.overlaps = True
    while session := race.lane.sessions.get(run):
        race.advance()
        status = run.stored_status()
        assert not status.epochs_done or {8 * status.epochs_done} <= {*run.frame_steps()} & {*run.checkpoint_steps()}
        lead = max(lead, session.step - max(run.frame_steps(), default=0))
    return lead


def test_training_runs_ahead_by_a_bounded_lead_and_stores_the_same_run():
    run, plain = new_run(epochs=5), finished(new_run(epochs=5))
    assert 8 <= overlapped(run) <= 16
    assert run.status().state == "finished" and run.metrics() == plain.metrics()
    assert (run.frame_steps(), run.checkpoint_steps()) == (plain.frame_steps(), plain.checkpoint_steps())
    assert np.array_equal(features(run), features(plain))


@pytest.mark.parametrize(
    ("owner", "method", "step", "error", "state", "epochs"),
    [
        (Frame, "write", 16, OSError(errno.ENOSPC, "No space left on device"), "failed", 1),
        (Trainer, "train_step", 17, MemoryError(), "failed", 2),
        (Trainer, "train_step", 17, FloatingPointError(), "diverged", 2),
    ],
)
def test_a_fault_keeps_the_epochs_before_it_and_none_after(monkeypatch, owner, method, step, error, state, epochs):
    real, run = getattr(owner, method), new_run(epochs=3)

    def failing(self, *given, **named):
        if self.step == step:
            raise error
        return real(self, *given, **named)

    with monkeypatch.context() as patch:
        patch.setattr(owner, method, failing)
        overlapped(run)
    assert (run.status().state, run.status().epochs_done, run.checkpoint_steps()[-1]) == (state, epochs, 8 * epochs)
    assert np.array_equal(features(finished(run)), features(finished(new_run(epochs=3))))
