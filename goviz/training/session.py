"""A trainer steering its run: it takes commands, streams frames and keeps checkpoints."""

import math
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from goviz.datasets.prepare import prepare_for
from goviz.geometry.measures import measure_frame
from goviz.runs import State
from goviz.runs.commands import is_watched, pending
from goviz.runs.files import discard
from goviz.runs.frames import SPLITS
from goviz.runs.lineage import schedule_start, with_tuning
from goviz.runs.permissions import Action
from goviz.runs.writer import RunWriter
from goviz.training.cadence import EARLY, LIVE, ROWS_PER_EPOCH, WHOLE, Cadence
from goviz.training.checkpoints import checkpoint_of, open_trainer
from goviz.training.device import describe_environment
from goviz.training.progress import shown_on_the_page
from goviz.training.recipes import learning_rate
from goviz.training.trainer import Trainer


class Session:
    """The caller calls `advance` until `over`, and then closes the writer.

    Whatever finds a number that is not finite raises FloatingPointError before it stores anything.
    """

    def __init__(self, writer: RunWriter, kind: type[Trainer]) -> None:
        self.writer, self.run, self.kind = writer, writer.run, kind
        self.changes, self.over = self.run.changes(), False
        stored = writer.status
        with shown_on_the_page(writer):
            self.dataset = prepare_for(self.run)
        self._return_to_checkpoint()
        self.steps_per_epoch = self.trainer.batches.steps_per_epoch
        self.sums: dict[str, Any] = defaultdict(float)
        # Steps still to take, or None to train on. A paused run is also opened just to be tuned, and stays paused.
        self.steps_allowed = 0 if stored.state is State.PAUSED else None
        self._obeyed: set[Path] = set()  # commands, whose files a reader may keep from being removed
        self.cadence = Cadence(self.steps_per_epoch)
        self.began_at, self.began_step, self.train_seconds = time.perf_counter(), self.step, stored.train_seconds

        if self.dataset.train.files and not self.run.file_names_path.exists():
            writer.write_file_names({name: self.dataset.split(name).files for name in SPLITS})
        self._report(
            state=State.RUNNING,
            message="",
            steps_per_epoch=self.steps_per_epoch,
            class_names=self.dataset.class_names,
            images=self.dataset.key,
            findings=stored.findings or self.dataset.findings,
            device_note=self.trainer.device_note,
            environment=describe_environment(self.trainer.device, self.trainer.model.bf16),
        )
        # A CPU has no core to spare, and the loaders of image files fork, which is not safe beside a busy thread.
        writer.overlaps = self.trainer.device.type != "cpu" and not self.dataset.streamed

    @property
    def step(self) -> int:
        return self.trainer.step

    @property
    def last_step(self) -> int:
        return self.trainer.config.epochs * self.steps_per_epoch

    @property
    def epoch(self) -> float:
        return self.step / self.steps_per_epoch

    def advance(self, commanded: bool, stop: bool) -> None:
        """Carry out commands, then take one step and store what is due; or come to rest."""
        started, message = time.perf_counter(), ""
        try:
            with self.trainer.own_stream():
                state = self._advance(commanded, stop)
                if state in (State.PAUSED, State.STOPPED):
                    self._store_resting_state()
        except FloatingPointError:
            state, message = State.DIVERGED, self._undo_divergence()
        self.over = state is not State.RUNNING
        if self.over:
            self.writer.wait()  # the last epoch's writing counts as training time
        self.train_seconds += time.perf_counter() - started
        if self.over:
            self._report(state=state, message=message)
            self.writer.wait()

    def _advance(self, commanded: bool, stop: bool) -> State:
        if not self.step and not self.run.checkpoint_steps():
            self.writer.keep(self.trainer.frame(EARLY))
            self.writer.add_checkpoint(0, checkpoint_of(self.trainer))
        state = self._take_commands() if commanded else State.RUNNING
        self._apply_due_changes()
        if self.step >= self.last_step:
            return State.FINISHED
        if stop or state is not State.RUNNING:
            return State.STOPPED if stop else state
        if self.steps_allowed == 0:
            return State.PAUSED

        self._take_step()
        self._apply_due_changes()  # in a replay, they may add epochs at what was the end
        if self.step >= self.last_step:
            state = self._take_commands()  # tuning that came during the last epoch's measuring still counts
        return State.FINISHED if self.step >= self.last_step else state

    def _take_step(self) -> None:
        restarted_at = schedule_start(self.changes, self.step)
        rate = learning_rate(self.trainer.config, self.step, self.steps_per_epoch, restarted_at)
        for name, value in (self.trainer.train_step(rate) | {"steps": 1}).items():
            self.sums[name] += value
        if self.steps_allowed is not None:
            self.steps_allowed -= 1

        if self.step * ROWS_PER_EPOCH % self.steps_per_epoch < ROWS_PER_EPOCH:
            self._log_batches()
        if (due := self.cadence.due(self.step)) is WHOLE:
            self._finish_epoch()
        elif due is EARLY:
            self.writer.keep(self.trainer.frame(EARLY))
        elif due is LIVE:
            self._stream()

    def has_commands(self) -> bool:
        return bool(pending(self.run, self._obeyed))

    def _take_commands(self) -> State:
        """The state that they ask for."""
        state = State.RUNNING
        for command in pending(self.run, self._obeyed):
            match command.action:
                case Action.TUNE:
                    self._tune(command.values)
                case Action.STEP:
                    state, self.steps_allowed = State.RUNNING, (self.steps_allowed or 0) + 1
                case Action.RESUME:
                    state, self.steps_allowed = State.RUNNING, None
                case Action.PAUSE:
                    state = State.PAUSED
                case Action.STOP:
                    state = State.STOPPED
            self._obeyed.add(command.path)
            discard(command.path)
        return state

    def _tune(self, values: dict[str, float]) -> None:
        self._apply_due_changes()
        # A planned change may have replaced the loss since the command was sent.
        wanted = {name: value for name, value in values.items() if name in self.trainer.config.values()}
        self.changes = with_tuning(self.run.first_config, self.changes, self.step, self.steps_per_epoch, wanted)
        self.writer.write_changes(self.changes)
        self._apply_due_changes()
        self._report()
        self.writer.wait()  # until the status has this step, only the command tells the page of the new value

    def _apply_due_changes(self) -> None:
        while self.applied < len(self.changes) and self.changes[self.applied].step <= self.step:
            self.trainer.retune(self.trainer.config.after([self.changes[self.applied]]))
            self.applied += 1

    def _log_batches(self) -> None:
        """Read the sums back from the device, a few times an epoch."""
        if steps := self.sums.pop("steps", 0):
            means = {name: float(self.sums.pop(name)) / steps for name in list(self.sums)}
            if not all(map(math.isfinite, means.values())):
                raise FloatingPointError
            self.writer.add_batches({"step": self.step, "accuracy": means.pop("accuracy"), "terms": means})

    def _stream(self) -> None:
        with self.cadence.streaming():
            if is_watched(self.run):
                self.writer.show(self.trainer.frame(LIVE))
            self._report()

    def _finish_epoch(self) -> None:
        frame, checkpoint = self.trainer.frame(WHOLE), checkpoint_of(self.trainer)
        self.writer.wait()  # so that it is never more than an epoch behind
        self.writer.add_epoch(frame, measure_frame)
        self.writer.keep(frame, on_stage=self.step >= self.last_step)
        self.writer.add_checkpoint(self.step, checkpoint)
        self._report()  # last: an epoch counts as done only when all of it is on disk

    def _store_resting_state(self) -> None:
        self._log_batches()
        frame = self.trainer.frame(WHOLE)
        if self.step % self.steps_per_epoch:
            self.writer.add_checkpoint(self.step, checkpoint_of(self.trainer))
        self.writer.show(frame)

    def _undo_divergence(self) -> str:
        failed_at = self.step
        self._return_to_checkpoint()
        undone = [change for change in self.changes if self.step < change.step <= failed_at]
        self.writer.write_changes([change for change in self.changes if change not in undone])
        message = (
            f"Training diverged: its numbers stopped being finite by step {failed_at}. The run is back at its last "
            f"good state, step {self.step}. "
            + "".join(f"Undone: {name} = {value} at step {step}. " for step, name, value in undone[-3:])
            + "Lower the learning rate or the loss's weights, or start again with the gradient cap on."
        )
        self.writer.log(message)
        return message

    def _return_to_checkpoint(self) -> None:
        self.writer.wait()
        self.trainer = open_trainer(self.run, self.dataset, self.kind)
        self.applied = sum(change.step < self.step for change in self.changes)
        self.writer.drop_after(self.step)

    def _report(self, **news: Any) -> None:
        taken = self.step - self.began_step
        pace = (time.perf_counter() - self.began_at) / taken if taken >= 10 and not self.over else None
        seconds_left = pace and pace * (self.last_step - self.step)
        self.writer.report(step=self.step, train_seconds=self.train_seconds, seconds_left=seconds_left, **news)
