"""A user's model as the recorder sees it: where its features are, and how to run it and leave no trace."""

import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map_only

from goviz import GovizError
from goviz.config.choices import choose
from goviz.outside import MOST_CLASSES, MOST_DIMENSIONS
from goviz.recorder.hooks import hear_modules, hear_outputs
from goviz.recorder.samples import Lot


class Seen(NamedTuple):
    """Labelled points, by ascending id."""

    ids: np.ndarray
    features: Tensor  # (N, D) float32
    labels: np.ndarray
    guesses: np.ndarray | None  # the largest of what may be logits


class Viewer:
    def __init__(self, model: nn.Module, layer: str | int | nn.Module | None, classes: int) -> None:
        self.model, self._classes = model, classes
        self.layer = layer if isinstance(layer, nn.Module) else model
        self._place = layer if isinstance(layer, int) else None  # of the features among the outputs
        if isinstance(layer, str):
            layers = {name: each for name, each in model.named_modules() if name}
            self.layer = layers[choose("layer", layer.removeprefix("module."), layers)]

    def features_in(self, output: Any) -> Tensor:
        """In the layer's output. Of several, the first that is not as wide as there are classes."""
        tensors = _tensors_in(output)
        if self._place is not None and not -len(tensors) <= self._place < len(tensors):
            raise GovizError(f"layer={self._place}, but the model gives {len(tensors)} tensors, counted from 0.")
        if not tensors:
            raise GovizError(f"{type(self.layer).__name__} gives {type(output).__name__}, with no tensor of features.")
        unlike_logits = (each for each in tensors if each.shape[1:] != (self._classes,))
        return next(unlike_logits, tensors[0]) if self._place is None else tensors[self._place]

    def logits_in(self, output: Any) -> Tensor | None:
        """In the model's output. Only the loss's gradient can tell whether they are that."""
        widths = range(1 if self._classes == 2 else self._classes, MOST_CLASSES + 1)
        fitting = [each for each in _tensors_in(output) if each.ndim == 2 and each.shape[1] in widths]
        features = self.features_in(output) if self.layer is self.model else None
        return min(reversed(fitting), key=lambda each: (each.shape[1], each is features), default=None)

    def head_for(self, lot: Lot) -> nn.Module:
        """The innermost module that gives those logits, since a loop may call the model's parts by themselves."""
        outputs: list[tuple[nn.Module, Any]] = []
        stop = hear_modules(lambda module, output: outputs.append((module, output)) if _is_flat(output) else None)
        try:
            with self._evaluating():
                logits = self.logits_in(self._called(lot.inputs)[0])
        finally:
            stop()
        return next((module for module, output in outputs if output is logits), self.model)

    def seen(self, lots: Sequence[Lot]) -> Seen:
        features: list[Tensor] = []
        guesses = []
        with self._evaluating():
            for lot in lots:
                output, heard = self._called(lot.inputs)
                features.append(self._checked(heard, len(lot.ids)))
                if (logits := self.logits_in(output)) is not None:
                    guesses.append(largest_of(logits))
        ids, labels = (np.concatenate([getattr(lot, name) for lot in lots]) for name in ("ids", "labels"))
        rows = np.flatnonzero(labels >= 0)  # torch's losses ignore the label −100
        rows = rows[ids[rows].argsort()]
        guessed = torch.cat(guesses).cpu().numpy()[rows] if guesses else None
        return Seen(ids[rows], torch.cat(features)[rows], labels[rows], guessed)

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        with leaving_no_trace(self.model), torch.no_grad(), torch.autocast(self._weight.device.type, enabled=False):
            yield

    @property
    def _weight(self) -> Tensor:
        return next(chain(self.model.parameters(), self.model.buffers()), torch.zeros(0))

    def _moved(self, tensor: Tensor) -> Tensor:
        """A copy, since a model may change its input in place. NumPy's float64 is seldom what it takes."""
        is_double = tensor.dtype == torch.float64 and self._weight.is_floating_point()
        return tensor.to(self._weight.device, self._weight.dtype if is_double else None, copy=True)

    def _called(self, inputs: Any) -> tuple[Any, list[Tensor]]:
        inputs = tree_map_only(Tensor, self._moved, inputs)
        heard: list[Tensor] = []
        # Copied at once, since the next layer may work in place.
        stop = hear_outputs(
            self.layer, lambda output: heard.append(self.features_in(output).to(torch.float32, copy=True))
        )
        try:
            return self.model(**inputs) if isinstance(inputs, Mapping) else self.model(inputs), heard
        except (RuntimeError, TypeError, ValueError, AttributeError, IndexError) as error:
            raise GovizError(
                f"The model cannot take the inputs as the data give them: {error}. "
                "If your loop changes a batch first, give the recorder data with that done."
            ) from error
        finally:
            stop()

    def _checked(self, heard: list[Tensor], count: int) -> Tensor:
        if len(heard) != 1:
            raise GovizError(
                f"The layer {type(self.layer).__name__} runs {len(heard)} times in a forward pass, and must run once."
            )
        (features,) = heard
        if features.ndim < 2 or len(features) != count or not 2 <= features[0].numel() <= MOST_DIMENSIONS:
            raise GovizError(
                f"{type(self.layer).__name__} gives {tuple(features.shape)} for {count} inputs. Features are 2 to "
                f"{MOST_DIMENSIONS:,} numbers an input: name the layer that gives them with layer=."
            )
        return features.flatten(1)


def largest_of(logits: Tensor) -> Tensor:
    """Each row's place of it. A lone logit is that of the second of two classes."""
    return (logits[:, 0] > 0).long() if logits.shape[1] == 1 else logits.argmax(1)


def unwrapped(model: nn.Module) -> nn.Module:
    """Through a wrapper, a forward pass of one process would wait for the others, or be compiled anew."""
    while isinstance(model, nn.DataParallel | nn.parallel.DistributedDataParallel) or hasattr(model, "_orig_mod"):
        (model,) = model.children()
    if any(map(nn.parameter.is_lazy, model.parameters())):
        raise GovizError("The model has lazy layers. Run a batch through it first, or the recorder would set them up.")
    return model


@contextmanager
def leaving_no_trace(model: nn.Module) -> Iterator[None]:
    """In eval mode. Afterwards the modes, the buffers and the random numbers are as they were."""
    modes = {module: module.training for module in model.modules()}
    buffers = [
        (module, name, each, each.clone()) for module in modes for name, each in module.named_buffers(recurse=False)
    ]
    device = next(model.parameters(), torch.zeros(0)).device
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        for module in modes:
            module.training = False  # not `eval`, in which some modules merge their weights
        with torch.random.fork_rng([device] if device.type != "cpu" else [], device_type=device.type):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        for module, training in modes.items():
            module.training = training
        for module, name, buffer, before in buffers:
            if not torch.equal(buffer, before):
                buffer.data = before  # a backward pass that is still to come would refuse any other way
            if getattr(module, name) is not buffer:
                setattr(module, name, buffer)


def _is_flat(output: Any) -> bool:
    return isinstance(output, Tensor) and output.ndim == 2


def _tensors_in(output: Any) -> list[Tensor]:
    leaves = tree_leaves(dict(output) if isinstance(output, Mapping) else output)
    return [leaf for leaf in leaves if isinstance(leaf, Tensor) and leaf.ndim and leaf.is_floating_point()]
