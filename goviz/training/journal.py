"""What a session adds to its run's folder, written in the order given."""

import threading
from collections.abc import Callable
from concurrent import futures
from dataclasses import replace
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec

from goviz.geometry.measures import measure
from goviz.runs import Run
from goviz.runs.frames import Frame
from goviz.training.checkpoints import write_checkpoint

Arguments = ParamSpec("Arguments")
_MEASURING = threading.Lock()  # scikit-learn swaps the process's warning filters


def in_turn(
    write: Callable[Concatenate["Journal", Arguments], None],
) -> Callable[Concatenate["Journal", Arguments], None]:
    @wraps(write)
    def queued(journal: "Journal", /, *arguments: Arguments.args, **named: Arguments.kwargs) -> None:
        journal.queue(partial(write, journal, *arguments, **named))

    return queued


class Journal:
    """Once it `overlaps`, the writing has a thread of its own, so that a GPU trains on while an epoch is measured.

    After a write has failed nothing more is written, and the next call raises its error.
    """

    def __init__(self, run: Run) -> None:
        self.run, self.status, self.metrics, self.overlaps = run, run.stored_status(), run.metrics(), False
        self._thread = futures.ThreadPoolExecutor(1)
        self._latest: futures.Future[None] = futures.Future()
        self._latest.set_result(None)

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
        """Nothing is written after this, so the run's lock can go."""
        self._thread.shutdown()

    @in_turn
    def report(self, **news: Any) -> None:
        epochs = self.metrics["epochs"]
        accuracy = epochs[-1]["accuracy"] if epochs else None
        self.status = replace(self.status, epochs_done=len(epochs), test_accuracy=accuracy, **news)
        self.run.write_status(self.status)

    @in_turn
    def add_batches(self, row: dict[str, Any]) -> None:
        self.metrics["batches"].append(row)
        self.run.write_metrics(self.metrics)

    @in_turn
    def add_epoch(self, frame: Frame) -> None:
        with _MEASURING:
            self.metrics["epochs"].append({"step": frame.step, **measure(frame.test, frame.train)})
        self.run.write_metrics(self.metrics, durable=True)

    @in_turn
    def keep(self, frame: Frame, on_stage: bool = False) -> None:
        """Add a frame to the timeline. It has more points than the live ones, and would flash if shown among them."""
        frame.write(self.run.frame_path(frame.step), durable=True)
        if on_stage or not self.run.is_watched():
            self.run.live_path.unlink(missing_ok=True)

    @in_turn
    def show(self, frame: Frame) -> None:
        frame.write(self.run.live_path, durable=False)

    @in_turn
    def add_checkpoint(self, step: int, content: bytes) -> None:
        write_checkpoint(self.run, step, self.status.steps_per_epoch, content)

    @in_turn
    def drop_after(self, step: int) -> None:
        """What a killed or diverged worker wrote beyond its last checkpoint."""
        for later in self.run.frame_steps():
            if later > step:
                self.run.frame_path(later).unlink()
        if self.status.step != step:
            self.run.live_path.unlink(missing_ok=True)
        for folder in ("frames", "checkpoints"):
            for scratch in (self.run.path / folder).glob(".*.part"):
                scratch.unlink()
        self.metrics = {kind: [row for row in rows if row["step"] <= step] for kind, rows in self.metrics.items()}
        self.run.write_metrics(self.metrics)
