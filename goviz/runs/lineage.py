"""Runs that grow out of other runs: tuning, forks and replays. A run is its first config and its changes."""

import math
import shutil
from collections.abc import Mapping
from typing import Any

from goviz import GovizError
from goviz.config import Change, Config
from goviz.config.parsing import parse_changes
from goviz.config.schema import HYPERPARAMETERS
from goviz.runs import bodies
from goviz.runs.history import with_change
from goviz.runs.permissions import Action, require
from goviz.runs.run import Run
from goviz.runs.status import State
from goviz.runs.store import create_run
from goviz.runs.writer import RunWriter

EXTRA_EPOCHS = 3
SPENT_SHARE = 0.9  # past this share of `fast`'s schedule, the learning rate is too low to show a change


def schedule_start(changes: list[Change], step: int) -> int:
    """The learning rate restarts whenever a run is given a new length."""
    return max((change.step for change in changes if change.name == "epochs" and change.step <= step), default=0)


def with_tuning(
    first: Config,
    changes: list[Change],
    step: int,
    steps_per_epoch: int,
    wanted: Mapping[str, Any],
    dragging: bool = False,
) -> list[Change]:
    """The history with `wanted` in force from `step` on, and with enough training left for it to show."""
    past = [change for change in changes if change.step <= step]
    planned = changes[len(past) :]

    config, changed = first.after(past), set()
    given = parse_changes(config, wanted)
    for name, value in given.items():
        if value != config[name]:
            change = Change(step, name, value)
            past, config = with_change(past, change, dragging), config.after([change])
            changed.add(name)
    outranking = changed | (given.keys() - {"loss"})
    changes = past + _still_planned(planned, outranking)

    if "epochs" in changed:
        if config.epochs * steps_per_epoch <= step:
            raise GovizError(f"epochs must be more than the {step // steps_per_epoch} already trained.")
    elif changed and _schedule_is_spent(config, schedule_start(past, step), step, steps_per_epoch):
        epochs_begun = math.ceil(step / steps_per_epoch)
        return with_length(changes, step, max(config.epochs, epochs_begun + EXTRA_EPOCHS))
    return changes


def with_length(changes: list[Change], step: int, epochs: int) -> list[Change]:
    past = [change for change in changes if change.step <= step]
    return [*past, Change(step, "epochs", epochs), *_still_planned(changes[len(past) :], {"epochs"})]


def _schedule_is_spent(config: Config, start: int, step: int, steps_per_epoch: int) -> bool:
    length = config.epochs * steps_per_epoch - start
    useful_share = SPENT_SHARE if config.recipe == "fast" else 1
    return step - start >= useful_share * length


def _still_planned(planned: list[Change], set_now: set[str]) -> list[Change]:
    """A value set now outranks a plan for the same setting, and a new loss outranks plans for the old one."""
    if "loss" in set_now:
        planned = [change for change in planned if change.name in HYPERPARAMETERS]
    return [change for change in planned if change.name not in set_now]


def forkable_epochs(run: Run) -> list[int]:
    steps_per_epoch = run.status().steps_per_epoch
    return [step // steps_per_epoch for step in run.checkpoint_steps() if step % steps_per_epoch == 0]


def fork(
    parent: Run, epoch: int | None, wanted: Mapping[str, Any], first: Config | None = None, later_tuning: bool = True
) -> Run:
    """A new run that shares the parent's past up to `epoch`, by default its last. The parent is only read.

    `first` takes the place of the parent's first config, where the user has named its loss's file again. With
    `later_tuning`, the fork makes the parent's later changes too, except to what it sets itself. It gets the
    parent's later epochs in any case, so that both futures are as long.
    """
    require(parent, Action.FORK)
    first, status, epochs = first or parent.first_config, parent.status(), forkable_epochs(parent)
    if not epochs:
        raise GovizError(f"Run {parent.id} has no weights to fork from yet.")
    epoch = epochs[-1] if epoch is None else epoch
    if epoch not in epochs:
        raise GovizError(f"Run {parent.id} has weights for epochs {', '.join(map(str, epochs))}, not {epoch}.")
    step = epoch * status.steps_per_epoch
    inherited = [
        change for change in parent.changes() if later_tuning or change.step <= step or change.name == "epochs"
    ]
    changes = with_tuning(first, inherited, step, status.steps_per_epoch, wanted)
    if epoch >= first.after(change for change in changes if change.step <= step).epochs:
        changes = with_length(changes, step, epoch + EXTRA_EPOCHS)  # from the very end, there is no future to play

    child = _descendant(parent, first, changes, f"forked from {parent.id} at epoch {epoch}")
    with RunWriter(child) as writer:
        writer.copy_past(parent, step)
        writer.report(
            state=State.PAUSED,
            step=step,
            steps_per_epoch=status.steps_per_epoch,
            class_names=status.class_names,
            unknown_names=status.unknown_names,
            environment=status.environment,
        )
    return child


def replay(original: Run, first: Config | None = None) -> Run:
    """A new run that will make the original's changes at the same steps. `first` is as for `fork`."""
    require(original, Action.REPLAY)
    first = first or original.first_config
    edited = original.first_config.loss_digest not in ("", first.loss_digest)
    origin = f"replay of {original.id}" + (", with an edited loss" if edited else "")
    return _descendant(original, first, original.changes(), origin)


def _descendant(ancestor: Run, first: Config, changes: list[Change], origin: str) -> Run:
    """A new run that is bound to the ancestor's images."""
    bodies.recover(ancestor)
    status = ancestor.stored_status()
    run = create_run(first, changes, images=status.images, origin=origin)
    with RunWriter(run) as writer:
        writer.report(findings=status.findings)
        if ancestor.file_names_path.exists():
            shutil.copyfile(ancestor.file_names_path, run.file_names_path)
        if ancestor.body_path.exists():
            bodies.give(run)
    return run
