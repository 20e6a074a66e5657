"""Watching and tuning a run, in a Chromium that shares the worker's cores."""

import math
import time

import numpy as np

from benchmarks import report, report_rounds
from benchmarks.pages import OWN_RUN, seconds_until, wait_for_warm_worker
from goviz.runs.store import list_runs
from tests.driving import STAGE, browsing, grip, new_context, press, serving, wait_until

WATCHED_EPOCHS = 9
DRAG_SECONDS = 12  # so that it spans the ends of two epochs
MOVES_PER_SECOND = 30
# Notes when the slider moves, and when a frame has been painted.
RECORD = """() => {
    const panel = document.querySelector("[data-testid=stage]");
    window.moves = [];
    window.frames_ = [];
    addEventListener("input", ({ target }) => moves.push([performance.now() / 1000, +target.ariaValueText]));
    new MutationObserver(() => {
        const { step, settings } = panel.dataset;
        if (step) frames_.push([performance.now() / 1000, +step, JSON.parse(settings).lam]);
    }).observe(panel, { attributeFilter: ["data-step", "data-settings"] });
}"""
HIDE = "hidden => Object.defineProperty(document, 'hidden', { value: hidden, configurable: true })"


def opened(server, browser, address):
    page = new_context(browser).new_page()
    page.goto(f"{server.url}/{address}")
    page.wait_for_selector(STAGE)
    return page, wait_for_warm_worker(server)


def frames_per_second(frames):
    return len({step for _, step, _ in frames}) / (frames[-1][0] - frames[0][0])


def delays_of_a_drag(page, seconds):
    """λ only rises, so a move has had its effect at the first frame with its value or a later one."""
    page.evaluate(RECORD)
    move, began = grip(page, "λ"), time.perf_counter()
    while (elapsed := time.perf_counter() - began) < seconds:
        move(0.7 * elapsed / seconds)
        time.sleep(max(0, math.ceil(elapsed * MOVES_PER_SECOND) / MOVES_PER_SECOND + began - time.perf_counter()))
    page.wait_for_timeout(1000)
    moves, frames = page.evaluate("[moves, frames_]")
    page.mouse.up()
    delays = [min(shown for shown, _, lam in frames if lam >= value) - moved for moved, value in moves]
    return delays, frames


def report_delays(what, delays):
    report(f"{what}, median of {len(delays)} moves", np.median(delays), "s")
    report("  95th percentile", np.quantile(delays, 0.95), "s")


def live(home):
    with serving(home) as server, browsing() as browser:
        page, worker = opened(server, browser, "?lam=0")
        report("click on Train to first frame", seconds_until(page, OWN_RUN, lambda: press(page, "Train")), "s")
        page.evaluate(RECORD)
        began = time.perf_counter()
        while list_runs(home)[0].state != "finished":
            time.sleep(0.5)
        report("the default run, paced", time.perf_counter() - began, "s")
        report("  new frames a second", frames_per_second(page.evaluate("frames_")))
        report("worker's resident memory", worker.memory_info().rss / 1e9, "GB")


def dragging(home):
    with serving(home) as server, browsing() as browser:
        for mode in ("paced", "at full speed", "paused"):
            page, _ = opened(server, browser, "?lam=0")
            seconds_until(page, OWN_RUN, lambda page=page: press(page, "Train"))
            if mode == "at full speed":
                page.get_by_label("Full speed").check()
            time.sleep(1)
            if mode == "paused":
                press(page, "Pause")
                page.wait_for_selector("[data-state=paused]")
            delays, frames = delays_of_a_drag(page, DRAG_SECONDS)
            report_delays(f"{mode}: slider to a frame with its value", delays)
            if mode != "paused":
                report("  new frames a second", frames_per_second(frames))
            press(page, "Stop")
            page.close()


def being_watched(home):
    """One run at full speed, with the tab hidden for every other epoch, so that the machine's drift cancels."""
    with serving(home) as server, browsing() as browser:
        page, _ = opened(server, browser, f"?epochs={2 * WATCHED_EPOCHS + 2}")
        seconds_until(page, OWN_RUN, lambda: press(page, "Train"))
        page.get_by_label("Full speed").check()
        run, paces, rates = list_runs(home)[0], [], []
        wait_until(lambda: run.status().epochs_done)
        page.evaluate(RECORD)
        for epoch in range(1, 2 * WATCHED_EPOCHS + 1):
            page.evaluate(HIDE, bool(epoch % 2))
            page.evaluate("frames_.length = 0")
            before, began = run.stored_status(), time.perf_counter()
            while (after := run.stored_status()).epochs_done == epoch:
                if epoch % 2:
                    (run.path / "commands" / "watched").unlink(missing_ok=True)
                time.sleep(0.1)
            paces.append((after.train_seconds - before.train_seconds) / (after.step - before.step))
            rates.append(page.evaluate("frames_.length") / (time.perf_counter() - began))
    report_rounds("a watched epoch, relative to the unwatched one before", np.divide(paces[1::2], paces[::2]))
    report_rounds("  new frames a second", rates[1::2])
    report_rounds("  an unwatched step, in ms", 1000 * np.array(paces[::2]))
