"""The commands that choose a loss for some photos, and find the bad ones among them."""

import argparse
import json
import shlex
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any

from goviz.cli.training import assignments
from goviz.config.choices import split_names
from goviz.phrases import printable, tell
from goviz.runs.store import named_run

MOST_LISTED = 30  # in plain output


def choose(arguments: argparse.Namespace) -> None:
    import msgspec

    from goviz.datasets.prepare import prepare
    from goviz.photos.contest import Contest

    flagged = ("dataset", "network", "weights_file", "unknown_classes")
    given = {name: value for name in flagged if (value := getattr(arguments, name)) is not None}
    contest = Contest.parsed(arguments.aim, given | assignments(arguments.set), split_names(arguments.loss))
    with redirect_stdout(sys.stderr):
        for finding in prepare(replace(contest.shared, unknown_classes="")).findings:
            tell(finding)
        from goviz.photos import choosing

        ranking = choosing.choose(contest)
    if arguments.json:
        print(json.dumps(msgspec.to_builtins(ranking) | {"verdict": " ".join(ranking.verdict())}))
        return
    header, rows, _ = ranking.table()
    best = ranking.best_loss
    paragraphs = [
        [ranking.title],
        _aligned([header, *rows]),
        ranking.verdict(),
        [ranking.method],
        [
            f"The model of {best.title}: goviz export {ranking.model} model.onnx",
            f"Its likely wrong labels: goviz suspects {ranking.model}",
            f"To train it again: {shlex.join(ranking.command)}",
        ],
    ]
    print("\n\n".join("\n".join(map(printable, lines)) for lines in paragraphs))


def suspects(arguments: argparse.Namespace) -> None:
    from goviz.photos.suspects import duplicate_rows, stored_findings, suspect_rows

    run = named_run(arguments.run)
    if not (findings := stored_findings(run)):
        from goviz.photos.judging import find_suspects

        with redirect_stdout(sys.stderr):
            findings = find_suspects(run)
    duplicates = duplicate_rows(run, findings.duplicates)
    if arguments.json:
        print(json.dumps(duplicates if arguments.duplicates else suspect_rows(run, findings.suspects)))
        return
    if not arguments.duplicates:
        doubted = findings.doubted
        heading = f"Of {len(findings.suspects):,} images, {len(doubted):,} look more like another class"
        _list(heading, suspect_rows(run, doubted), MOST_LISTED)
        print()
    heading = f"Test images that nearly repeat a training image: {len(duplicates):,}"
    _list(heading, duplicates, len(duplicates) if arguments.duplicates else MOST_LISTED)


def _list(heading: str, rows: list[dict[str, Any]], most: int) -> None:
    print(heading + (f". The first {most}; --json has them all." if len(rows) > most else "."))
    cells = [[f"{cell:.4f}" if isinstance(cell, float) else cell for cell in row.values()] for row in rows[:most]]
    for line in _aligned([list(rows[0]), *cells]) if rows else ():
        print(printable(line))


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
