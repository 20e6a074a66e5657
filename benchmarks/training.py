"""Training speed, from the command line and from the library."""

import os
import resource
import runpy
import subprocess
import sys
import time
import timeit
from unittest.mock import patch

import numpy as np
import torch

from benchmarks import ROUNDS, goviz, report, report_rounds
from goviz.config import parse_config
from goviz.config.cards import cards
from goviz.datasets import open_dataset
from goviz.inference.retrieval import retrieval_of
from goviz.losses import GOLoss
from goviz.paths import APP
from goviz.recorder import Recorder
from goviz.runs.store import create_run
from goviz.runs.watching import mark_watched
from goviz.training.cadence import LIVE, WHOLE
from goviz.training.foreground import train_in_foreground
from goviz.training.trainer import Trainer


def watched(run):
    mark_watched(run)
    os.utime(run.path / "commands" / "watched", (time.time() + 3600,) * 2)  # as if for the next hour
    return run


def plain_epoch():
    return float(subprocess.check_output([sys.executable, "-m", "benchmarks.plain_loop"]))


def seconds_to_train(runs):
    began = time.perf_counter()
    train_in_foreground(runs)
    return time.perf_counter() - began


def epoch(home):
    plain, statuses = [], []
    for _ in range(ROUNDS):
        plain.append(plain_epoch())
        goviz(home, "resume", (run := watched(create_run(parse_config({"epochs": 2})))).id)
        statuses.append(run.status())
    report_rounds("plain loop, one epoch", plain, "s")
    seconds = np.array([status.train_seconds for status in statuses]) / 2
    report_rounds("goviz on {hardware} in {precision}, an epoch".format(**statuses[-1].environment), seconds, "s")
    report_rounds("  times as fast as the plain loop", plain / seconds)


def race(home):
    """Eight runs of two epochs. In turn, they share one warm process and each has every core."""
    losses, given = list(cards())[:8], {"epochs": 2, "device": "cpu"}

    def new_runs():
        return [create_run(parse_config(given | {"loss": name})) for name in losses]

    seconds_to_train([create_run(parse_config(given | {"loss": "arcface", "train_size": 256}))])  # imports
    runs = new_runs()
    in_turn = report("eight runs in turn", sum(seconds_to_train([run]) for run in runs), "s")
    measuring = timeit.timeit(lambda: [retrieval_of(run) for run in runs], number=1)
    raced = report("as a race, with its helpers' start", seconds_to_train(new_runs()), "s")
    report("  relative to the runs in turn", raced / in_turn)
    (file := home / "sweep.toml").write_text(f"[grid]\nloss = {losses}\nepochs = [2]\ndevice = ['cpu']")
    swept = report("as goviz sweep, with its imports and estimate", goviz(home / "other", "sweep", file)[0], "s")
    report("  relative to the runs in turn, with their retrieval", swept / (in_turn + measuring))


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


def triplet_memory(home):
    """The whole command's peak, as Linux counts it. A later figure is never below an earlier one."""
    for batch_size in (1024, 4096):
        goviz(home, "train", "--loss", "triplet", "--epochs", 1, "--set", f"batch_size={batch_size}")
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
        report(f"an epoch of triplet loss in batches of {batch_size:,}: memory", peak, "GB")


def own_loop(home):
    """examples/own_loop.py, whose steps are so short that the recorder's share is at its largest."""
    example, spent, step = str(APP / "examples" / "own_loop.py"), [], Recorder.step

    def timed_step(recorder, **terms):
        began = time.perf_counter()
        step(recorder, **terms)
        spent.append(time.perf_counter() - began)

    runpy.run_path(example)  # imports
    with patch.object(Recorder, "step", timed_step):
        status = runpy.run_path(example)["recorder"].run.status()
    report("a loop of your own, an epoch", status.train_seconds / status.epochs_done, "s")
    report("  of which in the recorder", sum(spent) / status.epochs_done, "s")


def step_profile(home):
    trainer = Trainer(parse_config({"device": "cpu"}), open_dataset("mnist", 0))
    jobs = {
        "a step": lambda: trainer.train_step(0.06),
        "a live frame": lambda: trainer.frame(LIVE),
        "an epoch's frame": lambda: trainer.frame(WHOLE),
    }
    for name, job in jobs.items():
        report_rounds(name, [1000 * seconds for seconds in timeit.repeat(job, number=1, repeat=21)[1:]], "ms")
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        for _ in range(20):
            trainer.train_step(0.06)
    operations = sorted(profile.key_averages(), key=lambda each: -each.self_cpu_time_total)
    for each in operations[:8]:
        report(
            f"share of a step in {each.key}",
            100 * each.self_cpu_time_total / sum(every.self_cpu_time_total for every in operations),
            "%",
        )
