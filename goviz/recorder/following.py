"""Follows a user's loop from its calls and its optimiser's steps, to its end."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from torch import Tensor
from torch.optim import Optimizer

from goviz import GovizError
from goviz.phrases import tell
from goviz.recorder.framing import Framer
from goviz.recorder.hooks import hear_steps
from goviz.recorder.recording import Recording
from goviz.recorder.samples import class_numbers


class Follower:
    """A step's frame is taken once the optimiser has moved the model or, if it does not, at the next step."""

    def __init__(self, framer: Framer, recording: Recording) -> None:
        self._framer, self._recording = framer, recording
        self._weights = set(map(id, framer.viewer.model.parameters()))
        self._stop_hearing = hear_steps(self._hear_step)
        self._has_watched = self._owes_a_word = False
        self._earlier_error = getattr(sys, "last_value", None)

    def begin(self) -> None:
        with self._guarded():
            self._recording.take_frames()

    def watch(self, loss: Tensor, labels: Any) -> None:
        is_validating = isinstance(loss, Tensor) and loss.is_floating_point() and not loss.requires_grad
        if self._is_open() and not is_validating:
            with self._guarded():
                if not (isinstance(loss, Tensor) and loss.numel() == 1 and loss.is_floating_point()):
                    raise GovizError("watch takes the batch's loss, as a tensor of one number, and then its labels.")
                if self._recording.step:
                    self._recording.take_frames()
                self._framer.watch(loss, class_numbers(labels, "watch's labels"))
                self._recording.add_step({"loss": loss})
                self._has_watched = True

    def step(self, terms: Mapping[str, Tensor | float]) -> None:
        if self._is_open():
            with self._guarded():
                (self._recording.add_terms if self._has_watched else self._recording.add_step)(terms)
                self._recording.take_frames()

    def end(self, error: BaseException | None) -> None:
        if self._recording.is_open:
            with self._guarded():
                self._recording.end(error)
            self._owes_a_word = True

    def end_unasked(self) -> None:
        """When the recorder is dropped, or the program ends. At a prompt, an error may be of anything else."""
        error = getattr(sys, "last_value", None)
        self.end(None if error is self._earlier_error or hasattr(sys, "ps1") else error)

    def _is_open(self) -> bool:
        if self._owes_a_word:
            tell("goviz: This recorder's run has ended, so these steps are not recorded. Make a new recorder.")
            self._owes_a_word = False
        return self._recording.is_open

    def _hear_step(self, optimiser: Optimizer) -> None:
        weights = (weight for group in optimiser.param_groups for weight in group["params"])
        if self._has_watched and self._recording.is_open and any(id(weight) in self._weights for weight in weights):
            with self._guarded():
                self._recording.take_frames()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """Whatever goes wrong ends the recording, and never the user's training."""
        try:
            try:
                with self._recording.timed():
                    yield
            except FloatingPointError:
                tell(f"goviz: {self._recording.diverge()} The recording ends there.")
        except Exception as error:
            self._recording.fail(reason := f"The recorder stopped, and your loop went on. {error}", error)
            tell(f"goviz: {reason}")
        if not self._recording.is_open:
            self._stop_hearing()
            self._framer.close()
