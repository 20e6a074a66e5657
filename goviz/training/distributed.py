"""One run over several processes: `torchrun --nproc-per-node 8 -m goviz train …`.

Rank 0 runs the ordinary session, and tells the others every call that changes its trainer. Each rank takes its share
of every batch, and DistributedDataParallel averages the gradients of the network and the loss alike.
"""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import torch
from torch import Tensor, distributed, nn

from goviz import GovizError
from goviz.config import Config
from goviz.datasets import Dataset
from goviz.datasets.cache import is_cached, open_as_in
from goviz.datasets.prepare import prepare
from goviz.runs import loss_files
from goviz.runs.loss_files import LossFile
from goviz.training.trainer import Trainer


class Replica(Trainer):
    def __init__(self, config: Config, dataset: Dataset) -> None:
        super().__init__(config, dataset, share=(distributed.get_rank(), distributed.get_world_size()))

    def wrapped(self, model: nn.Module) -> nn.Module:
        return nn.parallel.DistributedDataParallel(model)


class Leader(Replica):
    def __init__(self, config: Config, dataset: Dataset) -> None:
        _broadcast(("open", config, dataset.key, loss_files.kept(config) if config.own_card else None))
        super().__init__(config, dataset)

    def train_step(self, learning_rate: float) -> dict[str, Tensor]:
        _broadcast(("train_step", learning_rate))
        return super().train_step(learning_rate)

    def retune(self, config: Config) -> None:
        _broadcast(("retune", config))
        super().retune(config)

    def restore(self, state: dict[str, Tensor], step: int) -> None:
        _broadcast(("restore", state, step))
        super().restore(state, step)


@contextmanager
def process_group() -> Iterator[None]:
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    # The others wait while rank 0 prepares a data set or measures an epoch, which can take long.
    distributed.init_process_group(
        "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo", timeout=timedelta(hours=6)
    )
    yield
    if distributed.get_rank() == 0:  # not after an error: torchrun then ends the others
        _broadcast(None)
    distributed.destroy_process_group()


def follow() -> None:
    """What every rank but 0 does, until rank 0 is done."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # rank 0 gets Ctrl-C too, and ends the run in good order
    replica = None
    while message := _broadcast(None):
        name, *arguments = message
        if name == "open":
            replica = _open_replica(*arguments)
        else:
            getattr(replica, name)(*arguments)


def _open_replica(config: Config, images: str, loss_file: LossFile | None) -> Replica:
    """Another machine has a home of its own, and must find the same images for itself."""
    if loss_file:
        loss_files.keep(loss_file)
    dataset = open_as_in(config, images) if is_cached(images) else prepare(config)
    if dataset.key != images:
        raise GovizError(f"The images in {config.dataset} are not the same on every machine.")
    return Replica(config, dataset)


def _broadcast(message: Any) -> Any:
    box = [message]
    distributed.broadcast_object_list(box, device=torch.device("cpu"))
    return box[0]
