"""The one writer of a run's folder, for goviz's trainer, a user's own loop and a fork alike."""

import gzip
import json
import logging
import math
import shutil
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent import futures
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial, wraps
from io import StringIO
from itertools import filterfalse
from typing import Any, Concatenate, ParamSpec, Self

from filelock import FileLock, Timeout

from goviz import GovizError
from goviz.config import Change
from goviz.runs import history
from goviz.runs.files import SCRATCH_PATTERN, discard, remove, write_bytes, write_json
from goviz.runs.frames import Frame
from goviz.runs.migrations import FORMAT
from goviz.runs.permissions import being_trained
from goviz.runs.run import About, Run, step_of_projection
from goviz.runs.status import State, Status
from goviz.runs.watching import is_watched

SMALL_CHECKPOINT_BYTES = 5_000_000  # up to this size every epoch's is kept, so that any epoch can be forked
MOST_EXTRA_EPOCHS = 32  # that are kept of a run that trains on without end

Arguments = ParamSpec("Arguments")
Measure = Callable[[Frame], Mapping[str, float | None]]
_MEASURING = threading.Lock()  # scikit-learn swaps the process's warning filters


def in_turn(
    write: Callable[Concatenate["RunWriter", Arguments], None],
) -> Callable[Concatenate["RunWriter", Arguments], None]:
    @wraps(write)
    def queued(writer: "RunWriter", /, *arguments: Arguments.args, **named: Arguments.kwargs) -> None:
        writer.queue(partial(write, writer, *arguments, **named))

    return queued


def lock(run: Run) -> FileLock:
    """Acquired."""
    held = FileLock(run.lock_path, thread_local=False)
    try:
        held.acquire(timeout=1)  # a reader's `has_writer` holds it for an instant
    except Timeout:
        raise GovizError(being_trained(run)) from None
    return held


def write_about(run: Run, about: About) -> None:
    stored = {"format": FORMAT, **about._asdict(), "config": about.config.to_json()}
    write_json(run.path / "run.json", stored, durable=True)


