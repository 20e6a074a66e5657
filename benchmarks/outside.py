"""A user's own loop, saved embeddings, and figures."""

import time
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from benchmarks import ROUNDS, goviz, measured, report, report_rounds
from benchmarks.live import opened, report_delays
from benchmarks.pages import seconds_until
from benchmarks.questions import DELAYS
from goviz.datasets import open_dataset
from goviz.networks import Network
from goviz.recorder import Recorder
from goviz.runs.store import list_runs
from goviz.runs.watching import mark_watched
from tests.driving import STAGE, browsing, new_context, serving


def loader(split, count):
    """Digits, at the size and in the colours of CIFAR."""
    images = nn.functional.pad(torch.tensor(split.images[:count]).permute(0, 3, 1, 2) / 255, (2,) * 4).expand(
        -1, 3, -1, -1
    )
    return DataLoader(TensorDataset(images, torch.tensor(split.labels[:count]).long()), 128, shuffle=True)


def resnet_epoch(train, test):
    """With no `test`, nothing is recorded. Otherwise the run is watched, and the recorder's start and end count too.

    Gives the seconds, and those that the recorder itself counted. Their ratio is free of the machine's drift.
    """
    model = nn.Sequential(Network("resnet20", (32, 32, 3), 64), nn.Linear(64, 10))
    optimiser, began = torch.optim.SGD(model.parameters(), 0.05, 0.9), time.perf_counter()
    with Recorder(model, train=train, test=test, layer="0") if test else nullcontext() as recorder:
        starting = time.perf_counter() - began - (recorder._follower._recording._spent if recorder else 0)
        for images, labels in train:
            loss = nn.functional.cross_entropy(model(images), labels)
            if recorder:
                mark_watched(recorder.run)
                recorder.watch(loss, labels)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    return time.perf_counter() - began, starting + recorder._follower._recording._spent if recorder else 0


def recorder(_):
    mnist = open_dataset("mnist", 0)
    resnet_epoch(loader(mnist.train, 512), loader(mnist.test, 100))  # imports
    for count, rounds in ((5000, ROUNDS), (50_000, 1)):
        train, test = loader(mnist.train, count), loader(mnist.test, count // 5)
        rows = [(resnet_epoch(train, None)[0], *resnet_epoch(train, test)) for _ in range(rounds)]
        plain, recorded, own = np.transpose(rows)
        report_rounds(f"a ResNet-20 epoch of {count:,} images", plain, "s")
        report_rounds("  recorded, against that", recorded / plain, "×")
        report_rounds("  the recorder's own time, against the rest of its epoch", 100 * own / (recorded - own), "%")


def importing(home):
    random = np.random.default_rng(0)
    with serving(home) as server, browsing() as browser:
        opened(server, browser, "")[0].close()
        for count, dimensions, classes in ((2000, 64, 10), (200_000, 512, 10), (200_000, 512, 1000), (500_000, 2, 10)):
            labels = random.integers(classes, size=count)
            features = random.standard_normal((count, dimensions), np.float32)
            features += random.standard_normal((classes, dimensions), np.float32)[labels]
            np.save(home / "features.npy", features), np.save(home / "labels.npy", labels)
            what = f"import {count:,} × {dimensions} in {classes:,} classes"
            measured(home, what, "import", home / "features.npy", "--labels", home / "labels.npy")
            page, address = new_context(browser).new_page(), f"{server.url}/?run={list_runs(home)[0].id}"
            seconds = seconds_until(page, f"{STAGE}[data-points='{count}']", lambda: page.goto(address))  # noqa: B023
            report(f"  then to its first picture (the server has had {peak_of(server):.2f} GB)", seconds, "s")
            page.close()


def peak_of(process):
    (line,) = (line for line in Path(f"/proc/{process.pid}/status").read_text().splitlines() if "VmHWM" in line)
    return int(line.split()[1]) / 1e6


def figures(home):
    flags = ["--regions", "--forces", "all", "--size", "6.5x3"]
    for ending in ("png", "svg", "pdf"):
        report(
            f"two panels with regions and arrows, as .{ending}",
            goviz(home, "export", "softmax", "go", home / f"a.{ending}", *flags)[0],
            "s",
        )
    run = goviz(home, "train", "--feature-dim", 3, "--epochs", 1, "--json")[1]["run"]
    with serving(home) as server, browsing() as browser:
        page, _ = opened(server, browser, f"?run={run}")
        page.evaluate(DELAYS, ["pointermove", None])
        box = page.locator(f"{STAGE} canvas").bounding_box()
        page.mouse.move(box["x"] + 100, box["y"] + 100)
        page.mouse.down()
        for pixels in range(110, 500, 10):
            page.mouse.move(box["x"] + pixels, box["y"] + 100)
            page.wait_for_timeout(200)
        report_delays("a drag to 10,000 turned points", page.evaluate("delays"))
