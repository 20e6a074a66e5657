"""One validated, serialisable description of a run."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from goviz import GovizError
from goviz.settings.cards import Card, cards
from goviz.settings.knobs import TRAINING_KNOBS, Knob

_SHARED = {"seed": 0, "label_noise": 0, "feature_dim": 2, "batch_size": 128, "grad_cap": 2.5, "mirror": 0}
_SHARED |= {"decay_every": 20, "decay_by": 0.5, "train_size": 0, "holdout": 0, "bf16": 1, "image_size": 0}
RECIPES: dict[str, dict[str, float]] = {
    "fast": _SHARED | {"epochs": 6, "lr": 0.06, "grad_clip": 0, "weight_decay": 0.01, "shift": 1},
    "paper": _SHARED | {"epochs": 50, "lr": 0.1, "grad_clip": 1, "weight_decay": 5e-4, "shift": 0},
}
# With the defaults that each one changes. CIFAR's are the paper's augmentation.
DATASETS: dict[str, dict[str, float]] = {
    "mnist": {},
    "fashion-mnist": {},
    "cifar10": {"shift": 4, "mirror": 1},
    "cifar100": {"shift": 4, "mirror": 1},
    "imagenet": {"shift": 16, "mirror": 1, "image_size": 224},
}
# Harder or smaller data sets need `fast` to run longer than MNIST does. None stands for the user's own folder.
FAST_BY_DATASET: dict[str | None, dict[str, float]] = {
    "fashion-mnist": {"epochs": 20, "lr": 0.03, "shift": 0, "mirror": 1},
    "cifar10": {"epochs": 20},
    "cifar100": {"epochs": 20},
    None: {"epochs": 15, "shift": 2, "batch_size": 32},
}
NETWORKS = ("samplenet", "resnet20", "resnet50", "resnet101", "densenet-bc", "wrn28")
OWN_LOOP = "own loop"  # the data set and the network of a run that `Recorder` wrote
DEVICES = ("auto", "cpu", "cuda", "mps")
NAMED_DEFAULTS = {"dataset": "mnist", "network": "samplenet", "loss": "go", "recipe": "fast", "device": "auto"}
NAMED_DEFAULTS["data_dir"] = ""


class Change(NamedTuple):
    """From training step `step` on, the setting `name` has this value."""

    step: int
    name: str
    value: Any


@dataclass(frozen=True)
class Settings:
    dataset: str
    network: str
    loss: str
    recipe: str
    device: str
    values: dict[str, Any]  # every number, by its knob's name
    own_card: Card | None = None  # for a loss that is not built in
    data_dir: str = field(default="", compare=False)  # a copy of a published data set that the user already has

    @classmethod
    def parse(cls, given: Mapping[str, Any], own_card: Card | None = None) -> "Settings":
        """Check flat names and values (numbers or their text), and fill in the defaults."""
        named = {name: str(given.get(name, default)) for name, default in NAMED_DEFAULTS.items()}
        for name, valid in {"network": NETWORKS, "recipe": RECIPES, "device": DEVICES}.items():
            require_choice(name, named[name], valid)
        for name in ("dataset", "data_dir"):
            if named[name] not in (DATASETS if name == "dataset" else [""]):
                if not (named[name] and os.path.exists(path := os.path.expanduser(named[name]))):  # noqa: PTH110, PTH111 - Path raises on odd text
                    names = f"one of {', '.join(DATASETS)}, or " if name == "dataset" else ""
                    raise GovizError(f"{name} must be {names}a folder that exists; not {named[name][:200]!r}.")
                named[name] = str(Path(path).resolve())
        if own_card is None:
            require_choice("loss", named["loss"], cards())
        card = own_card or cards()[named["loss"]]
        knobs = card.knobs | TRAINING_KNOBS
        values = _default_values(named["recipe"], named["dataset"], card)
        for name, value in given.items():
            if name not in named:
                require_choice(f"a setting for {card.title}", name, [*knobs, *named])
                values[name] = knobs[name].parse(name, value)
        return cls(**named, values=values, own_card=own_card)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Settings":
        # Not validated: a stored run must still open if a later release narrows a range.
        return replace(cls(**stored), own_card=stored["own_card"] and Card.from_json(stored["own_card"]))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    @property
    def card(self) -> Card:
        return self.own_card or cards()[self.loss]

    @property
    def live_knobs(self) -> dict[str, Knob]:
        """What can change while the run trains."""
        return self.card.knobs | {"lr": TRAINING_KNOBS["lr"]}

    @property
    def title(self) -> str:
        """The loss, and those of its values that are not the default."""
        changed = (name for name, default in self.card.defaults.items() if self[name] != default)
        return ", ".join([self.card.title, *(f"{self.card.knobs[name].label} = {self[name]:g}" for name in changed)])

    def departures(self, with_loss: bool = True) -> dict[str, Any]:
        """The fewest names and values from which `parse` makes these settings."""
        named = {name: getattr(self, name) for name in NAMED_DEFAULTS}
        defaults = NAMED_DEFAULTS | _default_values(self.recipe, self.dataset, self.card)
        left_out = () if with_loss else ("loss", *self.card.knobs)
        given = named | {name: self[name] for name in (*self.card.knobs, *TRAINING_KNOBS)}
        return {name: value for name, value in given.items() if value != defaults.get(name) and name not in left_out}

    def checked(self, name: str, value: object) -> Any:
        """The value of a change to a run that has begun."""
        if name == "loss":
            require_choice("loss", str(value), cards())
            return value
        knobs = self.live_knobs | {"epochs": TRAINING_KNOBS["epochs"]}
        require_choice(f"a setting that can change under {self.card.title}", name, knobs)
        return knobs[name].parse(name, value)

    def after(self, changes: Iterable[Change]) -> "Settings":
        settings = self
        for _, name, value in changes:
            if name == "loss":
                values = {name: settings[name] for name in TRAINING_KNOBS} | cards()[value].defaults
                settings = replace(settings, loss=value, values=values, own_card=None)
            else:
                settings = replace(settings, values=settings.values | {name: value})
        return settings


def _default_values(recipe: str, dataset: str, card: Card) -> dict[str, Any]:
    longer = FAST_BY_DATASET.get(dataset if dataset in DATASETS else None, {}) if recipe == "fast" else {}
    return RECIPES[recipe] | DATASETS.get(dataset, {}) | longer | card.defaults


def require_choice(what: str, given: str, valid: Collection[str]) -> None:
    if given not in valid:
        raise GovizError(f"{what} must be one of {', '.join(valid)}; not {given[:60]!r}.")
