"""A loss's card: what the app must know about it without importing torch.

A loss class states these facts as plain literals, so they can be read from its source. That keeps a loss in one file
and the web process free of torch.
"""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from goviz import GovizError
from goviz.paths import PACKAGE
from goviz.settings.knobs import TRAINING_KNOBS, Knob


@dataclass(frozen=True)
class Card:
    class_name: str
    title: str
    explanation: str
    formula: str  # LaTeX; <lam> stands for the current value of the knob `lam`
    citation: str
    knobs: dict[str, Knob]
    defaults: dict[str, float]

    @classmethod
    def describe(cls, class_name: str, doc: str, attributes: Mapping[str, Any], defaults: Mapping[str, Any]) -> "Card":
        knobs = {name: Knob(**spec) for name, spec in attributes.get("knobs", {}).items()}
        for name in knobs:
            if name in TRAINING_KNOBS or name not in defaults:
                raise GovizError(f"{class_name}'s knob {name!r} needs a name of its own and a default in __init__.")
        return cls(
            class_name,
            attributes.get("title") or class_name,
            " ".join(doc.split("\n\n")[0].split()),
            attributes.get("formula", ""),
            attributes.get("citation", ""),
            knobs,
            {name: knob.parse(name, defaults[name]) for name, knob in knobs.items()},
        )

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Card":
        knobs = {name: Knob(**spec | {"stops": tuple(spec["stops"])}) for name, spec in stored["knobs"].items()}
        return replace(cls(**stored), knobs=knobs)

    def formula_with(self, values: Mapping[str, float]) -> str:
        formula = self.formula
        for name in self.knobs:
            formula = formula.replace(f"<{name}>", rf"\mathbf{{{values[name]:g}}}")
        return formula


@cache
def cards() -> dict[str, Card]:
    """Every built-in loss by name, which is its file's name. GO and soft-max come first."""
    found = {}
    for path in sorted((PACKAGE / "losses").glob("[a-z]*.py")):
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.ClassDef) and (card := _read_card(node)):
                found[path.stem] = card
    return {"go": found["go"], "softmax": found["softmax"]} | found


def _read_card(node: ast.ClassDef) -> Card | None:
    attributes: dict[str, Any] = {}
    defaults = {}
    for statement in node.body:
        match statement:
            case ast.Assign(targets=[ast.Name(id="title" | "formula" | "citation" | "knobs" as name)]):
                attributes[name] = ast.literal_eval(statement.value)
            case ast.FunctionDef(name="__init__", args=signature):
                pairs = zip(reversed(signature.args), reversed(signature.defaults), strict=False)
                defaults = {argument.arg: ast.literal_eval(default) for argument, default in pairs}
    if "title" not in attributes:
        return None
    return Card.describe(node.name, ast.get_docstring(node) or "", attributes, defaults)
