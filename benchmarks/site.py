"""The static course: building it, and what a student waits for."""

import time
from functools import partial

from benchmarks import ROUNDS, goviz, report, report_rounds
from benchmarks.pages import seconds_until
from goviz.runs.files import disk_bytes
from tests.driving import STAGE, browsing, draw, file_server, new_context, slider

SLOW_LINE = {"offline": False, "latency": 40, "downloadThroughput": 10e6 / 8, "uploadThroughput": 10e6 / 8}
TRANSFERRED = "performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0)"
FIRST_PICTURES = {
    "feature.html": STAGE,
    "figure1.html?revealed=1": STAGE,
    "table2.html": STAGE,
    "shoe.html?revealed=1": "[data-unknowns]",
    "breaks.html?revealed=1": ".gv-plotly svg",
}


def site(home):
    """Each visit is a first one, at 10 Mbit/s with 40 ms of latency, from a server that compresses nothing."""
    for name in ("the first time", "again"):
        report(f"goviz site, {name}", goviz(home, "site", home / "www" / "course")[0], "s")
    report("  its size", disk_bytes(home / "www") / 1e6, "MB")
    with file_server(home / "www") as url, browsing() as browser:

        def first_visit(address, selector):
            page = new_context(browser).new_page()
            page.context.new_cdp_session(page).send("Network.emulateNetworkConditions", SLOW_LINE)
            return page, seconds_until(
                page, selector, partial(page.goto, f"{url}/course/{address}", wait_until="commit")
            )

        for address, selector in FIRST_PICTURES.items():
            seconds = []
            for _ in range(ROUNDS):
                page, waited = first_visit(address, selector)
                seconds.append(waited)
                megabytes = page.evaluate(TRANSFERRED) / 1e6
                page.close()
            report_rounds(f"{address} draws, after {megabytes:.2f} MB", seconds, "s")

        page, _ = first_visit("figure4.html?revealed=1&alpha=20", STAGE)
        page.wait_for_selector(".gv-plotly svg")
        for name, key, run in (("a new cell", "End", "go-lam1"), ("one seen before", "Home", "go-lam0")):
            report(
                f"λ's slider to {name}",
                seconds_until(page, f"[data-run={run}]", partial(slider(page, "λ").press, key)),
                "s",
            )

        page, _ = first_visit("draw.html", STAGE)
        for name in ("the first", "a later"):
            page.get_by_role("button", name="Clear", exact=True).click()
            began = time.perf_counter()
            draw(page, [[(0.5, 0.2), (0.5, 0.8)]])
            page.wait_for_function("document.querySelectorAll('[data-probe]').length === 4")
            report(
                f"{name} drawing lands, after {page.evaluate(TRANSFERRED) / 1e6:.1f} MB",
                time.perf_counter() - began,
                "s",
            )
