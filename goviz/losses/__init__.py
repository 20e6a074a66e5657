"""One loss a file. The file's name is the loss's name in flags and URLs."""

import runpy
from importlib import import_module
from inspect import getdoc, signature
from pathlib import Path

from torch import Tensor, nn

from goviz import GovizError
from goviz.losses._base import LinearHead, Loss
from goviz.losses.go import GOLoss
from goviz.settings import Settings
from goviz.settings.cards import Card

__all__ = ["GOLoss", "LinearHead", "Loss", "cap_gradient"]


def cap_gradient(features: Tensor, cap: float = 2.5) -> Tensor:
    """The same features, but no sample's gradient passes back through them longer than `cap`. Its direction is kept.

    Angular losses pull with α/‖x‖, so without this a few samples near the origin swamp the batch. The loss must be a
    batch mean: the cap applies before its 1/N.
    """
    capped = features.view_as(features)
    if capped.requires_grad:
        limit = cap / len(features)
        capped.register_hook(lambda grad: grad * (limit / grad.norm(dim=1, keepdim=True).clamp(min=limit)))
    return capped


def build_loss(settings: Settings, num_classes: int) -> Loss:
    if settings.own_card:
        loss_class = load_own_loss(settings.loss)
    else:
        loss_class = getattr(import_module(f"goviz.losses.{settings.loss}"), settings.card.class_name)
    return loss_class(num_classes, settings["feature_dim"], **{name: settings[name] for name in settings.card.knobs})


def load_own_loss(reference: str) -> type[Loss]:
    """Run the user's FILE.py:Class. Only the command line comes here."""
    file, _, name = reference.rpartition(":")
    if not Path(file).is_file():
        raise GovizError(f"There is no loss file {file}.")
    try:
        found = runpy.run_path(file).get(name)
    except Exception as error:
        raise GovizError(f"{file} failed to load: {type(error).__name__}: {error}") from error
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise GovizError(f"{file} has no torch.nn.Module named {name!r}.")
    # A plain module gains the optional calls, such as `marks`.
    return found if issubclass(found, Loss) else type(name, (found, Loss), {"__doc__": found.__doc__})


def describe(loss_class: type[nn.Module]) -> Card:
    """The card of a loss that is not built in."""
    attributes = {name: getattr(loss_class, name, "") for name in ("formula", "citation")}
    attributes |= {"title": vars(loss_class).get("title", ""), "knobs": getattr(loss_class, "knobs", {})}
    parameters = signature(loss_class).parameters.values()
    defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
    doc = getdoc(loss_class) if loss_class.__doc__ else ""
    return Card.describe(loss_class.__name__, doc or "", attributes, defaults)
