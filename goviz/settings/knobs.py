"""Numeric settings and their ranges. Widgets, flags and URLs are all checked here."""

from dataclasses import dataclass

from goviz import GovizError


@dataclass(frozen=True)
class Knob:
    label: str
    stops: tuple[float, ...]  # a slider's positions; any value from the first to the last is valid
    help: str = ""
    whole: bool = False

    @property
    def range(self) -> str:
        return f"{'a whole number' if self.whole else 'a number'} from {self.stops[0]:.10g} to {self.stops[-1]:.10g}"

    def parse(self, name: str, given: object) -> float:
        try:
            value = float(str(int(given) if isinstance(given, bool) else given))
        except ValueError:
            value = float("nan")
        if not self.stops[0] <= value <= self.stops[-1] or (self.whole and not value.is_integer()):
            raise GovizError(f"{name} must be {self.range}, not {str(given)[:40]!r}.")
        return int(value) if self.whole else value


TRAINING_KNOBS = {
    "epochs": Knob("Epochs", (1, 1000), whole=True),
    "seed": Knob("Seed", (0, 2**31 - 1), "Fixes the initial network, batches, augmentation and label noise.", True),
    "lr": Knob(
        "Learning rate",
        (0, 0.001, 0.003, 0.01, 0.02, 0.03, 0.06, 0.1, 0.2, 0.3, 0.5, 1),
        "The peak rate, which the recipe's schedule then lowers.",
    ),
    "label_noise": Knob("Label noise", (0, 0.9), "The share of training labels flipped to another class."),
    "feature_dim": Knob("Feature dimensions", (2, 2048), whole=True),
    "batch_size": Knob("Batch size", (8, 4096), whole=True),
    "grad_cap": Knob("Gradient cap", (0, 1000), "Longest gradient that one sample's feature may receive. 0 is off."),
    "grad_clip": Knob("Gradient clip", (0, 1000), "Longest gradient of all parameters together. 0 is off."),
    "weight_decay": Knob("Weight decay", (0, 1)),
    "shift": Knob("Shift", (0, 32), "Training images move by up to this many pixels, padded with black.", True),
    "mirror": Knob("Mirror", (0, 1), "1 flips half of the training images left to right.", True),
    "decay_every": Knob("Decay every", (1, 1000), "Epochs between the paper recipe's learning-rate drops.", True),
    "decay_by": Knob("Decay by", (0.01, 1), "The factor of each of those drops."),
    "train_size": Knob("Training images", (0, 10**8), "Train on this many images only. 0 is all.", True),
    "holdout": Knob(
        "Held out", (0, 10**8), "Measure on this many training images, and leave the test set unseen.", True
    ),
    "image_size": Knob(
        "Image size", (0, 512), "The side that a folder's images are scaled to. 0 is their own, up to 64.", True
    ),
    "bf16": Knob("bfloat16", (0, 1), "1 uses bfloat16 where the hardware has it. 0 never does.", True),
}
