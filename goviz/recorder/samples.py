"""A fixed sample of a user's data, read once, without touching their loader."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves
from torch.utils.data import DataLoader, IterableDataset, Subset, default_collate

from goviz import GovizError
from goviz.datasets import Split
from goviz.outside import MOST_CLASSES
from goviz.outside.images import thumbnails_of

LOT = 50  # points that go through the model at a time, unless the loader's batches are smaller
MOST_BYTES = 500_000_000  # of inputs that are kept
LABEL_KEYS = ("label", "labels", "target", "targets", "y")
KINDS = "a DataLoader, a Dataset, or a pair (inputs, labels) of tensors or arrays"


@dataclass
class Lot:
    ids: np.ndarray  # rows of the data
    inputs: Any  # for the model: one argument, or a mapping of named ones
    labels: np.ndarray


def sample_of(data: Any, what: str, most: int, model: torch.nn.Module) -> list[Lot]:
    """In a shuffled order, so that the first few lots are a fair sample too. `what` names the data in errors."""
    lots, size = [], 0
    for ids, batch in _batches(data, what, most):
        inputs, labels = _inputs_and_labels(batch, what, model)
        lots.append(Lot(ids, inputs, class_numbers(labels, f"{what}'s labels").cpu().numpy().astype(np.int64)))
        if len(lots[-1].labels) != len(ids):
            raise GovizError(f"A batch of {len(ids)} from {what} has {len(lots[-1].labels)} labels. Each needs one.")
        if (size := size + sum(getattr(leaf, "nbytes", 0) for leaf in tree_leaves(inputs))) > MOST_BYTES:
            break
    labels = np.concatenate([lot.labels for lot in lots] or [np.zeros(0)])
    if (labels >= 0).sum() < 2:
        raise GovizError(f"{what} must have at least two labelled points.")
    if labels.max() >= MOST_CLASSES:
        raise GovizError(
            f"{what} has the label {labels.max():,}. Number the classes from 0, up to {MOST_CLASSES - 1:,}."
        )
    return lots


def class_numbers(labels: Any, what: str) -> Tensor:
    """(N,), on their own device. One-hot or soft labels give their largest."""
    try:
        numbers = torch.as_tensor(labels).detach()
    except (TypeError, ValueError, RuntimeError):
        raise GovizError(f"{what} must be class numbers; not {str(labels)[:60]}. Give names as class_names.") from None
    if numbers.ndim == 2:
        numbers = numbers[:, 0] if numbers.shape[1] == 1 else numbers.float().argmax(1)
    if numbers.ndim != 1 or (numbers.is_floating_point() and (numbers != numbers.round()).any()):
        raise GovizError(f"{what} must be one whole number a point; not {numbers.dtype} of {tuple(numbers.shape)}.")
    return numbers.long()


def is_in_memory(data: Any) -> bool:
    return isinstance(data, tuple | list) and len(data) == 2 and all(hasattr(each, "shape") for each in data)


def class_names_of(data: Any) -> list[str]:
    """As torchvision's data sets give them."""
    while isinstance(data, DataLoader | Subset):
        data = data.dataset
    names = getattr(data, "classes", ())
    return list(names) if isinstance(names, list) and all(isinstance(name, str) for name in names) else []


def split_of(lots: Sequence[Lot]) -> Split:
    """Inputs of (N, channels, height, width) are taken for images. Any others have no pixels."""
    ids, labels = (np.concatenate([getattr(lot, name) for lot in lots]) for name in ("ids", "labels"))
    pixels = np.zeros((len(ids), 0, 0, 1), np.uint8)
    if all(isinstance(lot.inputs, Tensor) and lot.inputs.ndim == 4 for lot in lots):
        arrays = [(lot.inputs.float() if lot.inputs.is_floating_point() else lot.inputs).cpu().numpy() for lot in lots]
        is_channels_last = arrays[0].shape[3] in (1, 3) and arrays[0].shape[1] > 4
        pixels = thumbnails_of(arrays if is_channels_last else [np.moveaxis(each, 1, 3) for each in arrays])
    order = ids.argsort()
    return Split(pixels[order], labels[order], sampled=ids[order])


def _batches(data: Any, what: str, most: int) -> Iterator[tuple[np.ndarray, Any]]:
    if is_in_memory(data):
        if len(data[0]) != len(data[1]):
            raise GovizError(f"{what} has {len(data[0]):,} inputs, but {len(data[1]):,} labels.")
        for ids in _shuffled(np.arange(len(data[0])), most, LOT):
            yield ids, [each[ids] if isinstance(each, Tensor) else np.asarray(each)[ids] for each in data]
        return
    dataset, collate, lot, rows = data, default_collate, LOT, None
    if isinstance(data, DataLoader):
        if data.batch_sampler is None:
            raise GovizError(f"{what} is a DataLoader with batch_size=None. Give a Dataset of single points.")
        dataset, collate, lot = data.dataset, data.collate_fn, min(LOT, data.batch_size or LOT)
        sampler = getattr(data.batch_sampler, "sampler", None)  # which may be all that splits one data set in two
        rows = sampler if isinstance(sampler, Sequence | np.ndarray | Tensor) else getattr(sampler, "indices", None)
    if isinstance(dataset, IterableDataset):
        if iter(dataset) is iter(dataset):
            raise GovizError(f"{what} can be read only once, so reading it would take points from your loop.")
        items, start = islice(dataset, most), 0
        while some_items := list(islice(items, lot)):
            yield start + np.arange(len(some_items)), collate(some_items)
            start += len(some_items)
    elif hasattr(dataset, "__getitem__") and hasattr(dataset, "__len__") and not hasattr(dataset, "dtype"):
        for ids in _shuffled(np.arange(len(dataset)) if rows is None else np.unique(rows), most, lot):
            yield ids, collate([dataset[row] for row in ids.tolist()])
    else:
        raise GovizError(f"{what} must be {KINDS}; not {type(data).__name__}.")


def _shuffled(rows: np.ndarray, most: int, lot: int) -> list[np.ndarray]:
    chosen = np.random.default_rng(0).permutation(rows)[:most]
    return [chosen[start : start + lot] for start in range(0, len(chosen), lot)]


def _inputs_and_labels(batch: Any, what: str, model: torch.nn.Module) -> tuple[Any, Any]:
    if isinstance(batch, Mapping) and (key := next((key for key in LABEL_KEYS if key in batch), None)):
        taken = inspect.signature(model.forward).parameters
        others = {name: value for name, value in batch.items() if name != key}
        by_name = {name: value for name, value in others.items() if name in taken}
        first = next(iter(others.values()), None)
        return by_name or first, batch[key]
    if not isinstance(batch, tuple | list) or len(batch) < 2:
        raise GovizError(f"Each item of {what} must be (input, label), or a dict with one of {', '.join(LABEL_KEYS)}.")
    inputs, labels, *_ = batch
    return torch.as_tensor(inputs) if isinstance(inputs, np.ndarray) else inputs, labels
