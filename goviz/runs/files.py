"""Files that are either whole or absent, and errors that name the file.

Windows refuses to replace or remove a file that another process has open, and to open one that is being replaced.
Each lasts an instant, so everything here tries again.
"""

import json
import os
import shutil
import tempfile
import time
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

from goviz import GovizError

Result = TypeVar("Result")
BRIEF_SECONDS = 0.25  # for what can be done without, or asked for again
LONG_SECONDS = 10  # for what would fail a run; a virus scanner can hold a file for seconds
SCRATCH_PATTERN = ".*.part"
BODY_FILE = "body.safetensors"


def patiently(act: Callable[[], Result], seconds: float) -> Result:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return act()
        time.sleep(0.005)
    return act()


@contextmanager
def replacing(path: Path, durable: bool = False) -> Iterator[Path]:
    """Give a scratch path to write, then move it into place. `durable` also outlasts a power cut."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield scratch
        if durable:
            with scratch.open("r+b") as file:
                os.fsync(file.fileno())
        patiently(lambda: scratch.replace(path), LONG_SECONDS if durable else BRIEF_SECONDS)
    finally:
        discard(scratch)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A scratch folder to fill, which then takes the name `path`: it is there whole, or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".", suffix=".part", dir=path.parent))
    try:
        yield scratch
        if not path.exists():  # another process may have made the same one meanwhile
            patiently(lambda: scratch.rename(path), LONG_SECONDS)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def remove(path: Path, seconds: float = LONG_SECONDS) -> None:
    patiently(lambda: path.unlink(missing_ok=True), seconds)


def discard(path: Path) -> None:
    """Remove a file that does no harm if it has to stay."""
    with suppress(PermissionError):
        remove(path, BRIEF_SECONDS)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise GovizError(f"{path} is missing. Was the run deleted?") from None
    except PermissionError as error:
        raise GovizError(f"{path} cannot be opened: another program holds it, or you may not read it.") from error
    except (OSError, ValueError, KeyError, TypeError, AttributeError, EOFError, BadZipFile, zlib.error) as error:
        raise GovizError(f"{path} is damaged or is not a goviz file: {error}") from error


def read_bytes(path: Path) -> bytes:
    """All at once, so that the file is open for as short a time as can be."""
    with reading(path):
        return patiently(path.read_bytes, BRIEF_SECONDS)


def write_bytes(path: Path, content: bytes, durable: bool = False) -> None:
    with replacing(path, durable) as scratch:
        scratch.write_bytes(content)


def read_json(path: Path) -> Any:
    with reading(path):
        return json.loads(read_bytes(path))


def write_json(path: Path, content: object, durable: bool = False) -> None:
    write_bytes(path, json.dumps(content, allow_nan=False).encode(), durable)


def numbered(folder: Path, ending: str) -> list[int]:
    """The steps of files such as 00000468.npz, in order. Foreign files are passed over."""
    return sorted(int(path.stem) for path in folder.glob("[0-9]" * 8 + ending))


def disk_bytes(folder: Path) -> int:
    """Without the pretrained weights that a run shares with the cache."""
    total = 0
    for place, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):  # a running worker's scratch files come and go
                status = os.lstat(f"{place}{os.sep}{name}")
                total += 0 if name == BODY_FILE and status.st_nlink > 1 else status.st_size
    return total
