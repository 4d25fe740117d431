"""The parameters of an operation, and the one place where a caller's arguments are checked.

An input is a dataclass whose fields come from the functions here. It needs no validation library,
so a command can parse its line and hand it to the daemon without loading one.
"""

import json
import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from datetime import date
from typing import Any, Literal, TypeVar

from lore_notion.model.errors import InvalidInput, unknown
from lore_notion.model.text import one_line, utf16_length
from lore_notion.vault.scopes import LIFETIMES, Scope

T = TypeVar("T")
Shape = Literal["text", "texts", "path", "date", "integer", "number", "flag", "scope"]

POSITIONAL = "ARGUMENT"
_TRUE, _FALSE = ("true", "1", "yes"), ("false", "0", "no")


@dataclass(frozen=True, slots=True)
class Param:
    shape: Shape
    help: str
    name: str = ""  # the dataclass field
    default: Any = None
    required: bool = False
    choices: Sequence[str] = ()
    longest: int | None = None  # of a text, or of each in a list
    between: tuple[float, float] | None = None  # a number's range, or a list's length
    clears: bool = False  # null or "" empties the cell, and arrives as ""
    blank: bool = False  # it is required, but may be blank
    cli: str | None = ""  # its flags, or POSITIONAL; empty for the name's own, None for no flag
    from_file: bool = False  # the command line also has `--<flag>-file`
    repeated: bool = False  # its flag is given once for each item, which may then hold commas
    mcp: bool = True

    @property
    def key(self) -> str:
        """Its name in MCP and in JSON."""
        return re.sub(r"_([a-z])", lambda match: match[1].upper(), self.name)

    @property
    def flags(self) -> list[str]:
        return (self.cli or f"--{self.name.replace('_', '-')}").split()


@dataclass(frozen=True)
class NoInput:
    """For an operation that takes nothing."""


def _maker(shape: Shape, usual: Any = None) -> Callable[..., Any]:
    def make(help: str, default: Any = usual, **more: Any) -> Any:
        return field(default=default, metadata={"param": Param(shape, help, "", default, **more)})

    return make


text, texts, path, day = _maker("text"), _maker("texts"), _maker("path"), _maker("date")
integer, number, flag, scope = (
    _maker("integer"),
    _maker("number"),
    _maker("flag", False),
    _maker("scope"),
)


def params_of(input_type: type[Any]) -> list[Param]:
    found = [replace(f.metadata["param"], name=f.name) for f in fields(input_type)]
    return sorted(found, key=lambda param: not (param.required or param.cli == POSITIONAL))


def parse(input_type: type[T], arguments: Mapping[str, Any], spell: Callable[[Param], str]) -> T:
    """Unknown arguments are dropped. `spell` names a parameter as the caller would."""
    values = {}
    for param in params_of(input_type):
        value = arguments.get(param.key)
        if param.clears and param.key in arguments and value in (None, ""):
            values[param.name] = ""
        elif value is not None:
            values[param.name] = _READERS[param.shape](param, value, spell(param))
        elif param.required:
            raise InvalidInput(f"{spell(param)} is required.", hint=param.help)
    return input_type(**values)


def _wrong(name: str, value: Any, expected: str) -> InvalidInput:
    return InvalidInput(f"{name} cannot be {one_line(ascii(value), 60)}.", hint=f"Give {expected}.")


def _text(param: Param, value: Any, name: str) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        value = str(value)
    if not isinstance(value, str):
        raise _wrong(name, value, "text")
    if param.required and not param.blank and not value.strip():
        raise InvalidInput(f"{name} cannot be blank.", hint="Give it some text.")
    if re.search("[\ud800-\udfff]", value):
        raise InvalidInput(f"{name} holds bytes that are not text.", hint="Send it as UTF-8.")
    if param.longest and (length := utf16_length(value)) > param.longest:
        raise InvalidInput(
            f"{name} is {length:,} characters long, and the limit is {param.longest:,}.",
            hint="Shorten it.",
        )
    if param.choices and value.strip().lower() not in param.choices:
        raise unknown(param.name.replace("_", " "), value, param.choices, all_of_them=True)
    return value.strip().lower() if param.choices else value


def from_json_text(value: Any, wanted: type) -> Any:
    """Some MCP bridges send a list or an object as JSON inside a string."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        with suppress(ValueError, RecursionError):
            if isinstance(decoded := json.loads(value), wanted):
                return decoded
    return value


def _texts(param: Param, value: Any, name: str) -> list[str]:
    value = from_json_text(value, list)
    if isinstance(value, str):
        value = [value] if param.repeated else value.split(",")
    if not isinstance(value, list | tuple):
        raise _wrong(name, value, "a list")
    each = replace(param, required=param.repeated)
    items = [item for item in (_text(each, given, name).strip() for given in value) if item]
    if param.between and not param.between[0] <= len(items) <= param.between[1]:
        low, high = param.between
        raise InvalidInput(f"{name} has {len(items)} items.", hint=f"Give {low:g} to {high:,.0f}.")
    return items


def _path(param: Param, value: Any, name: str) -> str:
    if not isinstance(value, str | os.PathLike):
        raise _wrong(name, value, "a path")
    return os.fsdecode(value)


def _date(param: Param, value: Any, name: str) -> str:
    try:
        if date.fromisoformat(value.strip()).isoformat() == value.strip():
            return str(value.strip())
    except (ValueError, AttributeError):
        pass
    raise _wrong(name, value, "a date such as 2027-01-15")


def _number(param: Param, value: Any, name: str) -> float:
    low, high = param.between or (-math.inf, math.inf)
    whole = param.shape == "integer"
    try:
        figure = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        figure = math.nan
    if not (math.isfinite(figure) and low <= figure <= high) or (whole and figure % 1):
        span = f"from {low:,.0f} to {high:,.0f}" if high < math.inf else f"of {low:g} or more"
        raise _wrong(name, value, f"a whole number {span}" if whole else f"a number {span}")
    return int(figure) if whole else figure


def _flag(param: Param, value: Any, name: str) -> bool:
    if str(value).lower() not in (*_TRUE, *_FALSE):
        raise _wrong(name, value, "true or false")
    return str(value).lower() in _TRUE


def _scope(param: Param, value: Any, name: str) -> Scope:
    """An object, or `kind:anchor`."""
    value = from_json_text(value, dict)
    if isinstance(value, str):
        value = {"kind": value}
    if not isinstance(value, dict):
        raise _wrong(name, value, "an object with kind and key")
    parts = {
        "kind": Param("text", "", "kind"),
        "key": Param("text", "", "key", longest=200),
        "audience": Param("text", "", "audience", longest=2_000),
        "lifetime": Param("text", "", "lifetime", choices=LIFETIMES),
        "expiresAt": Param("date", "", "expires_at"),
    }
    read = {
        part.name: value[key] and _READERS[part.shape](part, value[key], f"{name} {key}")
        for key, part in parts.items()
        if key in value
    }
    kind, colon, anchor = (read.get("kind") or "").partition(":")
    if colon:
        read |= {"kind": kind, "key": read.get("key") or anchor}
    return Scope(**{part: given or "" for part, given in read.items()})


_READERS: dict[Shape, Callable[[Param, Any, str], Any]] = {
    "text": _text,
    "texts": _texts,
    "path": _path,
    "date": _date,
    "integer": _number,
    "number": _number,
    "flag": _flag,
    "scope": _scope,
}
