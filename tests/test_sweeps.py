import csv
import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch

from goviz import GovizError
from goviz.geometry.comparison import group_by_seed
from goviz.geometry.tables import measure_table
from goviz.runs import Run
from goviz.runs.store import find_run, list_runs, rename_run
from goviz.sweeps import runner
from goviz.sweeps.grid import SHIPPED, read_sweep
from goviz.sweeps.results import read_results
from goviz.training.trainer import Trainer
from tests.conftest import QUICK, QUICK_FLAGS, features, posix_only, write_digits
from tests.photos import CNN, write_weights

SETTINGS = "[settings]\n" + "".join(f"{name} = {value!r}\n" for name, value in QUICK.items())


def sweep_file(folder, text):
    (folder / "grid.toml").write_text(text, "utf-8-sig", newline="\r\n")  # as Notepad saves it
    return folder / "grid.toml"


def test_every_shipped_sweep_validates():
    counts = [len(read_sweep(Path(path.stem), {}).cells) for path in sorted(SHIPPED.iterdir())]
    assert counts == [96, 5, 78, 222, 21, 24, 21, 6, 9, 9, 9, 9, 3]


def test_a_loss_can_have_axes_of_its_own(tmp_path):
    file = sweep_file(tmp_path, "[grid]\nlam = [0.5]\n[grid.GO]\nlambda = [0, 'auto']\n[grid.ring]\n[grid.softmax]")
    titles = [[cell.title for cell in read_sweep(file, flags).cells] for flags in ({}, {"loss": "go"}, {"lam": 1})]
    assert titles[0] == ["GO, λ = 0", "GO, λ = auto", "Ring, λ = 0.5", "Soft-max"]
    assert titles[1:] == [titles[0][:2], ["GO, λ = 1", "Ring, λ = 1", "Soft-max"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[gird]", "title, settings, grid; not 'gird'"),
        ("[grid]\nlamda = [1]", "not 'lamda'. Did you mean lam"),
        ("[grid]\nlam = 1", "must be a list"),
        ("[grid.go]\nlam = 1", "grid.go. must be a list"),
        ("[grid]\nlam = [auto]", "needs quotation marks"),
        ("[grid.goo]\nlam = [1]", "loss must be one of"),
        ("[grid.softmax]\nlam = [1]", "a setting for softmax"),
        ("[grid]\nloss = ['go']\n[grid.ring]\nlam = [1]", "ring, which is not among"),
        ("[grid]\nlam = [7]", "lam must be a number from 0 to 2"),
        ("[grid]\nloss = ['goo']", "loss must be one of"),
        (f"[grid]\nseed = {list(range(100))}\nepochs = {list(range(1, 100))}", "the limit is 2,000"),
        ("[grid", "grid.toml"),
        ("", "nothing to sweep"),
        ("title = 'a'\n[grid]", "nothing to sweep"),
        ("[settings]\nlambda = 1\n[grid]\nlam = [1]", "lam is given twice"),
    ],
    ids=lambda text: text[:20],
)
def test_a_faulty_file_is_named(tmp_path, text, message):
    with pytest.raises(GovizError, match=message):
        read_sweep(sweep_file(tmp_path, text), {})


def test_a_sweep_estimates_survives_a_failure_and_skips_what_is_done(goviz, tmp_path, home):
    (tmp_path / "empty").mkdir()
    grid = "[grid]\ndataset = ['empty', 'mnist']\nloss = ['softmax', 'go']\nalpha = [10, 20]\nseed = [0, 1]"
    path = sweep_file(tmp_path, SETTINGS + grid)
    assert "12 cells, 0 already done. The rest would take about" in goviz("sweep", path, "--estimate")[2]
    assert not list_runs(home)
    code, out, _ = goviz("sweep", path)
    assert code == 1 and out.count("class folders, not 0") == 6 and "±" in out
    rows = list(csv.DictReader((home / "sweeps" / "grid" / "table.csv").read_text("utf-8-sig").splitlines()))
    assert [row["name"] for row in rows] == [
        f"{loss}, dataset {name}" for name in ("empty", "mnist") for loss in ("Soft-max", "GO, α = 10", "GO, α = 20")
    ]
    accuracies = [find_run(run_id).status().test_accuracy for run_id in rows[5]["runs"].split()]
    assert [float(rows[5][f"accuracy_{part}"]) for part in ("mean", "std")] == [
        np.mean(accuracies),
        np.std(accuracies, ddof=1),
    ]
    before = list_runs(home)
    assert "6 already done" in goviz("sweep", path)[2] and list_runs(home) == before


