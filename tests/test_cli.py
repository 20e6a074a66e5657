import runpy
import subprocess
import sys

import numpy as np
import pytest

from goviz.datasets import open_dataset
from goviz.paths import APP
from goviz.runs.store import find_run, list_runs
from tests.conftest import QUICK_FLAGS, features


def test_train_runs_and_export(goviz, tmp_path):
    code, result, _ = goviz("train", "--epochs", 1, "--set", "train_size=512", "--set", "lam=0.2", "--json")
    assert code == 0 and (result["status"], result["epochs_done"]) == ("finished", 1) and result["train_seconds"] > 0
    assert goviz("runs", "--json")[1] == [result] == [goviz("resume", result["run"], "--json")[1]]
    assert "GO, λ = 0.2" in goviz("runs")[1]
    goviz("export", result["run"], tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as stored:
        assert stored["features"].shape == (10_000, 2) and stored["class_names"].tolist() == list("0123456789")
        assert np.array_equal(stored["labels"], open_dataset("mnist", 0).test.labels)
        assert (stored["labels"] == stored["predictions"]).mean() == result["test_accuracy"]


def test_fork_and_replay(goviz):
    parent = goviz("train", *QUICK_FLAGS, "--json")[1]["run"]
    child = goviz("fork", parent, "--epoch", 1, "--set", "loss=ring", "--json")[1]
    again = goviz("replay", child["run"], "--json")[1]
    assert child["name"] == "Ring" and np.array_equal(
        features(find_run(child["run"])), features(find_run(again["run"]))
    )
    assert goviz("fork", parent, "--json")[1]["epochs_done"] == 5


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["train", "--set", "alpha=-1"], "alpha must be a number from 1 to 100"),
        (["train", "--epochs", "many"], "epochs must be a whole number from 1 to 1000"),
        (["train", "--set", "alpha"], "NAME=VALUE"),
        (["train", "--loss", "absent.py:Loss"], "no loss file"),
        (["train", "--dataset", "imagenet"], "--data-dir"),
        (["app", "--port", "0"], "port must be a whole number from 1 to 65535"),
        (["resume", "nothing"], "no run 'nothing'"),
        (["resume", "go"], "read-only"),
        (["export", "go", "out.eps"], "must be one of .png"),
    ],
)
def test_bad_input_is_named_and_stores_nothing(goviz, home, words, message):
    code, out, err = goviz(*words)
    assert (code, out) == (2, "") and message in err and list_runs(home) == []


def test_a_users_loss_with_a_card(goviz):
    result = goviz(
        "train", "--loss", f"{APP}/examples/focal_loss.py:FocalLoss", "--set", "gamma=2", *QUICK_FLAGS, "--json"
    )[1]
    run = find_run(result["run"])
    assert (result["status"], run.name, run.frame().terms) == ("finished", "Focal, γ = 2", ["focal"])


def test_a_users_plain_module_that_prints(goviz, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import torch\nprint('loading')\n"
        "class Mine(torch.nn.Module):\n"
        "    def __init__(self, num_classes, feature_dim):\n"
        "        super().__init__()\n"
        "        self.head = torch.nn.Linear(feature_dim, num_classes)\n"
        "    def terms(self, x, y):\n"
        "        return {'ce': torch.nn.functional.cross_entropy(self.head(x), y)}\n"
        "    def predict(self, x):\n"
        "        return self.head(x).argmax(1)\n"
    )
    assert goviz("train", "--loss", f"{tmp_path}/mine.py:Mine", *QUICK_FLAGS, "--json")[1]["status"] == "finished"
    assert "no torch.nn.Module named 'Yours'" in goviz("train", "--loss", f"{tmp_path}/mine.py:Yours")[2]


def test_the_documented_loop_records_a_run(goviz):
    run = runpy.run_path(str(APP / "examples" / "own_loop.py"))["recorder"].run
    assert (run.status().state, run.status().epochs_done) == ("finished", 3) and run.status().test_accuracy > 0.8
    assert run.frame().terms == list(run.metrics()["batches"][0]["terms"]) == ["tangential", "radial"]
    assert "loop of your own" in goviz("resume", run.id)[2]


def test_quick_commands_and_the_web_process_leave_torch_out():
    code = (
        "import sys, goviz.cli, app, goviz.sweeps.results; goviz.cli.main(['runs']); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=APP).returncode == 0
