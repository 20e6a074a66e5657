"""From what a user gives, in flags, an address or a sweep file, to a checked `Config`."""

import os
import re
from collections.abc import Mapping
from typing import Any

from goviz import GovizError
from goviz.config.cards import Card, cards
from goviz.config.choices import choose, joined_names, meant, split_names
from goviz.config.defaults import DATASETS, DEVICES, NETWORKS, PRETRAINED, PRETRAINED_PREFIX, RECIPES, takes_data_dir
from goviz.config.hyperparameters import Hyperparameter
from goviz.config.schema import HYPERPARAMETERS, NAMED_SETTINGS, Config

PRETRAINED_SETTINGS = ("finetune", "weights_file")
SCRATCH_SETTINGS = ("hidden", "side_head")
AUGMENTATIONS = ("shift", "mirror")


def parse_config(given: Mapping[str, Any], own_card: Card | None = None, loss_digest: str = "") -> Config:
    """Check flat names and values (numbers or their text), and fill in the defaults."""
    loss = loss_among(given)
    if own_card is None:
        loss = choose_loss(loss)
    card = own_card or cards()[loss]
    if clashes := card.hyperparameters.keys() & {*NAMED_SETTINGS, *HYPERPARAMETERS}:
        raise GovizError(f"{card.class_name}'s knob {min(clashes)!r} needs another name: goviz has such a setting.")

    settings: dict[str, Any] = {}
    loss_values = {}
    for spelling, value in given.items():
        name = choose_setting(f"a setting for {card.title}", spelling, card.hyperparameters)
        if name in card.hyperparameters:
            loss_values[name] = card.hyperparameters[name].parse(name, value)
        elif name in HYPERPARAMETERS:
            settings[name] = HYPERPARAMETERS[name].parse(name, value)
        elif name == "unknown_classes":  # only the data set can tell whether it has them
            settings[name] = joined_names(map(str, value) if isinstance(value, list) else split_names(str(value)))
        else:
            settings[name] = loss if name == "loss" else _parse_named(name, str(value))
    config = Config.with_defaults(**settings, loss_values=loss_values, own_card=own_card, loss_digest=loss_digest)
    _refuse_what_would_be_ignored(config)
    return config


def _refuse_what_would_be_ignored(config: Config) -> None:
    for name in PRETRAINED_SETTINGS:
        if config[name] and not config.is_pretrained:
            raise GovizError(
                f"{name} is for a pretrained network, timm/NAME, and {config.network} has no such weights."
            )
    for name in SCRATCH_SETTINGS:
        if config[name] and config.is_pretrained:
            raise GovizError(f"{name} is for a network that trains from scratch. A pretrained one has its own head.")
    for name in AUGMENTATIONS:
        if config[name] and config.is_frozen:
            raise GovizError(f"{name} needs finetune=1: a frozen body sees each image once, as it is.")
    if config.data_dir and not takes_data_dir(config.dataset):
        published = ", ".join(filter(takes_data_dir, DATASETS))
        raise GovizError(
            f"--data-dir is for your copy of {published}, and {config.shown('dataset')} would ignore it. "
            f"To train on the images in that folder, use --dataset {config.data_dir}"
        )


def parse_changes(config: Config, given: Mapping[str, Any]) -> dict[str, Any]:
    """Check new values for a run that has begun. A new loss comes first, since it decides what else there is."""
    changes: dict[str, Any] = {}
    if loss := loss_among(given, default=""):
        changes["loss"] = choose_loss(loss)
    card = cards()[changes["loss"]] if changes else config.card
    if changes and changes["loss"] != config.loss:  # a history gives a new loss the plane's defaults, unless it says
        changes |= dict(card.defaults_in(config.feature_dim).items() - card.defaults.items())
    tunable = card.hyperparameters | {name: HYPERPARAMETERS[name] for name in ("lr", "epochs")}
    for spelling, value in given.items():
        what = f"a setting that can change under {card.title}"
        if (name := choose(what, spelling, [*tunable, "loss"], _labels(tunable))) != "loss":
            changes[name] = tunable[name].parse(name, value)
    return changes


def loss_among(given: Mapping[str, Any], default: str = Config.loss) -> str:
    """The value that is given for the loss, however that setting's name is spelled."""
    named = [str(value) for spelling, value in given.items() if meant(spelling, ["loss"])]
    return named[-1] if named else default


def choose_loss(given: object) -> str:
    return choose("loss", given, cards(), {name: card.title for name, card in cards().items()})


def choose_setting(what: str, spelling: str, of_the_loss: Mapping[str, Hyperparameter]) -> str:
    names = [*of_the_loss, *HYPERPARAMETERS, *NAMED_SETTINGS]
    return choose(what, spelling, names, _labels({**HYPERPARAMETERS, **of_the_loss}))


def _labels(hyperparameters: Mapping[str, Hyperparameter]) -> dict[str, str]:
    return {name: each.label for name, each in hyperparameters.items()}


def _parse_named(name: str, text: str) -> str:
    match name:
        case "dataset" if text in DATASETS:
            return text
        case "dataset":
            return existing_path(text) or choose(name, text, DATASETS, otherwise="a folder or zip that exists")
        case "data_dir":
            if text and not existing_path(text):
                raise GovizError(f"data_dir must be a folder that exists; not {text[:200]!r}.")
            return existing_path(text)
        case "weights_file":
            return text and _weights_file(text)
        case "network" if re.fullmatch(PRETRAINED_PREFIX + r"[\w.-]{1,200}", text):
            return text  # only timm can tell whether it has one
        case "network":
            return meant(text, PRETRAINED, PRETRAINED) or choose(
                name, text, NETWORKS, otherwise="timm/NAME for a pretrained one"
            )
    return choose(name, text, {"recipe": RECIPES, "device": DEVICES}[name])


def _weights_file(text: str) -> str:
    if not os.path.isfile(path := existing_path(text)):  # noqa: PTH113
        raise GovizError(f"There is no weights file {text[:200]}.")
    return path


def existing_path(text: str) -> str:
    """Absolute, or empty if nothing is there. Explorer's "Copy as path" puts quotation marks round it."""
    # os.path, because Path raises on odd text.
    path = os.path.expanduser(text.strip().strip('"'))  # noqa: PTH111
    return os.path.realpath(path) if os.path.exists(path) else ""  # noqa: PTH110
