"""What a user's loop calls."""

import weakref
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

import sklearn.metrics
import sklearn.neighbors  # noqa: F401 - a frame taken as the program ends could no longer import these
from torch import Tensor, nn
from torch.utils.data import DataLoader

from goviz import GovizError
from goviz.config import Config
from goviz.config.cards import Card
from goviz.config.defaults import OWN_LOOP
from goviz.config.hyperparameters import Hyperparameter
from goviz.losses import Loss
from goviz.outside.images import stored_identity
from goviz.recorder.following import Follower
from goviz.recorder.framing import AskingTheLoss, Framer, HearingTheLoop
from goviz.recorder.recording import Recording
from goviz.recorder.samples import KINDS, class_names_of, is_in_memory, sample_of, split_of
from goviz.recorder.viewing import Viewer, leaving_no_trace, unwrapped
from goviz.runs.store import checked_name, create_run, rename_run
from goviz.training.cadence import WHOLE
from goviz.training.device import describe_environment

POINTS_IN_MEMORY, POINTS_TO_LOAD = 10_000, 2000
MOST = 10**8 - 1  # steps, which a frame's file name has eight digits for


class Recorder:
    """Records a training loop as a run, and leaves its results as they would have been. docs/own-loops.md has more.

    `train` and `test` are each a DataLoader, a Dataset, or (inputs, labels). `layer` is where the features are: a
    module, its name, or their place among the model's outputs. `points` is how many of the test's are shown.
    `classifier` is whether the model's output is logits; by default, the loss's gradient tells.
    The run ends with a `with` block, at `close`, or when the program does.
    """

    def __init__(
        self,
        network: nn.Module,
        loss: Any = None,
        train: Any = None,
        test: Any = None,
        steps_per_epoch: int | None = None,
        epochs: int | None = None,
        class_names: Sequence[str] = (),
        *,
        layer: str | int | nn.Module | None = None,
        name: str = "",
        points: int | None = None,
        classifier: bool | None = None,
    ) -> None:
        if not isinstance(network, nn.Module):
            raise GovizError(f"The model must be a torch.nn.Module; not {type(network).__name__}.")
        if test is None or not (loss is None or callable(loss)):
            raise GovizError(f"Call it as Recorder(model, train=…, test=…), where each is {KINDS}.")
        model, name = unwrapped(network), name and checked_name(name)
        steps_per_epoch = _whole("steps_per_epoch", _steps_in(train) if steps_per_epoch is None else steps_per_epoch)
        epochs = 0 if epochs is None else _whole("epochs", epochs)
        most = _whole("points", points or (POINTS_IN_MEMORY if is_in_memory(test) else POINTS_TO_LOAD))
        asks_the_loss = isinstance(loss, Loss) and train is not None
        with leaving_no_trace(model):  # a data set's transforms draw random numbers
            test_lots = sample_of(test, "test", most, model)
            train_lots = sample_of(train, "train", WHOLE.train, model) if asks_the_loss else []
        names = [str(each) for each in class_names] or class_names_of(test)
        classes = 1 + max(int(lot.labels.max()) for lot in test_lots + train_lots)
        if len(class_names) and len(names) < classes:
            raise GovizError(f"There is a label {classes - 1}, but class_names has only {len(names)} names.")
        names += map(str, range(len(names), classes))

        viewer = Viewer(model, layer, len(names))
        if asks_the_loss:
            framer: Framer = AskingTheLoss(viewer, test_lots, len(names), loss, train_lots)
            card = Card.of(type(loss))
        else:
            framer = HearingTheLoop(viewer, test_lots, len(names), steps_per_epoch, classifier)
            of_the_loss = "" if loss is None else getattr(loss, "__name__", type(loss).__name__)
            card = Card.named(of_the_loss or type(model).__name__, of_the_loss)
        try:
            values = {knob: getattr(loss, knob) for knob in card.hyperparameters}
            values = {knob: value if isinstance(value, str) else float(value) for knob, value in values.items()}
            config = Config.outside(OWN_LOOP, card, framer.first.features.shape[1], epochs, **values)
            images = stored_identity(names, split_of(test_lots), split_of(train_lots) if train_lots else None)
            self.run = create_run(config, images=images)
            if name:
                rename_run(self.run, name)
            environment = describe_environment(framer.first.features.device, bf16=False)
            del environment["precision"]  # which is the loop's own affair
            recording = Recording(self.run, framer, names, steps_per_epoch=steps_per_epoch, environment=environment)
        except BaseException:
            framer.close()
            raise
        self._follower = Follower(framer, recording)
        weakref.finalize(self, self._follower.end_unasked)
        if asks_the_loss:
            self._follower.begin()

    def watch(self, loss: Tensor, labels: Any) -> None:
        """Call this for each batch, just before `backward`, with its mean loss before any scaling or dividing."""
        self._follower.watch(loss, labels)

    def step(self, **terms: float | Tensor) -> None:
        """After an optimiser step: the `terms` are drawn as curves. With a goviz loss, it can stand for `watch`."""
        self._follower.step(terms)

    def close(self) -> None:
        self._follower.end(None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: object) -> None:
        self._follower.end(error)


def _steps_in(train: Any) -> int:
    if isinstance(train, DataLoader):
        with suppress(TypeError):  # one over a stream has no length
            return len(train)
    raise GovizError("Give steps_per_epoch, or as train a DataLoader that has a length.")


def _whole(name: str, given: Any) -> int:
    return int(Hyperparameter(name, (1, MOST), whole=True).parse(name, given))
