"""Drills on a disk that is really full or read-only, and in memory that really runs out. Linux only.

`unshare -rm python -m benchmarks.shortages` runs them where they may mount a small disk of their own.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from playwright.sync_api import expect

from benchmarks import goviz
from benchmarks.drills import assert_like_unbroken, assert_whole, endless_run
from benchmarks.pages import wait_for_warm_worker
from goviz.runs.store import find_run
from tests.conftest import QUICK_FLAGS
from tests.driving import STAGE, browsing, new_context, press, serving, slider, wait_until

expect.set_options(timeout=60_000)


@contextmanager
def small_home():
    """With one finished run in it, which must come through untouched."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "none", folder], check=True)
        os.environ["GOVIZ_HOME"] = folder
        try:
            other = find_run(goviz(folder, "train", *QUICK_FLAGS, "--feature-dim", 8, "--json")[1]["run"])
            before = {path: path.read_bytes() for path in other.path.rglob("*.*")}
            yield Path(folder), other
            assert all(path.read_bytes() == content for path, content in before.items())
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def app_on(home):
    with serving(home) as server, browsing() as browser:
        worker, page = wait_for_warm_worker(server), new_context(browser).new_page()

        def visit(address):
            page.goto(f"{server.url}/{address}")
            return page

        yield visit, worker


def expect_message(page, words):
    expect(alert := page.get_by_role("alert").filter(has_text=words).first).to_be_visible()
    assert not page.get_by_test_id("stException").count()
    print(f"  page: {alert.inner_text()}")


def expect_refusal(words, *command):
    result = subprocess.run([sys.executable, "-m", "goviz", *map(str, command)], capture_output=True, text=True)
    assert result.returncode and words in result.stderr and "Traceback" not in result.stderr, result.stderr
    print(f"  goviz {command[0]}: {result.stderr.splitlines()[-1]}")


def fill(home):
    with suppress(OSError), (home / "filler").open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(1 << 16))


def full_disk(home, other):
    run = endless_run()
    with app_on(home) as (visit, _):
        press(page := visit(f"?run={run.id}"), "Resume")
        done = wait_until(lambda: run.status().epochs_done)
        wait_until(lambda: fill(home) or not run.has_writer())  # again and again, as the run frees its old files
        fill(home)
        expect_message(page, "No space left on device")
        expect(visit(f"?run={other.id}").locator(STAGE)).to_be_visible()
        press(page, "Train")
        expect_message(page, "No space left on device")
    expect_refusal("No space left on device", "train")
    expect_refusal("No space left on device", "resume", run.id)
    assert_whole(run, done)
    (home / "filler").unlink()
    assert_like_unbroken(home, run)


def read_only(home, other):
    run = endless_run()
    with subprocess.Popen([sys.executable, "-m", "goviz", "resume", run.id], stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: run.status().epochs_done)
        process.kill()  # so that one run still says that it is training
    subprocess.run(["mount", "-o", "remount,ro", home], check=True)
    assert sorted(row["status"] for row in goviz(home, "runs", "--json")[1]) == ["failed", "finished"]
    with tempfile.TemporaryDirectory() as elsewhere:
        goviz(home, "export", other.id, Path(elsewhere, "out.png"))
    expect_refusal("Read-only file system", "train")
    expect_refusal("is read-only", "resume", run.id)
    with app_on(home) as (visit, _):
        expect(visit("runs").get_by_text("for 2 runs")).to_be_visible()
        for each in (run, other):
            expect((page := visit(f"?run={each.id}")).locator(STAGE)).to_be_visible()
        slider(page, "λ").press("End")
        expect_message(page, "Read-only file system")  # there is nowhere to put the fork
        press(visit(""), "Train")
        expect_message(page, "Read-only file system")
        expect(visit(f"?run={other.id}&space=umap").get_by_text("UMAP projection")).to_be_visible(timeout=300_000)


def out_of_memory(home, other):
    with app_on(home) as (visit, worker):
        worker.rlimit(psutil.RLIMIT_DATA, (worker.memory_info().data + 400_000_000,) * 2)
        press(page := visit("?network=resnet20&batch_size=4096&device=cpu"), "Train")
        expect_message(page, "ran out of memory")
        press(visit("?train_size=512&epochs=1&device=cpu"), "Train")
        expect(page.locator(f"{STAGE}[data-state=finished]")).to_be_visible()
        assert worker.is_running()


if __name__ == "__main__":
    drills = {drill.__name__: drill for drill in (full_disk, read_only, out_of_memory)}
    for name in sys.argv[1:] or drills:
        print(name)
        with small_home() as (home, other):
            drills[name](home, other)
