"""Work of minutes that a page starts: it goes on without the page, shows its progress, and can be stopped."""

import threading
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from goviz import GovizError
from goviz.geometry.side_process import DIED, LONG, call
from goviz.progress import Progress, Stopped, watched
from goviz.runs.files import read_json, write_json

_jobs: dict[str, "Job"] = {}
_lock = threading.Lock()


class Job:
    def __init__(self, function: str, *arguments: object) -> None:
        self._waits_for: list[Future[None]] = [job._future for job in _jobs.values() if job.is_active]
        self._folder = TemporaryDirectory(prefix="goviz-")
        self._future: Future[None] = LONG.submit(_watched, Path(self._folder.name), function, *arguments)

    @property
    def is_active(self) -> bool:
        return not self._future.done()

    @property
    def progress(self) -> Progress:
        with suppress(GovizError):
            return Progress(*read_json(Path(self._folder.name, "progress.json")))
        is_queued = not all(future.done() for future in self._waits_for)
        return Progress("Waiting for other work to end…" if is_queued else "Starting…", 0)

    @property
    def problem(self) -> str:
        """Why it ended without a result."""
        match None if self.is_active else self._future.exception():
            case None:
                return ""
            case Stopped():
                return "Stopped. What the pretrained network has done so far is kept."
            case BrokenExecutor():
                return DIED
            case GovizError() | OSError() as error:
                return str(error)
            case error:
                return f"goviz failed with {error!r}."

    @property
    def was_stopped(self) -> bool:
        return not self.is_active and isinstance(self._future.exception(), Stopped)

    def stop(self) -> None:
        Path(self._folder.name, "stop").touch()


def start(name: str, function: str, *arguments: object) -> None:
    """Unless one of that name is under way. The function is given as MODULE:NAME, and stores its own result."""
    with _lock:
        if not (name in _jobs and _jobs[name].is_active):
            _jobs[name] = Job(function, *arguments)


def named(name: str) -> Job | None:
    return _jobs.get(name)


def _watched(folder: Path, function: str, *arguments: Any) -> None:
    def report(progress: Progress) -> None:
        with suppress(OSError):  # the page is reading the last one
            write_json(folder / "progress.json", progress)

    with watched(report, (folder / "stop").exists):
        call(function, *arguments)
