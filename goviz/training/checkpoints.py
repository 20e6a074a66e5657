"""A trainer's state on disk, as safetensors. A checkpoint is from before any change made at its own step."""

import numpy as np
from safetensors import SafetensorError
from safetensors.torch import load, save

from goviz import GovizError
from goviz.datasets import Dataset
from goviz.runs import Run
from goviz.runs.files import replacing
from goviz.training.trainer import Trainer

SMALL_BYTES = 5_000_000  # up to this size every epoch's checkpoint is kept, so that any epoch can be forked


def checkpoint_of(trainer: Trainer) -> bytes:
    state = trainer.state()
    if not all(np.isfinite(tensor.float().numpy()).all() for tensor in state.values()):
        raise FloatingPointError
    return save(state)


def write_checkpoint(run: Run, step: int, steps_per_epoch: int, content: bytes) -> None:
    with replacing(run.checkpoint_path(step), durable=True) as scratch:
        scratch.write_bytes(content)
    for earlier in run.checkpoint_steps()[:-1]:
        if earlier % steps_per_epoch or len(content) > SMALL_BYTES:
            run.checkpoint_path(earlier).unlink()


def open_trainer(run: Run, dataset: Dataset, kind: type[Trainer]) -> Trainer:
    """At the run's last checkpoint, or at its beginning."""
    steps = run.checkpoint_steps()
    if not steps and run.stored_status().epochs_done:  # starting again would overwrite the frames that are left
        raise GovizError(f"Run {run.id} has lost its checkpoints. `goviz replay` trains it again as a new run.")
    trainer = kind(run.settings(max(steps, default=0) - 1), dataset)
    if steps:
        path = run.checkpoint_path(steps[-1])
        try:
            trainer.restore(load(path.read_bytes()), steps[-1])
        except (SafetensorError, RuntimeError, AttributeError) as error:
            raise GovizError(f"{path} cannot be loaded; delete it to resume from the one before. {error}") from error
    return trainer
