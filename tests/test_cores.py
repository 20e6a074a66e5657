import time

import numpy as np
import psutil
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from goviz.config import parse_config
from goviz.datasets import open_dataset
from goviz.progress import Stopped, stopped_by
from goviz.runs import lineage
from goviz.runs.commands import all_at_once, send
from goviz.runs.permissions import Action
from goviz.runs.store import list_runs
from goviz.sweeps import local
from goviz.training.cores import torch_threads
from goviz.training.race import SECONDS_BETWEEN_COMMANDS, Race
from goviz.training.trainer import Trainer
from tests.conftest import QUICK, QUICK_FLAGS, features, finished, new_run


@pytest.fixture(autouse=True)
def two_cores():
    with torch_threads(2):
        yield


@pytest.mark.parametrize("given", [{}, {"feature_dim": 512, "hidden": 300, "side_head": 1, "loss": "lgm"}])
def test_samplenet_trains_alike_on_any_number_of_cores(given):
    states = []
    for cores in (1, 2):
        with torch_threads(cores):
            trainer = Trainer(parse_config(QUICK | {"batch_size": 128} | given), open_dataset("mnist", 200))
            for _ in range(3):
                trainer.train_step(0.06)
            states.append(trainer.state())
    assert all(torch.equal(states[0][name], states[1][name]) for name in states[0])


def test_a_light_step_never_wakes_a_second_thread_of_torchs():
    trainer, threads = Trainer(parse_config(QUICK), open_dataset("mnist", 200)), set()

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            threads.add(torch.get_num_threads())
            return operation(*args, **kwargs or {})

    with Watch():
        trainer.train_step(0.06)
    assert threads == {1} and torch.get_num_threads() == 2


def test_a_race_over_two_processes_keeps_in_step_replays_exactly_and_outlives_a_helper():
    runs, race = [new_run(seed=seed) for seed in range(3)], Race()
    with race.in_charge():
        race.expect(runs)
        for run in runs:
            race.enter(run)
        (helper,) = race.helpers
        assert list(helper.entrants) == [runs[1]]
        while race.entrants:
            (step,) = {each.step for each in race.entrants.values()}
            if step == 5:
                with all_at_once():
                    for run in runs:
                        send(run, Action.TUNE, lam="auto")
                time.sleep(SECONDS_BETWEEN_COMMANDS)
            race.advance()
        assert [run.changes() for run in runs] == [[(5, "lam", "auto")]] * 3
        assert np.array_equal(features(runs[1]), features(finished(lineage.replay(runs[1]))))

        survivor, victim = new_run(), new_run()
        race.enter(survivor)
        race.enter(victim)
        race.advance()
        psutil.Process(helper._process.pid).kill()
        while race.entrants:
            race.advance()
    assert survivor.state == "finished" and victim.state == "failed" and "Finished epochs" in victim.status().message
    assert np.array_equal(features(finished(victim)), features(survivor))


def test_a_sweep_side_by_side_stops_in_order_and_then_ends_as_its_runs_would_alone(goviz, tmp_path, monkeypatch):
    monkeypatch.setattr(local, "LEAST_SECONDS", 0)
    (file := tmp_path / "grid.toml").write_text("[grid]\nseed = [0, 1, 2]")
    words = ["sweep", file, *QUICK_FLAGS, "--set", "epochs=16"]
    with pytest.raises(Stopped), stopped_by(lambda: any(run.status().step for run in list_runs())):
        goviz(*words)
    assert {run.state for run in list_runs()} == {"stopped"} and len(list_runs()) == 2

    code, out, err = goviz(*words)
    assert code == 0 and "| GO | 3 | 16 |" in out and "2 at a time" in err
    first = next(run for run in list_runs() if run.first_config.seed == 0)
    assert len(list_runs()) == 3 and np.array_equal(features(first), features(finished(new_run(epochs=16))))