def table(home, name="grid"):
    return list(csv.DictReader((home / "sweeps" / name / "table.csv").read_text("utf-8-sig").splitlines()))


def test_names_in_a_file_are_taken_as_meant(tmp_path):
    path = sweep_file(tmp_path, "[settings]\ndataset = 'MNIST'\n[grid]\nLoss = ['GO', 'Soft-max']\nlambda = [0, 1]")
    assert [cell.title for cell in read_sweep(path, {}).cells] == ["GO, λ = 0", "GO, λ = 1", "Soft-max"]
    assert [cell.title for cell in read_sweep(path, {"lam": 2}).cells] == ["GO, λ = 2", "Soft-max"]
    assert [cell.title for cell in read_sweep(path, {"loss": "softmax"}).cells] == ["Soft-max"]


def test_rows_print_every_value_that_varies_and_ignore_a_renamed_run(goviz, tmp_path, home):
    path = sweep_file(tmp_path, SETTINGS + "[grid]\nlam = [0.01, 0.1]\nlr = [0.03, 0.06]")
    goviz("sweep", path, "--set", "epochs=1")
    rename_run(list_runs()[0], "mine")
    goviz("sweep", path, "--set", "epochs=1")
    assert [row["name"] for row in table(home)] == [f"GO, λ = {a}, lr {b}" for a in (0.01, 0.1) for b in (0.03, 0.06)]


def test_changed_images_make_new_runs_and_touched_ones_do_not(goviz, tmp_path, home):
    root = write_digits(tmp_path / "own")
    path = sweep_file(tmp_path, "[settings]\ndataset = 'own'\nepochs = 1\n[grid]\nseed = [0]")
    goviz("sweep", path)
    (old,) = list_runs()
    min(root.rglob("*.png")).touch()
    assert "1 already done" in goviz("sweep", path)[2]
    min(root.rglob("*.png")).unlink()
    path.write_text("[settings]\ndataset = 'own'\nepochs = 1\n[grid]\nseed = [0, 1]")
    assert "0 already done" in goviz("sweep", path)[2]
    (row,) = table(home)
    assert row["seeds"] == "2" and old.id not in row["runs"]
    assert sorted(len(group.runs) for group in group_by_seed(list_runs())) == [1, 2]


def test_another_project_or_other_overrides_get_another_table(goviz, tmp_path, home):
    for project, flags in (("a", []), ("b", []), ("a", ["--set", "lambda=1"]), ("a", ["--set", "lam=1.0"]), ("b", [])):
        (tmp_path / project).mkdir(exist_ok=True)
        assert goviz("sweep", sweep_file(tmp_path / project, f"title = '{project}'\n{SETTINGS}"), *flags)[0] == 0
    results = [read_results(folder) for folder in sorted(home.glob("sweeps/*"))]
    assert [(each.title, each.overrides) for each in results] == [("a", ""), ("b", ""), ("a", "--set lam=1")]
    assert "With --set lam=1" in (home / "sweeps/grid-3/table.md").read_text("utf-8")


