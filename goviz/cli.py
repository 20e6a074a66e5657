"""The `goviz` command. Heavy libraries are imported by the commands that need them, so that the rest start at once."""

import argparse
import json
import os
import signal
import sys
from contextlib import redirect_stdout
from pathlib import Path

from goviz import GovizError
from goviz.paths import APP, home
from goviz.runs import Run, lineage
from goviz.settings import DATASETS, DEVICES, NAMED_DEFAULTS, NETWORKS, RECIPES, Settings
from goviz.settings.cards import cards
from goviz.settings.knobs import TRAINING_KNOBS, Knob

FLAGGED = (*NAMED_DEFAULTS, "epochs", "seed", "feature_dim")


def main(argv: list[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        if "TORCHELASTIC_RUN_ID" in os.environ:
            return _under_torchrun(arguments)
        return arguments.command(arguments) or 0
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (GovizError, OSError) as error:
        print(f"goviz: {error}", file=sys.stderr)
        return 2


def app(arguments: argparse.Namespace) -> None:
    from streamlit.web.cli import main as streamlit

    flags = []
    if arguments.port is not None:
        flags = [f"--server.port={Knob('', (1, 65535), whole=True).parse('port', arguments.port)}"]
    streamlit(["run", str(APP / "app.py"), *flags], prog_name="streamlit")


def train(arguments: argparse.Namespace) -> int:
    given = {name: value for name in FLAGGED if (value := getattr(arguments, name)) is not None}
    given |= _assignments(arguments.set)
    own_card = None
    if ".py:" in given.get("loss", ""):
        from goviz.losses import describe, load_own_loss

        file, _, name = given["loss"].rpartition(":")
        given["loss"] = f"{Path(file).resolve()}:{name}"
        with redirect_stdout(sys.stderr):
            own_card = describe(load_own_loss(given["loss"]))
    settings = Settings.parse(given, own_card)
    from goviz.datasets.prepare import prepare
    from goviz.training.device import choose_device

    # Both can refuse, and should do so before a run is stored.
    choose_device(settings.device)
    with redirect_stdout(sys.stderr):
        prepare(settings)
    return _train(Run.create(settings), arguments.json)


def resume(arguments: argparse.Namespace) -> int:
    return _train(_trainable(arguments.run), arguments.json)


def fork(arguments: argparse.Namespace) -> int:
    parent = _trainable(arguments.run)
    epoch = parent.status().epochs_done if arguments.epoch is None else arguments.epoch
    return _train(lineage.fork(parent, epoch, _assignments(arguments.set)), arguments.json)


def replay(arguments: argparse.Namespace) -> int:
    return _train(lineage.replay(_trainable(arguments.run)), arguments.json)


def runs(arguments: argparse.Namespace) -> None:
    summaries = [run.summary() for run in Run.all_in(home())]
    if arguments.json:
        print(json.dumps(summaries))
    else:
        print("\n".join(map(_summary_line, summaries)) or f"No runs in {home()}.")


def export(arguments: argparse.Namespace) -> None:
    from goviz.figures.exports import export

    for path in export([_find(run) for run in arguments.run], arguments.out):
        print(path)


def sweep(arguments: argparse.Namespace) -> int:
    from goviz.sweeps import read_sweep

    overrides = _assignments(arguments.set) | ({"data_dir": arguments.data_dir} if arguments.data_dir else {})
    described = read_sweep(arguments.file, overrides)
    from goviz.sweeps.runner import run_sweep

    folder, complete = run_sweep(described, arguments.ray, arguments.estimate)
    if folder:
        print((folder / "table.md").read_text("utf-8"), f"\nThis table, and its CSV, are in {folder}", sep="")
    return 0 if complete else 1


def _under_torchrun(arguments: argparse.Namespace) -> int:
    from goviz.training.distributed import follow, process_group

    with process_group():
        if os.environ["RANK"] == "0":
            return arguments.command(arguments) or 0
        follow()
        return 0


def _train(run: Run, as_json: bool) -> int:
    from torch import distributed

    from goviz.training.distributed import Leader
    from goviz.training.foreground import train_in_foreground
    from goviz.training.graphed import GraphedTrainer

    train_in_foreground(
        [run], Leader if distributed.is_available() and distributed.is_initialized() else GraphedTrainer
    )
    summary = run.summary()
    print(json.dumps(summary) if as_json else _summary_line(summary))
    return {"finished": 0, "paused": 0, "stopped": 128 + signal.SIGINT}.get(summary["status"], 1)


def _find(reference: str) -> Run:
    return Run(Path(reference).resolve()) if (Path(reference) / "run.json").is_file() else Run.find(reference)


def _trainable(reference: str) -> Run:
    (run := _find(reference)).require_steerable()
    return run


def _assignments(texts: list[str]) -> dict[str, str]:
    for text in texts:
        if "=" not in text:
            raise GovizError(f"--set takes NAME=VALUE, not {text!r}.")
    return {name.strip(): value.strip() for name, _, value in (text.partition("=") for text in texts)}


def _summary_line(summary: dict) -> str:
    accuracy = "-" if summary["test_accuracy"] is None else f"{summary['test_accuracy']:.2%}"
    name = "".join(character if character.isprintable() else " " for character in summary["name"])
    return f"{summary['run']:34} {summary['status']:9} {summary['epochs_done']:4} epochs {accuracy:>7}  {name}"


def _settings_help() -> str:
    lines = ["settings for --set, with each recipe's default (fast, paper):"]
    for name, knob in TRAINING_KNOBS.items():
        defaults = ", ".join(f"{recipe[name]:g}" for recipe in RECIPES.values())
        lines.append(f"  {name} ({defaults}): {knob.range}. {knob.help}")
    for loss, card in cards().items():
        lines += [f"  {loss}: {name} ({card.defaults[name]:g}): {knob.range}" for name, knob in card.knobs.items()]
    return "\n".join(lines)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="goviz", description="Watch what a loss does to a network's feature space.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    commands = {}
    for command, purpose in {
        app: "open the web app",
        train: "train a new run",
        resume: "continue a run from its last checkpoint",
        fork: "branch from an epoch of a run, with other values or another loss",
        replay: "train a run again, with the same tuning at the same steps",
        runs: "list the stored runs",
        export: "write a run, or a comparison of several, to a file",
        sweep: "train a grid of runs from a TOML file, and write its table",
    }.items():
        commands[command] = subparsers.add_parser(
            command.__name__, help=purpose, description=purpose, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        commands[command].set_defaults(command=command)

    commands[app].add_argument("--port", metavar="N")
    commands[train].epilog = _settings_help()
    commands[train].add_argument("--dataset", metavar="NAME|PATH", help=f"{', '.join(DATASETS)}, a folder or a zip")
    commands[train].add_argument("--network", metavar="NAME", help=", ".join(NETWORKS))
    commands[train].add_argument("--loss", metavar="NAME|FILE.py:Class", help=", ".join(cards()))
    commands[train].add_argument("--recipe", metavar="|".join(RECIPES))
    commands[train].add_argument("--device", metavar="|".join(DEVICES))
    for flag in ("--epochs", "--seed", "--feature-dim"):
        commands[train].add_argument(flag, metavar="N")
    for command in (resume, fork, replay):
        commands[command].add_argument("run", metavar="RUN", help="a run's id or folder")
    commands[fork].add_argument("--epoch", type=int, metavar="N", help="default: the last finished one")
    commands[sweep].add_argument("file", type=Path, metavar="FILE.toml", help="or table1 to table9, the paper's")
    commands[sweep].add_argument("--ray", metavar="ADDRESS", help="train on this Ray cluster")
    commands[sweep].add_argument("--estimate", action="store_true", help="only say how long it would take")
    for command in (train, sweep):
        commands[command].add_argument("--data-dir", metavar="FOLDER", help="your copy of a published data set")
    for command in (train, fork, sweep):
        commands[command].add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    for command in (train, resume, fork, replay, runs):
        commands[command].add_argument("--json", action="store_true", help="print the result as JSON")
    commands[export].add_argument("run", nargs="+", metavar="RUN")
    commands[export].add_argument(
        "out", type=Path, metavar="OUT", help="ends in .npz .csv .tsv .png .svg .gif or .html"
    )
    return parser
