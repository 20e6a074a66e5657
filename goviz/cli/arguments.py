"""The commands' flags and help."""

import argparse
from pathlib import Path

from goviz.cli.asking import measure, predict
from goviz.cli.managing import app, clean, export, import_, runs
from goviz.cli.photos import choose, suspects
from goviz.cli.teaching import lessons, site
from goviz.cli.training import fork, replay, resume, sweep, train
from goviz.config import Config
from goviz.config.cards import cards
from goviz.config.defaults import DATASETS, DEVICES, NETWORKS, PHOTO_NETWORK, RECIPES
from goviz.config.schema import HYPERPARAMETERS

PURPOSES = {
    app: "open the web app",
    train: "train a new run",
    resume: "continue a run from its last checkpoint",
    fork: "branch from an epoch of a run, with other values or another loss",
    replay: "train a run again, with the same tuning at the same steps",
    runs: "list the stored runs",
    measure: "give a run's retrieval, rejection and recall",
    predict: "give the class and the features of images",
    choose: "race the losses on your photos, and rank them for your aim",
    suspects: "list a run's likely wrong labels, and near-duplicates across its split",
    import_: "make a run of saved embeddings",
    export: "write a run, or a comparison of several, to a file",
    sweep: "train a grid of runs from a TOML file, and write its table",
    site: "write the course as static files, for any web host",
    lessons: "copy the lessons' Markdown files to a folder, for you to edit",
    clean: "remove the cached images and weights that no run uses",
}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="goviz", description="Watch what a loss does to a network's feature space.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    commands = {}
    for command, purpose in PURPOSES.items():
        commands[command] = subparsers.add_parser(
            command.__name__.rstrip("_"),
            help=purpose,
            description=purpose,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        commands[command].set_defaults(command=command)

    commands[app].add_argument("--port", metavar="N")
    for command in (site, lessons):
        commands[command].add_argument("folder", type=Path, metavar="FOLDER")
    for command in (app, site):
        commands[command].add_argument("--lessons", type=Path, metavar="FOLDER", help="in place of goviz's own")
    commands[site].add_argument("--answers", action="store_true", help="include the homework's answer key")
    commands[site].add_argument(
        "--images", action="store_true", help="include the thumbnails and file names of your own images"
    )
    commands[train].epilog = _settings_help()
    commands[train].add_argument("--dataset", metavar="NAME|PATH", help=f"{', '.join(DATASETS)}, a folder or a zip")
    commands[train].add_argument("--network", metavar="NAME", help=f"{', '.join(NETWORKS)}, or timm/NAME")
    commands[train].add_argument("--loss", metavar="NAME|FILE.py:Class", help=", ".join(cards()))
    commands[train].add_argument(
        "--unknown-classes", action="append", metavar="A,B", help="keep these classes out of training"
    )
    commands[train].add_argument("--recipe", metavar="|".join(RECIPES))
    commands[train].add_argument("--device", metavar="|".join(DEVICES))
    for flag in ("--epochs", "--seed", "--feature-dim"):
        commands[train].add_argument(flag, metavar="N")
    for command in (resume, fork, replay, measure, predict):
        commands[command].add_argument("run", metavar="RUN", help="a run's id or folder")
        commands[command].add_argument("--loss", metavar="FILE.py:Class", help="allow this file to run as its loss")
    commands[measure].add_argument(
        "--unknown-images",
        metavar="NAME|PATH",
        help="noise, fashion-mnist, mnist, cifar10, cifar100, a folder or a zip",
    )
    commands[predict].add_argument("images", nargs="+", type=Path, metavar="IMAGE|FOLDER")
    commands[fork].add_argument("--epoch", type=int, metavar="N", help="default: the last finished one")
    commands[sweep].add_argument("file", type=Path, metavar="FILE.toml", help="or table1 to table9, the paper's")
    commands[sweep].add_argument("--ray", metavar="ADDRESS", help="train on this Ray cluster")
    commands[sweep].add_argument("--estimate", action="store_true", help="only say how long it would take")
    commands[choose].add_argument("dataset", metavar="FOLDER|ZIP", help="or a data set's name")
    commands[choose].add_argument("--aim", default="classify", metavar="classify|retrieve|reject")
    commands[choose].add_argument("--network", metavar="timm/NAME", help=f"default: {PHOTO_NETWORK}")
    commands[choose].add_argument("--loss", default="", metavar="A,B", help="default: all of them")
    commands[choose].add_argument("--unknown-classes", metavar="A,B", help="to reject, or to retrieve among")
    commands[suspects].add_argument("run", metavar="RUN", help="a run's id or folder")
    commands[suspects].add_argument("--duplicates", action="store_true", help="list only the near-duplicates")
    for command in (train, choose):
        commands[command].add_argument(
            "--weights", dest="weights_file", metavar="FILE", help="timm/NAME's safetensors, in place of a download"
        )
    for command in (train, sweep):
        commands[command].add_argument("--data-dir", metavar="FOLDER", help="your copy of a published data set")
    for command in (train, fork, sweep, choose):
        commands[command].add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    for command in (train, resume, fork, replay, runs, measure, predict, choose, suspects, import_):
        commands[command].add_argument("--json", action="store_true", help="print the result as JSON")
    commands[export].add_argument("run", nargs="+", metavar="RUN")
    commands[export].add_argument(
        "out", type=Path, metavar="OUT", help="ends in .npz .csv .tsv .png .svg .pdf .gif .html or .onnx"
    )
    _add_looks(commands[export])
    commands[import_].add_argument(
        "files", nargs="+", type=Path, metavar="FILE|FOLDER", help=".npy or .npz, one an epoch"
    )
    commands[import_].add_argument("--labels", type=Path, metavar="FILE", help="unless an .npz has them")
    commands[import_].add_argument("--images", type=Path, metavar="FILE", help="an array of them, to see on hovering")
    commands[import_].add_argument("--name", default="", help="default: the file's")
    return parser


def _add_looks(command: argparse.ArgumentParser) -> None:
    looks = command.add_argument_group("for .png, .svg and .pdf")
    looks.add_argument("--epoch", type=float, metavar="N", help="default: the last finished one")
    looks.add_argument("--view", metavar="NAME", help="plane or unrolled; above 2-D pca, umap or angle; 3d or sphere")
    looks.add_argument("--split", metavar="test|train")
    looks.add_argument("--zoom", metavar="LEFT,RIGHT,BOTTOM,TOP", help="such as --zoom=-1,1,-1,1")
    looks.add_argument("--turn", metavar="AZIMUTH,ELEVATION", help="of a 3-D view, in degrees")
    looks.add_argument("--regions", action="store_true", default=None)
    looks.add_argument("--forces", metavar="all|TERM", help="draw their arrows")
    looks.add_argument("--mistakes", action="store_true", default=None, help="draw only those")
    looks.add_argument("--pin", type=int, metavar="ID", help="a point, with its trail and its arrows")
    looks.add_argument("--size", metavar="WIDTHxHEIGHT", help="in inches")
    looks.add_argument("--title", dest="titles", action="append", metavar="TEXT", help="once for each run")


def _settings_help() -> str:
    lines = [f"settings for --set, with each recipe's default on MNIST ({', '.join(RECIPES)}):"]
    configs = [Config.with_defaults(recipe=recipe) for recipe in RECIPES]
    for name, each in HYPERPARAMETERS.items():
        lines.append(f"  {name} ({', '.join(config.shown(name) for config in configs)}): {each.range}. {each.help}")
    for loss, card in cards().items():
        for name, each in card.hyperparameters.items():
            lines.append(f"  {loss}: {name} ({card.defaults[name]:g}): {each.range}")
    return "\n".join(lines)
