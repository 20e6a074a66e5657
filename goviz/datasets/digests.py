"""Each file's content as a short digest, remembered for as long as the file is untouched."""

import hashlib
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tqdm import tqdm

from goviz import GovizError
from goviz.paths import home
from goviz.phrases import some
from goviz.runs.files import read_json, write_json

DIGEST_LENGTH = 24  # hexadecimal digits
SETTLED_NS = 2_000_000_000  # a file written twice within one tick of its file system's clock keeps its time


def index_folder() -> Path:
    return home() / "datasets" / "digests"


def index_path(root: str) -> Path:
    return index_folder() / f"{hashlib.sha256(os.fsencode(root)).hexdigest()[:16]}.json"


def digests_of(root: Path, names: Sequence[str]) -> list[str]:
    known: dict[str, list[str]] = {}  # by name: a stamp of the file's size and times, and its digest
    with suppress(GovizError):
        known = read_json(index_path(str(root)))
    index, digests, failures, now = {}, [], [], time.time_ns()
    for name in tqdm(names, "Checking images", unit=" images", delay=2):
        try:
            status = os.stat(path := f"{root}/{name}")  # noqa: PTH116 - Path takes longer than the call itself
            stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            known_stamp, digest = known.get(name, ("", ""))
            digests.append(digest := digest if known_stamp == stamp else _digest(path))
        except OSError:
            failures.append(name)
            continue
        if min(abs(now - status.st_mtime_ns), abs(now - status.st_ctime_ns)) > SETTLED_NS:
            index[name] = [stamp, digest]
    if failures:
        raise GovizError(f"These files in {root} cannot be opened; mend or remove them: {some(sorted(failures))}.")
    if index != known:
        with suppress(OSError):  # it only saves time
            index_folder().mkdir(parents=True, exist_ok=True)
            write_json(index_path(str(root)), index)
    return digests


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:DIGEST_LENGTH]


def _digest(path: str) -> str:
    digest = hashlib.sha256()
    # Not hashlib.file_digest, whose buffer takes longer to make than a small file does to read.
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        while chunk := file.read(1 << 16):
            digest.update(chunk)
    return digest.hexdigest()[:DIGEST_LENGTH]
