"""The commands that train nothing."""

import argparse
import json
import os

from goviz.cli.output import summary, summary_line
from goviz.config.hyperparameters import Hyperparameter
from goviz.paths import APP, home
from goviz.phrases import printable, tell
from goviz.runs.files import disk_bytes
from goviz.runs.store import list_runs, named_run

PORT = Hyperparameter("Port", (1, 65535), whole=True)
LOOKS = ("epoch", "view", "split", "zoom", "turn", "regions", "forces", "mistakes", "pin", "size", "titles")


def app(arguments: argparse.Namespace) -> None:
    from streamlit.web.cli import main as streamlit

    if arguments.lessons:
        from goviz.lessons.course import read_course

        read_course(arguments.lessons)
        os.environ["GOVIZ_LESSONS"] = str(arguments.lessons.resolve())
    flags = [] if arguments.port is None else [f"--server.port={PORT.parse('port', arguments.port)}"]
    streamlit(["run", str(APP / "app.py"), *flags], prog_name="streamlit")


def runs(arguments: argparse.Namespace) -> None:
    if arguments.json:
        print(json.dumps(list(map(summary, list_runs()))))
    else:
        print("\n".join(map(summary_line, list_runs())) or f"No runs in {home()}.")


def export(arguments: argparse.Namespace) -> None:
    from goviz.figures.exports import export

    looks = {name: value for name in LOOKS if (value := getattr(arguments, name)) is not None}
    for path in export([named_run(run) for run in arguments.run], arguments.out, **looks):
        print(path)


def import_(arguments: argparse.Namespace) -> None:
    from goviz.outside.importing import import_embeddings

    run = import_embeddings(arguments.files, arguments.labels, arguments.images, arguments.name)
    for finding in run.stored_status().findings:
        tell(finding)
    print(json.dumps(summary(run)) if arguments.json else summary_line(run))


def clean(_: argparse.Namespace) -> None:
    from goviz.datasets.cleaning import cached_bytes, remove_cached, unused

    doomed = unused()
    for path, size in doomed:
        remove_cached(path)
        print(printable(f"Removed {path.relative_to(home()).as_posix()} ({size / 1e6:,.1f} MB)"))
    freed = f"Freed {sum(size for _, size in doomed) / 1e6:,.1f} MB." if doomed else "Nothing to remove."
    of_runs = sum(disk_bytes(run.path) for run in list_runs())
    print(f"{freed} In {home()}, runs take {of_runs / 1e6:,.1f} MB, and cached images {cached_bytes() / 1e6:,.1f} MB.")
