"""The command line's other jobs, on small and large inputs."""

import json
import shutil
import subprocess
import sys

from PIL import Image

from benchmarks import goviz, report
from goviz.datasets import open_dataset
from goviz.lessons.catalog import SHOWCASE, recorded
from goviz.runs.store import list_runs
from tests.conftest import QUICK_FLAGS

LOAD_FOLDER = """
import sys, time, tracemalloc
from pathlib import Path
from goviz.datasets.folders import prepare_folder
if sys.argv[2] == "memory":
    tracemalloc.start()
began = time.perf_counter()
prepare_folder(Path(sys.argv[1]), 0)
print(tracemalloc.get_traced_memory()[1] / 1e6 if sys.argv[2] == "memory" else time.perf_counter() - began)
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
    for cells in (4, 40):
        (file := home / "sweep.toml").write_text(f"[grid]\nseed = {list(range(cells, 2 * cells))}")
        before = set(list_runs(home))
        seconds = goviz(home, "sweep", file, *QUICK_FLAGS)[0]
        trained = sum(run.status().train_seconds for run in set(list_runs(home)) - before)
        report(f"goviz sweep of {cells} cells, beyond its training", seconds - trained, "s")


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
        for what, unit in (("time", "s"), ("memory", "MB")):
            shutil.rmtree(home / "datasets", ignore_errors=True)
            value = subprocess.check_output(
                [sys.executable, "-c", LOAD_FOLDER, home / str(count), what], stderr=subprocess.DEVNULL
            )
            report(f"loading a folder of {count:,} PNG digits: {what}", float(value), unit)
