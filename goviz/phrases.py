"""Lists, counts and times, as messages say them."""

import re
import sys
from collections.abc import Sequence


def some(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def printable(text: str) -> str:
    """A user's text must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def by_its_numbers(name: str) -> str:
    """A key for sorting, by which 2 comes before 10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(30), name)


def encodable(file_name: str) -> str:
    """A name on Linux may hold bytes that are not UTF-8."""
    return file_name.encode(errors="backslashreplace").decode()


def tell(message: str) -> None:
    """On standard error, since standard output is kept for the result."""
    print(printable(message), file=sys.stderr)
