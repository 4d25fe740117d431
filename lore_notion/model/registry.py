"""The registry: every collection and field, read from `schemas/registry.json`.

Notion schemas, cache views, codecs, merge rules and the contract tests all derive from it.
A *record* is a set of fields. A *collection* is what users list: memories, tasks and decisions
share one record. A *database* holds rows in Notion, and is named after a collection. In the JSON
file, `homes` gives the databases of a field or a collection, for each layout.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from lore_notion.model.fields import Field
from lore_notion.model.resources import resource_path

BODY = "body"
ARCHIVED = "archived"
KIND = Field.KIND
LORE_ID = Field.LORE_ID
EXTRA = "extra:"  # followed by the property id of a column that the registry does not know
DETAIL = "detail:"  # followed by a field's name: its rich text or date range (see `model.cells`)
FORMER = "former:"  # followed by a key, in a `base` alone: what its column held until deleted


class Layout(StrEnum):
    SPLIT = "split"
    CLASSIC = "classic"


class Kind(StrEnum):
    TITLE = "title"
    TEXT = "text"
    SELECT = "select"
    MULTI_SELECT = "multi_select"
    NUMBER = "number"
    DATE = "date"
    CHECKBOX = "checkbox"
    RELATION = "relation"
    PEOPLE = "people"  # Notion's user ids
    BODY = "body"


class Rule(StrEnum):
    """What happens when both sides changed a field."""

    SCALAR = "scalar"
    SET = "set"
    COUNTER = "counter"
    LATEST = "latest"
    LINES = "lines"


class Direction(StrEnum):
    TWO_WAY = "two-way"
    PULL_ONLY = "pull-only"
    LOCAL_ONLY = "local-only"


@dataclass(frozen=True, slots=True)
class FieldSpec:
    name: str
    kind: Kind
    merge: Rule = Rule.SCALAR
    direction: Direction = Direction.TWO_WAY
    origin: str = "lore"  # `classic`, `legacy` (classic retired it) or `lore`
    databases: Mapping[str, list[str]] = field(default_factory=dict)  # by layout
    options: tuple[str, ...] = ()
    default: str | int | None = None  # what an empty cell reads as
    targets: tuple[str, ...] = ()  # databases that a link may point into
    dual: bool = False
    own_database_first: bool = False  # links within the same database get the plain column name
    separator: str = ""  # between the members of a set that is stored as text
    max_length: int | None = None
    aka: tuple[str, ...] = ()  # names that people give this column
    option_aka: Mapping[str, list[str]] = field(default_factory=dict)
    essential: bool = False  # `lore init` adds it even to a database made by hand
    bookkeeping: bool = False  # a change to it alone says nothing about the body
    derived: bool = False  # computed from other fields
    keeps_meaning: bool = False  # Lore acts on its options, so a renamed one means what it did
    description: str = ""  # of its column in Notion

    @property
    def is_list(self) -> bool:
        return self.kind in (Kind.MULTI_SELECT, Kind.RELATION, Kind.PEOPLE)


@dataclass(frozen=True, slots=True)
class Record:
    name: str
    fields: Mapping[str, FieldSpec]
    title: str
    has_body: bool
    links: tuple[str, ...]
    details: Mapping[str, FieldSpec]  # by key, for each field whose cell can be more than plain

    def field(self, name: str) -> FieldSpec:
        """The field behind any key of a row's values, the body and unknown columns included."""
        name = name.removeprefix(FORMER)
        if name.startswith(EXTRA):
            return FieldSpec(name, Kind.TEXT, direction=Direction.PULL_ONLY)
        return self.fields.get(name) or self.details.get(name) or _PAGE_PARTS[name]


@dataclass(frozen=True, slots=True)
class Collection:
    name: str
    record: Record
    title: str
    noun: str
    icon: str
    kind: str | None  # the Kind that makes a memory a member
    databases: Mapping[str, str]  # by layout
    busy: bool  # polled at the quicker interval
    aka: tuple[str, ...]
    signature: tuple[str, ...]  # columns that identify its database under any title
    description: str


@dataclass(frozen=True, slots=True)
class DocumentSpec:
    searched: bool  # it has text of its own, and does not only hold other documents
    fetched: bool  # sync reads it from Notion, and does not take it from a mirror's rows
    description: str