class RunWriter:
    """Holds the run's lock until it is closed, and writes in the order given. It refuses a finished run.

    Once it `overlaps`, the writing has a thread of its own, so that a GPU trains on while an epoch is measured.
    After a write has failed nothing more is written, and the next call raises its error.
    """

    def __init__(self, run: Run) -> None:
        run.changes()  # refuses a newer format, or a deleted run, before anything is written
        self.run, self.overlaps = run, False
        self._lock = lock(run)
        try:
            self.status: Status = run.stored_status()
            self.metrics = run.metrics()
            if self.status.state is State.FINISHED:
                raise GovizError(f"Run {run.id} has finished, and never changes.")
            for folder in ("frames", "checkpoints", "commands"):  # git and some archivers drop empty folders
                (run.path / folder).mkdir(exist_ok=True)
        except BaseException:
            self._lock.release()
            raise
        self._thread = futures.ThreadPoolExecutor(1)
        self._latest: futures.Future[None] = futures.Future()
        self._latest.set_result(None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def queue(self, job: Callable[[], None]) -> None:
        if (previous := self._latest).done():
            previous.result()

        def follow() -> None:
            previous.result()
            job()

        if self.overlaps:
            self._latest = self._thread.submit(follow)
        else:
            job()

    def wait(self) -> None:
        self._latest.result()

    def close(self) -> None:
        self._thread.shutdown()
        with suppress(OSError):
            discard(self.run.live_weights_path)
        self._lock.release()

    def fail(self, reason: str, error: BaseException | None = None) -> None:
        """The last write. It raises nothing, since the failure may be that the folder is gone or the disk is full."""
        self._thread.shutdown()
        with suppress(OSError, GovizError):
            discard(self.run.live_path)  # makes room, on a full disk, to say so
            self._write_status(replace(self.run.stored_status(), state=State.FAILED, message=reason, seconds_left=None))
        self.log(reason, error)

    def log(self, message: str, error: BaseException | None = None) -> None:
        """Add to the run's own log, with the error's traceback."""
        logger = logging.Logger(f"goviz.{self.run.id}")  # unregistered: a user's own logging must not get or mute it
        # Not a FileHandler, which would print a traceback of its own on a full disk.
        logger.addHandler(handler := logging.StreamHandler(entry := StringIO()))
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        logger.error(message, exc_info=error)
        with suppress(OSError), self.run.log_path.open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(entry.getvalue())

    @in_turn
    def report(self, **news: Any) -> None:
        """Write the status, with these fields changed. An epoch counts as done once a step after it is reported."""
        if "step" in news:
            epochs = self.metrics["epochs"]
            last = epochs[-1] if epochs else {}
            news |= {"test_accuracy": last.get("accuracy"), "balanced_accuracy": last.get("balanced_accuracy")}
            news["epochs_done"] = last.get("step", 0) // news.get("steps_per_epoch", self.status.steps_per_epoch)
        self._write_status(replace(self.status, **news))

    @in_turn
    def amend_about(self, **fields: Any) -> None:
        """A `Run` that has read run.json already does not see this."""
        write_about(self.run, self.run.about._replace(**fields))

    @in_turn
    def write_changes(self, changes: Sequence[Change]) -> None:
        write_json(self.run.path / "changes.json", history.to_json(changes), durable=True)

    @in_turn
    def write_file_names(self, names: Mapping[str, Sequence[str]]) -> None:
        write_bytes(self.run.file_names_path, gzip.compress(json.dumps(names).encode(), 1), durable=True)

    @in_turn
    def add_batches(self, row: dict[str, Any]) -> None:
        self.metrics["batches"].append(row)
        with suppress(PermissionError):  # a reader holds the file, and the next write has this row too
            write_json(self.run.path / "metrics.json", self.metrics)

    @in_turn
    def add_epoch(self, frame: Frame, measure: Measure) -> None:
        with _MEASURING:
            self.metrics["epochs"].append({"step": frame.step, **measure(frame)})
        self._write_metrics()

    @in_turn
    def keep(self, frame: Frame, on_stage: bool = False) -> None:
        """Add a frame to the timeline. It has more points than the live ones, and would flash if shown among them."""
        frame.write(self.run.frame_path(frame.step), durable=True)
        if on_stage or not is_watched(self.run):
            discard(self.run.live_path)

    @in_turn
    def show(self, frame: Frame) -> None:
        with suppress(PermissionError):  # a reader holds the last one, and another will follow
            frame.write(self.run.live_path, durable=False)

    @in_turn
    def show_weights(self, content: bytes) -> None:
        """Those of the live frame that comes next."""
        with suppress(PermissionError):
            write_bytes(self.run.live_weights_path, content)

    @in_turn
    def add_checkpoint(self, step: int, content: bytes) -> None:
        write_bytes(self.run.checkpoint_path(step), content, durable=True)
        # A sweep or a ranking makes heads by the dozen, and each trains again in a second.
        is_one_of_many = self.run.about.sweep and self.run.first_config.is_frozen
        for earlier in self.run.checkpoint_steps()[:-1]:
            if earlier % self.status.steps_per_epoch or len(content) > SMALL_CHECKPOINT_BYTES or is_one_of_many:
                discard(self.run.checkpoint_path(earlier))

    @in_turn
    def thin_out(self, planned_epochs: int) -> None:
        """Past the planned epochs, keep the last and every second, then every fourth, and so on."""
        last, steps_per_epoch = self.status.epochs_done, self.status.steps_per_epoch
        stride = 2 ** max(0, math.ceil(math.log2(last / MOST_EXTRA_EPOCHS)))

        def is_kept(step: int) -> bool:
            epoch = math.ceil(step / steps_per_epoch)
            return epoch <= planned_epochs or epoch >= last or epoch % stride == 0

        self.metrics = {kind: [row for row in rows if is_kept(row["step"])] for kind, rows in self.metrics.items()}
        self._write_metrics()
        for step in filterfalse(is_kept, self.run.frame_steps()):
            discard(self.run.frame_path(step))
            discard(self.run.checkpoint_path(step))
        for path in (self.run.path / "projections").glob("*.npz"):
            if not is_kept(step_of_projection(path)):
                discard(path)

    @in_turn
    def drop_after(self, step: int) -> None:
        """What a killed or diverged worker wrote beyond its last checkpoint."""
        for later in self.run.frame_steps():
            if later > step:
                remove(self.run.frame_path(later))
        if self.status.step != step:
            discard(self.run.live_path)
        discard(self.run.live_weights_path)
        for folder in ("frames", "checkpoints"):
            for scratch in (self.run.path / folder).glob(SCRATCH_PATTERN):
                discard(scratch)
        self._cut_metrics(step)

    @in_turn
    def copy_past(self, parent: Run, step: int) -> None:
        """The parent's frames, checkpoints and metrics up to `step`."""
        for kept in parent.frame_steps():
            if kept <= step:
                shutil.copyfile(parent.frame_path(kept), self.run.frame_path(kept))
        for kept in parent.checkpoint_steps():
            if kept <= step:
                shutil.copyfile(parent.checkpoint_path(kept), self.run.checkpoint_path(kept))
        self.metrics = parent.metrics()
        self._cut_metrics(step)

    def _cut_metrics(self, step: int) -> None:
        self.metrics = {kind: [row for row in rows if row["step"] <= step] for kind, rows in self.metrics.items()}
        self._write_metrics()

    def _write_metrics(self) -> None:
        write_json(self.run.path / "metrics.json", self.metrics, durable=True)

    def _write_status(self, status: Status) -> None:
        only_progress = status.state is self.status.state is State.RUNNING
        self.status = status
        try:
            write_json(self.run.path / "status.json", asdict(status), durable=not only_progress)
        except PermissionError:  # a reader holds the file
            if not only_progress:
                raise
