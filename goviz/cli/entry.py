"""From the command line to an exit code."""

import argparse
import io
import os
import sys

from goviz import GovizError
from goviz.cli.arguments import build_parser
from goviz.cli.output import BAD_INPUT, STOPPED


def main(argv: list[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        # Windows writes redirected output in the local code page, which has no λ.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    arguments = build_parser().parse_args(argv)
    try:
        if "TORCHELASTIC_RUN_ID" in os.environ:
            return _under_torchrun(arguments)
        return arguments.command(arguments) or 0
    except KeyboardInterrupt:
        return STOPPED
    except (GovizError, OSError) as error:
        print(f"goviz: {error}", file=sys.stderr)
        return BAD_INPUT


def _under_torchrun(arguments: argparse.Namespace) -> int:
    from goviz.training.distributed import follow, process_group

    with process_group():
        if os.environ["RANK"] == "0":
            return arguments.command(arguments) or 0
        follow()
        return 0
