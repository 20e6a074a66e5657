"""A numeric setting and its range. Widgets, flags and addresses are all checked here."""

from dataclasses import dataclass

from goviz import GovizError

ROOMY_DIMENSIONS = 8


@dataclass(frozen=True)
class Hyperparameter:
    label: str
    stops: tuple[float, ...]  # a slider's positions; any value from the first to the last is valid
    help: str = ""
    whole: bool = False
    roomy: float | None = None  # its default in `ROOMY_DIMENSIONS` or more, where classes have room for a margin

    def __post_init__(self) -> None:
        object.__setattr__(self, "stops", tuple(self.stops))  # JSON, or a user's card, may give a list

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
