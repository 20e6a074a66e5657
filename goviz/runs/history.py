"""A run's changes of setting, as they are stored and as they were made: a drag of a slider is one gesture."""

from collections.abc import Iterable, Sequence
from typing import Any

from goviz.config import Change


class Dragged(Change):
    """A later value of the drag that made the last change of this setting."""


def gestures(changes: Iterable[Change]) -> list[list[Change]]:
    """In the order in which they began."""
    grouped: list[list[Change]] = []
    latest: dict[str, list[Change]] = {}
    for change in changes:
        if not (isinstance(change, Dragged) and change.name in latest):
            latest[change.name] = []
            grouped.append(latest[change.name])
        latest[change.name].append(change)
    return grouped


def with_change(past: Sequence[Change], change: Change, dragging: bool) -> list[Change]:
    """`dragging` says that the gesture which made the last change goes on."""
    tuned = [place for place, each in enumerate(past) if each.name != "epochs"]
    if not tuned or change.name == "loss" or (last := past[tuned[-1]]).name != change.name:
        return [*past, change]
    if last.step == change.step:  # no step was trained with the last value
        return [*past[: tuned[-1]], last._replace(value=change.value), *past[tuned[-1] + 1 :]]
    return [*past, Dragged(*change) if dragging else change]


def to_json(changes: Iterable[Change]) -> list[list[Any]]:
    """One entry a gesture: [step, name, value], and then [step, value] for each later value of a drag."""
    return [[*first, *([step, value] for step, _, value in rest)] for first, *rest in gestures(changes)]


def from_json(entries: Iterable[Sequence[Any]]) -> list[Change]:
    changes: list[Change] = []
    for first_step, name, first_value, *rest in entries:
        changes.append(Change(int(first_step), name, first_value))
        changes += (Dragged(int(step), name, value) for step, value in rest)
    return sorted(changes, key=lambda change: change.step)
