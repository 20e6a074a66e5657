"""Drags, pace, endless training and pins, in the trainer's own process."""

import random
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from goviz.config import Change
from goviz.figures.overview import change_marks
from goviz.runs import history, lineage, writer
from goviz.runs.commands import all_at_once, pending, send
from goviz.runs.files import read_json
from goviz.runs.permissions import Action
from goviz.runs.watching import Pin, mark_watched
from goviz.training import pace, race, session
from goviz.training.race import Race
from tests.conftest import features, finished, new_run


@pytest.fixture(autouse=True)
def commands_are_read_at_once(monkeypatch):
    monkeypatch.setattr(race, "SECONDS_BETWEEN_COMMANDS", 0)
    monkeypatch.setattr(session, "LINGER_SECONDS", 0)


def racing(*runs):
    started = Race()
    for run in runs:
        started.enter(run)
    return started


def play(started, until=lambda: False, each_round=lambda: None):
    while started.entrants and not until():
        each_round()
        started.advance()
    assert not started.lane.failures


def test_a_drag_is_one_entry_and_one_mark_and_replays_exactly():
    started = racing(run := new_run(epochs=4))
    for step in range(20):
        for value in (0.5 + step / 100, 0.2 + step / 100) if 3 <= step < 12 else ():
            send(run, Action.TUNE, "first drag", lam=value)
        if step == 15:
            send(run, Action.TUNE, "second drag", lam=1)
        started.advance()
    play(started)
    first, second = read_json(run.path / "changes.json")
    assert first == [3, "lam", 0.23, *([step, 0.2 + step / 100] for step in range(4, 12))] and second == [15, "lam", 1]
    assert [mark.text for mark in change_marks(run)] == ["λ = 0.31 over steps 3 to 11", "λ = 1 at step 15"]
    again = finished(lineage.replay(run))
    assert np.array_equal(features(again), features(run)) and change_marks(again) == change_marks(run)


@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from(["lam", "lr", "epochs"]), st.integers(), st.booleans())))
def test_any_history_is_stored_without_loss(moves):
    changes, step, latest = [], 0, {}
    for steps, name, value, dragging in moves:
        step += steps
        changes = history.with_change(changes, Change(step, name, value), dragging)
        latest[step, name] = value
    for kept in (changes, history.from_json(history.to_json(changes))):
        assert {(step, name): value for step, name, value in kept} == latest
        assert history.gestures(kept) == history.gestures(changes)


def test_pace_slows_a_run_and_never_changes_its_result(monkeypatch):
    now = [100.0]
    monkeypatch.setattr(race.time, "monotonic", lambda: now[0])
    monkeypatch.setattr(race.time, "sleep", lambda seconds: now.append(now.pop() + seconds))
    monkeypatch.setattr(race, "SECONDS_BETWEEN_COMMANDS", 0.015)
    send(run := new_run(), Action.PACE)
    play(racing(run), each_round=lambda: mark_watched(run, Pin("test", 7)))
    assert now[0] - 100 == pytest.approx(15 / pace.SLOWEST_STEPS_PER_SECOND, abs=0.1)
    assert np.array_equal(features(run), features(finished(new_run())))
    assert pace.Pace(6 * 468).seconds_per_step * 6 * 468 == pytest.approx(30)


def test_whatever_seeds_are_told_happens_to_all_at_one_step():
    seeds, chance = [new_run(seed=seed, epochs=5) for seed in range(3)], random.Random(0)

    def tune():
        value = chance.random()
        with all_at_once():
            for run in seeds if value < 0.3 and seeds[0].status().step < 30 else ():
                send(run, Action.TUNE, lam=value)

    play(racing(*seeds), each_round=tune)
    assert len(seeds[0].changes()) > 3 and seeds[0].changes() == seeds[1].changes() == seeds[2].changes()


def test_a_value_sent_during_the_last_step_still_counts():
    started = racing(run := new_run())
    play(started, until=lambda: started.entrants[run].step == 16)
    send(run, Action.TUNE, lam=1)
    play(started)
    assert run.changes() == [(16, "lam", 1), (16, "epochs", 5)] and run.status().epochs_done == 5 and not pending(run)


def test_tuning_a_paused_run_moves_its_forces_and_nothing_else():
    started = racing(run := new_run())
    play(started, until=lambda: started.entrants[run].step == 5)
    send(run, Action.PAUSE)
    play(started)
    before = run.frame()
    for value in (0.15, 0.2):
        send(run, Action.TUNE, "drag", lam=value)
        play(racing(run))
    after = run.frame()
    assert (run.status().state, after.step, run.changes()) == ("paused", 5, [(5, "lam", 0.2)])
    assert (run.config_of(before)["lam"], run.config_of(after)["lam"]) == (0.1, 0.2)
    assert np.array_equal(after.test.features, before.test.features)
    assert np.array_equal(after.test.forces[0], before.test.forces[0])
    assert np.allclose(after.test.forces[1], 2 * before.test.forces[1], atol=1e-3)


def test_an_endless_run_is_bounded_rests_unwatched_and_replays_exactly(monkeypatch):
    monkeypatch.setattr(writer, "MOST_EXTRA_EPOCHS", 4)
    send(run := new_run(train_size=64), Action.KEEP_TRAINING)
    started = racing(run)
    play(started, until=lambda: run.status().epochs_done == 21, each_round=lambda: mark_watched(run))
    kept = [0, 1, 2, 8, 16, 21]
    assert run.frame_steps() == run.checkpoint_steps() == [2 * epoch for epoch in kept]
    assert [row["step"] // 2 for row in run.metrics()["epochs"]] == kept[1:] and len(run.changes()) == 4

    (run.path / "commands" / "watched").unlink()
    play(started)
    assert (run.status().state, run.status().unwatched, run.status().epochs_done) == ("paused", True, 22)
    assert finished(run).status().epochs_done == 23  # the command line winds it up
    assert np.array_equal(features(finished(lineage.replay(run))), features(run))


def test_a_pinned_point_joins_the_live_sample():
    run = new_run(holdout=900, epochs=50)
    started = racing(run)
    unsampled = int(np.random.default_rng(0).permutation(900)[-1])

    def watch():
        time.sleep(0.01)
        for pin in (Pin("test", unsampled), Pin("test", 10**7), Pin("other", 3)):
            mark_watched(run, pin)

    play(started, until=run.live_path.exists, each_round=watch)
    assert unsampled in run.frame().test.ids and len(run.frame().test.ids) == 501
    started.stopping.set()
    play(started)


def test_a_fork_that_names_a_value_keeps_it_though_it_was_in_force():
    parent = finished(new_run([Change(12, "lam", 1), Change(12, "alpha", 5)]))
    assert lineage.fork(parent, 1, {"lam": 0.1}).changes() == [(12, "alpha", 5)]
    assert lineage.fork(parent, 1, {}, later_tuning=False).changes() == []


def test_a_fork_is_as_long_as_its_parent_even_without_the_later_tuning():
    parent = finished(new_run([Change(16, "lam", 1), Change(16, "epochs", 3)]))
    assert finished(lineage.fork(parent, 1, {}, later_tuning=False)).status().epochs_done == 3


def test_the_entrants_live_frames_are_of_one_step():
    runs, steps = [new_run(loss=loss, train_size=3200, epochs=1) for loss in ("go", "ring", "triplet")], set()

    def watch():
        for run in runs:
            mark_watched(run)
        if all(run.live_path.exists() for run in runs):
            steps.add(frozenset(run.frame().step for run in runs))

    play(racing(*runs), each_round=watch)
    assert steps and all(len(together) == 1 for together in steps)
