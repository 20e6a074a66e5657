"""What may be done with a run. Commands, buttons and workers all ask here."""

import os
from enum import StrEnum

from goviz import GovizError
from goviz.runs.run import Run
from goviz.runs.status import State


class Action(StrEnum):
    RESUME = "resume"
    STEP = "step"
    PAUSE = "pause"
    STOP = "stop"
    TUNE = "tune"
    PACE = "pace"
    FULL_SPEED = "full speed"
    KEEP_TRAINING = "keep training"
    FINISH = "finish"  # undoes KEEP_TRAINING
    FORK = "fork"
    REPLAY = "replay"
    RENAME = "rename"
    DELETE = "delete"


COPYING = {Action.FORK, Action.REPLAY}  # these only read the run
STEERING = set(Action) - COPYING - {Action.RENAME, Action.DELETE}  # these are commands to its writer


def refusal(run: Run, action: Action, on_page: bool = False) -> str:
    """Why the action is not allowed, or nothing if it is."""
    _, status = run.name_and_status()
    if action not in COPYING:
        if run.recorded:
            return f"{run.id} is a recorded run, which is read-only. Fork it to train on."
        if run.path.exists() and not os.access(run.path, os.W_OK):
            return f"{run.path} is read-only. To train on, copy it to a GOVIZ_HOME that can be written."
    if action is Action.DELETE:
        return being_trained(run) if status.state.active else ""
    if status.state is State.UNREADABLE:
        return status.message
    if action is Action.RENAME:
        return ""

    if run.is_outside:
        return f"{run.provenance}, so goviz cannot train it."
    if action in STEERING and status.state is State.FINISHED:
        return f"Run {run.id} has finished, and never changes. To train on from its end: goviz fork {run.id}"
    if action in (Action.TUNE, Action.KEEP_TRAINING) and run.about.sweep:
        return f"Run {run.id} is a cell of a sweep, and keeps its values. To try others: goviz fork {run.id}"
    if on_page and run.first_config.own_card:
        # While the command line trains the run, the page may steer it.
        needs_a_worker = action in COPYING or (status.state is not State.RUNNING and action is not Action.STOP)
        if needs_a_worker:
            command = action if action in COPYING else Action.RESUME
            return f"This run's loss is your own code, which the page never runs. Use: goviz {command} {run.id}"
    return ""


def allows(run: Run, action: Action, on_page: bool = False) -> bool:
    return not refusal(run, action, on_page)


def require(run: Run, action: Action, on_page: bool = False) -> None:
    if reason := refusal(run, action, on_page):
        raise GovizError(reason)


def takes_a_fork(run: Run, action: Action) -> bool:
    """Whether the command must go to a fork, because this run is a result that stays as it is."""
    return not allows(run, action) and allows(run, Action.FORK)


def being_trained(run: Run) -> str:
    return f"Run {run.id} is being trained by another process. Stop it first."
