"""Images on the device. Order, augmentation and label noise follow from the seed and the epoch alone, so every
entrant of a race sees the same batches, and a resumed run sees the ones it would have seen."""

import math
import os
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.utils.data import DataLoader

from goviz import GovizError
from goviz.config import Config
from goviz.datasets import Dataset, Split
from goviz.datasets.decoding import ImageFiles
from goviz.datasets.originals import Inputs
from goviz.datasets.preprocessing import Preprocessing
from goviz.datasets.training_set import training_set
from goviz.training.device import memory_format

INFERENCE_PIXELS = 250 * 28 * 28  # per batch; small enough for the activations to stay in a CPU's cache


class Standardiser:
    """Bytes (N, H, W, C) as floats (N, C, H, W). Left in that memory order, they are channels-last for free."""

    def __init__(self, preprocessing: Preprocessing, device: torch.device) -> None:
        self.mean, self.std = (torch.tensor(each, device=device) for each in (preprocessing.mean, preprocessing.std))
        self.batch_size = inference_batch_size(preprocessing.shape) * (1 if device.type == "cpu" else 8)

    def __call__(self, images: Tensor) -> Tensor:
        floats = ((images.contiguous() - self.mean) / self.std).permute(0, 3, 1, 2)
        if memory_format(images.device) is torch.channels_last:
            return floats
        return floats.clone(memory_format=torch.contiguous_format)  # `contiguous` keeps one channel's odd strides


class Batches:
    def __init__(
        self,
        dataset: Dataset,
        preprocessing: Preprocessing,
        config: Config,
        device: torch.device,
        share: tuple[int, int],
    ) -> None:
        """`share` is this process's rank, and how many there are."""
        self.rank, self.ranks = share
        self.dataset, self.config, self.device = dataset, config, device
        self.train_ids, labels = training_set(dataset, config)
        self.labels = {name: split.labels.astype(np.int64) for name, split in dataset.splits.items()}
        self.labels["train"] = labels
        self.size = min(config.batch_size, len(self.train_ids))
        if self.size % self.ranks or self.size < 2 * self.ranks:
            raise GovizError(
                f"A batch of {self.size} cannot be split into {self.ranks} equal parts of two images or more."
            )
        self.steps_per_epoch = config.steps_per_epoch(len(self.train_ids))
        self.preprocessing, self.standardised = preprocessing, Standardiser(preprocessing, device)

    def training(self, first_step: int) -> Iterator[tuple[Tensor, Tensor]]:
        """Raw images and their plan (label, rows down, columns right, mirrored), from `first_step` on, for ever."""
        epoch, skipped = divmod(first_step, self.steps_per_epoch)
        shift, shape = self.config.shift, (self.steps_per_epoch, self.size)
        per_pass = len(self.train_ids) // self.size * self.size  # so that no batch has an image twice
        while True:
            random = np.random.default_rng([self.config.seed, 1, epoch])
            passes = [random.permutation(self.train_ids)[:per_pass] for _ in range(0, math.prod(shape), per_pass)]
            order = np.concatenate(passes)[: math.prod(shape)].reshape(shape)
            offsets = random.integers(0, 2 * shift + 1, (2, *shape))
            mirrored = random.integers(0, self.config.mirror + 1, shape)
            order, offsets, mirrored = (each[..., self.rank :: self.ranks] for each in (order, offsets, mirrored))
            # (steps, 4, batch), sent to the device once an epoch
            plan = torch.from_numpy(np.stack([self.labels["train"][order], *offsets, mirrored], 1)).to(self.device)
            yield from zip(self._read("train", list(order[skipped:])), plan[skipped:], strict=True)
            epoch, skipped = epoch + 1, 0

    def plain(self, split: str, ids: np.ndarray) -> Iterator[Tensor]:
        size = self.standardised.batch_size
        return map(self.standardised, self._read(split, np.split(ids, range(size, len(ids), size))))

    def _read(self, split: str, id_batches: list[np.ndarray]) -> Iterator[Tensor]:
        if isinstance(files := self.dataset.split(split).images, ImageFiles):
            return _streamed(files, id_batches, self.device)
        return _selected(_resident(self.dataset.split(split), self.device), id_batches)

    def augmented(self, images: Tensor, plan: Tensor) -> Tensor:
        _, down, right, mirrored = plan
        count, height, width, _ = images.shape
        if self.config.mirror:
            images = torch.where(mirrored.bool().view(-1, 1, 1, 1), images.flip(2), images)
        if shift := self.config.shift:
            crops = F.pad(images, (0, 0, shift, shift, shift, shift)).unfold(1, height, 1).unfold(2, width, 1)
            images = crops.permute(0, 1, 2, 4, 5, 3)[torch.arange(count, device=self.device), down, right]
        return self.standardised(images)


class FinetuningBatches(Batches):
    """Images at a pretrained network's size, from their files."""

    def _read(self, split: str, id_batches: list[np.ndarray]) -> Iterator[Tensor]:
        return _streamed(Inputs.of(self.dataset, split, self.preprocessing), id_batches, self.device)


class FrozenBatches(Batches):
    """A frozen body's outputs, in place of the images."""

    def __init__(self, outputs: dict[str, np.ndarray], *arguments: Any) -> None:
        super().__init__(*arguments)
        self.outputs = {split: torch.from_numpy(each).to(self.device) for split, each in outputs.items()}

    def plain(self, split: str, ids: np.ndarray) -> Iterator[Tensor]:
        return self._read(split, [ids])

    def augmented(self, images: Tensor, plan: Tensor) -> Tensor:
        return images

    def _read(self, split: str, id_batches: list[np.ndarray]) -> Iterator[Tensor]:
        return _selected(self.outputs[split], id_batches)


def inference_batch_size(image_shape: tuple[int, ...]) -> int:
    height, width, _ = image_shape
    return max(8, INFERENCE_PIXELS // (height * width))


@lru_cache(maxsize=6)
def _resident(split: Split, device: torch.device) -> Tensor:
    """One copy on the device, shared by the entrants of a race."""
    return torch.from_numpy(np.asarray(split.images)).to(device)


def _selected(rows: Tensor, id_batches: list[np.ndarray]) -> Iterator[Tensor]:
    ids = torch.from_numpy(np.concatenate(id_batches)).to(rows.device)
    return (rows.index_select(0, batch) for batch in ids.split(len(id_batches[0])))


def _streamed(files: ImageFiles | Inputs, id_batches: list[np.ndarray], device: torch.device) -> Iterator[Tensor]:
    """Decoded by other processes, two batches ahead each, so memory does not grow with the data set."""
    workers = min(8, (os.cpu_count() or 1) - 1, len(id_batches) // 8)
    source: Any = files
    # Only pinned memory is kept until a copy that does not block is done (PyTorch issue 189690).
    pinned = device.type == "cuda"
    for images in DataLoader(source, batch_size=None, sampler=id_batches, num_workers=workers, pin_memory=pinned):
        yield images.to(device, non_blocking=pinned)
