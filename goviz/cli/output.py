"""What the commands print about runs, and their exit codes."""

import signal
from contextlib import suppress
from typing import Any

from goviz import GovizError
from goviz.config.hyperparameters import AUTO
from goviz.phrases import printable
from goviz.runs import Run

FAILED, BAD_INPUT, STOPPED = 1, 2, 128 + signal.SIGINT


def summary(run: Run) -> dict[str, Any]:
    name, status = run.name_and_status()
    return {
        "run": run.id,
        "status": status.state,
        "epochs_done": status.epochs_done,
        "test_accuracy": status.test_accuracy,
        "balanced_accuracy": status.balanced_accuracy,
        "train_seconds": status.train_seconds,
        "name": name,
        "chosen": _chosen(run),
        "message": status.message,
    }


def summary_line(run: Run) -> str:
    name, status = run.name_and_status()
    if chosen := _chosen(run):
        name += f" (chose {', '.join(f'{setting} = {value:g}' for setting, value in chosen.items())})"
    return printable(f"{run.id:34} {status.state:9} {status.epochs_done:4} epochs {status.accuracy_text:>7}  {name}")


def _chosen(run: Run) -> dict[str, float]:
    with suppress(GovizError):  # the run cannot be read, or has no frame yet
        if AUTO in run.config().loss_values.values():
            return run.frame().chosen
    return {}
