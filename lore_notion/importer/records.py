"""Converts a `Record`, which is a table's row or a note with its front matter, to a `Line`."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from urllib.parse import unquote

from lore_notion.importer import extra_cells
from lore_notion.importer.date_order import read_date
from lore_notion.importer.export_line import BY_PATH, Line, compact
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.ids import as_id
from lore_notion.model.registry import ARCHIVED, BODY, COLLECTIONS, FieldSpec, Kind
from lore_notion.model.text import one_line
from lore_notion.model.time import from_iso, iso
from lore_notion.model.values import Value, Values

TITLE, COLLECTION, ID, CREATED = "title", "collection", "id", "created"

_SPECIAL_COLUMNS = {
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
_SHEET_ID_PREFIX = "#"  # marks an id that comes from a sheet's own ID column
_EXPORTED_NUMBER = re.compile(r"-?\d+(?:\.\d+(?:e[+-]\d\d+)?|e[+-]\d\d+)")
_NAMED_TARGETS = ("projects", "topics")  # a cell may link to these by name, which creates them
_NOTION_LINK = re.compile(
    r"\s*(?P<name>.*?)\s*\((?P<place>[^\s]*?(?:\.md|[0-9a-f]{32})[^\s()]*)\)\s*(?:,|$)"
)
_PAGE_ID = re.compile(r"([0-9a-f]{32})(?:\.md|_all\.csv|\.csv)?(?:\?.*)?$")
_TRUE, _FALSE = ("yes", "true", "1", "x", "checked", "✓", "✔"), ("no", "false", "0", "unchecked")
_EMPTY_MARKERS = ("-", "–", "—", "n/a", "#n/a", "null", "none")


@dataclass
class Record:
    file: str
    line: int  # 0 for a whole file
    cells: list[tuple[str, str | list[str]]]
    collection: str | None = None  # suggested by the file's name or kind
    title: str = ""  # used if no cell has one
    body: str = ""
    id: str | None = None
    fixed: Values = field(default_factory=dict)  # field values that are already parsed
    assumed: Values = field(default_factory=dict)  # defaults

    @cached_property
    def is_exported(self) -> bool:
        """Whether `lore export` wrote it. Its cells are then exact values, and are not tidied."""
        by_name = {normalized(name): text for name, text in self.cells if isinstance(text, str)}
        return by_name.get(COLLECTION) in COLLECTIONS and bool(as_id(by_name.get(ID, "")))


def has_sheet_id(line: Line) -> bool:
    return bool(line.file and line.id and line.id.startswith(_SHEET_ID_PREFIX))


@lru_cache(maxsize=4_096)  # every row of a table asks about every column, several times
def normalized(name: str) -> str:
    """Lower-case words, for comparing names: `dueDate` and `Due_Date` give `due date`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).lower()))


def collection_named(name: str) -> str | None:
    word = normalized(name)
    found = (
        c.name for c in COLLECTIONS.values() if word in map(normalized, (c.name, c.noun, *c.aka))
    )
    return next(found, None)


def page_id_in(path: str) -> str | None:
    """Notion ends the name of each exported file with its page's id."""
    return as_id(found[1]) if (found := _PAGE_ID.search(path)) else None


def id_of_file(path: str) -> str:
    return page_id_in(path) or f"{BY_PATH}{path}"


@cache
def column_fields(collection: str) -> dict[str, str]:
    """Maps a normalised column name to a field or a special column. Earlier candidates win."""
    spec = COLLECTIONS[collection]
    fields = [
        f for f in spec.record.fields.values() if f.name not in (spec.record.title, Field.LORE_ID)
    ]
    own = [f for f in fields if collection in f.databases["split"]]
    candidates = [
        *((name, f.name) for f in own for name in (f.name, *f.aka) if name == f.name or spec.kind),
        *((name, special) for special, names in _SPECIAL_COLUMNS.items() for name in names),
        *((name, f.name) for f in own for name in (*f.aka, f"{f.name}s", f.name.removesuffix("s"))),
        *((f.name, f.name) for f in fields),
    ]
    found = {normalized(name): field_name for name, field_name in reversed(candidates)}
    return {n: m for n, m in found.items() if m != BODY or spec.record.has_body}


def header_score(cells: list[str]) -> int:
    """How many of the cells are known column names, or 0 if none names a title column."""
    names = {normalized(cell[:100]) for cell in cells}
    known = max(len(names & column_fields(collection).keys()) for collection in COLLECTIONS)
    return known if names & {*_SPECIAL_COLUMNS[TITLE], "summary"} else 0


