"""Files that are either whole or absent, and errors that name the file."""

import json
import os
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from goviz import GovizError


@contextmanager
def replacing(path: Path, durable: bool = False) -> Iterator[Path]:
    """Give a scratch path to write, then move it into place. `durable` also outlasts a power cut."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield scratch
        if durable:
            with scratch.open("r+b") as file:
                os.fsync(file.fileno())
        for attempts_left in reversed(range(20)):
            try:
                scratch.replace(path)
                break
            except PermissionError:  # Windows refuses while a reader has the old file open
                if not attempts_left:
                    raise
                time.sleep(0.01)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise GovizError(f"{path} is missing. Was the run deleted?") from None
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile, zlib.error) as error:
        raise GovizError(f"{path} is damaged or is not a goviz file: {error}") from error


def write_json(path: Path, content: object, durable: bool = False) -> None:
    with replacing(path, durable) as scratch:
        scratch.write_text(json.dumps(content, allow_nan=False), encoding="utf-8")


def read_json(path: Path) -> Any:
    with reading(path):
        return json.loads(path.read_bytes())


def numbered(folder: Path, ending: str) -> list[int]:
    """The steps of files such as 00000468.npz, in order. Foreign files are passed over."""
    return sorted(int(path.stem) for path in folder.glob("[0-9]" * 8 + ending))
