"""A numeric setting and its range. Widgets, flags and addresses are all checked here."""

from dataclasses import dataclass
from typing import Any

from goviz import GovizError

ROOMY_DIMENSIONS = 8
AUTO = "auto"  # in place of a number: the loss chooses the value as it trains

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
    def range(self) -> str:
        kind = "a whole number" if self.whole else "a number"
        return f"{kind} from {self.stops[0]:.10g} to {self.stops[-1]:.10g}" + f", or {AUTO}" * self.auto

    def parse(self, name: str, given: object) -> Any:
        """A number, or AUTO."""
        if self.auto and str(given).strip().lower() == AUTO:
            return AUTO
        try:
            value = float(str(int(given) if isinstance(given, bool) else given))
        except ValueError:
            value = float("nan")
        if not self.stops[0] <= value <= self.stops[-1] or (self.whole and not value.is_integer()):
            raise GovizError(f"{name} must be {self.range}, not {str(given)[:40]!r}.")
        return int(value) if self.whole else value


def written(value: Value) -> str:
    return value if isinstance(value, str) else f"{value:.10g}"
