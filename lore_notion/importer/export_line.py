"""Writes and reads export lines: JSON Lines, a row each, the same for any vault layout."""

import io
import json
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lore_notion.document.stored import as_typed, from_notion
from lore_notion.document.tree import TooDeep, Version
from lore_notion.importer.findings import Findings
from lore_notion.model.binding import Binding
from lore_notion.model.derived import derived_values
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.ids import as_id
from lore_notion.model.registry import (
    ARCHIVED,
    BODY,
    COLLECTIONS,
    DETAIL,
    EXTRA,
    Direction,
)
from lore_notion.model.row import Row
from lore_notion.model.time import from_iso, iso
from lore_notion.model.values import Value, Values

BY_PATH = "file:"  # the id prefix of a row that comes from a whole file

_MAX_BODY_CHARS = 2_000_000  # the writer refuses a longer one, so it is not worth reading
_PIECE_BYTES = 1 << 16
_SHARED_CHARS = 20  # a text this short is likely an option, a date or a name that many rows have
_NEXT_VALUE = re.compile(r"[^\s,\[\]\ufeff]")
_FIELD_NAMES = {  # by collection, then by the name in lower case
    spec.name: {name.lower(): name for name in spec.record.fields} | {"title": spec.record.title}
    for spec in COLLECTIONS.values()
}
# JSON allows these raw, but terminals obey them or line readers split at them.
_ESCAPES = {
    code: f"\\u{code:04x}"
    for code in (*range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A))
}


def export_line(
    row: Row, binding: Binding, *, synced: bool, v2_text: str | None = None
) -> dict[str, Any]:
    """`v2_text` is the body as Notion returned it, on a machine that reads Markdown v2."""
    line: dict[str, Any] = {
        "collection": row.collection,
        "id": row.id,
        "synced": synced,
        "archived": row.archived,
        "createdAt": row.created_at,
        "fields": fields_of(row),
    }
    if derived := derived_values(row):
        line["derived"] = derived
    keys = {name: DETAIL + name for name in line["fields"]}
    if details := {name: row.local[key] for name, key in keys.items() if key in row.local}:
        line["details"] = details
    if extra := _extra(row, binding):
        line["extra"] = extra
    if v2_text and row.body == (row.base or {}).get(BODY):
        return line | {"markdownVersion": Version.V2.value, "body": v2_text}
    return line | {"body": row.body}


def encoded(line: dict[str, Any]) -> bytes:
    """One line of UTF-8, with its line end."""
    text = json.dumps(line, ensure_ascii=False)
    text = text if text.isascii() else text.translate(_ESCAPES)
    return text.encode("utf-8", "backslashreplace") + b"\n"


def fields_of(row: Row) -> Values:
    kind = COLLECTIONS[row.collection].kind
    values = row.local | ({Field.KIND: kind} if kind else {})
    return {
        name: values[name]
        for name, field in row.record.fields.items()
        if name in values and name != Field.LORE_ID and field.direction is not Direction.LOCAL_ONLY
    }


def _extra(row: Row, binding: Binding) -> Values:
    source = binding.sources.get(row.database)
    if source is None:
        return {}
    return {c.name: row.local[EXTRA + c.id] for c in source.columns if EXTRA + c.id in row.local}


@dataclass(frozen=True, slots=True)
class Line:
    """One row to import, from any file format. Its values are not validated yet."""

    number: int
    collection: str
    id: str | None
    values: Values  # includes the body and the archived flag
    created_at: str
    extra: Sequence[str]  # the names of its unknown columns
    file: str = ""  # empty for export lines; set for tables and notes
    assumed: frozenset[str] = frozenset()  # fields that got a default, not a value from the file
    is_exact: bool = False  # Lore exported it, so its text is in the form that the vault stores
    last_number: int = 0  # of a section of a file
    page_file: str = ""  # the note or page that its text is from
    stored_body: str = ""  # its text as the vault stores it, if that has been worked out
    known_as: str = ""  # the id of its row, where that cannot be derived from the line
    former_texts: Sequence[str] = ()  # those from which an earlier import may have derived its id

    @property
    def title(self) -> str:
        return str(self.values.get(COLLECTIONS[self.collection].record.title, ""))

    @property
    def place(self) -> str:
        return place_of(self.file, self.number)


def place_of(file: str, number: int) -> str:
    """For messages."""
    if not file:
        return f"Line {number}"
    return f"{file}, line {number}" if number else file


def compact(values: Values) -> Values:
    """The same values, with one copy of each text that many lines repeat."""
    return {sys.intern(str(name)): shared(value) for name, value in values.items()}


