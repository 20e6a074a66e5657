"""Runs that grow out of other runs: tuning, forks and replays. A run is its first settings and its changes."""

import math
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from goviz import GovizError
from goviz.paths import home
from goviz.runs import Run
from goviz.settings import Change, Settings
from goviz.settings.knobs import TRAINING_KNOBS

EXTRA_EPOCHS = 3
SPENT_SHARE = 0.9  # past this share of `fast`'s schedule, the learning rate is too low to show a change


def schedule_start(changes: list[Change], step: int) -> int:
    """The learning rate restarts whenever a run is given a new length."""
    return max((change.step for change in changes if change.name == "epochs" and change.step <= step), default=0)


def with_tuning(
    first: Settings, changes: list[Change], step: int, steps_per_epoch: int, wanted: Mapping[str, Any]
) -> list[Change]:
    """The history with `wanted` in force from `step` on, and with enough training left for it to show."""
    past = [change for change in changes if change.step <= step]
    planned = changes[len(past) :]
    settings, made = first.after(past), []
    for name in sorted(wanted, key=lambda name: name != "loss"):  # the loss decides which knobs there are
        value = settings.checked(name, wanted[name])
        if value != (settings.loss if name == "loss" else settings[name]):
            made.append(Change(step, name, value))
            settings = settings.after(made[-1:])
    names = {change.name for change in made}
    if "epochs" in names and settings["epochs"] * steps_per_epoch <= step:
        raise GovizError(f"epochs must be more than the {step // steps_per_epoch} already trained.")
    start, end = schedule_start(past, step), settings["epochs"] * steps_per_epoch
    spent = step - start >= (SPENT_SHARE if settings.recipe == "fast" else 1) * (end - start)
    if made and spent and "epochs" not in names:
        made.append(Change(step, "epochs", max(settings["epochs"], math.ceil(step / steps_per_epoch) + EXTRA_EPOCHS)))
        names.add("epochs")
    # A value set now outranks a plan for the same setting, and a new loss outranks plans for the old one.
    if "loss" in names:
        planned = [change for change in planned if change.name in TRAINING_KNOBS]
    return past + made + [change for change in planned if change.name not in names]


def forkable_epochs(run: Run) -> list[int]:
    steps_per_epoch = run.status().steps_per_epoch
    return [step // steps_per_epoch for step in run.checkpoint_steps() if step % steps_per_epoch == 0]


def fork(parent: Run, epoch: int, wanted: Mapping[str, Any]) -> Run:
    """A new run that shares the parent's past up to `epoch`. The parent is only read."""
    if epoch not in (epochs := forkable_epochs(parent)):
        raise GovizError(
            f"Run {parent.id} has weights for epochs {', '.join(map(str, epochs)) or 'none'}, not {epoch}."
        )
    status = parent.status()
    step = epoch * status.steps_per_epoch
    if epoch >= parent.settings(step)["epochs"]:  # from the very end, there would be no future to play
        wanted = {"epochs": epoch + EXTRA_EPOCHS, **wanted}
    changes = with_tuning(parent.first_settings, parent.changes(), step, status.steps_per_epoch, wanted)
    child = Run.create(parent.first_settings, changes, origin=f"forked from {parent.id} at epoch {epoch}")
    with child.writer():
        for kept in (kept for kept in parent.frame_steps() if kept <= step):
            shutil.copyfile(parent.frame_path(kept), child.frame_path(kept))
        for kept in (kept for kept in parent.checkpoint_steps() if kept <= step):
            shutil.copyfile(parent.checkpoint_path(kept), child.checkpoint_path(kept))
        metrics = {kind: [row for row in rows if row["step"] <= step] for kind, rows in parent.metrics().items()}
        child.write_metrics(metrics)
        accuracy = metrics["epochs"][-1]["accuracy"] if metrics["epochs"] else None
        child.write_status(
            replace(
                status,
                state="paused",
                message="",
                step=step,
                epochs_done=epoch,
                test_accuracy=accuracy,
                train_seconds=0,
            )
        )
    return child


def replay(original: Run) -> Run:
    """A new run that will make the original's changes at the same steps."""
    return Run.create(original.first_settings, original.changes(), origin=f"replay of {original.id}")


def runs_with(wanted: list[Settings]) -> list[Run | None]:
    """For each, the stored run that has come furthest with exactly those settings, and was never tuned."""
    untuned = []
    for run in Run.all_in(home()):
        with suppress(GovizError):
            if not run.changes():
                untuned.append((run.stored_status().step, run.first_settings, run))
    untuned.sort(key=lambda each: -each[0])
    return [next((run for _, settings, run in untuned if settings == each), None) for each in wanted]
