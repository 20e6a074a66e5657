"""The app in Chromium."""

import json
import statistics
import time
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from urllib.parse import urlencode

import numpy as np

from benchmarks import goviz, report, report_rounds
from benchmarks.commands import copy_runs, long_run
from goviz.config import parse_config
from goviz.figures.exports import FORMATS
from goviz.geometry.measures import radial_spread
from goviz.lessons.catalog import SHOWCASE
from goviz.runs.permissions import Action
from goviz.runs.store import create_run, find_run, list_runs
from goviz.ui.lesson import LESSONS
from goviz.ui.pool import Pool
from tests.driving import STAGE, browsing, new_context, press, serving, slider, wait_until, workers

WATCHED_EPOCHS = 11
OWN_RUN = f"{STAGE}[data-run^='2']"  # its id begins with the year
NEW_STEPS = """async seconds => {
    const panel = document.querySelector("[data-testid=stage]"), steps = new Set();
    new MutationObserver(() => steps.add(+panel.dataset.step)).observe(panel, { attributes: true });
    await new Promise(resolve => setTimeout(resolve, 1000 * seconds));
    return [...steps];
}"""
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


def live(home):
    headless = goviz(home, "train", "--epochs", 1, "--json")[1]["train_seconds"]
    with serving(home) as server, browsing() as browser:
        page = new_context(browser).new_page()
        page.goto(f"{server.url}/?lam=0")
        page.wait_for_selector(STAGE)
        worker = wait_for_warm_worker(server)
        report(
            "click on Train to first frame",
            seconds_until(page, OWN_RUN, lambda: press(page, "Train")),
            "s",
        )
        run = list_runs(home)[0]
        report("new frames a second, over 12 s", len(page.evaluate(NEW_STEPS, 12)) / 12)
        wait_until(lambda: run.status().epochs_done)
        report("first epoch while watched, relative to headless", run.status().train_seconds / headless)

        def spread():
            test = run.frame().test
            return radial_spread(test.features, test.labels)

        report("radial spread at λ = 0", spread())
        for _ in range(5):
            slider(page, "λ").press("ArrowRight")
        wait_until(lambda: run.config()["lam"] == 0.1)
        for seconds in (5, 10):
            page.wait_for_timeout(5000)
            report(f"  {seconds} s after λ = 0.1", spread())
        delays = []
        for key in ("ArrowRight", "ArrowLeft") * 3:
            count, began = len(run.changes()), time.perf_counter()
            slider(page, "α").press(key)
            wait_until(lambda count=count: len(run.changes()) > count)
            delays.append(time.perf_counter() - began)
            page.wait_for_timeout(700)
        report("slider to value in use, median of 6", statistics.median(delays), "s")
        report("  the slowest", max(delays), "s")
        report("worker's resident memory", worker.memory_info().rss / 1e9, "GB")


def cold_train(home):
    """Train is pressed as soon as it appears, so it waits for the worker."""
    with browsing() as browser:
        for start in ("the first start after installing", "a later start"):
            with serving(home, NUMBA_CACHE_DIR=str(home / "kernels")) as server, new_context(browser) as context:
                (page := context.new_page()).goto(server.url)
                page.set_default_timeout(120_000)
                page.wait_for_selector(STAGE)
                seconds = seconds_until(page, OWN_RUN, partial(press, page, "Train"))
                report(f"click on Train to first frame, straight after {start}", seconds, "s")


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
            page.get_by_role("button", name="Export").click()
            for ending in (".csv", ".png", ".html"):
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


def being_watched(home):
    """One run, with every other epoch watched, so that the machine's drift cancels. A script asks as a browser does."""
    pool, run, paces, rates = Pool(), create_run(parse_config({"epochs": 2 * WATCHED_EPOCHS + 2})), [], []
    with serving(home) as server:
        wait_for_warm_worker(server)
        pool.command([run], Action.RESUME)
        wait_until(lambda: run.status().epochs_done)
        for epoch in range(1, 2 * WATCHED_EPOCHS + 1):
            before, seen, stamp = run.status(), set(), ""
            with closing(HTTPConnection(server.url.removeprefix("http://"))) as connection:

                def get(route, **parameters):
                    connection.request("GET", f"/goviz/{route}?{urlencode({'run': run.id, **parameters})}")
                    return connection.getresponse().read()

                while (after := run.stored_status()).epochs_done == epoch:
                    if epoch % 2:
                        (run.path / "commands" / "watched").unlink(missing_ok=True)
                        time.sleep(0.29)
                        continue
                    stamp = get("news", after=stamp)
                    if (newest := json.loads(get("state"))[0]["newest"]) not in seen:
                        seen.add(newest)
                        get("scene")
            paces.append((seconds := after.train_seconds - before.train_seconds) / (after.step - before.step))
            rates.append(len(seen) / seconds)
    pool.close()
    report_rounds("a watched epoch, relative to the headless one before", np.divide(paces[1::2], paces[::2]))
    report_rounds("  new frames a second", rates[1::2])


def lessons(home):
    with browsing() as browser:
        page, began = new_context(browser).new_page(), time.perf_counter()
        with serving(home) as server:
            seconds_until(page, STAGE, lambda: page.goto(server.url, wait_until="commit"))
            report("cold start to first picture", time.perf_counter() - began, "s")
            wait_for_warm_worker(server)
            for name in LESSONS:
                count = {"figure1": 2, "table1": 7, "table2": 8, "breaks": 4, "claims": 4, "sandbox": 3}.get(name, 1)
                selector = ".gv-total" if name == "sandbox" else STAGE
                load = partial(page.goto, f"{server.url}/{name}", wait_until="commit")
                report(f"lesson {name}, by its address", seconds_until(page, selector, load, count), "s")
            page.goto(f"{server.url}/?run=go&at=1")
            page.wait_for_selector(".nsewdrag")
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
                seconds_until(page, "[data-testid=glide-cell-1-0]", link.click),
                "s",
            )
            page.get_by_role("link", name="Live").click()
            page.wait_for_selector(".nsewdrag")
        load = partial(page.goto, f"{server.url}/?run=long", wait_until="commit")
        report("a 300-epoch run, by its address", seconds_until(page, STAGE, load), "s")
