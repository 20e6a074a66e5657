"""Every setting of a run, with its type, range and default.

To add a number, add a `number` field; text also needs its place in NAMED_SETTINGS and in `parsing.py`.
Stored runs gain its default, so the default must be what they did.
"""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from goviz import GovizError
from goviz.config.cards import Card, card_of
from goviz.config.choices import split_names
from goviz.config.defaults import IMPORTED, OWN_LOOP, RECIPES, changed_defaults, is_pretrained, title_of
from goviz.config.hyperparameters import AUTO, Hyperparameter, Value, written

LEARNING_RATES = (0, 0.001, 0.003, 0.01, 0.02, 0.03, 0.06, 0.1, 0.2, 0.3, 0.5, 1)
MOST_IMAGES = 10**8


class Change(NamedTuple):
    """From training step `step` on, the setting `name` has this value."""

    step: int
    name: str
    value: Any


def number(default: Any, label: str, stops: tuple[float, ...], help: str = "") -> Any:
    """A field of `Config` that is a hyperparameter. It takes whole numbers if its default is an int."""
    return field(default=default, metadata={"hyperparameter": Hyperparameter(label, stops, help, type(default) is int)})


@dataclass(frozen=True, kw_only=True)
class Config:
    """The defaults are those of the `fast` recipe on MNIST; `goviz.config.defaults` has what the others change."""

    dataset: str = "mnist"  # a name, or the path of a folder or a zip
    network: str = "samplenet"  # a name, or timm/NAME
    loss: str = "go"  # a name, or FILE.py:Class
    recipe: str = "fast"
    device: str = "auto"
    data_dir: str = field(default="", compare=False)  # a copy of a published data set that the user already has
    unknown_classes: str = ""  # the names of those that are kept out of training, with commas between them
    weights_file: str = ""  # a pretrained network's, in place of a download

    epochs: int = number(6, "Epochs", (1, 1000))
    seed: int = number(0, "Seed", (0, 2**31 - 1), "Fixes the initial network, batches, augmentation and label noise.")
    lr: float = number(0.06, "Learning rate", LEARNING_RATES, "The peak rate, which the recipe's schedule then lowers.")
    label_noise: float = number(0.0, "Label noise", (0, 0.9), "The share of training labels flipped to another class.")
    feature_dim: int = number(2, "Feature dimensions", (2, 2048))
    hidden: int = number(0, "Hidden units", (0, 4096), "A further layer before the features. 0 is none.")
    side_head: int = number(
        0,
        "Side head",
        (0, 1),
        "1 also trains a soft-max classifier on the last convolution's outputs. It never predicts.",
    )
    by_likeness: int = number(
        0, "Order by likeness", (0, 1), "In 2-D, 1 starts classes that look alike side by side. 0 keeps their order."
    )
    finetune: int = number(0, "Fine-tune", (0, 1), "1 trains a pretrained network's body too. 0 trains only its head.")
    batch_size: int = number(128, "Batch size", (8, 4096))
    least_steps: int = number(
        0, "Least steps", (0, 1000), "An epoch of fewer steps goes through the images again, until it has this many."
    )
    grad_cap: float = number(
        2.5, "Gradient cap", (0, 1000), "Longest gradient that one sample's feature may receive. 0 is off."
    )
    grad_clip: float = number(0.0, "Gradient clip", (0, 1000), "Longest gradient of all parameters together. 0 is off.")
    weight_decay: float = number(0.01, "Weight decay", (0, 1))
    shift: int = number(1, "Shift", (0, 32), "Training images move by up to this many pixels, padded with black.")
    mirror: int = number(0, "Mirror", (0, 1), "1 flips half of the training images left to right.")
    decay_every: int = number(20, "Decay every", (1, 1000), "Epochs between the paper recipe's learning-rate drops.")
    decay_by: float = number(0.5, "Decay by", (0.01, 1), "The factor of each of those drops.")
    train_size: int = number(0, "Training images", (0, MOST_IMAGES), "Train on this many images only. 0 is all.")
    holdout: int = number(
        0, "Held out", (0, MOST_IMAGES), "Measure on this many training images, and leave the test set unseen."
    )
    image_size: int = number(
        0,
        "Image size",
        (0, 512),
        "The side that images are scaled to. 0 is a folder's own, up to 64, or a pretrained network's own.",
    )
    bf16: int = number(1, "bfloat16", (0, 1), "1 uses bfloat16 where the hardware has it. 0 never does.")

    loss_values: Mapping[str, Value] = field(default_factory=dict)  # any that are left out get the card's default
    own_card: Card | None = None  # of a loss that is not built in
    loss_digest: str = ""  # the SHA-256 of that loss's file
    weights_digest: str = ""  # and of a pretrained network's weights, once they are at hand

    def __post_init__(self) -> None:
        object.__setattr__(self, "loss_values", self.card.defaults | dict(self.loss_values))

    def __getitem__(self, name: str) -> Any:
        """For names that are only known at run time."""
        return self.loss_values[name] if name in self.loss_values else getattr(self, name)

    @classmethod
    def with_defaults(cls, **given: Any) -> "Config":
        """What is not given is the default for the recipe, the data set, the network, the dimension and the loss."""
        config = cls(**cls(**given)._changed_defaults() | given)  # type: ignore[arg-type]
        return replace(config, loss_values=config.loss_defaults | given.get("loss_values", {}))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Config":
        """Ranges are not checked: a stored run must still open if a later release narrows one."""
        if unknown := stored.keys() - {each.name for each in fields(cls)}:
            raise GovizError(f"This goviz has no setting called {min(unknown)[:60]!r}.")
        own_card = Card.from_json(stored["own_card"]) if stored.get("own_card") else None
        config = cls(**{**stored, "own_card": own_card})
        if config.recipe not in RECIPES:
            raise GovizError(f"This goviz has no recipe called {config.recipe[:60]!r}.")
        for name, value in config.values().items():
            is_auto = value == AUTO and name in config.tunable and config.tunable[name].auto
            if not (is_auto or isinstance(value, str if name in NAMED_SETTINGS else int | float)):
                raise TypeError(f"{name} is {value!r}")
        return config

    def to_json(self) -> dict[str, Any]:
        unknown = {*NAMED_SETTINGS, *HYPERPARAMETERS} - self.values().keys()
        return {name: value for name, value in asdict(self).items() if name not in unknown}

    @classmethod
    def outside(cls, source: str, card: Card, feature_dim: int, epochs: int, **loss_values: Value) -> "Config":
        """Of a run that goviz does not train. `source` is OWN_LOOP or IMPORTED, and 0 epochs is an unknown number."""
        named = {"dataset": source, "network": source, "loss": card.class_name}
        return cls(**named, own_card=card, feature_dim=feature_dim, epochs=epochs, loss_values=loss_values)  # type: ignore[arg-type]

    @property
    def is_outside(self) -> bool:
        return self.network in (OWN_LOOP, IMPORTED)

    @property
    def is_imported(self) -> bool:
        return self.network == IMPORTED

    @property
    def card(self) -> Card:
        return self.own_card or card_of(self.loss)

    @property
    def loss_defaults(self) -> dict[str, float]:
        return self.card.defaults_in(self.feature_dim)

    @property
    def is_pretrained(self) -> bool:
        return is_pretrained(self.network)

    @property
    def is_frozen(self) -> bool:
        return self.is_pretrained and not self.finetune

    @property
    def pretrained_title(self) -> str:
        return f"{'fine-tuned' if self.finetune else 'frozen'} {title_of(self.network)}"

    def steps_per_epoch(self, images: int) -> int:
        return max(images // min(self.batch_size, images), self.least_steps)

    @property
    def cached_size(self) -> int:
        """The side at which a folder's images are cached. A pretrained network reads their files instead."""
        return 0 if self.is_pretrained else self.image_size

    @property
    def tunable(self) -> dict[str, Hyperparameter]:
        """What can change while the run trains."""
        return self.card.hyperparameters | ({} if self.is_outside else {"lr": HYPERPARAMETERS["lr"]})

    @property
    def live_settings(self) -> dict[str, Any]:
        """The loss, and the value of all that is tunable."""
        return {name: self[name] for name in ("loss", *self.tunable)}

    @property
    def title(self) -> str:
        """The loss, and those of its values that are not the default."""
        changed = [name for name, default in self.loss_defaults.items() if self[name] != default]
        return ", ".join([self.card.title, *map(self.describe, changed)])

    def describe(self, name: str) -> str:
        """One setting as people read it, and with no path of this machine."""
        if name in self.card.hyperparameters:
            return f"{self.card.hyperparameters[name].label} = {written(self[name])}"
        if name == "train_size" and not self.train_size:
            return "all training images"
        if name == "unknown_classes":
            return (
                f"without {' and '.join(split_names(self.unknown_classes))}" if self.unknown_classes else "all classes"
            )
        return f"{name} {self.shown(name)}"

    def shown(self, name: str) -> str:
        value = self[name]
        if name in PATH_SETTINGS:  # a run may come from any system, and Windows paths split at either slash
            return PureWindowsPath(value).name
        return written(value)

    def values(self) -> dict[str, Any]:
        """Every setting by the name that flags, addresses and sweep files use."""
        names = (*NAMED_SETTINGS, *self.card.hyperparameters, *HYPERPARAMETERS)
        known = (*KNOWN_OF_OUTSIDE_RUNS, *self.card.hyperparameters) if self.is_outside else names
        return {name: self[name] for name in names if name in known}

    def overrides(self, with_loss: bool = True) -> dict[str, Any]:
        """The fewest names and values from which `parse_config` makes this config."""
        defaults = _PLAIN_DEFAULTS | self._changed_defaults() | self.loss_defaults
        left_out = () if with_loss else ("loss", *self.card.hyperparameters)
        changed = {name: value for name, value in self.values().items() if value != defaults[name]}
        return {name: value for name, value in changed.items() if name not in left_out}

    def after(self, changes: Iterable[Change]) -> "Config":
        config = self
        loss_values, settings = dict(self.loss_values), {}
        for _, name, value in changes:
            if name == "loss":
                config = replace(config, loss=value, loss_values={}, own_card=None, loss_digest="")
                loss_values = dict(config.loss_values)
            elif name in loss_values:
                loss_values[name] = value
            elif name in HYPERPARAMETERS:
                settings[name] = value
        return replace(config, loss_values=loss_values, **settings)

    def _changed_defaults(self) -> dict[str, float]:
        return changed_defaults(self.recipe, self.dataset, self.network, self.finetune, self.feature_dim, self.loss)


NAMED_SETTINGS = ("dataset", "network", "loss", "recipe", "device", "data_dir", "unknown_classes", "weights_file")
KNOWN_OF_OUTSIDE_RUNS = ("dataset", "network", "loss", "epochs", "feature_dim")
PATH_SETTINGS = ("dataset", "loss", "data_dir", "weights_file")
HYPERPARAMETERS: dict[str, Hyperparameter] = {
    each.name: each.metadata["hyperparameter"] for each in fields(Config) if each.metadata
}
_PLAIN_DEFAULTS = {name: getattr(Config, name) for name in (*NAMED_SETTINGS, *HYPERPARAMETERS)}
