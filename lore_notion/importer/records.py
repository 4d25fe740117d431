"""Turns named cells of text, from a table or a note's front matter, into an export line."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from urllib.parse import unquote

from lore_notion.importer import extra_cells
from lore_notion.importer.date_order import read_date
from lore_notion.importer.export_line import BY_PATH, Line
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.ids import as_id
from lore_notion.model.registry import ARCHIVED, BODY, COLLECTIONS, FieldSpec, Kind
from lore_notion.model.text import one_line
from lore_notion.model.time import from_iso, iso
from lore_notion.model.values import Value, Values

TITLE, COLLECTION, ID, CREATED = "title", "collection", "id", "created"

_SPECIAL = {
    TITLE: (
        "title",
        "name",
        "subject",
        "task",
        "task name",
        "decision",
        "memory",
        "question",
        "item",
    ),
    BODY: (
        "body",
        "content",
        "text",
        "notes",
        "note",
        "description",
        "details",
        "rationale",
        "answer",
    ),
    COLLECTION: ("collection",),
    ID: ("id",),
    ARCHIVED: ("archived",),
    CREATED: ("created", "created at", "created time", "creation date"),
}
_NUMBERED = "#"  # starts the id of a line that has an ID cell of a sheet's own
_EXPORTED_NUMBER = re.compile(r"-?\d+(?:\.\d+(?:e[+-]\d\d+)?|e[+-]\d\d+)")
_NAMED_TARGETS = ("projects", "topics")  # a cell may give these by name, and they are then made
_LINKED = re.compile(
    r"\s*(?P<name>.*?)\s*\((?P<place>[^\s]*?(?:\.md|[0-9a-f]{32})[^\s()]*)\)\s*(?:,|$)"
)
_PAGE_ID = re.compile(r"([0-9a-f]{32})(?:\.md|_all\.csv|\.csv)?(?:\?.*)?$")
_TRUE, _FALSE = ("yes", "true", "1", "x", "checked", "✓", "✔"), ("no", "false", "0", "unchecked")
_NOTHING = ("-", "–", "—", "n/a", "#n/a", "null", "none")


@dataclass
class Record:
    file: str
    line: int  # 0 for a whole file
    cells: list[tuple[str, str | list[str]]]
    collection: str | None = None  # as its file suggests
    title: str = ""  # if no cell has one
    body: str = ""
    id: str | None = None
    fixed: Values = field(default_factory=dict)  # values that need no reading
    assumed: Values = field(default_factory=dict)  # for fields that nothing else gives a value

    @cached_property
    def is_exported(self) -> bool:
        """`lore export` wrote it, so its cells are values, and not a person's spelling of them."""
        said = {plain(name): text for name, text in self.cells if isinstance(text, str)}
        return said.get(COLLECTION) in COLLECTIONS and bool(as_id(said.get(ID, "")))


def is_numbered(line: Line) -> bool:
    return bool(line.file and line.id and line.id.startswith(_NUMBERED))


def plain(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).lower()))


def collection_named(name: str) -> str | None:
    word = plain(name)
    found = (c.name for c in COLLECTIONS.values() if word in map(plain, (c.name, c.noun, *c.aka)))
    return next(found, None)


def page_id_in(path: str) -> str | None:
    """Notion ends the name of each exported file with its page's id."""
    return as_id(found[1]) if (found := _PAGE_ID.search(path)) else None


def id_of_file(path: str) -> str:
    return page_id_in(path) or f"{BY_PATH}{path}"


@cache
def meanings(collection: str) -> dict[str, str]:
    """From a column's plain name to a field, or to a special name. The first claim wins."""
    spec = COLLECTIONS[collection]
    fields = [
        f for f in spec.record.fields.values() if f.name not in (spec.record.title, Field.LORE_ID)
    ]
    own = [f for f in fields if collection in f.databases["split"]]
    claims = [
        *((name, f.name) for f in own for name in (f.name, *f.aka) if name == f.name or spec.kind),
        *((name, special) for special, names in _SPECIAL.items() for name in names),
        *((name, f.name) for f in own for name in (*f.aka, f"{f.name}s", f.name.removesuffix("s"))),
        *((f.name, f.name) for f in fields),
    ]
    found = {plain(name): meaning for name, meaning in reversed(claims)}
    return {n: m for n, m in found.items() if m != BODY or spec.record.has_body}