def shared(value: Value) -> Value:
    """An equal value, in which tags, links and short texts are the copies that other lines have."""
    if isinstance(value, list):
        return [sys.intern(each) if type(each) is str else each for each in value]
    return sys.intern(value) if type(value) is str and len(value) <= _SHARED_CHARS else value


def read_lines(text: str | bytes, source: str, findings: Findings | None = None) -> Iterator[Line]:
    """JSON Lines, or the same objects pretty-printed or in one array. Bytes are UTF-8.

    Bad lines go to `findings`. With none, they are refused together at the end.
    """
    own = findings or Findings()
    for number, data in _values(text):
        with own.reading(place_of("", number)):
            yield _parse_line(data, number)
    if findings is None:
        own.stop_if_invalid(source)


def _values(text: str | bytes) -> Iterator[tuple[int, Any]]:
    """Each with its line number. An error stands for what is not JSON, up to the next object."""
    file = io.BytesIO(text if isinstance(text, bytes) else text.encode())
    decoder, piece, position, number, start = json.JSONDecoder(), "", 0, 1, 0
    while True:
        found, counted_to = _NEXT_VALUE.search(piece, position), start
        start = found.start() if found else len(piece)
        number += piece.count("\n", counted_to, start)
        first = number
        try:
            data, position = decoder.raw_decode(piece, start)
        except (ValueError, RecursionError) as error:
            # A piece ends with a line, and no token spans two. So a cut value fails at the end.
            is_cut, size = getattr(error, "pos", -1) == len(piece), len(piece) - start
            if is_cut and (more := file.read(max(size, _PIECE_BYTES)) + file.readline()):
                piece, position, start = piece[start:] + more.decode(), 0, 0
                continue
            if not found:
                return
            reason = getattr(error, "msg", "it is nested too deeply")
            data = _line_error(f"is not JSON ({reason})")
            while (position := piece.find("\n{", start)) < 0 and (more := file.readline()):
                number, piece, start = (
                    number + piece.count("\n", start, -1),
                    piece[-1:] + more.decode(),
                    0,
                )
            position = len(piece) if position < 0 else position
        yield first, data


def _body_to_write(body: str, data: dict[str, Any]) -> str:
    """A body that Lore exported is Notion's Markdown, and one written by hand is CommonMark."""
    try:
        if data.get("markdownVersion") == Version.V2:
            return from_notion(body, Version.V2)
        return as_typed(body) if "synced" in data else body
    except TooDeep:
        return body  # the writer refuses it, and says why


def _parse_line(data: Any, number: int) -> Line:
    if isinstance(data, InvalidInput):
        raise data
    if not isinstance(data, dict) or not isinstance(data.get("fields", {}), dict):
        raise _line_error("is not an object with `collection` and `fields`")
    word = str(data.get("collection")).strip().lower()
    spec = next((c for c in COLLECTIONS.values() if word in (c.name, c.noun)), None)
    if spec is None:
        raise _line_error(f"needs a `collection`: one of {', '.join(COLLECTIONS)}")
    names = _FIELD_NAMES[spec.name]
    given = {"title": data["title"]} if "title" in data else {}
    given |= data.get("fields", {})
    values = {names.get(name.strip().lower(), name): value for name, value in given.items()}
    if not isinstance(details := data.get("details") or {}, dict):
        raise _line_error("has `details` that are not an object")
    values |= {f"{DETAIL}{names.get(name.strip().lower(), name)}": v for name, v in details.items()}
    values |= {name: data[name] for name in (BODY, ARCHIVED) if data.get(name)}
    if isinstance(body := values.get(BODY), str) and len(body) <= _MAX_BODY_CHARS:
        values[BODY] = _body_to_write(body, data)
    try:
        created_at = iso(from_iso(data["createdAt"])) if data.get("createdAt") else ""
    except (ValueError, TypeError, OverflowError):
        raise _line_error("has a `createdAt` that is not a time") from None
    row_id = str(data["id"]) if data.get("id") not in (None, "") else None
    if row_id and not row_id.isprintable():
        raise _line_error("has an `id` that is not plain text")
    if not isinstance(data.get(ARCHIVED) or False, bool):
        raise _line_error("has an `archived` that is neither true nor false")
    extra = tuple(map(sys.intern, data["extra"])) if isinstance(data.get("extra"), dict) else ()
    is_exact = "synced" in data or "markdownVersion" in data
    row_id = row_id and (as_id(row_id) or row_id)
    return Line(number, spec.name, row_id, compact(values), created_at, extra, is_exact=is_exact)


def _line_error(problem: str) -> InvalidInput:
    return InvalidInput(f"It {problem}.", hint="`lore export` shows the format.")
