"""Runs as rows of the Runs page."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

from goviz.paths import home
from goviz.runs import Run
from goviz.ui.pool import POOL


def describe_all() -> dict[Run, dict[str, Any]]:
    rows = {}
    for run in Run.all_in(home()):
        with suppress(FileNotFoundError):  # just deleted in another tab
            rows[run] = row_of(run)
    return rows


def row_of(run: Run) -> dict[str, Any]:
    # Every write replaces a file in the folder, which changes the folder's time.
    row = _stored_row(run, run.path.stat().st_mtime_ns)
    if row["State"] != "unreadable" and (row["State"] == "running" or POOL.holds(run)):
        return row | {"State": POOL.status(run).state}
    return row


@lru_cache(maxsize=5000)
def _stored_row(run: Run, _modified: int) -> dict[str, Any]:
    summary = run.summary()
    row = {"Name": summary["name"], "State": summary["status"], "Epochs": summary["epochs_done"]}
    row |= {"Accuracy": summary["test_accuracy"], "Loss": "", "Data set": "", "Other settings": "", "Origin": ""}
    if summary["status"] != "unreadable":
        settings = run.settings()
        others = {name: value for name, value in settings.departures(with_loss=False).items() if name != "dataset"}
        row |= {"Loss": settings.loss, "Data set": settings.dataset, "Origin": run.about["origin"]}
        row["Other settings"] = ", ".join(f"{name}={value}" for name, value in others.items())
    return row | {"MB": run.disk_bytes() / 1e6, "Id": run.id}