def rate_header(cells: list[str]) -> int:
    names = {plain(cell[:100]) for cell in cells}
    known = max(len(names & meanings(collection).keys()) for collection in COLLECTIONS)
    return known if names & {*_SPECIAL[TITLE], "summary"} else 0


def date_cells(records: Iterable[Record]) -> Iterable[str]:
    return (
        text for r in records for _, text in r.cells if isinstance(text, str) and len(text) < 60
    )


class Reader:
    def __init__(self, collection: str | None) -> None:
        self._collection = collection
        self.named: dict[str, Line] = {}  # projects and topics that cells have given by name
        self.in_body: set[str] = set()  # columns with no field, whose cells are kept as text

    def line(self, record: Record, date_order: str | None) -> Line:
        place = Line(record.line, "", None, {}, "", [], record.file)
        try:
            return self._line(record, date_order)
        except InvalidInput as error:
            raise InvalidInput(f"Nothing was imported. {place.place}: {error}") from None

    def _line(self, record: Record, order: str | None) -> Line:
        cells = [(name, text) for name, text in record.cells if text]
        spec = COLLECTIONS[self._collection_of(record, [plain(name) for name, _ in record.cells])]
        known, values = meanings(spec.name), Values()
        row_id, created_at, left = record.id, "", []
        # With Title and Name both there, the better word is the title.
        titles = sorted(
            (_SPECIAL[TITLE].index(plain(n)), n)
            for n, _ in record.cells
            if known.get(plain(n)) == TITLE
        )
        title_column = titles[0][1] if titles else "" if record.title else "summary"
        for name, given in cells:
            text = given if isinstance(given, str) else ", ".join(given)
            is_field = record.is_exported and name in spec.record.fields and name != Field.LORE_ID
            meaning = name if is_field else known.get(plain(name), "")
            if plain(name) == plain(title_column) and spec.record.title not in values:
                values[spec.record.title] = text if record.is_exported else one_line(text)
            elif meaning == ID and not row_id and (as_id(text) or text.isprintable()):
                row_id = as_id(text) or _NUMBERED + text
            elif meaning == ARCHIVED:
                values[ARCHIVED] = text.lower() in _TRUE
            elif meaning == CREATED:
                created_at = iso(from_iso(read_date(text, order)))
            elif meaning == BODY and BODY not in values:
                values[BODY] = text
            elif meaning in spec.record.fields and meaning not in values:
                value = self._value(record, spec.record.fields[meaning], given, order)
                values[meaning] = value
                left += [(name, text)] if value is None and text.lower() not in _NOTHING else []
            elif meaning not in (COLLECTION, ID):
                left.append((name, text))
        values.setdefault(spec.record.title, record.title)
        if not (values[spec.record.title] or record.is_exported):
            raise InvalidInput("It has no title.", hint="Give it one, or remove the row.")
        assumed = dict(record.assumed)
        if spec.record.has_body:
            self.in_body |= {name for name, _ in left}
            kept = extra_cells.as_text(left)
            texts = [*filter(None, [values.pop(BODY, None), record.body])]
            (values if texts else assumed)[BODY] = "\n\n".join(filter(None, [*texts, kept]))
            values = {n: v for n, v in values.items() if v is not None}
            assumed |= {Field.SOURCE: "file"} | (
                {Field.TASK_STATE: "open"} if spec.name == "tasks" else {}
            )
        extra = [] if spec.record.has_body else [name for name, _ in left]
        values |= record.fixed
        unstated, values = frozenset(assumed.keys() - values.keys()), assumed | values
        return Line(
            record.line, spec.name, row_id, values, created_at, extra, record.file, unstated
        )

    def _collection_of(self, record: Record, names: Sequence[str]) -> str:
        said = {plain(name): text for name, text in record.cells if isinstance(text, str)}
        if own := said.get(COLLECTION):
            return collection_named(own) or self._collection or "memories"
        by_kind = collection_named(said.get(plain(Field.KIND)) or said.get("type") or "")
        hints = {
            "facts": {"predicate"},
            "tasks": {"task", "task name", "task state", "due", "due date"},
        }
        hints["decisions"] = {"decision", "decided at"}
        by_columns = next((name for name, marks in hints.items() if marks & set(names)), None)
        if not (self._collection or record.collection not in (None, "memories")) and by_kind in (
            "tasks",
            "decisions",
        ):
            return by_kind
        has_kind = plain(Field.KIND) in names and by_columns != "facts"
        return (
            self._collection
            or record.collection
            or (None if has_kind else by_columns)
            or "memories"
        )

    def _value(
        self, record: Record, spec: FieldSpec, given: str | list[str], order: str | None
    ) -> Value:
        """None for a cell that the field cannot hold, which is then kept as text."""
        text = given if isinstance(given, str) else (spec.separator or ", ").join(given)
        if record.is_exported and (value := _as_exported(spec, text)) is not None:
            return value
        if text.lower() in _NOTHING and spec.kind is not Kind.TEXT:
            return None
        match spec.kind:
            case Kind.DATE:
                return read_date(text, order)
            case Kind.CHECKBOX:
                return text.lower() in _TRUE if text.lower() in (*_TRUE, *_FALSE) else None
            case Kind.NUMBER:
                return _number(spec, text)
            case Kind.SELECT:
                return option_for(spec, text)
            case Kind.MULTI_SELECT:
                return [
                    tag for part in re.split("[,;\n]", text) if (tag := part.strip().lstrip("#"))
                ]
            case Kind.RELATION:
                return self._links(record, spec, given) or None
        return text

    def _links(self, record: Record, spec: FieldSpec, given: str | list[str]) -> list[str]:
        if isinstance(given, str) and (found := [*_LINKED.finditer(given[:20_000])]):
            here = posixpath.dirname(record.file)
            paths = (
                posixpath.normpath(posixpath.join(here, unquote(each["place"]))) for each in found
            )
            pairs = [
                (each["name"], id_of_file(path)) for each, path in zip(found, paths, strict=True)
            ]
        else:
            names = [
                n.strip() for n in (re.split("[,;]", given) if isinstance(given, str) else given)
            ]
            pairs = [(name, as_id(name) or "") for name in names if name]
        target = spec.targets[0]
        if target not in _NAMED_TARGETS:
            return [row_id for _, row_id in pairs] if all(row_id for _, row_id in pairs) else []
        ids = [row_id or f"{target}:{name.casefold()}" for name, row_id in pairs]
        for (name, _), row_id in zip(pairs, ids, strict=True):
            if not as_id(name):
                made = Line(record.line, target, row_id, {Field.NAME: name}, "", [], record.file)
                self.named.setdefault(row_id, made)
        return ids


