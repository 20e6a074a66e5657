"""Runs as rows of the Runs page."""

from contextlib import suppress
from functools import lru_cache

from msgspec.structs import replace

from goviz.datasets.cleaning import cached_bytes
from goviz.paths import home
from goviz.phrases import counted
from goviz.protocol.calls import Listing, Row
from goviz.runs import Run, State
from goviz.runs.files import disk_bytes
from goviz.runs.store import list_runs
from goviz.service.pool import POOL


def listing() -> Listing:
    rows = []
    for run in list_runs():
        with suppress(FileNotFoundError):  # just deleted in another tab
            rows.append(row_of(run))
    of_runs, of_images = sum(row.megabytes for row in rows), cached_bytes() / 1e6
    disk = f"{of_runs + of_images:,.1f} MB in {home()}: {of_runs:,.1f} for {counted(len(rows), 'run')}"
    if of_images:
        disk += f", and {of_images:,.1f} for cached images. “goviz clean” removes those that no run uses."
    return Listing(rows, disk)


def row_of(run: Run) -> Row:
    # Every write replaces a file in the folder, which changes the folder's time.
    row = _stored_row(run, run.path.stat().st_mtime_ns)
    if row.state == State.UNREADABLE:  # perhaps only for an instant
        row = _stored_row.__wrapped__(run, 0)
    if row.state != State.UNREADABLE and (row.state == State.RUNNING or POOL.holds(run)):
        status = POOL.status(run)
        return replace(row, state=status.state, message=status.message)
    return row


@lru_cache(maxsize=5000)
def _stored_row(run: Run, _modified: int) -> Row:
    name, status = run.name_and_status()
    megabytes = disk_bytes(run.path) / 1e6
    row = Row(run.id, name, status.state, status.epochs_done, status.test_accuracy, status.balanced_accuracy, megabytes)
    if status.state is State.UNREADABLE:
        return row
    config = run.config()
    others = [] if run.is_outside else [name for name in config.overrides(with_loss=False) if name != "dataset"]
    return replace(
        row,
        loss=config.shown("loss"),
        dataset=config.shown("dataset"),
        settings=", ".join(f"{name}={config.shown(name)}" for name in others),
        origin=run.about.origin or (run.about.sweep and f"cell of the sweep {run.about.sweep}"),
        message=status.message,
        is_outside=run.is_outside,
        judge=status.judge,
    )
