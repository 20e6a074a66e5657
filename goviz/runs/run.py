"""Reading a run's folder."""

import gzip
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from goviz import GovizError
from goviz.config import Change, Config
from goviz.paths import RECORDED
from goviz.runs import history
from goviz.runs.files import BODY_FILE, numbered, read_bytes, read_json, reading
from goviz.runs.frames import Frame
from goviz.runs.migrations import upgraded_run
from goviz.runs.status import State, Status

NEARLY_FULL_BYTES = 1_000_000

Metrics = dict[str, list[dict[str, Any]]]  # rows of `batches`, and of `epochs`


class About(NamedTuple):
    """What run.json holds."""

    created: str
    origin: str  # such as "replay of …"
    sweep: str  # the name of the sweep whose cell this is, if any
    config: Config  # at step 0


@lru_cache(maxsize=128)
def _parsed_changes(stored: bytes) -> tuple[Change, ...]:
    """A live frame asks for them many times, and a lecture's drags make thousands."""
    return tuple(history.from_json(json.loads(stored)))


def step_of_projection(path: Path) -> int:
    """Of a file in `projections/`, whose name begins METHOD-STEP."""
    return int(path.stem.split("-")[1])


@dataclass(frozen=True)
class Run:
    path: Path

    @property
    def id(self) -> str:
        return self.path.name

    @property
    def name(self) -> str:
        return self.given_name or self.config().title

    @property
    def given_name(self) -> str:
        path = self.path / "name.json"
        return str(read_json(path)) if path.exists() else ""

    @property
    def recorded(self) -> bool:
        return self.path.parent == RECORDED

    @property
    def is_outside(self) -> bool:
        """Whether something other than goviz trained it."""
        return self.first_config.is_outside

    @property
    def provenance(self) -> str:
        """Of a run from outside, to begin a refusal with."""
        source = "saved embeddings" if self.first_config.is_imported else "a training loop of your own"
        return f"Run {self.id} comes from {source}"

    @cached_property
    def about(self) -> About:
        stored = read_json(self.path / "run.json")
        with self._interpreting("run.json"):
            about = upgraded_run(stored)
            return About(about["created"], about["origin"], about["sweep"], Config.from_json(about["config"]))

    @property
    def first_config(self) -> Config:
        return self.about.config

    def config(self, step: int | None = None) -> Config:
        """The config in force at `step`, by default the latest."""
        step = self.stored_status().step if step is None else step
        return self.first_config.after(change for change in self.changes() if change.step <= step)

    def config_of(self, frame: Frame) -> Config:
        """The config that a frame's forces are of. Its step cannot tell: a paused run is tuned and drawn again."""
        before, after = self.config(frame.step - 1), self.config(frame.step)
        if not frame.settings:  # as in format 1, where only the timeline's frames come before their step's changes
            return before if self.frame_path(frame.step).exists() else after
        config = after if after.loss == frame.settings["loss"] else before
        return config.after(Change(0, name, value) for name, value in frame.settings.items() if name != "loss")

    def changes(self) -> list[Change]:
        """The tuning history in order. In a fork or a replay, the later changes are still to come."""
        first, stored = self.first_config, read_bytes(self.path / "changes.json")
        with self._interpreting("changes.json"):
            changes = _parsed_changes(stored)
            first.after(change for change in changes if change.name == "loss")  # refuses one that is unknown here
            return list(changes)

    def metrics(self) -> Metrics:
        stored = read_json(self.path / "metrics.json")
        with reading(self.path / "metrics.json"):
            return {"batches": stored["batches"], "epochs": stored["epochs"]}

    def stored_status(self) -> Status:
        with reading(self.path / "status.json"):
            return Status(**read_json(self.path / "status.json"))

    def status(self) -> Status:
        """The stored status, unless that says `running` and nobody is writing the run."""
        status = self.stored_status()
        if status.state is State.RUNNING and not self.has_writer():
            status = self.stored_status()  # the writer may have finished properly since the first look
            if status.state is State.RUNNING:
                full = shutil.disk_usage(self.path).free < NEARLY_FULL_BYTES  # then it could not even say so
                reason = "No space left on device." if full else "The training process ended without warning."
                return replace(status, state=State.FAILED, message=f"{reason} Finished epochs are safe.")
        return status

    def name_and_status(self) -> tuple[str, Status]:
        """Never raises, so that one bad folder cannot hide the others."""
        try:
            title = self.config().title
            return self.given_name or title, self.status()
        except GovizError as error:
            return str(error), Status(State.UNREADABLE, str(error))

    @property
    def state(self) -> State:
        return self.name_and_status()[1].state

    def file_names(self, split: str) -> list[str]:
        """Each image's file, relative to the data set's folder. Empty where the images did not come from files."""
        if not self.file_names_path.exists():
            return []
        with reading(self.file_names_path):
            names = json.loads(gzip.decompress(read_bytes(self.file_names_path)))
            return names.get(split, [])

    def frame_steps(self) -> list[int]:
        return numbered(self.path / "frames", ".npz")

    def frame_path(self, step: int | None) -> Path:
        """A frame of the timeline or, for None, the newest picture: the live one where the run has gone on since."""
        if step is None:
            if self.live_path.exists() and not self._ends_on_the_timeline():
                return self.live_path
            if not (steps := self.frame_steps()):
                raise GovizError(f"Run {self.id} has no frame yet.")
            step = steps[-1]
        return self.path / "frames" / f"{step:08d}.npz"

    def frame(self, step: int | None = None) -> Frame:
        return Frame.read(self.frame_path(step))

    def last_epoch_frame(self) -> Frame:
        status = self.status()
        if not status.epochs_done:
            raise GovizError(f"Run {self.id} has not finished an epoch yet.")
        return self.frame(status.epochs_done * status.steps_per_epoch)

    def checkpoint_steps(self) -> list[int]:
        return numbered(self.path / "checkpoints", ".safetensors")

    def checkpoint_path(self, step: int) -> Path:
        return self.path / "checkpoints" / f"{step:08d}.safetensors"

    def stamp(self) -> str:
        """Changes with each new picture or state."""
        times = []
        for path in (self.live_path, self.path / "frames"):
            with suppress(OSError):
                times.append(path.stat().st_mtime_ns)
        return f"{self.stored_status().state} {sum(times)}"

    def has_writer(self) -> bool:
        try:
            with FileLock(self.lock_path, blocking=False):
                return False
        except OSError as error:  # anything but a timeout is a folder that cannot be written
            return isinstance(error, Timeout)

    @property
    def live_path(self) -> Path:
        return self.path / "live.npz"

    @property
    def live_weights_path(self) -> Path:
        return self.path / "live.safetensors"

    @property
    def body_path(self) -> Path:
        return self.path / BODY_FILE

    @property
    def lock_path(self) -> Path:
        return self.path / "writer.lock"

    @property
    def log_path(self) -> Path:
        return self.path / "log.txt"

    @property
    def file_names_path(self) -> Path:
        return self.path / "files.json.gz"

    def _ends_on_the_timeline(self) -> bool:
        """A live frame is then one that a reader kept the writer from removing."""
        status = self.stored_status()
        return status.state is State.FINISHED and self.frame_path(status.step).exists()

    @contextmanager
    def _interpreting(self, name: str) -> Iterator[None]:
        with reading(self.path / name):
            try:
                yield
            except GovizError as error:
                raise GovizError(f"Run {self.id} cannot be opened. {error}") from error
