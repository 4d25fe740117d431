"""Reads the text of one cell as a value of its field."""

import re
from collections.abc import Mapping
from functools import cache

from lore_notion.importer.columns import normalized
from lore_notion.importer.date_order import read_date
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.ids import as_id
from lore_notion.model.registry import FieldSpec, Kind
from lore_notion.model.values import Value

EMPTY_MARKERS = ("-", "–", "—", "n/a", "#n/a", "null", "none")

_TRUE, _FALSE = ("yes", "true", "1", "x", "checked", "✓", "✔"), ("no", "false", "0", "unchecked")
_EXPORTED_NUMBER = re.compile(r"-?\d+(?:\.\d+(?:e[+-]\d\d+)?|e[+-]\d\d+)")
_ISO = r"\d{4}-\d\d-\d\d(?:T[\d:.]+(?:Z|[+-]\d\d:\d\d|(?=.*\))))?"
_EXPORTED_DATE = re.compile(
    rf"(?P<start>{_ISO})(?: → (?P<end>{_ISO}))?(?: \((?P<time_zone>UTC|\w+/[\w/+-]+)\))?"
)


def value_of(spec: FieldSpec, text: str, order: str | None) -> Value:
    """None if it is not understood. An error's hint says how to write it."""
    match spec.kind:
        case Kind.DATE:
            return read_date(text, order)
        case Kind.CHECKBOX:
            return tick(text)
        case Kind.NUMBER:
            return _number(text)
        case Kind.SELECT:
            return option_for(spec, text)
        case Kind.MULTI_SELECT:
            return [tag for part in re.split("[,;\n]", text) if (tag := part.strip().lstrip("#"))]
        case Kind.PEOPLE:  # a file has names, which do not say which user of Notion is meant
            ids = [as_id(part.strip()) for part in text.split(",")]
            return ids if all(ids) else None
    return text


def tick(text: str) -> bool | None:
    return text.lower() in _TRUE if text.lower() in (*_TRUE, *_FALSE) else None


def as_exported(spec: FieldSpec, text: str) -> Value:
    """The exact value of an exported cell, or None if ordinary parsing gives the same."""
    match spec.kind:
        case Kind.MULTI_SELECT:  # Notion allows any character in an option but a comma
            return [tag for part in text.split(",") if (tag := part.strip())]
        case Kind.SELECT if "," not in text:
            return text
        case Kind.NUMBER if _EXPORTED_NUMBER.fullmatch(text):
            return float(text)
    return None


def date_text(detail: Mapping[str, str]) -> str:
    """A date with its end and its time zone, as `exported_date` reads it."""
    text = " → ".join(filter(None, [detail["start"], detail.get("end")]))
    return f"{text} ({detail['time_zone']})" if detail.get("time_zone") else text


def exported_date(text: str) -> dict[str, str]:
    """Empty unless it is in ISO form, with an end or a time zone."""
    found = _EXPORTED_DATE.fullmatch(text)
    detail = {name: part for name, part in found.groupdict().items() if part} if found else {}
    return detail if len(detail) > 1 else {}


def option_for(spec: FieldSpec, text: str) -> str | None:
    word = normalized(text)
    if spec.name == Field.TASK_STATE and (ticked := tick(word or text)) is not None:
        return "done" if ticked else "open"
    allows_new_options = (
        spec.name in (Field.PREDICATE, Field.CATEGORY, Field.SCOPE_KIND)
        and "," not in text
        and len(text) <= 100
    )
    names = _option_names(tuple((o, *spec.option_aka.get(o, ())) for o in spec.options))
    return names.get(word) or (word.replace(" ", "_") if allows_new_options and word else None)


@cache
def _option_names(spellings: tuple[tuple[str, ...], ...]) -> dict[str, str]:
    return {normalized(name): names[0] for names in spellings for name in names}


def _number(text: str) -> float:
    # 1,234 and 1.234 are each a thousand somewhere, but 0.125 and 1.5 are not.
    if not re.fullmatch(r"-?(?:\d{1,30}|0[.,]\d+|\d{1,30}[.,](?:\d{1,2}|\d{4,}))", text):
        raise InvalidInput("It is not a number.", hint="Write a plain number, like 1234.")
    number = float(text.replace(",", "."))
    return int(number) if number.is_integer() else number
