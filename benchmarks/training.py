"""Training speed, from the command line and from the library."""

import subprocess
import sys
import time

import torch

from benchmarks import goviz, report
from goviz.datasets import open_dataset
from goviz.lessons.catalog import PAPER_LOSSES, SHOWCASE
from goviz.losses import GOLoss
from goviz.runs import Run
from goviz.settings import Settings
from goviz.training.foreground import train_in_foreground
from goviz.training.trainer import Trainer


def epoch(home):
    plain = report(
        "plain loop, one epoch", float(subprocess.check_output([sys.executable, "-m", "benchmarks.plain_loop"])), "s"
    )
    for flags in ([], ["--set", "bf16=0"]):
        result = goviz(home, "train", "--epochs", 2, *flags, "--json")[1]
        environment = Run.find(result["run"]).status().environment
        label = f"goviz train on {environment['hardware']} in {environment['precision']}"
        report(f"{label}, one of two epochs", result["train_seconds"] / 2, "s")
        report("  times as fast as the plain loop", plain / (result["train_seconds"] / 2))
        report(f"  seconds to {result['test_accuracy']:.2%}", result["train_seconds"], "s")
        if environment["precision"] == "float32":
            break


def race(home):
    losses, size = (PAPER_LOSSES, 60_000) if torch.cuda.is_available() else (SHOWCASE, 15_000)

    def seconds(names):
        runs = [Run.create(Settings.parse({"loss": name, "epochs": 1, "train_size": size})) for name in names]
        began = time.perf_counter()
        train_in_foreground(runs)
        return time.perf_counter() - began

    seconds(["arcface"])  # imports and kernels, which either side would otherwise pay for
    in_turn = report(
        f"{len(losses)} runs of {size:,} images in turn, in one process", sum(seconds([name]) for name in losses), "s"
    )
    report("  as a race, relative to that", seconds(losses) / in_turn)


def library(home):
    for batch, classes, dimensions in [(128, 10, 2), (1024, 1000, 512)]:
        loss, features = GOLoss(classes, dimensions), torch.randn(batch, dimensions, requires_grad=True)
        labels, began = torch.arange(batch) % classes, time.perf_counter()
        for _ in range(50):
            loss(features, labels).backward()
        report(
            f"GOLoss and its gradient, {batch} × {dimensions}, {classes} classes",
            (time.perf_counter() - began) * 20,
            "ms",
        )
    trainer = Trainer(Settings.parse({"device": "cpu"}), open_dataset("mnist", 0))
    for _ in range(5):
        trainer.train_step(0.06)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        for _ in range(20):
            trainer.train_step(0.06)
    operations = sorted(profile.key_averages(), key=lambda each: -each.self_cpu_time_total)
    for each in operations[:5]:
        report(
            f"share of a step in {each.key}",
            100 * each.self_cpu_time_total / sum(every.self_cpu_time_total for every in operations),
            "%",
        )
