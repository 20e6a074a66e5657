"""A loss's card: what the app must know about a loss in order to show and tune it."""

import ast
import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from goviz import GovizError
from goviz.config.hyperparameters import ROOMY_DIMENSIONS, Hyperparameter
from goviz.paths import PACKAGE


@dataclass(frozen=True)
class Card:
    class_name: str
    title: str
    explanation: str
    formula: str  # LaTeX; <lam> stands for the current value of `lam`
    citation: str
    hyperparameters: dict[str, Hyperparameter]
    defaults: dict[str, float]

    @classmethod
    def of(cls, loss_class: type) -> "Card":
        """Every card is read here: a built-in loss's, a user's file's, and a recorded loop's."""
        class_name = loss_class.__name__
        parameters = inspect.signature(loss_class).parameters
        hyperparameters, defaults = {}, {}
        for name, described in getattr(loss_class, "knobs", {}).items():
            if name not in parameters or parameters[name].default is inspect.Parameter.empty:
                raise GovizError(f"{class_name} lists {name!r} in its knobs, so __init__ needs a default for it.")
            try:
                hyperparameters[name] = Hyperparameter(**described)
            except TypeError as error:
                raise GovizError(
                    f"{class_name}'s knob {name!r} takes a label, stops, help, whole, roomy, auto and formula."
                ) from error
            defaults[name] = hyperparameters[name].parse(name, parameters[name].default)
        first_paragraph = inspect.cleandoc(loss_class.__doc__ or "").split("\n\n")[0]
        return cls(
            class_name=class_name,
            title=vars(loss_class).get("title") or class_name,
            explanation=" ".join(first_paragraph.split()),
            formula=getattr(loss_class, "formula", ""),
            citation=getattr(loss_class, "citation", ""),
            hyperparameters=hyperparameters,
            defaults=defaults,
        )

    @classmethod
    def named(cls, title: str, class_name: str = "") -> "Card":
        """Of a loss that goviz knows nothing else about."""
        return cls(class_name, title, "", "", "", {}, {})

    def defaults_in(self, dimensions: int) -> dict[str, float]:
        roomy = {name: each.roomy for name, each in self.hyperparameters.items() if each.roomy is not None}
        return self.defaults | (roomy if dimensions >= ROOMY_DIMENSIONS else {})

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Card":
        hyperparameters = {name: Hyperparameter(**each) for name, each in stored["hyperparameters"].items()}
        return replace(cls(**stored), hyperparameters=hyperparameters)


@cache
def cards() -> dict[str, Card]:
    """Every built-in loss by name, which is its file's name. GO and soft-max come first."""
    found = {
        path.stem: Card.of(outline)
        for path in sorted((PACKAGE / "losses").glob("[a-z]*.py"))
        for outline in _outlines(path)
        if "title" in vars(outline)
    }
    return {"go": found["go"], "softmax": found["softmax"]} | found


def card_of(loss: str) -> Card:
    if loss not in cards():
        raise GovizError(f"This goviz has no loss called {loss[:60]!r}.")
    return cards()[loss]


def _outlines(path: Path) -> list[type]:
    """A file's classes without their bases or any method but `__init__`, which is never called. They need no torch."""
    module = ast.parse("from __future__ import annotations")
    classes = [node for node in ast.parse(path.read_bytes()).body if isinstance(node, ast.ClassDef)]
    for node in classes:
        node.bases = []
        kept = [each for each in node.body if not isinstance(each, ast.FunctionDef) or each.name == "__init__"]
        node.body = kept or [ast.copy_location(ast.Pass(), node)]
    module.body += classes
    namespace: dict[str, Any] = {}
    exec(compile(module, path, "exec"), namespace)
    return [namespace[node.name] for node in classes]
