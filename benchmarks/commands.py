"""The command line's other jobs, on small and large inputs."""

import json
import re
import shutil
import subprocess
import sys
import time

from PIL import Image

from benchmarks import ROUNDS, goviz, report, report_rounds
from goviz.config.cards import cards
from goviz.datasets import open_dataset
from goviz.datasets.digests import SETTLED_NS
from goviz.lessons.catalog import SHOWCASE, recorded
from tests.conftest import QUICK_FLAGS

LOAD_FOLDER = """
import json, sys, time, tracemalloc
from pathlib import Path
from goviz.datasets import folders
seconds, digests_of = {}, folders.digests_of
def timed(name, function, *given):
    began = time.perf_counter()
    result = function(*given)
    seconds[name] = time.perf_counter() - began
    return result
folders.digests_of = lambda *given: timed("hashing", digests_of, *given)
if sys.argv[2] == "memory":
    tracemalloc.start()
timed("all", folders.prepare_folder, Path(sys.argv[1]), 0)
print(json.dumps(seconds | {"MB": tracemalloc.get_traced_memory()[1] / 1e6}))
"""


def copy_runs(home, count):
    for number in range(count):
        shutil.copytree(recorded("go").path, home / f"run-{number:03}")


def long_run(home, epochs=300):
    """A recorded run's six epochs, over and over."""
    source, path = recorded("go"), home / "long"
    shutil.copytree(source.path, path)
    metrics, steps = source.metrics(), source.status().steps_per_epoch
    for epoch in range(6, epochs):
        shutil.copyfile(source.frame_path((epoch % 6 + 1) * steps), path / "frames" / f"{(epoch + 1) * steps:08d}.npz")
    metrics = {
        kind: [row | {"step": row["step"] + lap * 6 * steps} for lap in range(epochs // 6) for row in rows]
        for kind, rows in metrics.items()
    }
    status = json.loads((path / "status.json").read_text()) | {"step": epochs * steps, "epochs_done": epochs}
    for name, content in {"metrics": metrics, "status": status, "changes": [[6 * steps, "epochs", epochs]]}.items():
        (path / f"{name}.json").write_text(json.dumps(content))
    return "long"


def quick_commands(home):
    report("goviz --help", min(goviz(home, "--help")[0] for _ in range(3)), "s")
    report("goviz runs, with none", min(goviz(home, "runs")[0] for _ in range(3)), "s")
    copy_runs(home, 500)
    report("goviz runs, with 500", min(goviz(home, "runs")[0] for _ in range(3)), "s")


def training_commands(home):
    """What each costs beyond its training: imports, data, kernels and copies."""
    seconds, parent = goviz(home, "train", *QUICK_FLAGS, "--json")
    report("goviz train, beyond its training", seconds - parent["train_seconds"], "s")
    for command in ("fork", "replay"):
        seconds, child = goviz(home, command, parent["run"], "--json")
        report(f"goviz {command}, beyond its training", seconds - child["train_seconds"], "s")
    for cells in (4, 40, 300):
        (file := home / "sweep.toml").write_text(f"[grid]\nseed = {list(range(cells, 2 * cells))}")
        seconds = goviz(home, "sweep", file, *QUICK_FLAGS)[0]
        report(f"goviz sweep of {cells} small cells", seconds, "s")


def sweep_estimates(home):
    """Against the time from the estimate's line to the sweep's end."""
    grids = {
        "300 small cells": (f"seed = {list(range(300))}", QUICK_FLAGS),
        "26 one-step cells, of every loss": (f"loss = {list(cards())}\nseed = [0, 1]", ["--set", "train_size=128"]),
        "2 whole epochs": ("seed = [0, 1]", ["--set", "epochs=1"]),
    }
    for name, (grid, flags) in grids.items():
        (file := home / "sweep.toml").write_text(f"[grid]\n{grid}")
        command = [sys.executable, "-m", "goviz", "sweep", file, *flags]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
            amount, unit = re.search(r"about (\d+) (s|min)", process.stderr.readline()).groups()
            began = time.perf_counter()
            process.stderr.read()
        report(f"a sweep of {name}: estimated", int(amount) * (60 if unit == "min" else 1), "s")
        report("  taken", time.perf_counter() - began, "s")


def exports(home):
    for label, runs in {"one run": ["go"], "four runs": SHOWCASE, "300 epochs": [long_run(home)]}.items():
        for ending in ("gif", "html") if label == "300 epochs" else ("npz", "csv", "tsv", "png", "svg", "gif", "html"):
            seconds, written = goviz(home, "export", *runs, home / f"out.{ending}")
            size = sum((home / name).stat().st_size for name in written.splitlines())
            report(f"export of {label} as .{ending} ({size / 1e6:.1f} MB)", seconds, "s")


def folders(home):
    train = open_dataset("mnist", 0).train
    for count in (6000, 60_000):
        for k in range(10):
            (home / str(count) / str(k)).mkdir(parents=True)
        for row in range(count):
            Image.fromarray(train.images[row, ..., 0]).save(
                home / str(count) / str(train.labels[row]) / f"{row}.png", compress_level=1
            )
        time.sleep(SETTLED_NS / 1e9)  # or the newest files' digests would not be remembered
        rounds = []
        for _ in range(ROUNDS):
            shutil.rmtree(home / "datasets", ignore_errors=True)
            rounds.append([load(home / str(count), "time") for _ in ("first", "again")])
        report_rounds(f"loading a folder of {count:,} PNG digits", [first["all"] for first, _ in rounds], "s")
        report_rounds("  of which hashing", [first["hashing"] for first, _ in rounds], "s")
        report_rounds("  again", [again["all"] for _, again in rounds], "s")
        shutil.rmtree(home / "datasets")
        report("  memory", load(home / str(count), "memory")["MB"], "MB")
    report("goviz clean, with the last of them", goviz(home, "clean")[0], "s")


def load(folder, what):
    command = [sys.executable, "-c", LOAD_FOLDER, folder, what]
    return json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))
