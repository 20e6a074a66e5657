"""Where a run has got to."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

NOTABLE_IMBALANCE = 0.01  # between accuracy and balanced accuracy

Judge = Literal["classifier", "k-NN", "nearest mean"]  # what gives a point its predicted class
# A frame's training points: fixed images, or those of a user's latest batches, which alone have forces.
TrainingPoints = Literal["images", "batches", "none"]


class State(StrEnum):
    NEW = "new"
    RUNNING = "running"
    PAUSED = "paused"
    STOPPED = "stopped"
    FINISHED = "finished"
    DIVERGED = "diverged"
    FAILED = "failed"
    # These three are found out, and never stored.
    QUEUED = "queued"
    STARTING = "starting"
    UNREADABLE = "unreadable"

    @property
    def active(self) -> bool:
        """Training, or on its way to a worker."""
        return self in (State.QUEUED, State.STARTING, State.RUNNING)

    @property
    def ended(self) -> bool:
        """Resuming the run as it is would add nothing."""
        return self in (State.FINISHED, State.DIVERGED)

    @property
    def broken(self) -> bool:
        return self in (State.DIVERGED, State.FAILED, State.UNREADABLE)


@dataclass(frozen=True)
class Status:
    state: State = State.NEW
    message: str = ""
    step: int = 0
    steps_per_epoch: int = 1
    epochs_done: int = 0
    test_accuracy: float | None = None  # on the whole test split, at the last finished epoch
    balanced_accuracy: float | None = None  # likewise: the mean of the classes' recalls
    train_seconds: float = 0
    seconds_left: float | None = None
    paced: bool = False  # slowed down, so that it can be watched
    endless: bool = False  # told to keep training past its epochs
    unwatched: bool = False  # paused because it is endless and nobody was watching
    class_names: list[str] = field(default_factory=list)
    unknown_names: list[str] = field(default_factory=list)  # of the classes that are kept out of training
    images: str = ""  # the data set's identity, which is also its key in the cache
    findings: list[str] = field(default_factory=list)  # what was found in a folder of images, and what was left out
    judge: Judge = "classifier"
    training_points: TrainingPoints = "images"
    note: str = ""  # what a run from outside lacks, and why
    device_note: str = ""  # why a GPU that is there was not used
    environment: dict[str, Any] = field(default_factory=dict)  # device, precision, threads and library versions

    def __post_init__(self) -> None:
        object.__setattr__(self, "state", State(self.state))  # JSON gives its text

    @property
    def accuracy_text(self) -> str:
        """With the balanced accuracy beside it, where uneven classes make the two differ."""
        if self.test_accuracy is None:
            return "-"
        if self.balanced_accuracy is None or abs(self.test_accuracy - self.balanced_accuracy) < NOTABLE_IMBALANCE:
            return self.judged(self.test_accuracy)
        return f"{self.judged(self.test_accuracy)} (balanced {self.balanced_accuracy:.2%})"

    def judged(self, accuracy: float) -> str:
        """It says so, if no classifier gave it."""
        return f"{accuracy:.2%}" if self.judge == "classifier" else f"{self.judge} {accuracy:.2%}"
