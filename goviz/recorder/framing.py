"""A user's loop as frames. A goviz loss can be asked about any point; any other shows only in the backward pass."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from torch import Tensor

from goviz import GovizError
from goviz.geometry.forces import stored_forces
from goviz.geometry.measures import measure_frame, measure_test_alone
from goviz.geometry.neighbours import voted
from goviz.losses import Loss
from goviz.outside.points import ANGLES, JUDGING, frame_of, judge_without_classifier, judged
from goviz.phrases import tell
from goviz.recorder.backward import Batches, Listener
from goviz.recorder.samples import Lot
from goviz.recorder.viewing import Seen, Viewer, leaving_no_trace
from goviz.runs.frames import Frame, Points
from goviz.runs.status import Judge
from goviz.runs.watching import Pin
from goviz.training.cadence import Sizes
from goviz.training.capture import capture

# Smaller than goviz's own, since a user's network may be slow: step 0, the timeline's early stops, and live frames.
FIRST, EARLY, LIVE = Sizes(250, 250), Sizes(500, 250), Sizes(250, 125)
PAIR_BATCH = 128  # the company in which a pair loss's forces are found
SAME_LENGTH = 1e-4
OUTPUT_UNTRAINED = "If the model's output is logits after all, pass classifier=True."
NORMALISED = "These features all have one length. To see radii and radial forces, name the layer before that is done."
FROM_BATCHES = "The forces are from your own backward pass, so only the training batches have them."


class Framer:
    def __init__(self, viewer: Viewer, test: list[Lot], classes: int) -> None:
        self.viewer, self.classes, self._test = viewer, classes, test
        self.count = sum(len(lot.ids) for lot in test)
        began_at = time.perf_counter()
        self.first = viewer.seen(_first_lots(test, FIRST.test, "test", ()))  # before any step, for step 0
        self.seconds_per_point = (time.perf_counter() - began_at) / len(self.first.ids)

    def frame(self, step: int, sizes: Sizes, pins: Sequence[Pin]) -> Frame:
        """Raises FloatingPointError rather than make one of numbers that are not finite."""
        raise NotImplementedError

    def measure(self, frame: Frame) -> dict[str, float | None]:
        return measure_frame(frame)

    def about(self) -> dict[str, Any]:
        """For the status."""
        return {}

    def watch(self, loss: Tensor, labels: Tensor) -> None:
        pass

    def is_ready(self) -> bool:
        """For the frame of step 0."""
        return True

    def close(self) -> None:
        pass

    def _test_points(self, step: int, sizes: Sizes, pins: Sequence[Pin]) -> Seen:
        return self.viewer.seen(_first_lots(self._test, sizes.test, "test", pins)) if step else self.first


class AskingTheLoss(Framer):
    def __init__(self, viewer: Viewer, test: list[Lot], classes: int, loss: Loss, train: list[Lot]) -> None:
        super().__init__(viewer, test, classes)
        self._loss, self._train = loss, train

    def frame(self, step: int, sizes: Sizes, pins: Sequence[Pin]) -> Frame:
        test = self._test_points(step, sizes, pins)
        train = self.viewer.seen(_first_lots(self._train, sizes.train, "train", pins))
        with leaving_no_trace(self._loss):
            return capture(step, self._loss, self.classes, test[:3], train[:3], PAIR_BATCH)


class HearingTheLoop(Framer):
    """Its `classes` grow, if the logits or the training labels go further than the test's."""

    def __init__(
        self, viewer: Viewer, test: list[Lot], classes: int, steps_per_epoch: int, classifier: bool | None
    ) -> None:
        super().__init__(viewer, test, classes)
        if classifier and self.first.guesses is None:
            raise GovizError(f"classifier=True, but the model gives no logits of shape (N, {classes}).")
        self._has_classifier, self._is_guessing = classifier, classifier is None  # until a backward pass shows it
        self._listener = Listener(viewer, viewer.head_for(test[0]), most_batches=steps_per_epoch)
        lengths = self.first.features.norm(dim=1)
        self._is_normalised = bool(lengths.std() < SAME_LENGTH * lengths.mean())
        self._lack: str | None = None  # why there are no forces. Empty once there have been some.

    def watch(self, loss: Tensor, labels: Tensor) -> None:
        self._listener.watch(loss, labels)

    def is_ready(self) -> bool:
        if self._has_classifier is None:
            self._has_classifier = self.first.guesses is not None and self._listener.trains_a_classifier()
        if self._lack != "":  # a frozen layer may thaw
            lacked, self._lack = self._lack, self._listener.lack()
            if self._lack and lacked is None:
                tell(f"goviz: This run has no forces. {self._lack}")
        return self._has_classifier is not None

    def close(self) -> None:
        self._listener.close()

    def frame(self, step: int, sizes: Sizes, pins: Sequence[Pin]) -> Frame:
        test = self._test_points(step, sizes, pins)
        if not test.features.square().sum(1).isfinite().all():
            raise FloatingPointError
        features = test.features.cpu().numpy()
        guesses = test.guesses if self._has_classifier else None
        guesses = judged(features, test.labels, self.classes, self._judge) if guesses is None else guesses
        batches = self._listener.batches(features.shape[1])
        if batches and not (self._has_classifier and batches.guesses is not None):
            batches = batches._replace(guesses=voted(batches.features, features, test.labels))
        for labels in (guesses, *((batches.labels, batches.guesses) if batches else ())):
            self.classes = max(self.classes, 1 + int(np.asarray(labels).max()))
        frame = frame_of(step, test.ids, features, test.labels, guesses, self.classes)
        if not batches:
            return frame
        return replace(frame, terms=["loss"], sets={"test": frame.test, "train": _points_of(batches, frame)})

    def measure(self, frame: Frame) -> dict[str, float | None]:
        return measure_test_alone(frame, self._judge)

    def about(self) -> dict[str, Any]:
        if self._lack is None:
            return {"training_points": "batches"}
        note = [JUDGING[self._judge]]
        if self._is_guessing and not self._has_classifier and self.first.guesses is not None:
            note.append(OUTPUT_UNTRAINED)
        note += [ANGLES, f"There are no forces. {self._lack}" if self._lack else FROM_BATCHES]
        if self._is_normalised:
            note.append(NORMALISED)
        points = "none" if self._lack else "batches"
        return {"judge": self._judge, "training_points": points, "note": " ".join(note).strip()}

    @property
    def _judge(self) -> Judge:
        if self._has_classifier:
            return "classifier"
        return judge_without_classifier(self.count, self.first.features.shape[1])


def _points_of(batches: Batches, frame: Frame) -> Points:
    features, forces, labels, guesses = batches
    stored = stored_forces(forces[None], features, labels, frame.class_directions)
    ids = np.arange(len(labels), dtype=np.int32)
    return Points(ids, features, np.asarray(guesses, np.uint16), labels.astype(np.uint16), **stored)


def _first_lots(lots: list[Lot], size: int | None, split: str, pins: Sequence[Pin]) -> list[Lot]:
    """As many as make up that size, and any with a pinned point."""
    pinned = [pin.id for pin in pins if pin.split == split]
    starts = np.cumsum([0, *(len(lot.ids) for lot in lots[:-1])])
    return [
        lot
        for start, lot in zip(starts, lots, strict=True)
        if size is None or start < size or np.isin(pinned, lot.ids).any()
    ]
