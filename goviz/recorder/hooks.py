"""Hear of a model's forward passes and its optimiser's steps, without putting anything on either.

A hook on the model itself would be copied and pickled with it, and turns off some of torch's fast paths.
"""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.nn.modules.module import register_module_forward_hook
from torch.optim import Optimizer
from torch.optim.optimizer import register_optimizer_step_post_hook

_on_steps: list[Callable[[Optimizer], None]] = []


def hear_outputs(module: nn.Module, on_output: Callable[[Any], None]) -> Callable[[], None]:
    """Gives what ends that."""
    return hear_modules(lambda called, output: on_output(output) if called is module else None)


def hear_modules(on_output: Callable[[nn.Module, Any], None]) -> Callable[[], None]:
    """Likewise, of them all."""

    def hook(called: nn.Module, _inputs: Any, output: Any) -> None:
        # Inside compiled code, anything more would break the graph, and so change its rounding.
        if not torch.compiler.is_compiling():
            on_output(called, output)

    # It says that a hook is called once more, for the wrapper, which these pass over.
    warnings.filterwarnings("ignore", r"Using `torch.compile\(module\)` when there are global hooks")
    return register_module_forward_hook(hook).remove


def hear_steps(on_step: Callable[[Optimizer], None]) -> Callable[[], None]:
    """Likewise."""
    _on_steps.append(on_step)
    return lambda: _on_steps.remove(on_step)


def _after_step(optimiser: Optimizer, *_: Any) -> None:
    if not torch.compiler.is_compiling():
        for on_step in list(_on_steps):
            on_step(optimiser)


# One for all, since torch fails if a hook goes while it is calling them.
register_optimizer_step_post_hook(_after_step)
