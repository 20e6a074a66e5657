"""From a config to its loss: a built-in one, or a class in a user's file."""

import sys
from functools import cache
from importlib import import_module
from types import ModuleType

from torch import nn

from goviz import GovizError
from goviz.config import Config
from goviz.losses._base import Loss
from goviz.runs import loss_files
from goviz.runs.loss_files import LossFile


class LossFileError(Exception):
    """A user's file raised an error as it was run. Its cause has the traceback."""


def build_loss(config: Config, num_classes: int) -> Loss:
    if config.own_card:
        loss_class = own_loss_class(loss_files.kept(config), config.card.class_name)
    else:
        loss_class = getattr(import_module(f"goviz.losses.{config.loss}"), config.card.class_name)
    return loss_class(num_classes, config.feature_dim, **config.loss_values)


def own_loss_class(file: LossFile, name: str) -> type[Loss]:
    found = getattr(_executed(file), name, None)
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise GovizError(f"{file.path} has no torch.nn.Module named {name!r}.")
    if issubclass(found, Loss):
        return found
    # A plain module gains the optional calls, such as `marks`.
    return type(name, (found, Loss), {"__doc__": found.__doc__, "title": vars(found).get("title", "")})


@cache
def _executed(file: LossFile) -> ModuleType:
    module = ModuleType(f"goviz_own_loss_{file.digest[:16]}")
    module.__file__ = str(file.path)
    sys.modules[module.__name__] = module  # dataclasses look their module up
    # A traceback quotes the file that it names, so that must be one with this content.
    quoted = file.path if file.is_unchanged else loss_files.copy_path(file.digest)
    try:
        exec(compile(file.source, quoted, "exec"), vars(module))
    except Exception as error:
        raise LossFileError(f"{file.path} failed to load: {type(error).__name__}: {error}") from error
    return module
