"""Runs as rows of the Runs page."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

from goviz.runs import Run, State
from goviz.runs.files import disk_bytes
from goviz.runs.store import list_runs
from goviz.ui.pool import POOL


def describe_all() -> dict[Run, dict[str, Any]]:
    rows = {}
    for run in list_runs():
        with suppress(FileNotFoundError):  # just deleted in another tab
            rows[run] = row_of(run)
    return rows


def row_of(run: Run) -> dict[str, Any]:
    # Every write replaces a file in the folder, which changes the folder's time.
    row = _stored_row(run, run.path.stat().st_mtime_ns)
    if row["State"] is State.UNREADABLE:  # perhaps only for an instant
        row = _stored_row.__wrapped__(run, 0)
    if row["State"] is not State.UNREADABLE and (row["State"] is State.RUNNING or POOL.holds(run)):
        return row | {"State": POOL.status(run).state}
    return row


@lru_cache(maxsize=5000)
def _stored_row(run: Run, _modified: int) -> dict[str, Any]:
    name, status = run.name_and_status()
    row: dict[str, Any] = {"Name": name, "State": status.state, "Epochs": status.epochs_done}
    row |= {"Accuracy": status.test_accuracy, "Balanced": status.balanced_accuracy}
    row |= {"Loss": "", "Data set": "", "Other settings": "", "Origin": ""}
    if status.state is not State.UNREADABLE:
        config = run.config()
        others = [name for name in config.overrides(with_loss=False) if name != "dataset"]
        row |= {"Loss": config.shown("loss"), "Data set": config.shown("dataset")}
        row["Other settings"] = (
            "" if run.from_own_loop else ", ".join(f"{name}={config.shown(name)}" for name in others)
        )
        row["Origin"] = run.about.origin or (run.about.sweep and f"cell of the sweep {run.about.sweep}")
    return row | {"MB": disk_bytes(run.path) / 1e6, "Id": run.id}
