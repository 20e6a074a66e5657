"""A trainer writing its run: it takes commands, streams frames and keeps checkpoints."""

import math
import time
from collections import defaultdict
from typing import Any

from goviz.datasets.decoding import ImageFiles
from goviz.datasets.prepare import prepare
from goviz.runs import Run
from goviz.runs.lineage import schedule_start, with_tuning
from goviz.training.cadence import EARLY, LIVE, WHOLE, Cadence
from goviz.training.checkpoints import checkpoint_of, open_trainer
from goviz.training.device import describe_environment
from goviz.training.journal import Journal
from goviz.training.progress import shown_on_the_page
from goviz.training.recipes import learning_rate
from goviz.training.trainer import Trainer

ROWS_PER_EPOCH = 10


class Session:
    """The caller holds the run's writer lock, and calls `advance` until `over`.

    Whatever finds a number that is not finite raises FloatingPointError before it stores anything.
    """

    def __init__(self, run: Run, kind: type[Trainer]) -> None:
        self.run, self.kind, self.changes, self.over = run, kind, run.changes(), False
        self.journal = Journal(run)
        stored = self.journal.status
        with shown_on_the_page(run):
            self.dataset = prepare(run.first_settings, stored.images)
        for folder in ("frames", "checkpoints", "commands"):  # git and some archivers drop empty folders
            (run.path / folder).mkdir(exist_ok=True)
        self._return_to_checkpoint()
        self.steps_per_epoch = self.trainer.batches.steps_per_epoch
        self.sums: dict[str, Any] = defaultdict(float)
        # A paused run is also opened just to be tuned, and stays paused unless it is told otherwise.
        self.steps_to_take = 0 if stored.state == "paused" else math.inf
        self.cadence = Cadence(self.steps_per_epoch)
        self.began_at, self.began_step, self.train_seconds = time.perf_counter(), self.step, stored.train_seconds
        self._write_status(
            state="running",
            message="",
            steps_per_epoch=self.steps_per_epoch,
            class_names=self.dataset.class_names,
            images=self.dataset.key,
            environment=describe_environment(self.trainer.device, self.trainer.model.bf16),
        )
        # A CPU has no core to spare, and the loaders of image files fork, which is not safe beside a busy thread.
        streamed = isinstance(self.dataset.train.images, ImageFiles)
        self.journal.overlaps = self.trainer.device.type != "cpu" and not streamed

    @property
    def step(self) -> int:
        return self.trainer.step

    @property
    def last_step(self) -> int:
        return self.trainer.settings["epochs"] * self.steps_per_epoch

    @property
    def epoch(self) -> float:
        return self.step / self.steps_per_epoch

    def advance(self, commanded: bool, stop: bool) -> None:
        """Carry out commands, then take one step and store what is due; or come to rest."""
        started, message = time.perf_counter(), ""
        try:
            with self.trainer.own_stream():
                ending = self._advance(commanded, stop)
                if ending in ("paused", "stopped"):
                    self._store_resting_state()
        except FloatingPointError:
            ending, message = "diverged", self._undo_divergence()
        if ending:
            self.journal.wait()  # the last epoch's writing counts as training time
        self.train_seconds += time.perf_counter() - started
        if ending:
            self.over = True
            self._write_status(state=ending, message=message)
            self.journal.wait()

    def _advance(self, commanded: bool, stop: bool) -> str:
        if not self.step and not self.run.checkpoint_steps():
            self.journal.keep(self.trainer.frame(EARLY))
            self.journal.add_checkpoint(0, checkpoint_of(self.trainer))
        ending = self._take_commands() if commanded else ""
        self._apply_due_changes()
        if self.step >= self.last_step:
            return "finished"
        if stop or ending or not self.steps_to_take:
            return "stopped" if stop else ending or "paused"

        restarted_at = schedule_start(self.changes, self.step)
        rate = learning_rate(self.trainer.settings, self.step, self.steps_per_epoch, restarted_at)
        for name, value in (self.trainer.train_step(rate) | {"steps": 1}).items():
            self.sums[name] += value
        self.steps_to_take -= 1

        if self.step * ROWS_PER_EPOCH % self.steps_per_epoch < ROWS_PER_EPOCH:
            self._log_batches()
        if (due := self.cadence.due(self.step)) is WHOLE:
            self._finish_epoch()
        elif due is EARLY:
            self.journal.keep(self.trainer.frame(EARLY))
        elif due is LIVE:
            self._stream()
        self._apply_due_changes()  # in a replay, they may add epochs at what was the end
        return "finished" if self.step >= self.last_step else ""

    def _take_commands(self) -> str:
        ending = ""
        for path, command in self.run.commands().items():
            match command["action"]:
                case "tune":
                    self._tune(command["values"])
                case "step":
                    ending, self.steps_to_take = "", 1 if math.isinf(self.steps_to_take) else self.steps_to_take + 1
                case "resume":
                    ending, self.steps_to_take = "", math.inf
                case "pause":
                    ending = "paused"
                case "stop":
                    ending = "stopped"
            path.unlink()
        return ending

    def _tune(self, values: dict[str, float]) -> None:
        self._apply_due_changes()
        # A planned change may have replaced the loss since the command was sent.
        wanted = {name: value for name, value in values.items() if name in self.trainer.settings.values}
        self.changes = with_tuning(self.run.first_settings, self.changes, self.step, self.steps_per_epoch, wanted)
        self.run.write_changes(self.changes)
        self._apply_due_changes()
        self._write_status()
        self.journal.wait()  # until the status has this step, only the command tells the page of the new value

    def _apply_due_changes(self) -> None:
        while self.applied < len(self.changes) and self.changes[self.applied].step <= self.step:
            self.trainer.retune(self.trainer.settings.after([self.changes[self.applied]]))
            self.applied += 1

    def _log_batches(self) -> None:
        """Read the sums back from the device, a few times an epoch."""
        if steps := self.sums.pop("steps", 0):
            means = {name: float(self.sums.pop(name)) / steps for name in list(self.sums)}
            if not all(map(math.isfinite, means.values())):
                raise FloatingPointError
            self.journal.add_batches({"step": self.step, "accuracy": means.pop("accuracy"), "terms": means})

    def _stream(self) -> None:
        with self.cadence.streaming():
            if self.run.is_watched():
                self.journal.show(self.trainer.frame(LIVE))
            self._write_status()

    def _finish_epoch(self) -> None:
        frame, checkpoint = self.trainer.frame(WHOLE), checkpoint_of(self.trainer)
        self.journal.wait()  # so that it is never more than an epoch behind
        self.journal.add_epoch(frame)
        self.journal.keep(frame, on_stage=self.step >= self.last_step)
        self.journal.add_checkpoint(self.step, checkpoint)
        self._write_status()  # last: an epoch counts as done only when all of it is on disk

    def _store_resting_state(self) -> None:
        self._log_batches()
        frame = self.trainer.frame(WHOLE)
        if self.step % self.steps_per_epoch:
            self.journal.add_checkpoint(self.step, checkpoint_of(self.trainer))
        self.journal.show(frame)

    def _undo_divergence(self) -> str:
        failed_at = self.step
        self._return_to_checkpoint()
        undone = [change for change in self.changes if self.step < change.step <= failed_at]
        self.run.write_changes([change for change in self.changes if change not in undone])
        return (
            f"Training diverged: its numbers stopped being finite by step {failed_at}. The run is back at its last "
            f"good state, step {self.step}. "
            + "".join(f"Undone: {name} = {value} at step {step}. " for step, name, value in undone[-3:])
            + "Lower the learning rate or the loss's weights, or start again with the gradient cap on."
        )

    def _return_to_checkpoint(self) -> None:
        self.journal.wait()
        self.trainer = open_trainer(self.run, self.dataset, self.kind)
        self.applied = sum(change.step < self.step for change in self.changes)
        self.journal.drop_after(self.step)

    def _write_status(self, **news: Any) -> None:
        taken = self.step - self.began_step
        pace = (time.perf_counter() - self.began_at) / taken if taken >= 10 and not self.over else None
        seconds_left = pace and pace * (self.last_step - self.step)
        self.journal.report(step=self.step, train_seconds=self.train_seconds, seconds_left=seconds_left, **news)