@dataclass(frozen=True, slots=True)
class PullOnly:
    """What is mirrored beside the rows, and has no `local` state that could be pending."""

    direction: Direction
    description: str
    kinds: Mapping[str, DocumentSpec]


_PAGE_PARTS = {
    BODY: FieldSpec(BODY, Kind.BODY, Rule.LINES),
    ARCHIVED: FieldSpec(ARCHIVED, Kind.CHECKBOX),
}


def _field(name: str, spec: dict[str, Any]) -> FieldSpec:
    return FieldSpec(
        name=name,
        kind=Kind(spec["kind"]),
        merge=Rule(spec["merge"]),
        direction=Direction(spec["direction"]),
        origin=spec["origin"],
        databases=spec["homes"],
        options=(*spec.get("options", ()), *spec.get("addedOptions", ())),
        default=spec.get("default"),
        targets=tuple(spec.get("targets", ())),
        dual=spec.get("dual", False),
        own_database_first=spec.get("ownDatabaseFirst", False),
        separator=spec.get("separator", ""),
        max_length=spec.get("maxLength"),
        aka=tuple(spec.get("aka", ())),
        option_aka=spec.get("optionAka", {}),
        essential=spec.get("essential", False),
        bookkeeping=spec.get("bookkeeping", False),
        derived=spec.get("derived", False),
        keeps_meaning=spec.get("keepsMeaning", False),
        description=spec.get("description", ""),
    )


def _record(name: str, spec: dict[str, Any]) -> Record:
    fields = {key: _field(key, value) for key, value in spec["fields"].items()}
    (title,) = (key for key, value in fields.items() if value.kind is Kind.TITLE)
    links = tuple(key for key, value in fields.items() if value.kind is Kind.RELATION)
    details = {
        DETAIL + key: replace(value, name=DETAIL + key, merge=Rule.SCALAR)
        for key, value in fields.items()
        if value.kind in (Kind.TITLE, Kind.TEXT, Kind.DATE)
    }
    return Record(name, fields, title, spec["body"], links, details)


_SPEC = json.loads(resource_path("schemas/registry.json").read_bytes())

RECORDS = {name: _record(name, spec) for name, spec in _SPEC["records"].items()}

# In the order that `lore init` creates them. Tasks and Decisions come before Memories, so that an
# interrupted set-up of a split vault is never taken for a classic one.
COLLECTIONS = {
    name: Collection(
        name=name,
        record=RECORDS[spec["record"]],
        title=spec["title"],
        noun=spec["noun"],
        icon=spec["icon"],
        kind=spec.get("kind"),
        databases=spec["homes"],
        busy=spec["busy"],
        aka=tuple(spec["aka"]),
        signature=tuple(spec["signature"]),
        description=spec["description"],
    )
    for name, spec in _SPEC["collections"].items()
}

DOCUMENTS = PullOnly(
    Direction(_SPEC["documents"]["direction"]),
    _SPEC["documents"]["description"],
    {name: DocumentSpec(**spec) for name, spec in _SPEC["documents"]["kinds"].items()},
)

_BY_KIND = {(c.record.name, c.kind): c.name for c in COLLECTIONS.values()}


def collection_of(database: str, kind: object) -> str:
    """A Memories row whose Kind is `task` is a task, in either layout."""
    collection = COLLECTIONS[database]
    if collection.kind or not isinstance(kind, str):
        return database
    return _BY_KIND.get((collection.record.name, kind), database)


def databases_of(layout: Layout) -> list[str]:
    """The databases that a vault of this layout has."""
    return [
        name for name, collection in COLLECTIONS.items() if collection.databases[layout] == name
    ]


def link_columns(link: FieldSpec, database: str, available: list[str]) -> dict[str, str]:
    """Column name to target database. A Notion relation has one target, so there may be many."""
    targets = [target for target in link.targets if target in available]
    if link.own_database_first:
        targets.sort(key=lambda target: target != database)
    names = [f"{link.name} {COLLECTIONS[target].noun.title()}" for target in targets[1:]]
    return dict(zip([link.name, *names], targets, strict=False))
