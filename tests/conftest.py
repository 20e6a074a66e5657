import gc
import json
import os
import shutil

import numpy as np
import pytest
import torch
from hypothesis import settings as hypothesis_settings
from PIL import Image

from goviz.cli import main
from goviz.config import parse_config
from goviz.datasets import open_dataset
from goviz.datasets.cache import cache_path, forget_open_datasets
from goviz.runs.store import create_run
from goviz.training import batches
from goviz.training.foreground import train_in_foreground

hypothesis_settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

# Real training on real digits, cut down to eight steps an epoch.
QUICK = {"train_size": 256, "holdout": 200, "batch_size": 32, "epochs": 2, "device": "cpu"}
QUICK_FLAGS = [word for name, value in QUICK.items() for word in ("--set", f"{name}={value}")]
SWITCHED = {"alpha": "auto", "lam": "auto", "covariance": 1, "hidden": 16, "side_head": 1}
HOSTILE = '=1+1 <img src=x onerror="window.hacked=1"> **b** $x$ <!--<script>'
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, links or file names")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("GOVIZ_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def new_run(changes=(), **given):
    return create_run(parse_config(QUICK | given), changes)


def run_on(folder, **given):
    return create_run(parse_config({"dataset": folder, "epochs": 1, "device": "cpu"} | given))


def finished(run):
    if run.state != "finished":
        train_in_foreground([run])
    assert run.status().state == "finished", run.status().message
    return run


def edit_json(path, edit):
    """Behind goviz's back."""
    edit(content := json.loads(path.read_bytes()))
    path.write_text(json.dumps(content))


def set_status(run, **fields):
    edit_json(run.path / "status.json", lambda status: status.update(fields))


def unmap_images():
    """Windows removes no file that is mapped, and the tests train in their own process."""
    forget_open_datasets()
    batches._resident.cache_clear()
    gc.collect()


def lose_cached_images(run):
    unmap_images()
    shutil.rmtree(cache_path(run.status().images))


def contents(run):
    return {path: path.read_bytes() for path in run.path.rglob("*") if path.is_file()}


def features(run):
    return run.last_epoch_frame().test.features


@pytest.fixture
def goviz(capsys):
    """Runs the command. Gives its exit code, its output (parsed, with --json) and its messages."""

    def call(*words):
        code = main([str(word) for word in words])
        out, err = capsys.readouterr()
        return code, json.loads(out) if "--json" in words and out else out, err

    return call


def write_digits(root, names=("zero", "one", "two"), each=12):
    """One folder of real digits a class."""
    test = open_dataset("mnist", 0).test
    for k, name in enumerate(names):
        (root / name).mkdir(parents=True)
        for row in np.flatnonzero(test.labels == k % 10)[k // 10 * each :][:each]:
            Image.fromarray(test.images[row, ..., 0]).save(root / name / f"{row}.png")
    return root
