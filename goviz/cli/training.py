"""The commands that train. Whatever can refuse does so before a run is stored."""

import argparse
import json
import sys
from contextlib import redirect_stdout
from typing import Any

from goviz import GovizError
from goviz.cli.output import FAILED, STOPPED, summary, summary_line
from goviz.config import Config, parse_config
from goviz.config.schema import NAMED_SETTINGS
from goviz.phrases import tell
from goviz.runs import Run, State, lineage, loss_files
from goviz.runs.permissions import Action, refusal, require
from goviz.runs.store import create_run, named_run
from goviz.runs.writer import RunWriter
from goviz.training.own_loss import OwnLoss, first_config_for

FLAGGED = (*NAMED_SETTINGS, "epochs", "seed", "feature_dim")
EXIT_CODES = {State.FINISHED: 0, State.PAUSED: 0, State.STOPPED: STOPPED}


def train(arguments: argparse.Namespace) -> int:
    given: dict[str, Any] = {name: value for name in FLAGGED if (value := getattr(arguments, name)) is not None}
    if "unknown_classes" in given:
        given["unknown_classes"] = ",".join(given["unknown_classes"])
    given |= assignments(arguments.set)
    if own := OwnLoss.named(given.get("loss", "")):
        config = parse_config(given | {"loss": own.reference}, own.card(), own.file.digest)
    else:
        config = parse_config(given)
    from goviz.datasets.prepare import prepare

    with redirect_stdout(sys.stderr):
        dataset = prepare(config)
    for finding in dataset.findings:
        tell(finding)
    _require_device(config)
    from goviz.training.assembly import made_ready

    config = made_ready(config, dataset)
    if own:
        loss_files.keep(own.file)
    return _train(create_run(config, images=dataset.key), arguments.json)


def resume(arguments: argparse.Namespace) -> int:
    run = named_run(arguments.run)
    if run.state is State.FINISHED and not (run.recorded or run.is_outside):  # nothing to do, which is no error
        tell(refusal(run, Action.RESUME))
        return _report(run, arguments.json)
    first = _checked_inputs(run, Action.RESUME, arguments.loss)
    if not run.first_config.loss_digest and first.loss_digest:  # format 1 had none
        with RunWriter(run) as writer:
            writer.amend_about(config=first)
    return _train(Run(run.path), arguments.json)


def fork(arguments: argparse.Namespace) -> int:
    parent, wanted, named = named_run(arguments.run), assignments(arguments.set), arguments.loss
    if named and not OwnLoss.named(named):  # a built-in loss, to change to
        wanted, named = {"loss": named} | wanted, None
    first = _checked_inputs(parent, Action.FORK, named)
    return _train(lineage.fork(parent, arguments.epoch, wanted, first), arguments.json)


def replay(arguments: argparse.Namespace) -> int:
    original = named_run(arguments.run)
    first = _checked_inputs(original, Action.REPLAY, arguments.loss)
    return _train(lineage.replay(original, first), arguments.json)


def sweep(arguments: argparse.Namespace) -> int:
    from goviz.sweeps.grid import read_sweep

    overrides = assignments(arguments.set) | ({"data_dir": arguments.data_dir} if arguments.data_dir else {})
    described = read_sweep(arguments.file, overrides)
    from goviz.sweeps.runner import run_sweep

    with redirect_stdout(sys.stderr):
        report = run_sweep(described, arguments.ray, arguments.estimate)
    if report:
        print(f"{report.table}\nThis table, and its CSV, are in {report.folder}")
    return FAILED if report and not report.complete else 0


def _checked_inputs(run: Run, action: Action, named_loss: str | None) -> Config:
    """The run's first config, once its loss, its images and its device are known to be at hand."""
    require(run, action)
    first = first_config_for(run, named_loss, may_be_edited=action is Action.REPLAY)
    from goviz.datasets.prepare import prepare_for

    with redirect_stdout(sys.stderr):
        prepare_for(run)
    _require_device(first)
    return first


def _require_device(config: Config) -> None:
    from goviz.training.device import choose_device

    if config.device != "auto":
        choose_device(config.device)


def _train(run: Run, as_json: bool) -> int:
    from torch import distributed

    from goviz.training.distributed import Leader
    from goviz.training.foreground import train_in_foreground
    from goviz.training.graphed import GraphedTrainer

    under_torchrun = distributed.is_available() and distributed.is_initialized()
    train_in_foreground([run], Leader if under_torchrun else GraphedTrainer)
    return _report(run, as_json)


def _report(run: Run, as_json: bool) -> int:
    print(json.dumps(summary(run)) if as_json else summary_line(run))
    return EXIT_CODES.get(run.state, FAILED)


def assignments(texts: list[str]) -> dict[str, str]:
    for text in texts:
        if "=" not in text:
            raise GovizError(f"--set takes NAME=VALUE, not {text!r}.")
    return {name.strip(): value.strip() for name, _, value in (text.partition("=") for text in texts)}
