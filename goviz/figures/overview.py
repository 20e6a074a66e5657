"""What the stage says about a run, apart from its pictures."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TypeVar

import numpy as np

from goviz import GovizError
from goviz.config.hyperparameters import written
from goviz.datasets import handwriting
from goviz.datasets.cache import is_cached
from goviz.datasets.other_images import on_offer
from goviz.geometry.diagnosis import diagnosis_of
from goviz.geometry.naming import titles_of
from goviz.phrases import duration, some
from goviz.protocol.scenes import Mark, Notice, Overview
from goviz.runs import Run, State, Status
from goviz.runs.history import gestures

PHOTO_SIDE = 224

Item = TypeVar("Item")


def evenly(items: list[Item], most: int) -> list[Item]:
    """At most this many, evenly spread, and always the last."""
    places = np.linspace(len(items) - 1, 0, min(most, len(items))).round().astype(int)
    return [items[place] for place in places[::-1]]


def steps_by_epoch(run: Run) -> dict[float, int]:
    """Of the timeline's frames."""
    steps_per_epoch = run.stored_status().steps_per_epoch
    return {step / steps_per_epoch: step for step in run.frame_steps()}


def overviews(runs: Sequence[Run], statuses: Sequence[Status]) -> list[Overview]:
    return [_overview(*each, alone=len(runs) == 1) for each in zip(runs, statuses, titles_of(runs), strict=True)]


def change_marks(run: Run) -> list[Mark]:
    """The tuning so far, one mark for each step at which a gesture began."""
    status, config = run.stored_status(), run.first_config
    texts: dict[int, list[str]] = {}
    for gesture in gestures(change for change in run.changes() if change.step <= status.step):
        first, last = gesture[0], gesture[-1]
        config = config.after([last])
        if first.name == "loss":
            texts.setdefault(first.step, []).append(f"{config.card.title} from step {first.step}")
        elif first.name in config.tunable:
            when = f"at step {first.step}" if first is last else f"over steps {first.step} to {last.step}"
            texts.setdefault(first.step, []).append(
                f"{config.tunable[first.name].label} = {written(last.value)} {when}"
            )
    return [Mark(step / status.steps_per_epoch, "; ".join(parts)) for step, parts in texts.items()]


def _overview(run: Run, status: Status, name: str, alone: bool) -> Overview:
    epochs, steps, newest = run.config().epochs, run.frame_steps(), ""
    if steps:
        with suppress(FileNotFoundError):  # the worker has just put a frame of the timeline in the live one's place
            newest = str(run.frame_path(None).stat().st_mtime_ns)
    return Overview(
        id=run.id,
        name=name,
        state="recorded" if run.recorded else status.state,
        active=status.state.active,
        step=status.step,
        steps_per_epoch=status.steps_per_epoch,
        progress=1 if status.endless or not epochs else status.step / status.steps_per_epoch / epochs,
        facts=" · ".join(_facts(run, status, epochs, alone)),
        frames=steps,
        newest=newest or (str(steps[-1]) if steps else ""),
        marks=change_marks(run),
        dimensions=run.first_config.feature_dim,
        has_images=bool(status.images) and is_cached(status.images),
        has_network=not run.is_outside,
        drawing_side=handwriting.SIDE if status.images == "mnist" else PHOTO_SIDE,
        training_points=status.training_points,
        unknowns=_unknowns_on_offer(run, status),
        notices=_notices(run, status),
        findings=status.findings,
    )


def _unknowns_on_offer(run: Run, status: Status) -> dict[str, str]:
    own = {"": f"Unknown classes: {some(status.unknown_names, 3)}"} if status.unknown_names else {}
    return own | ({} if run.is_outside else on_offer(status.images))


def _facts(run: Run, status: Status, epochs: int, alone: bool) -> list[str]:
    running = status.state is State.RUNNING
    progress = f"epoch {status.step / status.steps_per_epoch:.1f}"
    progress += f" of {epochs}" if epochs and not status.endless else ""
    facts = [status.message if running and status.message else progress]
    if alone and status.test_accuracy is not None:
        facts.append(f"{status.accuracy_text} at epoch {status.epochs_done}")
    if running and status.seconds_left is not None:
        facts.append(f"{duration(status.seconds_left)} left")
    overrides = run.first_config.overrides()
    facts += dict.fromkeys(run.first_config.shown(name) for name in ("dataset", "network") if name in overrides)
    if run.first_config.is_pretrained:
        facts[-1] = run.first_config.pretrained_title
    if "unknown_classes" in overrides:
        facts.append(run.first_config.describe("unknown_classes"))
    if status.environment:
        facts.append(
            ", ".join(filter(None, [status.environment["device"].upper(), status.environment.get("precision")]))
        )
    return facts


def _notices(run: Run, status: Status) -> list[Notice]:
    notices = [Notice("info", note) for note in (status.device_note, status.note) if note]
    if status.state.broken:
        logged = status.state is State.FAILED and run.log_path.exists()
        notices.append(Notice("error", status.message + (f" The details are in {run.log_path}" if logged else "")))
    elif diagnosis := _diagnosis(run, status.epochs_done):
        notices.append(Notice("warning", diagnosis))
    return notices


@lru_cache(maxsize=256)
def _diagnosis(run: Run, _epochs_done: int) -> str:
    with suppress(GovizError):  # the stage names a frame that cannot be read
        return diagnosis_of(run)
    return ""
