"""What Windows, Apple GPUs and unusable GPUs do, acted out on any machine."""

import ast
import os
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from goviz import GovizError
from goviz.config import parse_config
from goviz.datasets import folders, open_dataset
from goviz.datasets.prepare import prepare
from goviz.networks.samplenet import AveragePool
from goviz.paths import APP
from goviz.runs import files
from goviz.runs.commands import pending, send
from goviz.runs.permissions import Action
from goviz.runs.store import create_run, delete_run, find_run
from goviz.runs.watching import mark_watched
from goviz.service.pool import Pool
from goviz.service.steering import steer
from goviz.training import device, lanes
from goviz.training.trainer import Trainer
from tests.conftest import QUICK, QUICK_FLAGS, features, finished, new_run, write_digits
from tests.driving import wait_until


def test_redirected_output_is_utf_8_whatever_the_code_page():
    new_run(lam=1)
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "λ = 1" in subprocess.check_output([sys.executable, "-m", "goviz", "runs"], env=environment).decode()


def refusing(monkeypatch, method, refuses):
    real = getattr(Path, method)

    def as_windows_does(path, *given, **named):
        if refuses(given[0] if method == "replace" else path):
            raise PermissionError(13, "The process cannot access the file because it is being used by another process")
        return real(path, *given, **named)

    monkeypatch.setattr(Path, method, as_windows_does)


def test_files_that_a_reader_holds_for_an_instant_fail_nothing(monkeypatch):
    expected, attempts = features(finished(new_run())), iter(range(10**6))
    for method in ("unlink", "replace", "read_bytes"):
        refusing(monkeypatch, method, lambda _: next(attempts) % 3 < 2)
    mark_watched(run := new_run())
    assert np.array_equal(features(finished(run)), expected)
    delete_run(run)


def test_files_that_a_reader_never_lets_go_of_fail_nothing(monkeypatch):
    monkeypatch.setattr(files, "BRIEF_SECONDS", 0)
    refusing(monkeypatch, "unlink", lambda path: path.name == "live.npz" or path.parent.name == "commands")
    refusing(monkeypatch, "replace", lambda path: path.name == "live.npz" and path.exists())
    mark_watched(run := new_run())
    send(run, Action.STEP)
    assert finished(run).live_path.exists() and run.frame().step == 16


def test_a_file_that_is_held_is_not_called_damaged(monkeypatch):
    run = new_run()
    refusing(monkeypatch, "read_bytes", lambda _: True)
    with pytest.raises(GovizError, match="another program holds it"):
        run.status()


def test_commands_keep_their_order_on_a_coarse_clock(monkeypatch):
    monkeypatch.setattr("time.time_ns", lambda: 1_800_000_000 * 10**9)
    run = new_run()
    for alpha in range(1, 9):
        send(run, Action.TUNE, alpha=alpha)
    assert [command.values["alpha"] for command in pending(run)] == list(range(1, 9))


def test_a_child_of_the_worker_gets_none_of_its_pipes():
    child = "import sys; print('noise' + sys.stdin.read())"
    code = (
        "import subprocess, sys; from goviz.training.worker import _take_standard_streams as take;"
        f"requests, answers = take(); subprocess.run([sys.executable, '-c', {child!r}]);"
        "print(requests.read(), file=answers, flush=True)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], input="job", text=True) == "job\n"


def test_the_plain_layout_trains_as_channels_last_does(monkeypatch):
    monkeypatch.setattr("goviz.training.trainer.is_light", lambda _: False)  # the layers that a GPU runs
    usual = Trainer(parse_config(QUICK | {"bf16": 0}), open_dataset("mnist", 200))
    expected = [usual.train_step(0.002)["tangential"] for _ in range(2)]
    plain_layout = device.memory_format(torch.device("mps"))
    for module in ("trainer", "batches"):
        monkeypatch.setattr(f"goviz.training.{module}.memory_format", lambda _: plain_layout)
    plain, layouts = Trainer(usual.config, open_dataset("mnist", 200)), []
    for layer in plain.model.network.body:
        layer.register_forward_hook(lambda _, inputs, output: layouts.append(output.is_contiguous()))
    found = [plain.train_step(0.002)["tangential"] for _ in range(2)]
    assert all(layouts) and torch.allclose(torch.stack(found), torch.stack(expected), rtol=1e-2)


@given(st.integers(2, 40), st.integers(2, 40))
def test_pooling_by_matrices_is_torchs_adaptive_pooling(height, width):
    maps = torch.rand(2, 3, height, width)
    assert torch.allclose(AveragePool(4).by_matrices(maps), torch.nn.AdaptiveAvgPool2d(4)(maps), atol=1e-6)


@pytest.mark.parametrize(
    ("error", "reason"),
    [("CUDA error: no kernel image is available", "no kernels for it"), ("CUDA error: out of memory\n…", "of memory")],
)
def test_a_gpu_that_does_not_work_is_passed_over_with_the_reason(monkeypatch, goviz, error, reason):
    def fail(*_):
        raise RuntimeError(error)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "mem_get_info", fail)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "current_stream", fail)
    lanes.warm_up("auto")
    code, result, told = goviz("train", *QUICK_FLAGS, "--set", "device=auto", "--json")
    assert code == 0 and "Training on the CPU" in told and reason in find_run(result["run"]).status().device_note
    code, _, told = goviz("train", "--device", "cuda")
    assert code == 2 and reason in told and not finished(new_run(device="cpu")).status().device_note


def test_an_nvidia_card_that_torch_cannot_see_gets_the_command_to_install(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: SimpleNamespace(returncode=0))
    monkeypatch.setattr(device, "_unseen_nvidia_card", device._unseen_nvidia_card.__wrapped__)
    note = device.choose_device("auto").note
    assert "built without CUDA" in note and "--torch-backend=auto" in note


def test_every_imported_package_is_declared():
    project = tomllib.loads((APP / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    declared = {line.split(">")[0] for line in project["dependencies"] + extras["ray"] + extras["notebook"]}
    imported = set()
    for path in [APP / "app.py", *APP.glob("goviz/**/*.py"), *APP.glob("pages/*.py")]:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [each.name for each in node.names]
                imported |= {name.split(".")[0] for name in names}
    owners = {"umap": ["umap-learn"]} | packages_distributions()
    needed = {owners.get(name, [name])[0] for name in imported - sys.stdlib_module_names - {"goviz"}}
    assert {name.lower().replace("_", "-") for name in needed} <= declared


def test_the_apps_worker_streams_a_folder_through_loader_processes(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "RESIDENT_BYTES", 0)
    config = parse_config({"dataset": write_digits(tmp_path / "own", each=40), "epochs": 1, "batch_size": 8})
    pool, run = Pool(), create_run(config, images=prepare(config).key)
    try:
        steer(pool, [run], Action.RESUME)
        wait_until(lambda: not pool.status(run).state.active)
    finally:
        pool.close()
    assert run.state == "finished" and run.status().steps_per_epoch >= 8
