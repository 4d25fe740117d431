"""Checks one value against the registry and Notion's limits, and gives it its stored form."""

import math
import re
from datetime import date, datetime

from lore_notion.document.read import parse
from lore_notion.document.stored import from_typed
from lore_notion.document.tree import MAX_DEPTH, TooDeep, walk
from lore_notion.model import rich_text
from lore_notion.model.binding import Column
from lore_notion.model.cells import Detail
from lore_notion.model.errors import InvalidInput, nearest
from lore_notion.model.ids import as_id
from lore_notion.model.registry import BODY, FieldSpec, Kind
from lore_notion.model.text import one_line, utf16_length
from lore_notion.model.values import Value, is_empty

MAX_TEXT = 100_000  # UTF-16 units: well inside a request's 100 items of 2,000
MAX_BODY_BYTES = 2_000_000
MAX_BLOCK_BYTES = 150_000
MAX_MEMBERS = 100
MAX_OPTION = 100
_MAX_ITEMS = 100
_SPAN_TEXTS = {"color": 30, "link": 2_000, "equation": 1_000}  # each with its longest length
MAX_ROW_BYTES = 250_000  # of a request's 500 KB, which a create shares with its body
_COLUMN_LIMITS = {"url": 2_000, "email": 200, "phone_number": 200}


def checked(field: FieldSpec, value: Value, column: Column | None, *, lenient: bool) -> Value:
    """`lenient` is for values that the vault has held before: only Notion's limits apply."""
    if value is None or (is_empty(value) and field.kind is not Kind.NUMBER):
        return None
    match field.kind:
        case Kind.TITLE | Kind.TEXT:
            limit = MAX_TEXT if lenient else field.max_length or MAX_TEXT
            text = _text(field, value, _COLUMN_LIMITS.get(column.type if column else "", limit))
            return _option(field, text) if column and column.type == "select" else text
        case Kind.BODY:
            return _body(field, value)
        case Kind.SELECT:
            return _choice(field, _option(field, value), column)
        case Kind.MULTI_SELECT:
            # Notion may take two options that differ only in case for one.
            options = [_option(field, member) for member in _members(field, value)]
            return list({option.lower(): option for option in reversed(options)}.values())[::-1]
        case Kind.RELATION:
            return [_text(field, member, MAX_TEXT) for member in _members(field, value)]
        case Kind.PEOPLE:
            ids = [as_id(member) for member in _members(field, value)]
            if not all(ids):
                raise _wrong(field, value, "the ids of Notion users")
            return ids
        case Kind.NUMBER:
            return _number(field, value)
        case Kind.DATE:
            return _date(field, value)
        case Kind.CHECKBOX:
            if value is not True:
                raise _wrong(field, value, "true or false")
            return True


def is_detail(field: FieldSpec, value: Value) -> bool:
    """Whether a value from a file has the form of this field's detail."""
    if field.kind is Kind.DATE:
        return _is_range(value)
    spans = value.get("spans") if isinstance(value, dict) and len(value) == 1 else None
    return isinstance(spans, list) and all(map(_is_span, spans))


def _is_range(value: Value) -> bool:
    if not isinstance(value, dict) or not all(isinstance(part, str) for part in value.values()):
        return False
    ends = [value.get("start", ""), *([value["end"]] if "end" in value else [])]
    try:
        for end in ends:
            datetime.fromisoformat(end)
    except ValueError:
        return False
    known = value.keys() <= {"start", "end", "time_zone"}
    return known and all(re.match(r"\d{4}-\d\d-\d\d(T|$)", end) for end in ends)


def _is_span(span: Value) -> bool:
    def fits(key: str, value: Value) -> bool:
        if key == "mention" and isinstance(value, dict) and len(value) == 1:
            ((kind, target),) = value.items()
            return _is_range(target) if kind == "date" else isinstance(target, dict)
        if key in rich_text.MARKS:
            return value is True
        return key in ("text", *_SPAN_TEXTS) and isinstance(value, str) and value != ""

    return isinstance(span, dict) and "text" in span and all(fits(*pair) for pair in span.items())


def check_writable(field: FieldSpec, detail: Detail) -> None:
    """People can put more in a cell than one write takes, and a write replaces all of it."""
    spans = detail.get("spans", [])
    hint = "Edit this cell in Notion, or remove some of its formatting there first."
    if (count := len(list(rich_text.items(spans)))) > _MAX_ITEMS:
        raise InvalidInput(
            f"With its links, mentions and formatting, {field.name} is {count:,} pieces of text, "
            f"and Notion takes at most {_MAX_ITEMS} in one write.",
            hint=hint,
        )
    for key, limit in _SPAN_TEXTS.items():
        if any(utf16_length(_string(field, span.get(key, ""))) > limit for span in spans):
            raise InvalidInput(
                f"The longest {key} that Notion takes in a write is {limit:,} characters, and "
                f"{field.name} has a longer one.",
                hint=hint,
            )