def test_a_row_that_lost_a_seed_says_so_and_cannot_win(goviz, tmp_path, home, monkeypatch):
    real = Trainer.train_step

    def poisoned(self, rate):
        return real(self, float("inf") if rate and self.config.seed == 2 and self.step == 11 else rate)

    monkeypatch.setattr(Trainer, "train_step", poisoned)
    monkeypatch.setattr("goviz.geometry.comparison.clearly_above", lambda first, second: first.mean() > second.mean())
    code, out, _ = goviz("sweep", sweep_file(tmp_path, SETTINGS + "[grid]\nlr = [0, 0.06]\nseed = [0, 1, 2]"))
    (line,) = (line for line in out.splitlines() if line.startswith("| GO, lr 0.06"))
    assert code == 1 and "| 2 of 3 |" in line and "**" not in line and "seed 2: Training diverged" in out
    assert sorted(row[1] for row in measure_table(group_by_seed(list_runs())).rows) == ["2 of 3", "3"]


def test_the_bookkeeping_grows_no_faster_than_the_cells(goviz, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "TABLES_SHARE", 1e-9)  # as in a sweep whose tables are slow beside its cells
    reads, real = Counter(), Run.stored_status
    monkeypatch.setattr(Run, "stored_status", lambda run: reads.update([run]) or real(run))
    goviz("sweep", sweep_file(tmp_path, SETTINGS + f"[grid]\nseed = {list(range(6))}"), "--set", "train_size=32")
    assert len(reads) == 6 and max(reads.values()) - min(reads.values()) <= 1


@posix_only
def test_ray_gives_the_same_cells_as_a_local_sweep(goviz, tmp_path, home, monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system, this keeps Ray on loopback
    import ray

    # Ray's dashboard process asks cloud metadata services where it is, even with usage statistics off.
    monkeypatch.setattr(ray._private.node.Node, "start_api_server", lambda *_, **__: None)
    write_digits(tmp_path / "own")
    write_weights(tmp_path / "body.safetensors", CNN)
    settings = "[settings]\ndataset = 'own'\nepochs = 2\ndevice = 'cpu'\nweights_file = 'body.safetensors'\n"
    path = sweep_file(tmp_path, f"{settings}[grid]\nnetwork = ['samplenet', '{CNN}']")
    assert goviz("sweep", path)[0] == 0
    local = [features(group.runs[0]) for group in read_results(home / "sweeps" / "grid").groups]

    monkeypatch.setenv("GOVIZ_HOME", str(other_home := tmp_path / "other"))
    cluster = ray.init("local", num_cpus=torch.get_num_threads(), include_dashboard=False, object_store_memory=10**8)
    try:
        address = cluster.address_info["gcs_address"]
        assert address.startswith("127.0.0.1:")
        subprocess.run([sys.executable, "-m", "goviz", "sweep", path, "--ray", address], check=True, timeout=240)
    finally:
        ray.shutdown()
    remote = [features(group.runs[0]) for group in read_results(other_home / "sweeps" / "grid").groups]
    assert len(remote) == 2 and all(map(np.array_equal, local, remote))


@posix_only
def test_two_gloo_ranks_end_with_equal_weights(tmp_path, home):
    (tmp_path / "rank.py").write_text(
        "import os, sys, torch\n"
        "from goviz.cli import main\n"
        "from goviz.training.trainer import Trainer\n"
        "real, seen = Trainer.train_step, []\n"
        "Trainer.train_step = lambda self, rate: (seen.append(self), real(self, rate))[1]\n"
        "code = main(sys.argv[1:])\n"
        "state = dict(seen[-1].model.named_parameters()) | {'labels': next(seen[-1].batches.training(0))[1][0]}\n"
        f"torch.save(state, {str(tmp_path)!r} + '/' + os.environ['RANK'])\n"
        "sys.exit(code)\n"
    )
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    command = [*torchrun, tmp_path / "rank.py", "train", *QUICK_FLAGS, "--json"]
    result = json.loads(
        subprocess.run(command, check=True, stdout=subprocess.PIPE, env=environment, timeout=240).stdout
    )
    assert result["status"] == "finished" and len(list_runs(home)) == 1
    first, second = (torch.load(tmp_path / rank) for rank in "01")
    assert len(first["labels"]) == 16 and not torch.equal(first.pop("labels"), second.pop("labels"))
    assert all(torch.equal(first[name], second[name]) for name in first) and first["loss.log_sigma"].abs().min() > 0
