"""Prints the messages as a JSON Schema."""

import json
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct

from goviz.protocol import lessons, stored, widgets  # noqa: F401 - their messages are found as subclasses
from goviz.protocol.basics import Message
from goviz.protocol.calls import CALLS
from goviz.protocol.scenes import View


def json_schema() -> dict[str, Any]:
    """As json-schema-to-typescript reads it."""

    def struct(name: str, fields: Mapping[str, Any]) -> type[Struct]:
        return msgspec.defstruct(name, list(fields.items()), forbid_unknown_fields=True)

    calls = {name: struct(f"{name}_call", {"request": asked, "reply": told}) for name, (asked, told) in CALLS.items()}
    messages = {kind.__name__: kind for kind in [*Message.__subclasses__(), *View.__subclasses__()]}
    schema = msgspec.json.schema(struct("Protocol", {"calls": struct("Calls", calls), **messages}))
    for definition in schema["$defs"].values():
        # Python always sends every field, defaults too, and so must the browser.
        definition["required"] = list(definition.get("properties", ()))
    return json.loads(json.dumps(schema), object_hook=_with_older_tuples)


def _with_older_tuples(schema: dict[str, Any]) -> dict[str, Any]:
    return schema | {"items": schema["prefixItems"]} if "prefixItems" in schema else schema


if __name__ == "__main__":
    print(json.dumps(json_schema()))
