"""A trainer steering its run: it takes commands, streams frames and keeps checkpoints."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from goviz import GovizError
from goviz.datasets.prepare import prepare_for
from goviz.geometry.measures import measure_frame
from goviz.progress import Progress, watched
from goviz.runs import Run, State, bodies
from goviz.runs.commands import Command, pending
from goviz.runs.files import discard
from goviz.runs.frames import Frame
from goviz.runs.lineage import schedule_start, with_length, with_tuning
from goviz.runs.permissions import Action
from goviz.runs.watching import is_attended, is_probed, is_watched, pins_of
from goviz.runs.writer import RunWriter
from goviz.training.cadence import EARLY, LIVE, ROWS_PER_EPOCH, WHOLE, kept_sizes
from goviz.training.checkpoints import checkpoint_of, open_trainer, weights_of
from goviz.training.device import describe_environment
from goviz.training.pace import Pace
from goviz.training.recipes import learning_rate
from goviz.training.trainer import Trainer

# More tends to follow a step or a new value. For this long a paused run stays open, and any other streams smoothly.
LINGER_SECONDS = 1.5


class Standing(NamedTuple):
    """What a race must know of an entrant, which may be in another process."""

    step: int
    last_step: int
    next_step_at: float
    has_moved: bool  # whether this round's step is worth a live frame
    smooth_until: float  # as long as it wants all the frames that it can get


class Session:
    """The caller calls `obey`, `advance` and `stream` until `over`, and then closes the writer.

    Whatever finds a number that is not finite raises FloatingPointError before it stores anything.
    """

    def __init__(self, writer: RunWriter, kind: type[Trainer], is_ending: Callable[[], bool]) -> None:
        """Raises `Stopped` if the run is told to rest, or the process `is_ending`, before it is ready to train."""
        self.writer, self.run, self.kind = writer, writer.run, kind
        self.changes = self.run.changes()
        stored = writer.status
        with watched(self._show_preparation, lambda: is_ending() or self._is_told_to_rest()):
            self.dataset = prepare_for(self.run)
            if self.run.first_config.is_pretrained:
                self._take_weights()
            self._return_to_checkpoint()
        self.steps_per_epoch = self.trainer.batches.steps_per_epoch
        self.pace = Pace(self.run.first_config.epochs * self.steps_per_epoch)

        # What the run has been told. A paused one is also opened just to be tuned or stepped, and stays paused.
        self.state = State.PAUSED if stored.state is State.PAUSED else State.RUNNING
        self.paced, self.endless = stored.paced, stored.endless
        self.over = False
        self.has_moved = False
        self._steps_owed = 0
        self._linger_until = 0.0
        self._tuned_at = -math.inf
        self._is_watched = True
        self._drag = ""  # that made the last change
        self._obeyed: set[Path] = set()  # commands, whose files a reader may keep from being removed
        self._resting_frame: Frame | None = None

        self._sums: dict[str, Any] = defaultdict(float)
        self._train_seconds = stored.train_seconds
        self._timed_from = (time.perf_counter(), self.step)
        self._begin(stored.findings or self.dataset.findings)

    @property
    def step(self) -> int:
        return self.trainer.step

    @property
    def last_step(self) -> int:
        return self.trainer.config.epochs * self.steps_per_epoch

    @property
    def at_end(self) -> bool:
        return self.step >= self.last_step

    @property
    def next_step_at(self) -> float:
        if self._steps_owed:
            return 0
        if self.state is not State.RUNNING:
            return math.inf
        return self.pace.next_step_at if self.paced else 0

    @property
    def standing(self) -> Standing:
        smooth_until = math.inf if self.paced else self._tuned_at + LINGER_SECONDS
        return Standing(
            self.step, self.last_step, self.next_step_at, self.has_moved, smooth_until if self._is_watched else 0
        )

    def has_commands(self) -> bool:
        return bool(pending(self.run, self._obeyed))

    def obey(self, now: float) -> None:
        """Carry out the commands. A run ends here too, so that it never leaves one of them undone."""
        with self._working():
            changes_before = self.changes
            commands = pending(self.run, self._obeyed)
            for command in commands:
                self._carry_out(command, now)
            if self.at_end and self.endless:
                self._give_length(2 * self.trainer.config.epochs)  # so that the history grows ever more slowly
            if self.changes != changes_before:
                self.writer.write_changes(self.changes)
            if commands:  # a run that has been told to rest says so only once that step is stored
                state = State.RUNNING if self.state is State.RUNNING else self.writer.status.state
                self._report(state=state, unwatched=False)
            self.writer.wait()  # until the status has this step, only a command tells the page of its value
            for command in commands:
                self._obeyed.add(command.path)
                discard(command.path)
        if self.at_end and not self.over:
            self._end(State.FINISHED)

    def advance(self, now: float, cores: int) -> None:
        """Take a step if one is due, or come to rest."""
        self.has_moved, self.trainer.cores = False, cores
        with self._working():
            if now >= self.next_step_at:
                self._take_step(now)
            elif self.state is not State.RUNNING:
                self._rest()
                # A sender that still saw the run training has not asked for a worker.
                self.over = now >= self._linger_until and not self.has_commands()

    def stream(self) -> None:
        if self.has_moved:
            with self._working():
                self._is_watched = is_watched(self.run)
                if self._is_watched:
                    if is_probed(self.run):
                        self.writer.show_weights(weights_of(self.trainer))
                    self.writer.show(self.trainer.frame(LIVE, pins_of(self.run)))
                self._report()

    def stop(self) -> None:
        """The process is ending."""
        self._steps_owed, self._linger_until = 0, 0
        if self.state is State.RUNNING:
            self.state = State.STOPPED

    def _show_preparation(self, progress: Progress) -> None:
        self.writer.report(state=State.RUNNING, message=progress.text)

    def _is_told_to_rest(self) -> bool:
        resting, moving = (Action.PAUSE, Action.STOP), (Action.RESUME, Action.STEP)
        told = [command.action for command in pending(self.run) if command.action in (*resting, *moving)]
        return bool(told) and told[-1] in resting

    def _take_weights(self) -> None:
        from goviz.training.pretrained import with_weights

        bodies.recover(self.run)
        if (config := with_weights(self.run.first_config)) != self.run.first_config:  # the page cannot bind them
            self.writer.amend_about(config=config)
            self.run = Run(self.run.path)
        bodies.give(self.run)

    def _begin(self, findings: list[str]) -> None:
        if self.dataset.train.files and not self.run.file_names_path.exists():
            self.writer.write_file_names({name: split.files for name, split in self.dataset.splits.items()})
        self._report(
            state=self.state,
            message="",
            steps_per_epoch=self.steps_per_epoch,
            class_names=self.dataset.class_names,
            unknown_names=self.dataset.unknown_names,
            images=self.dataset.key,
            findings=findings,
            device_note=self.trainer.device_note,
            environment=describe_environment(self.trainer.device, self.trainer.model.bf16),
        )
        with self._working():
            if not self.run.checkpoint_steps():
                self.writer.keep(self.trainer.frame(EARLY))
                self.writer.add_checkpoint(0, checkpoint_of(self.trainer))
            self._apply_due_changes()
        # A CPU has no core to spare, and the loaders of image files fork, which is not safe beside a busy thread.
        reads_files = self.dataset.streamed or self.trainer.config.finetune
        self.writer.overlaps = self.trainer.device.type != "cpu" and not reads_files

    @contextmanager
    def _working(self) -> Iterator[None]:
        began = time.perf_counter()
        try:
            with self.trainer.own_stream():
                yield
        except FloatingPointError:
            self._end(State.DIVERGED, self._undo_divergence())
        self._train_seconds += time.perf_counter() - began

    def _carry_out(self, command: Command, now: float) -> None:
        match command.action:
            case Action.TUNE:
                self._tune(command)
                self._tuned_at = now
            case Action.STEP:
                self.state = State.PAUSED
                self._steps_owed += 1
            case Action.RESUME:
                self.state, self._steps_owed = State.RUNNING, 0
            case Action.PAUSE:
                self.state = State.PAUSED
            case Action.STOP:
                self.state, self._steps_owed = State.STOPPED, 0
            case Action.PACE | Action.FULL_SPEED:
                self.paced = command.action is Action.PACE
            case Action.KEEP_TRAINING:
                self.endless = True
            case Action.FINISH:
                self._finish_soon()
        if command.action in (Action.RESUME, Action.PACE, Action.FULL_SPEED):
            self.pace.restart(now)
            self._timed_from = (time.perf_counter(), self.step)
        lingers = self.state is State.PAUSED and command.action in (Action.TUNE, Action.STEP)
        self._linger_until = now + LINGER_SECONDS if lingers else 0

    def _tune(self, command: Command) -> None:
        first = self.run.first_config
        # A planned change may have replaced the loss since the command was sent.
        wanted = {name: value for name, value in command.values.items() if name in self.trainer.config.values()}
        dragging = bool(command.drag) and command.drag == self._drag
        changes = with_tuning(first, self.changes, self.step, self.steps_per_epoch, wanted, dragging)
        if changes != self.changes:
            self.changes, self._drag = changes, command.drag
            self._applied = sum(change.step <= self.step for change in changes)
            self.trainer.retune(first.after(changes[: self._applied]))

    def _finish_soon(self) -> None:
        """With a last whole epoch, in which the learning rate comes down."""
        epochs = max(math.ceil(self.step / self.steps_per_epoch) + 1, self.run.first_config.epochs)
        if self.endless and epochs < self.trainer.config.epochs:
            self._give_length(epochs)
        self.endless = False

    def _give_length(self, epochs: int) -> None:
        self.changes = with_length(self.changes, self.step, epochs)
        self._apply_due_changes()

    def _apply_due_changes(self) -> None:
        while self._applied < len(self.changes) and self.changes[self._applied].step <= self.step:
            self.trainer.retune(self.trainer.config.after([self.changes[self._applied]]))
            self._applied += 1

    def _take_step(self, now: float) -> None:
        restarted_at = schedule_start(self.changes, self.step)
        rate = learning_rate(self.trainer.config, self.step, self.steps_per_epoch, restarted_at)
        for name, value in (self.trainer.train_step(rate) | {"steps": 1}).items():
            self._sums[name] += value
        self._steps_owed = max(0, self._steps_owed - 1)
        if self.paced:
            self.pace.count_step(now)

        if self.step * ROWS_PER_EPOCH % self.steps_per_epoch < ROWS_PER_EPOCH:
            self._log_batches()
        if (sizes := kept_sizes(self.step, self.steps_per_epoch)) is WHOLE:
            self._finish_epoch()
        elif sizes and not self.trainer.config.finetune:  # there, these frames would take as long as the first epoch
            self.writer.keep(self.trainer.frame(sizes))
        self.has_moved = sizes is not WHOLE and self.state is State.RUNNING
        self._apply_due_changes()  # in a replay, they may add epochs at what was the end

    def _log_batches(self) -> None:
        """Read the sums back from the device, a few times an epoch."""
        if steps := self._sums.pop("steps", 0):
            means = {name: float(self._sums.pop(name)) / steps for name in list(self._sums)}
            if not all(map(math.isfinite, means.values())):
                raise FloatingPointError
            self.writer.add_batches({"step": self.step, "accuracy": means.pop("accuracy"), "terms": means})

    def _finish_epoch(self) -> None:
        frame, checkpoint = self.trainer.frame(WHOLE), checkpoint_of(self.trainer)
        self.writer.wait()  # so that it is never more than an epoch behind
        self.writer.add_epoch(frame, measure_frame)
        self.writer.keep(frame, on_stage=self.at_end and not self.endless)
        self.writer.add_checkpoint(self.step, checkpoint)
        self._report()  # after those: an epoch counts as done only when all of it is on disk

        planned_epochs = self.run.first_config.epochs
        if self.endless and self.step > planned_epochs * self.steps_per_epoch:
            self.writer.thin_out(planned_epochs)
            if self.state is State.RUNNING and not is_attended(self.run):
                self.state = State.PAUSED
                self._report(unwatched=True)

    def _rest(self) -> None:
        """Store this step, and its whole picture under the values in force."""
        shown = self._resting_frame
        if not (shown and shown.step == self.step and shown.settings == self.trainer.config.live_settings):
            self._log_batches()
            self._resting_frame = self._whole_frame()
            if self.step not in self.run.checkpoint_steps():
                self.writer.add_checkpoint(self.step, checkpoint_of(self.trainer))
            self.writer.show(self._resting_frame)
        elif self.writer.status.state is self.state:
            return
        self._report(state=self.state)
        self.writer.wait()

    def _whole_frame(self) -> Frame:
        """Features that are known already need only their forces found again, which keeps up with a slider."""
        with suppress(GovizError):  # the stored one cannot be read
            known = self._resting_frame or self.run.frame()
            if known.step == self.step and self.trainer.is_whole(known):
                return self.trainer.with_new_forces(known)
        return self.trainer.frame(WHOLE)

    def _end(self, state: State, message: str = "") -> None:
        self.state, self.over = state, True
        self._report(state=state, message=message)
        self.writer.wait()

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
        self._applied = sum(change.step < self.step for change in self.changes)
        self.writer.drop_after(self.step)

    def _report(self, **news: Any) -> None:
        since, first_step = self._timed_from
        seconds_left = None
        if self.state is State.RUNNING and not self.endless and (taken := self.step - first_step) >= 10:
            seconds_left = (time.perf_counter() - since) / taken * (self.last_step - self.step)
        progress = {"step": self.step, "train_seconds": self._train_seconds, "seconds_left": seconds_left}
        self.writer.report(paced=self.paced, endless=self.endless, **progress, **news)
