"""Writes a long JSON document in parts, exactly as `json.dumps(document, indent=2)` would.

That function holds the whole text in small pieces, and with an indent it is also slow.
"""

import json
from collections.abc import Iterator, Mapping
from json.encoder import encode_basestring_ascii as quoted
from typing import Any


def json_parts(document: Mapping[str, Any]) -> Iterator[str]:
    """`document` is not empty. A value that is an iterator becomes a list."""
    for place, (key, value) in enumerate(document.items()):
        yield f"{',' if place else '{'}\n  {quoted(key)}: "
        if not isinstance(value, Iterator):
            yield _text(value, "\n  ")
            continue
        before = "["
        for member in value:
            yield before + "\n    " + _text(member, "\n    ")
            before = ","
        yield "[]" if before == "[" else "\n  ]"
    yield "\n}"


def _text(value: Any, margin: str) -> str:
    """`margin` is a line break, and the indent of the line that the value starts on."""
    inner = f"{margin}  "
    if value and isinstance(value, dict):
        cells = [
            f"{quoted(key)}: {quoted(each) if type(each) is str else _text(each, inner)}"
            for key, each in value.items()
        ]
        return f"{{{inner}{f',{inner}'.join(cells)}{margin}}}"
    if value and isinstance(value, list | tuple):
        members = [quoted(each) if type(each) is str else _text(each, inner) for each in value]
        return f"[{inner}{f',{inner}'.join(members)}{margin}]"
    return str(value) if type(value) is int else json.dumps(value)
