"""The app in Chromium."""

import os
import subprocess
import sys
import time
from functools import partial
from urllib.parse import urlencode

from benchmarks import goviz, report
from benchmarks.commands import copy_runs, long_run
from goviz.figures.exports import FORMATS
from goviz.lessons.catalog import SHOWCASE
from goviz.lessons.course import read_course
from goviz.runs.store import find_run
from tests.driving import STAGE, browsing, is_gone, new_context, press, serving, wait_until, workers

OWN_RUN = f"{STAGE}[data-run^='2']"  # its id begins with the year
PAINTS = """async seconds => {
    const context = document.querySelector("canvas").getContext("2d"), paint = context.putImageData;
    let count = 0;
    context.putImageData = (...words) => (count++, paint.apply(context, words));
    await new Promise(resolve => setTimeout(resolve, 1000 * seconds));
    return count / seconds;
}"""


def seconds_until(page, selector, action, count=1):
    began = time.perf_counter()
    action()
    page.wait_for_function(
        "([selector, count]) => document.querySelectorAll(selector).length >= count", arg=[selector, count]
    )
    return time.perf_counter() - began


def wait_for_warm_worker(server):
    wait_until(lambda: workers(server) and workers(server)[0].cpu_percent(0.5) < 5)
    return workers(server)[0]


def cold_train(home):
    """Train is pressed as soon as it appears, so it waits for the worker."""
    with browsing() as browser:
        for start in ("the first start after installing", "a later start"):
            with serving(home, NUMBA_CACHE_DIR=str(home / "kernels")) as server, new_context(browser) as context:
                (page := context.new_page()).goto(f"{server.url}/?run=go")
                page.set_default_timeout(120_000)
                page.wait_for_selector(STAGE)
                seconds = seconds_until(page, OWN_RUN, partial(press, page, "Train"))
                report(f"click on Train to first frame, straight after {start}", seconds, "s")


def first_umap(home):
    """In a fresh process, with nothing compiled; and once the app has been left to compile it."""
    code = (
        "import numpy as np; from goviz.geometry.projections import umap_of;"
        "umap_of(np.random.default_rng(0).standard_normal((12_000, 16), np.float32), np.arange(0), np.zeros((0, 2)))"
    )

    def seconds(cache):
        began = time.perf_counter()
        subprocess.run([sys.executable, "-c", code], env=os.environ | {"NUMBA_CACHE_DIR": str(cache)}, check=True)
        return time.perf_counter() - began

    report("a first UMAP of 12,000 points, with nothing compiled", seconds(home / "cold"), "s")
    with serving(home, NUMBA_CACHE_DIR=str(home / "ahead")) as server:
        began = time.perf_counter()
        wait_for_warm_worker(server)
        (compiling,) = (child for child in server.children() if "--process-name" in child.cmdline())
        wait_until(lambda: is_gone(compiling), seconds=600)
        report("the app has compiled it, after", time.perf_counter() - began, "s")
    report("a first UMAP then", seconds(home / "ahead"), "s")


def actions(home):
    deep = [
        goviz(home, "train", "--epochs", 1, "--set", "train_size=4000", "--feature-dim", size, "--json")[1]["run"]
        for size in (8, 512)
    ]
    with serving(home) as server, browsing() as browser:
        page = new_context(browser).new_page()
        page.set_default_timeout(300_000)
        page.goto(server.url)
        wait_for_warm_worker(server)
        for runs in (["go"], SHOWCASE):
            page.goto(f"{server.url}/compare?{urlencode({'run': runs}, doseq=True)}")
            page.wait_for_selector(STAGE)
            for ending in (".csv", ".png", ".html"):
                press(page, "Export")
                began = time.perf_counter()
                with page.expect_download():
                    press(page, FORMATS[ending])
                report(f"download of {len(runs)} runs as {ending}", time.perf_counter() - began, "s")
        page.goto(f"{server.url}/?run=go")
        page.get_by_role("button", name="Fork").click()
        report(
            "Fork, click to both futures", seconds_until(page, OWN_RUN, partial(press, page, "Play both futures")), "s"
        )
        press(page, "Stop")
        for run_id, order in zip(deep, ("first", "second"), strict=True):
            size = find_run(run_id).first_config.feature_dim
            for space, name in (("plane", "PCA"), ("umap", "UMAP")):
                began = time.perf_counter()
                page.goto(f"{server.url}/?run={run_id}&space={space}")
                page.wait_for_function(
                    "text => document.querySelector('.gv-caption')?.textContent.includes(text)",
                    arg=f"{name} projection",
                )
                report(f"the app's {order} {name}, of 12,000 points in {size}-D", time.perf_counter() - began, "s")


def lessons(home):
    with browsing() as browser:
        page, began = new_context(browser).new_page(), time.perf_counter()
        with serving(home) as server:
            seconds_until(page, STAGE, lambda: page.goto(server.url, wait_until="commit"))
            report("cold start to first picture", time.perf_counter() - began, "s")
            wait_for_warm_worker(server)
            for name in (lesson.name for lesson in read_course().lessons):
                selector = {"sandbox": ".gv-total", "homework": ".gv-answer"}.get(name, STAGE)
                load = partial(page.goto, f"{server.url}/{name}?revealed=1", wait_until="commit")
                report(f"lesson {name}, by its address", seconds_until(page, selector, load), "s")
            page.goto(f"{server.url}/?run=go&at=1")
            page.wait_for_selector(STAGE)
            press(page, "Replay")
            report("replay of 10,000 points, paints a second", page.evaluate(PAINTS, 2.5))


def many_runs(home):
    copy_runs(home, 500)
    long_run(home)
    with serving(home) as server, browsing() as browser:
        page = new_context(browser).new_page()
        page.goto(server.url)
        wait_for_warm_worker(server)
        wait_until(lambda: time.time() - server.create_time() > 10)
        for visit in ("first", "second"):
            link = page.get_by_role("link", name="Runs")
            report(
                f"Runs page with 500 runs, {visit} visit",
                seconds_until(page, ".gv-runs tbody tr", link.click),
                "s",
            )
            page.get_by_role("link", name="Live").click()
            page.wait_for_selector(STAGE)
        load = partial(page.goto, f"{server.url}/?run=long", wait_until="commit")
        report("a 300-epoch run, by its address", seconds_until(page, STAGE, load), "s")
