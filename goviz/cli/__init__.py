"""The `goviz` command. Heavy libraries are imported by the commands that need them, so that the rest start at once."""

from goviz.cli.entry import main

__all__ = ["main"]