class RecordReader:
    def __init__(self, collection: str | None) -> None:
        self._collection = collection
        self.linked_by_name: dict[str, Line] = {}  # the projects and topics to create
        self.columns_in_body: set[str] = set()  # columns whose cells are kept in the text
        self._defaulted: dict[frozenset[str], frozenset[str]] = {}  # one copy for all lines

    def line(self, record: Record, date_order: str | None) -> Line:
        place = Line(record.line, "", None, {}, "", [], record.file)
        try:
            return self._line(record, date_order)
        except InvalidInput as error:
            raise InvalidInput(f"Nothing was imported. {place.place}: {error}") from None

    def _line(self, record: Record, order: str | None) -> Line:
        cells = [(name, text) for name, text in record.cells if text]
        spec = COLLECTIONS[
            self._collection_of(record, [normalized(name) for name, _ in record.cells])
        ]
        known, values = column_fields(spec.name), Values()
        row_id, created_at, unmatched = record.id, "", []
        # Of several title columns, the one listed first in `_SPECIAL_COLUMNS` wins.
        titles = sorted(
            (_SPECIAL_COLUMNS[TITLE].index(normalized(n)), n)
            for n, _ in record.cells
            if known.get(normalized(n)) == TITLE
        )
        title_column = titles[0][1] if titles else "" if record.title else "summary"
        for name, given in cells:
            text = given if isinstance(given, str) else ", ".join(given)
            is_field = record.is_exported and name in spec.record.fields and name != Field.LORE_ID
            field_name = name if is_field else known.get(normalized(name), "")
            if normalized(name) == normalized(title_column) and spec.record.title not in values:
                values[spec.record.title] = text if record.is_exported else one_line(text)
            elif field_name == ID and not row_id and (as_id(text) or text.isprintable()):
                row_id = as_id(text) or _SHEET_ID_PREFIX + text
            elif field_name == ARCHIVED:
                values[ARCHIVED] = text.lower() in _TRUE
            elif field_name == CREATED:
                created_at = iso(from_iso(read_date(text, order)))
            elif field_name == BODY and BODY not in values:
                values[BODY] = text
            elif field_name in spec.record.fields and field_name not in values:
                value = self._value(record, spec.record.fields[field_name], given, order)
                values[field_name] = value
                if value is None and text.lower() not in _EMPTY_MARKERS:
                    unmatched.append((name, text))
            elif field_name not in (COLLECTION, ID):
                unmatched.append((name, text))
        values.setdefault(spec.record.title, record.title)
        if not (values[spec.record.title] or record.is_exported):
            raise InvalidInput("It has no title.", hint="Give it one, or remove the row.")
        assumed = dict(record.assumed)
        if spec.record.has_body:
            self.columns_in_body |= {name for name, _ in unmatched}
            kept = extra_cells.as_text(unmatched)
            texts = [*filter(None, [values.pop(BODY, None), record.body])]
            (values if texts else assumed)[BODY] = "\n\n".join(filter(None, [*texts, kept]))
            values = {n: v for n, v in values.items() if v is not None}
            assumed[Field.SOURCE] = "file"
            if spec.name == "tasks":
                assumed[Field.TASK_STATE] = "open"
        extra = () if spec.record.has_body else tuple(name for name, _ in unmatched)
        values |= record.fixed
        defaulted, values = frozenset(assumed.keys() - values.keys()), compact(assumed | values)
        defaulted = self._defaulted.setdefault(defaulted, defaulted)
        return Line(
            record.line, spec.name, row_id, values, created_at, extra, record.file, defaulted
        )

    def _collection_of(self, record: Record, names: Sequence[str]) -> str:
        by_name = {normalized(name): text for name, text in record.cells if isinstance(text, str)}
        if own := by_name.get(COLLECTION):
            return collection_named(own) or self._collection or "memories"
        by_kind = collection_named(by_name.get(normalized(Field.KIND)) or by_name.get("type") or "")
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
        has_kind = normalized(Field.KIND) in names and by_columns != "facts"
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
        if text.lower() in _EMPTY_MARKERS and spec.kind is not Kind.TEXT:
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
            case Kind.PEOPLE:  # a file has names, which do not say which user of Notion is meant
                ids = [as_id(part.strip()) for part in text.split(",")]
                return ids if all(ids) else None
        return text

    def _links(self, record: Record, spec: FieldSpec, given: str | list[str]) -> list[str]:
        if isinstance(given, str) and (found := [*_NOTION_LINK.finditer(given[:20_000])]):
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
                new_line = Line(
                    record.line, target, row_id, {Field.NAME: name}, "", [], record.file
                )
                self.linked_by_name.setdefault(row_id, new_line)
        return ids


def _as_exported(spec: FieldSpec, text: str) -> Value:
    """The exact value of an exported cell, or None if ordinary parsing gives the same."""
    match spec.kind:
        case Kind.MULTI_SELECT:  # Notion allows any character in an option but a comma
            return [tag for part in text.split(",") if (tag := part.strip())]
        case Kind.SELECT if "," not in text:
            return option if (option := option_for(spec, text)) in spec.options else text
        case Kind.NUMBER if _EXPORTED_NUMBER.fullmatch(text):
            return float(text)
    return None


def option_for(spec: FieldSpec, text: str) -> str | None:
    word = normalized(text)
    if spec.name == Field.TASK_STATE and word in (*_TRUE, *_FALSE) and word:
        return "done" if word in _TRUE else "open"
    names = {
        normalized(n): option
        for option in spec.options
        for n in (option, *spec.option_aka.get(option, ()))
    }
    allows_new_options = (
        spec.name in (Field.PREDICATE, Field.CATEGORY, Field.SCOPE_KIND)
        and "," not in text
        and len(text) <= 100
    )
    return names.get(word) or (word.replace(" ", "_") if allows_new_options else None)


def _number(spec: FieldSpec, text: str) -> float:
    # 1,234 and 1.234 are each a thousand somewhere, but 0.125 and 1.5 are not.
    if not re.fullmatch(r"-?(?:\d+|0[.,]\d+|\d+[.,](?:\d{1,2}|\d{4,}))", text):
        raise InvalidInput(
            f'{spec.name} cannot be "{one_line(text, 30)}".',
            hint="Write a plain number, like 1234.",
        )
    number = float(text.replace(",", "."))
    return int(number) if number.is_integer() else number
