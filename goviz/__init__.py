"""Watch what a loss function does to a network's feature space."""

from importlib import import_module
from typing import Any


class GovizError(Exception):
    """A problem the user can fix. Its text names the cause and is shown as it is, with no traceback."""


# Each is imported on first use, since importing goviz must not import torch.
_MODULES = {"Recorder": "recorder", "load": "inference.model", "show": "hosts.notebook", "figure": "figures.asking"}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(import_module(f"goviz.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'goviz' has no attribute {name!r}")
