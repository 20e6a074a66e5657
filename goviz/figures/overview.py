"""What the stage says about a run, apart from its pictures."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from goviz.figures.charts import change_marks
from goviz.figures.palette import RADIAL, TANGENTIAL
from goviz.geometry.naming import titles_of
from goviz.runs import Run, State, Status

DEFAULT_VIEW: dict[str, Any] = {
    "space": "plane",
    "split": "test",
    "term": "all",
    "regions": True,
    "mistakes": False,
    "shared": False,
    "classes": "",
    "at": None,  # the timeline's epoch; None follows the training
    "focus": None,
}
FORCE_COLORS = {"radial": RADIAL, "tangential": TANGENTIAL}


def evenly(items: list[Any], most: int) -> list[Any]:
    """At most this many, evenly spread, and always the last."""
    places = np.linspace(len(items) - 1, 0, min(most, len(items))).round().astype(int)
    return [items[place] for place in places[::-1]]


def overviews(runs: Sequence[Run], statuses: Sequence[Status]) -> list[dict[str, Any]]:
    return [_overview(*each, alone=len(runs) == 1) for each in zip(runs, statuses, titles_of(runs), strict=True)]


def _overview(run: Run, status: Status, name: str, alone: bool) -> dict[str, Any]:
    epoch, epochs, steps = status.step / status.steps_per_epoch, run.config().epochs, run.frame_steps()
    newest = None
    with suppress(FileNotFoundError):  # the worker has just put a frame of the timeline in the live one's place
        newest = str(run.frame_path(None).stat().st_mtime_ns) if steps else None
    facts = [status.message if status.state is State.RUNNING and status.message else f"epoch {epoch:.1f} of {epochs}"]
    if alone and status.test_accuracy is not None:
        facts.append(f"{status.accuracy_text} at epoch {status.epochs_done}")
    if status.state is State.RUNNING and status.seconds_left is not None:
        facts.append(f"{duration(status.seconds_left)} left")
    overrides = run.first_config.overrides()
    facts += dict.fromkeys(run.first_config.shown(name) for name in ("dataset", "network") if name in overrides)
    if status.environment:
        facts.append(f"{status.environment['device'].upper()}, {status.environment['precision']}")
    return {
        "id": run.id,
        "name": name,
        "state": "recorded" if run.recorded else status.state,
        "active": status.state.active,
        "epoch": epoch,
        "progress": epoch / epochs,
        "facts": " · ".join(facts),
        "frames": [{"step": step, "epoch": step / status.steps_per_epoch} for step in steps],
        "newest": newest,
        "marks": change_marks(run),
        "dimensions": run.first_config.feature_dim,
        "milestone": milestone(run, status),
    }


def milestone(run: Run, status: Status) -> list[Any]:
    """The page's widgets are redrawn when this changes."""
    return [status.state, status.epochs_done, sum(change.step <= status.step for change in run.changes())]


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
