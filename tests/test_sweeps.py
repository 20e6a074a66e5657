import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from goviz import GovizError
from goviz.runs import Run
from goviz.sweeps import SHIPPED, read_sweep
from goviz.sweeps.results import read_results
from tests.conftest import QUICK, QUICK_FLAGS, features, write_digits

SETTINGS = "[settings]\n" + "".join(f"{name} = {value!r}\n" for name, value in QUICK.items())


def sweep_file(folder, text):
    (folder / "grid.toml").write_text(text, "utf-8-sig", newline="\r\n")  # as Notepad saves it
    return folder / "grid.toml"


def test_every_shipped_sweep_validates():
    counts = [len(read_sweep(Path(path.stem), {}).cells) for path in sorted(SHIPPED.iterdir())]
    assert counts == [21, 24, 21, 6, 9, 9, 9, 9, 3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[gird]", "title, settings, grid; not 'gird'"),
        ("[grid]\nlamda = [1]", "alpha, lam, learn_sigma; not 'lamda'"),
        ("[grid]\nlam = 1", "must be a list"),
        ("[grid]\nlam = [7]", "lam must be a number from 0 to 2"),
        ("[grid]\nloss = ['goo']", "loss must be one of"),
        (f"[grid]\nseed = {list(range(100))}\nepochs = {list(range(1, 100))}", "the limit is 2,000"),
        ("[grid", "grid.toml"),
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
    assert not Run.all_in(home)
    code, out, _ = goviz("sweep", path)
    assert code == 1 and out.count("class folders, not 0") == 6 and "±" in out
    rows = list(csv.DictReader((home / "sweeps" / "grid" / "table.csv").read_text("utf-8").splitlines()))
    assert [row["name"] for row in rows] == ["Soft-max", "GO, α = 10", "GO"]
    accuracies = [Run.find(run_id).status().test_accuracy for run_id in rows[2]["runs"].split()]
    assert [float(rows[2][f"accuracy_{part}"]) for part in ("mean", "std")] == [
        np.mean(accuracies),
        np.std(accuracies, ddof=1),
    ]
    before = Run.all_in(home)
    assert "6 already done" in goviz("sweep", path)[2] and Run.all_in(home) == before


def test_ray_gives_the_same_cells_as_a_local_sweep(goviz, tmp_path, home, monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system, this keeps Ray on loopback
    import ray

    # Ray's dashboard process asks cloud metadata services where it is, even with usage statistics off.
    monkeypatch.setattr(ray._private.node.Node, "start_api_server", lambda *_, **__: None)
    write_digits(tmp_path / "own")
    path = sweep_file(
        tmp_path, "[settings]\ndataset = 'own'\nepochs = 2\ndevice = 'cpu'\n[grid]\nloss = ['go', 'center']"
    )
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
    assert result["status"] == "finished" and len(Run.all_in(home)) == 1
    first, second = (torch.load(tmp_path / rank) for rank in "01")
    assert len(first["labels"]) == 16 and not torch.equal(first.pop("labels"), second.pop("labels"))
    assert all(torch.equal(first[name], second[name]) for name in first) and first["loss.log_sigma"].abs().min() > 0