def _as_exported(spec: FieldSpec, text: str) -> Value:
    """None where the usual reading loses nothing."""
    match spec.kind:
        case Kind.MULTI_SELECT:  # Notion allows any character in an option but a comma
            return [tag for part in text.split(",") if (tag := part.strip())]
        case Kind.SELECT if "," not in text:
            return option if (option := option_for(spec, text)) in spec.options else text
        case Kind.NUMBER if _EXPORTED_NUMBER.fullmatch(text):
            return float(text)
    return None


def option_for(spec: FieldSpec, text: str) -> str | None:
    word = plain(text)
    if spec.name == Field.TASK_STATE and word in (*_TRUE, *_FALSE) and word:
        return "done" if word in _TRUE else "open"
    names = {
        plain(n): option
        for option in spec.options
        for n in (option, *spec.option_aka.get(option, ()))
    }
    is_free = (
        spec.name in (Field.PREDICATE, Field.CATEGORY, Field.SCOPE_KIND)
        and "," not in text
        and len(text) <= 100
    )
    return names.get(word) or (word.replace(" ", "_") if is_free else None)


def _number(spec: FieldSpec, text: str) -> float:
    # 1,234 and 1.234 are each a thousand somewhere, but 0.125 and 1.5 are not.
    if not re.fullmatch(r"-?(?:\d+|0[.,]\d+|\d+[.,](?:\d{1,2}|\d{4,}))", text):
        raise InvalidInput(
            f'{spec.name} cannot be "{one_line(text, 30)}".',
            hint="Write a plain number, like 1234.",
        )
    number = float(text.replace(",", "."))
    return int(number) if number.is_integer() else number