def _wrong(field: FieldSpec, value: Value, expected: str) -> InvalidInput:
    shown = one_line(ascii(value), 60)
    return InvalidInput(f"{field.name} cannot be {shown}.", hint=f"Give {expected}.")


def _string(field: FieldSpec, value: Value) -> str:
    if not isinstance(value, str):
        raise _wrong(field, value, "text")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise InvalidInput(
            f"{field.name} holds bytes that are not text.", hint="Send it as UTF-8."
        ) from None
    if "\x00" in value:
        raise InvalidInput(f"{field.name} holds a NUL character.", hint="Remove it.")
    return value.replace("\r\n", "\n")


def _text(field: FieldSpec, value: Value, limit: int) -> str:
    text = _string(field, value)
    if (length := utf16_length(text)) > limit:
        raise InvalidInput(
            f"{field.name} is {length:,} characters long, and the limit is {limit:,}.",
            hint="Shorten it, or put the rest in the body.",
        )
    return text


def _body(field: FieldSpec, value: Value) -> str | None:
    text = _string(field, value)
    if (size := len(text.encode())) > MAX_BODY_BYTES:
        raise InvalidInput(
            f"The body is {size:,} bytes, and the limit is {MAX_BODY_BYTES:,}.",
            hint="Split it into several memories.",
        )
    return text if text.strip() else None


def typed_body(text: Value, held: str = "") -> str:
    """The stored form of Markdown that somebody gave, in place of the body `held`."""
    text = _body(FieldSpec(BODY, Kind.BODY), text) or ""
    if len(text.encode()) > MAX_BLOCK_BYTES:  # check before the slower CommonMark reader runs
        _refuse_long_blocks(text, held)
    try:
        stored = from_typed(text, held)
    except TooDeep:
        raise InvalidInput(
            f"The body has lists, quotes or other blocks nested more than {MAX_DEPTH} deep.",
            hint="Flatten it, or put that part in a code block.",
        ) from None
    if len(stored.encode()) > MAX_BLOCK_BYTES:
        _refuse_long_blocks(stored, held)
    return stored


def _refuse_long_blocks(text: str, held: str) -> None:
    there = {block.head for block in walk(parse(held))}
    sizes = (len(b.plain.encode()) for b in walk(parse(text)) if b.head not in there)
    if (longest := max(sizes, default=0)) > MAX_BLOCK_BYTES:
        raise InvalidInput(
            f"The body has a paragraph or code block of {longest:,} bytes, and the limit is "
            f"{MAX_BLOCK_BYTES:,}.",
            hint="Break it into smaller ones.",
        )


def _members(field: FieldSpec, value: Value) -> list[Value]:
    if not isinstance(value, list | tuple):
        raise _wrong(field, value, "a list")
    members = list(dict.fromkeys(_string(field, member) for member in value))
    if len(members) > MAX_MEMBERS:
        raise InvalidInput(
            f"{field.name} has {len(members):,} values, and Notion takes at most {MAX_MEMBERS} "
            "in one write.",
            hint="Remove some, or edit this cell in Notion.",
        )
    return members


def _option(field: FieldSpec, value: Value) -> str:
    if isinstance(value, str) and value.isalnum() and len(value) <= MAX_OPTION // 2:
        return value
    option = _text(field, value, MAX_OPTION).strip()
    if "," in option or not option:
        raise _wrong(field, value, "a name with no comma in it, as Notion requires of an option")
    return option


def _choice(field: FieldSpec, option: str, column: Column | None) -> str:
    """A select gains any option that is written to it. A Status column or a checkbox does not."""
    if column is None or column.type not in ("status", "checkbox"):
        return option
    theirs = column.options if column.type == "status" else ["true", "false"]
    known = list(dict.fromkeys(column.values.get(name, name) for name in theirs))
    if option not in known:
        raise InvalidInput(
            f'The "{column.name}" column in Notion has nothing that means {field.name} "{option}".',
            hint=f"Use one of {', '.join(nearest(option, known) or known)}, or add an option "
            "there and map it under vault.databases.",
        )
    return option


def _number(field: FieldSpec, value: Value) -> int | float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise _wrong(field, value, "a number")
    if not abs(value) < 2**53 or not math.isfinite(value):
        raise _wrong(field, value, "a finite number below 2^53")
    return value


def _date(field: FieldSpec, value: Value) -> str:
    text = _string(field, value)
    try:
        if len(text) == 10 and date.fromisoformat(text).isoformat() == text:
            return text
        moment = datetime.fromisoformat(text)
        if "T" in text and text[4] == "-":
            # The form that Notion would give it, which has no seconds.
            zone = "" if moment.tzinfo else "+00:00"
            return moment.replace(second=0, microsecond=0).isoformat(timespec="milliseconds") + zone
    except ValueError:
        pass
    raise _wrong(field, value, "a date such as 2027-01-15")
