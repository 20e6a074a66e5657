"""The run folder. docs/format.md lists its files.

One process at a time, the holder of `Run.writer`, writes a run. Everyone else reads it and leaves commands.
"""

import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from goviz import GovizError
from goviz.paths import RECORDED, home
from goviz.runs.files import numbered, read_json, reading, write_json
from goviz.runs.frames import Frame
from goviz.settings import OWN_LOOP, Change, Settings

FORMAT = 1
ACTIVE = ("queued", "starting", "running")
LONGEST_NAME = 100
WATCHED_FOR_SECONDS = 3
NEARLY_FULL_BYTES = 1_000_000


@dataclass(frozen=True)
class Status:
    state: str = "new"  # new, running, paused, stopped, finished, diverged or failed; the app adds queued, starting
    message: str = ""
    step: int = 0
    steps_per_epoch: int = 1
    epochs_done: int = 0
    test_accuracy: float | None = None  # on the whole test split, at the last finished epoch
    train_seconds: float = 0
    seconds_left: float | None = None
    class_names: list[str] = field(default_factory=list)
    images: str = ""  # the key of the stored data set
    environment: dict[str, Any] = field(default_factory=dict)  # device, precision, threads and library versions


@dataclass(frozen=True)
class Run:
    path: Path

    @classmethod
    def create(cls, settings: Settings, changes: Sequence[Change] = (), origin: str = "") -> "Run":
        now = datetime.now().astimezone()
        loss = "own" if settings.own_card else settings.after(changes).loss
        run = cls(home() / f"{now:%Y%m%d-%H%M%S}-{loss}-{uuid.uuid4().hex[:4]}")
        try:
            for folder in ("frames", "checkpoints", "commands"):
                (run.path / folder).mkdir(parents=True)
            run.write_status(Status())
            run.write_changes(changes)
            run.write_metrics({"batches": [], "epochs": []})
            about = {"format": FORMAT, "created": now.isoformat(), "origin": origin, "settings": settings.to_json()}
            write_json(run.path / "run.json", about, durable=True)  # last: a folder without it is not a run
        except OSError as error:
            shutil.rmtree(run.path, ignore_errors=True)
            raise GovizError(f"Cannot store a run in {home()}: {error.strerror}. Set GOVIZ_HOME.") from error
        return run

    @classmethod
    def find(cls, run_id: str) -> "Run":
        if re.fullmatch(r"\w[\w. -]{0,200}", run_id):
            for folder in (home(), RECORDED):
                if (folder / run_id / "run.json").exists():
                    return cls(folder / run_id)
        raise GovizError(f"There is no run {run_id[:60]!r} in {home()}. It may have been deleted.")

    @classmethod
    def all_in(cls, folder: Path) -> list["Run"]:
        """Newest first."""
        return [cls(path.parent) for path in sorted(folder.glob("[!.]*/run.json"), reverse=True)]

    @property
    def id(self) -> str:
        return self.path.name

    @property
    def recorded(self) -> bool:
        return self.path.parent == RECORDED

    @property
    def from_own_loop(self) -> bool:
        return self.first_settings.network == OWN_LOOP

    @cached_property
    def about(self) -> dict[str, Any]:
        about = read_json(self.path / "run.json")
        with reading(self.path / "run.json"):
            if about["format"] > FORMAT:
                raise GovizError(f"Run {self.id} has format {about['format']}; this goviz reads {FORMAT}. Upgrade it.")
            return {"created": about["created"], "origin": about["origin"], "settings": about["settings"]}

    @cached_property
    def first_settings(self) -> Settings:
        with reading(self.path / "run.json"):
            return Settings.from_json(self.about["settings"])

    def settings(self, step: int | None = None) -> Settings:
        """The settings in force at `step`, by default the latest."""
        step = self.stored_status().step if step is None else step
        return self.first_settings.after(change for change in self.changes() if change.step <= step)

    def changes(self) -> list[Change]:
        """The tuning history in order. In a fork or a replay, the later changes are still to come."""
        with reading(self.path / "changes.json"):
            return [Change(*change) for change in read_json(self.path / "changes.json")]

    def write_changes(self, changes: Sequence[Change]) -> None:
        write_json(self.path / "changes.json", changes, durable=True)

    def metrics(self) -> dict[str, list[dict[str, Any]]]:
        stored = read_json(self.path / "metrics.json")
        with reading(self.path / "metrics.json"):
            return {"batches": stored["batches"], "epochs": stored["epochs"]}

    def write_metrics(self, metrics: dict[str, list[dict[str, Any]]], durable: bool = False) -> None:
        write_json(self.path / "metrics.json", metrics, durable)

    def stored_status(self) -> Status:
        with reading(self.path / "status.json"):
            return Status(**read_json(self.path / "status.json"))

    def status(self) -> Status:
        status = self.stored_status()
        if status.state == "running" and not self.has_writer():
            status = self.stored_status()  # the writer may have finished properly since the first look
            if status.state == "running":
                full = shutil.disk_usage(self.path).free < NEARLY_FULL_BYTES  # then it could not even say so
                reason = "No space left on device." if full else "The training process ended without warning."
                return replace(status, state="failed", message=f"{reason} Finished epochs are safe.")
        return status

    def has_ended(self) -> bool:
        """Whether resuming it would add nothing."""
        return self.status().state in ("finished", "diverged")

    def write_status(self, status: Status) -> None:
        write_json(self.path / "status.json", asdict(status), durable=status.state != "running")

    def write_failure(self, reason: str) -> None:
        with suppress(OSError, GovizError):  # the failure may be that this folder is gone
            self.live_path.unlink(missing_ok=True)  # makes room, on a full disk, to say so
            self.write_status(replace(self.stored_status(), state="failed", message=reason, seconds_left=None))

    def summary(self) -> dict[str, Any]:
        try:
            self.first_settings  # noqa: B018 - refuses a newer format
            status, name = self.status(), self.name
        except GovizError as error:  # one bad folder must not hide the others
            status, name = Status("unreadable", str(error)), str(error)
        return {
            "run": self.id,
            "status": status.state,
            "epochs_done": status.epochs_done,
            "test_accuracy": status.test_accuracy,
            "train_seconds": status.train_seconds,
            "name": name,
            "message": status.message,
        }

    @property
    def name(self) -> str:
        given = self.path / "name.json"
        return str(read_json(given)) if given.exists() else self.settings().title

    def rename(self, name: str) -> None:
        self.require_writable()
        if not 0 < len(name.strip()) <= LONGEST_NAME:
            raise GovizError(f"A run's name must have 1 to {LONGEST_NAME} characters.")
        write_json(self.path / "name.json", name.strip())

    def disk_bytes(self) -> int:
        total = 0
        for path in self.path.rglob("*.*"):
            with suppress(FileNotFoundError):  # a running worker's scratch files come and go
                total += path.stat().st_size
        return total

    def delete(self) -> None:
        with self._locked():
            (self.path / "run.json").unlink()
        shutil.rmtree(self.path)

    @property
    def live_path(self) -> Path:
        return self.path / "live.npz"

    def frame_steps(self) -> list[int]:
        return numbered(self.path / "frames", ".npz")

    def frame_path(self, step: int | None) -> Path:
        """A frame of the timeline or, for None, the newest picture: the live one where the run has gone on since."""
        if step is None:
            if self.live_path.exists():
                return self.live_path
            if not (steps := self.frame_steps()):
                raise GovizError(f"Run {self.id} has no frame yet.")
            step = steps[-1]
        return self.path / "frames" / f"{step:08d}.npz"

    def frame(self, step: int | None = None) -> Frame:
        return Frame.read(self.frame_path(step))

    def stamp(self) -> int:
        """Changes with each new status or frame."""
        total = 0
        for path in (self.path / "status.json", self.live_path, self.path / "frames"):
            with suppress(FileNotFoundError):
                total += path.stat().st_mtime_ns
        return total

    def last_epoch_frame(self) -> Frame:
        status = self.status()
        if not status.epochs_done:
            raise GovizError(f"Run {self.id} has not finished an epoch yet.")
        return self.frame(status.epochs_done * status.steps_per_epoch)

    def checkpoint_steps(self) -> list[int]:
        return numbered(self.path / "checkpoints", ".safetensors")

    def checkpoint_path(self, step: int) -> Path:
        return self.path / "checkpoints" / f"{step:08d}.safetensors"

    def require_writable(self) -> None:
        if self.recorded:
            raise GovizError(f"{self.id} is a recorded run, which is read-only. Fork it to train on.")
        if self.path.exists() and not os.access(self.path, os.W_OK):
            raise GovizError(f"{self.path} is read-only. To train on, copy it to a GOVIZ_HOME that can be written.")

    def require_steerable(self) -> None:
        if self.from_own_loop:
            raise GovizError(f"Run {self.id} comes from a training loop of your own, and only that loop can train it.")

    def writer(self) -> AbstractContextManager[None]:
        self.about  # noqa: B018 - refuses a newer format, or a deleted run, before anything is written
        return self._locked()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self.require_writable()
        lock = FileLock(self.path / "writer.lock", thread_local=False)
        try:
            lock.acquire(timeout=1)  # a reader's `has_writer` holds it for an instant
        except Timeout:
            raise GovizError(f"Run {self.id} is being trained by another process. Stop it first.") from None
        try:
            yield
        finally:
            lock.release()

    def has_writer(self) -> bool:
        try:
            with FileLock(self.path / "writer.lock", blocking=False):
                return False
        except OSError as error:  # anything but a timeout is a folder that cannot be written
            return isinstance(error, Timeout)

    def send(self, action: str, **values: object) -> None:
        """Leave a command for the writer: `tune` with new values, `resume`, `pause`, `step` or `stop`."""
        self.require_writable()
        self.require_steerable()
        settings = self.settings()
        command = {"action": action, "values": {name: settings.checked(name, value) for name, value in values.items()}}
        (self.path / "commands").mkdir(exist_ok=True)  # git and some archivers drop empty folders
        write_json(self.path / "commands" / f"{time.time_ns()}-{uuid.uuid4().hex[:4]}.json", command)

    def commands(self) -> dict[Path, dict[str, Any]]:
        """The commands not yet carried out, oldest first."""
        waiting = {}
        for path in sorted((self.path / "commands").glob("[0-9]*-????.json")):
            with suppress(GovizError):  # the writer has just taken it
                waiting[path] = read_json(path)
        return waiting

    def wanted_settings(self) -> Settings:
        """The latest settings, with the tuning that is still on its way."""
        waiting = [Change(0, *item) for command in self.commands().values() for item in command["values"].items()]
        return self.settings().after(waiting)

    def mark_watched(self) -> None:
        (self.path / "commands" / "watched").touch()

    def is_watched(self) -> bool:
        mark = self.path / "commands" / "watched"
        return mark.exists() and time.time() - mark.stat().st_mtime < WATCHED_FOR_SECONDS
