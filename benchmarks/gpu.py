"""Training on a CUDA GPU, in a process that has trained before, as the app's worker has."""

import time

import numpy as np
import torch

from benchmarks import ROUNDS, report, report_rounds
from benchmarks.training import plain_epoch, seconds_to_train, watched
from goviz.config import parse_config
from goviz.datasets import open_dataset
from goviz.lessons.catalog import PAPER_LOSSES
from goviz.runs.commands import pending
from goviz.runs.permissions import Action
from goviz.runs.store import create_run
from goviz.service.pool import Pool
from goviz.service.steering import steer
from goviz.training.graphed import GraphedTrainer
from tests.driving import wait_until


def new_run(**given):
    return create_run(parse_config(given))


def gpu_epoch(home):
    """A sixth of a whole default run, from opening it to its last file. Each round has its own seed."""
    variants = {"the default": {}, "float32": {"bf16": 0}, "batches of 512": {"batch_size": 512}}
    seconds_to_train([new_run(epochs=1, **given) for given in variants.values()])
    plain, headless, rounds = [], [], {name: [] for name in variants}
    for seed in range(ROUNDS):
        plain.append(plain_epoch())
        headless.append(seconds_to_train([new_run(seed=seed)]) / 6)
        for name, given in variants.items():
            run = watched(new_run(seed=seed, **given))
            rounds[name].append((seconds_to_train([run]) / 6, 100 * run.status().test_accuracy))
    report_rounds(f"plain loop on {torch.cuda.get_device_name()}, one epoch", plain, "s")
    for name, (seconds, accuracies) in ((name, np.transpose(each)) for name, each in rounds.items()):
        report_rounds(f"an epoch with live frames, {name}", seconds, "s")
        report_rounds("  times as fast as the plain loop", plain / seconds)
        report_rounds("  error after six epochs", 100 - accuracies, "%")
    report_rounds("live frames, relative to headless", np.transpose(rounds["the default"])[0] / headless)


def gpu_race(home):
    seconds_to_train([new_run(loss=loss, epochs=1) for loss in PAPER_LOSSES])
    alone, raced = np.transpose(
        [
            [seconds_to_train([new_run(loss=loss) for loss in losses]) for losses in (["go"], PAPER_LOSSES)]
            for _ in range(ROUNDS)
        ]
    )
    report_rounds(f"a race of {len(PAPER_LOSSES)} default runs", raced, "s")
    report_rounds("  relative to GO alone", raced / alone)


def gpu_profile(home):
    """The graphs by themselves, which no run can beat."""
    trainers = {loss: GraphedTrainer(parse_config({"loss": loss}), open_dataset("mnist", 0)) for loss in PAPER_LOSSES}

    def milliseconds(call, losses, times):
        began = time.perf_counter()
        for trainer in [trainers[loss] for loss in losses] * times:
            with trainer.own_stream():
                call(trainer)
        torch.cuda.synchronize()
        return 1000 * (time.perf_counter() - began) / times

    milliseconds(lambda trainer: trainer.train_step(0.01), trainers, 10)
    for name, losses in {"GO's graph": ["go"], "seven graphs at once": PAPER_LOSSES}.items():
        report_rounds(name, [milliseconds(lambda each: each.replay(), losses, 200) for _ in range(ROUNDS)], "ms")
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        milliseconds(lambda trainer: trainer.replay(), ["go"], 1)
    kernels = [event.device_time for event in profile.events() if event.device_type.name == "CUDA"]
    report("kernels in GO's graph", len(kernels))
    report("  the median one", np.median(kernels), "µs")


def gpu_worker(home):
    """What a page would wait for, without the page."""
    pool = Pool()
    try:
        for name, given in {"a cold worker": {"epochs": 1}, "a warm worker": {"epochs": 20}}.items():
            began, run = time.perf_counter(), watched(new_run(**given))
            steer(pool, [run], Action.RESUME)
            wait_until(run.frame_steps)
            report(f"Train to first frame, {name}", time.perf_counter() - began, "s")
            began, steps = time.perf_counter(), set()
            wait_until(lambda run=run, steps=steps: steps.add(run.status().step) or not pool.holds(run))
        report("new steps reported a second", len(steps) / (time.perf_counter() - began))
        steer(pool, [run := watched(new_run(epochs=100))], Action.RESUME)
        delays = []
        for count in range(6):
            time.sleep(0.7)
            began = time.perf_counter()
            steer(pool, [run], Action.TUNE, {"lam": 0.2 + count / 10})
            wait_until(lambda count=count: len(run.changes()) > count and not pending(run))
            delays.append(time.perf_counter() - began)
        report("a slider's value in use, the slowest of six", max(delays), "s")
    finally:
        pool.close()
