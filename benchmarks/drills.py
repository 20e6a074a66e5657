"""The fault drills that are too slow for tests: `python -m benchmarks.drills [NAME ...]`."""

import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

import numpy as np
import psutil

from benchmarks import goviz, report
from goviz.config import Change, parse_config
from goviz.datasets import open_dataset
from goviz.runs import lineage
from goviz.runs.files import disk_bytes
from goviz.runs.store import create_run
from goviz.runs.watching import is_watched
from goviz.runs.writer import RunWriter
from goviz.training.foreground import train_in_foreground
from tests.driving import (
    BROWSER,
    BROWSER_FLAGS,
    browsing,
    is_gone,
    new_context,
    press,
    serving,
    shown_step,
    slider,
    wait_until,
    workers,
)

# Short epochs, so that many kills land in the writing of a frame or a checkpoint.
SHORT_EPOCHS = {"train_size": 256, "batch_size": 32, "holdout": 200, "device": "cpu"}


def assert_whole(run, epochs_done):
    assert run.status().epochs_done >= epochs_done and len(run.metrics()["epochs"]) >= epochs_done
    assert all(run.frame(step).step == step for step in run.frame_steps())


def assert_like_unbroken(home, run):
    """Ends the run soon, and compares it with a replay that nothing interrupted."""
    epochs = run.status().epochs_done + 2
    with RunWriter(run) as writer:
        writer.write_changes([*run.changes(), Change(8 * epochs, "epochs", epochs)])
    twin = lineage.replay(run)
    for each in (run, twin):
        assert goviz(home, "resume", each.id, "--json")[1]["status"] == "finished"
    assert np.array_equal(run.last_epoch_frame().test.features, twin.last_epoch_frame().test.features)


def endless_run():
    return create_run(parse_config(SHORT_EPOCHS | {"epochs": 1000}), [Change(30, "lam", 0.3)])


def worker_kills(home):
    chance, run = random.Random(0), endless_run()
    for module in ("torch._dynamo", "sklearn.neighbors"):  # forked workers then start training at once
        import_module(module)
    open_dataset("mnist", SHORT_EPOCHS["holdout"])
    for _ in range(50):
        before = run.stored_status()
        (process := multiprocessing.get_context("fork").Process(target=train_in_foreground, args=[[run]])).start()
        wait_until(lambda before=before: run.stored_status() != before)
        time.sleep(chance.uniform(0, 0.8))
        done = run.stored_status().epochs_done
        process.kill()
        process.join()
        assert_whole(run, done)
    assert done > 10, "the kills must land in training"
    assert_like_unbroken(home, run)
    report("worker killed 50 times, nothing lost, result exact; epochs", run.status().epochs_done)


def app_kills(home):
    chance, run = random.Random(0), endless_run()
    with browsing() as browser:
        for _ in range(10):
            with serving(home) as server, new_context(browser) as context:
                (page := context.new_page()).goto(f"{server.url}/?run={run.id}")
                press(page, "Resume")
                wait_until(lambda: run.status().state == "running")
                time.sleep(chance.uniform(0, 0.8))
                (worker,), done = workers(server), run.status().epochs_done
                server.kill()
                wait_until(lambda worker=worker: is_gone(worker))
            assert run.status().state == "stopped"
            assert_whole(run, done)
    assert_like_unbroken(home, run)
    report("app killed 10 times, no worker left, result exact; epochs", run.status().epochs_done)


def tabs(home, seconds=300):
    chance, run = random.Random(0), create_run(parse_config({"epochs": 1000}))
    with serving(home) as server, browsing() as browser:
        context, errors, pages = new_context(browser), [], []
        context.set_default_timeout(120_000)
        for _ in range(10):
            pages.append(page := context.new_page())
            page.on("pageerror", lambda error: errors.append(error))
            page.goto(f"{server.url}/?run={run.id}")
            page.wait_for_selector("[data-testid=stage]")
        press(page, "Resume")
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            slider(chance.choice(pages), chance.choice("αλ")).press(chance.choice(["ArrowLeft", "ArrowRight"]))
            time.sleep(0.5)
        press(page, "Stop")
        wait_until(lambda: run.status().state == "stopped")
        for page in pages:
            wait_until(lambda page=page: shown_step(page) == run.status().step)
            assert not page.get_by_test_id("stException").count()
        assert not errors and len(workers(server)) == 1
        assert_whole(run, run.status().epochs_done)
        report(f"ten tabs for {seconds} s, all ending on step {run.status().step}; changes stored", len(run.changes()))


def soak(home, minutes=30):
    """In a browser with no driver, since a driver makes it keep every response."""
    run = create_run(parse_config({"epochs": 1000}))
    with serving(home) as server, ExitStack() as stack:
        address = f"{server.url}/?run={run.id}"
        with browsing() as driven:
            (page := new_context(driven).new_page()).goto(address)
            press(page, "Resume")
            wait_until(lambda: run.status().state == "running")
        flags = ["--headless", "--window-size=1366,900", f"--user-data-dir={home / '.browser'}", *BROWSER_FLAGS]
        flags += ["--remote-debugging-port=0"] + ["--no-sandbox"] * (os.geteuid() == 0)  # the port keeps it open
        browser = stack.enter_context(psutil.Popen([BROWSER, *flags, address], stderr=subprocess.DEVNULL))
        stack.callback(browser.terminate)
        for minute in range(5, minutes + 1, 5):
            time.sleep(300)
            assert is_watched(run) and run.status().state == "running"
            parts = {"server": [server], "worker": workers(server), "browser": [browser, *browser.children(True)]}
            for name, processes in parts.items():
                # Without the libraries' pages, whose share depends on what else is running.
                private = sum(memory.rss - memory.shared for memory in map(psutil.Process.memory_info, processes))
                report(f"minute {minute}: {name}", private / 1e6, "MB")
            report(f"minute {minute}: disk, at epoch {run.status().epochs_done}", disk_bytes(run.path) / 1e6, "MB")


if __name__ == "__main__":
    drills = {drill.__name__: drill for drill in (worker_kills, app_kills, tabs, soak)}
    for name in sys.argv[1:] or drills:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["GOVIZ_HOME"] = folder
            drills[name](Path(folder))
