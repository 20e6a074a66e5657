"""The stage against st.plotly_chart, on real frames of 10,000 points, with nothing training."""

import itertools
import statistics
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from benchmarks import report
from benchmarks.commands import copy_runs
from benchmarks.pages import wait_for_warm_worker
from goviz.lessons.catalog import SHOWCASE
from goviz.runs import State
from goviz.runs.store import list_runs
from goviz.runs.writer import RunWriter
from tests.conftest import set_status
from tests.driving import STAGE, browsing, new_context, serving

BASELINE = (
    sys.executable,
    "-m",
    "streamlit",
    "run",
    str(Path(__file__).with_name("plotly_baseline.py")),
    "--server.port",
)
OFFERED_A_SECOND, WATCHED_SECONDS = 20, 6
STEPS = """() => [...document.querySelectorAll("[data-step], .gtitle")]
    .map(node => +(node.dataset.step ?? node.textContent))"""
# Each moment at which the panel furthest behind shows something new, with that frame's step.
WATCH = f"""async seconds => {{
    const seen = new Map(), end = Date.now() + 1000 * seconds;
    while (Date.now() < end) {{
        await new Promise(requestAnimationFrame);
        const step = Math.min(...({STEPS})());
        if (!seen.has(step)) seen.set(step, Date.now());
    }}
    return [...seen].slice(1);
}}"""


@contextmanager
def feeding(runs, start):
    """Offer the recorded epochs as live frames, each with its time in milliseconds for a step."""
    frames, done = [runs[0].frame(468 * epoch) for epoch in range(1, 7)], threading.Event()

    def feed():
        for tick, frame in enumerate(itertools.cycle(frames)):
            if done.wait(max(0, began + tick / OFFERED_A_SECOND - time.time())):
                return
            step = round(1000 * (time.time() - start))
            for run in runs:
                replace(frame, step=step).write(run.live_path, durable=False)

    with ExitStack() as stack:
        for run in runs:
            set_status(run, state=State.PAUSED)  # a finished run takes no writer
            stack.enter_context(RunWriter(run)).report(state=State.RUNNING)
        began = time.time()
        (thread := threading.Thread(target=feed)).start()
        stack.callback(thread.join)
        stack.callback(done.set)
        yield


def against_plotly(home):
    copy_runs(home, 4)
    with serving(home) as app, serving(home, BASELINE) as baseline, browsing() as browser:
        wait_for_warm_worker(app)
        context = new_context(browser)
        sides = {"the stage": (f"{app.url}/compare", STAGE), "st.plotly_chart": (baseline.url, ".gtitle")}

        def opened(side, runs, extra=""):
            page, (url, selector) = context.new_page(), sides[side]
            page.goto(f"{url}?{'&'.join(f'run={run}' for run in runs)}{extra}")
            page.locator(selector).nth(len(runs) - 1).wait_for(timeout=90_000)
            page.wait_for_timeout(1500)
            return page

        for count in (1, 4):
            runs, rates, start = list_runs(home)[:count], [], time.time()
            for side in sides:
                with feeding(runs, start):
                    page = opened(side, [run.id for run in runs])
                    seen = page.evaluate(WATCH, WATCHED_SECONDS)
                    page.close()
                rates.append(report(f"live, {count} panels, {side}", max(len(seen), 1) / WATCHED_SECONDS, "frames/s"))
                if seen:
                    report("  late by", statistics.median(at / 1000 - start - step / 1000 for step, at in seen), "s")
            report("  times as fluid", rates[0] / rates[1])

        rates = []
        for side in sides:
            page = opened(side, SHOWCASE, "&scrub=1")
            handle, began = page.get_by_role("slider", name="Timeline"), time.perf_counter()
            handle.focus()
            for epoch, key in (
                moves := [*((k, "ArrowLeft") for k in (5, 4, 3, 2, 1)), *((k, "ArrowRight") for k in range(2, 7))]
            ):
                page.keyboard.press(key)
                page.wait_for_function(f"({STEPS})().filter(step => step === {468 * epoch}).length === 4")
            rates.append(
                report(
                    f"scrubbing 4 panels there and back, {side}", len(moves) / (time.perf_counter() - began), "frames/s"
                )
            )
            page.close()
        report("  times as fluid", rates[0] / rates[1])
