"""A numeric setting and its range. Widgets, flags and addresses are all checked here."""

from dataclasses import dataclass
from typing import Any

from goviz import GovizError

ROOMY_DIMENSIONS = 8
AUTO = "auto"  # in place of a number: the loss chooses the value as it trains

SWITCH_WORDS = {"true": 1, "on": 1, "false": 0, "off": 0}

Value = float | str


@dataclass(frozen=True)
class Hyperparameter:
    label: str
    stops: tuple[float, ...]  # a slider's positions; any value from the first to the last is valid
    help: str = ""
    whole: bool = False
    roomy: float | None = None  # its default in `ROOMY_DIMENSIONS` or more, where classes have room for a margin
    auto: bool = False  # whether it may be AUTO
    formula: str = ""  # of a switch: the loss's, in place of its card's, while that is on

    def __post_init__(self) -> None:
        object.__setattr__(self, "stops", tuple(self.stops))  # JSON, or a user's card, may give a list

    @property
    def is_switch(self) -> bool:
        return self.stops == (0, 1) and self.whole

    @property
    def at_the_start(self) -> str:
        """The label of its field in a form, apart from that of its slider."""
        return self.label if self.is_switch else f"{self.label} at the start"

    @property
    def range(self) -> str:
        if self.is_switch:
            return "0 or 1 (off or on)"
        kind = "a whole number" if self.whole else "a number"
        return f"{kind} from {self.stops[0]:.10g} to {self.stops[-1]:.10g}" + f", or {AUTO}" * self.auto

    def parse(self, name: str, given: object) -> Any:
        """A number, or AUTO."""
        if (text := str(given).strip().lower()) == AUTO:
            if not self.auto:
                raise GovizError(f"{name} must be {self.range} here. Only GO's alpha and lam can be auto.")
            return AUTO
        try:
            value = float(SWITCH_WORDS.get(text, text) if self.is_switch else text)
        except ValueError:
            value = float("nan")
        if not self.stops[0] <= value <= self.stops[-1] or (self.whole and not value.is_integer()):
            raise GovizError(f"{name} must be {self.range}, not {str(given)[:40]!r}.")
        return int(value) if self.whole else value


def written(value: Value) -> str:
    return value if isinstance(value, str) else f"{value:.10g}"
