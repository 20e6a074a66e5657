"""What to tell the user about an error in training."""

import re
import traceback
from pathlib import Path

import torch

from goviz import GovizError
from goviz.config import Config
from goviz.runs.loss_files import copy_path


def explain(error: Exception, config: Config) -> str:
    if isinstance(error, GovizError):
        # A DataLoader or Ray puts its own traceback, which ends in the error's class, before the text.
        return re.split(r"goviz[\w.]*\.[A-Z]\w+: ", str(error))[-1].strip()
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error):
        return "Training ran out of memory. Close other programs and resume, or use a smaller batch_size or network."
    if place := _place_in_own_loss(error, config):
        return f"Your loss raised {type(error).__name__} at {place}: {error}"
    if isinstance(error, OSError):
        return f"The run could not be written: {error.strerror or error}. Its finished epochs are safe."
    return f"Training failed with {type(error).__name__}: {error}"


def needs_traceback(error: Exception, config: Config) -> bool:
    """Whether this is a bug, the user's or ours, rather than something that `explain` says all about."""
    foreseen = isinstance(error, GovizError | MemoryError | torch.OutOfMemoryError | OSError)
    return not foreseen or bool(_place_in_own_loss(error, config))


def _place_in_own_loss(error: BaseException, config: Config) -> str:
    if not config.own_card:
        return ""
    name = config.shown("loss").rpartition(":")[0]
    frames = traceback.extract_tb((error.__cause__ or error).__traceback__)
    own = [frame for frame in frames if Path(frame.filename).name in (name, copy_path(config.loss_digest).name)]
    return f"line {own[-1].lineno} of {name}" if own else ""
