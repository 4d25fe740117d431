"""The binding: which database and which column, by id, hold each field of one vault."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from lore_notion.model.registry import COLLECTIONS, DETAIL, Direction, Kind, Layout, Record

# Notion fills these in itself, or wants user ids where we hold names.
_READ_ONLY_TYPES = frozenset({"people", "created_by"})


@dataclass(frozen=True)
class Column:
    """A column as Notion describes it and, once bound, the field that it holds."""

    id: str
    name: str
    type: str
    options: list[str] = field(default_factory=list)
    groups: dict[str, str] = field(default_factory=dict)  # a status option's group
    points_at: str = ""  # a relation's data source
    partner: str = ""  # the other column of a two-way relation
    holds: str = ""  # the field; empty for a column that is mirrored read-only
    target: str = ""  # the database that a bound relation points into
    values: dict[str, str] = field(default_factory=dict)  # their option name to ours
    bound_type: str = ""  # its type when it was bound
    option_ids: dict[str, str] = field(default_factory=dict)  # to names; not of a multi-select
    meanings: dict[str, str] = field(default_factory=dict)  # as its options' descriptions give

    @property
    def retyped(self) -> bool:
        return bool(self.holds) and self.type != self.bound_type

    def is_extra(self, record: Record) -> bool:
        """Whether it is mirrored as it reads. So is a field of user ids, for their names."""
        return not self.holds or record.fields[self.holds].kind is Kind.PEOPLE


@dataclass(frozen=True)
class Source:
    """One database of the vault."""

    database: str  # its name in the registry, such as "memories"; the JSON key is "home"
    database_id: str
    data_source_id: str
    title: str
    columns: list[Column]

    @property
    def record(self) -> Record:
        return COLLECTIONS[self.database].record

    @cached_property
    def readable(self) -> list[Column]:
        return [column for column in self.columns if not column.retyped]

    @cached_property
    def by_field(self) -> dict[str, list[Column]]:
        """The columns of each field. One retyped column suspends its whole field."""
        suspended = {column.holds for column in self.columns if column.retyped}
        found: dict[str, list[Column]] = {}
        for column in self.columns:
            if column.holds and column.holds not in suspended:
                found.setdefault(column.holds, []).append(column)
        return found

    @cached_property
    def detailed(self) -> dict[str, str]:
        """The key of each field's detail, if its column can hold rich text or a range."""
        return {
            name: DETAIL + name
            for name, (column, *_) in self.by_field.items()
            if DETAIL + name in self.record.details
            and column.type in ("title", "rich_text", "date")
        }

    @cached_property
    def writable(self) -> frozenset[str]:
        """The fields that can be written, and their details."""
        names = {name for name in self.by_field if self.can_write(name)}
        return frozenset(names | {key for name, key in self.detailed.items() if name in names})

    def can_write(self, name: str) -> bool:
        if (columns := self.by_field.get(name)) is None:
            return False
        spec = self.record.fields[name]
        takes_ours = spec.kind is Kind.PEOPLE or columns[0].type not in _READ_ONLY_TYPES
        return spec.direction is Direction.TWO_WAY and takes_ours

    @property
    def made_by_lore(self) -> bool:
        """Whether classic or Lore made it, judged by holding most of the columns they make."""
        wanted = [
            name
            for name, spec in self.record.fields.items()
            if spec.origin == "classic" and self.database in spec.databases[Layout.SPLIT]
        ]
        return sum(name in self.by_field for name in wanted) * 2 > len(wanted)


@dataclass(frozen=True)
class Binding:
    """Empty for a vault that has no Notion page yet, or has not been discovered."""

    sources: dict[str, Source] = field(default_factory=dict)
    layout: Layout = Layout.SPLIT

    def database_for(self, collection: str) -> str:
        """Where a new row of a collection goes."""
        usual, shared = (COLLECTIONS[collection].databases[way] for way in (self.layout, "classic"))
        if usual in self.sources:
            return usual
        return collection if collection in self.sources and shared not in self.sources else shared

    def has_column(self, database: str, name: str) -> bool:
        """Whether a value of this field would reach Notion. A vault with no page gets them all."""
        source = self.sources.get(database)
        return source.can_write(name) if source else not self.sources

    def source_at(self, data_source_id: str) -> Source | None:
        return next((s for s in self.sources.values() if s.data_source_id == data_source_id), None)

    def to_json(self) -> dict[str, Any]:
        """Written out by hand, because `asdict` is slow and every new tag changes the binding."""
        sources = {
            name: {
                "home": source.database,
                "database_id": source.database_id,
                "data_source_id": source.data_source_id,
                "title": source.title,
                "columns": [{k: getattr(c, k) for k in c.__match_args__} for c in source.columns],
            }
            for name, source in self.sources.items()
        }
        return {"sources": sources, "layout": self.layout}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Binding":
        sources = {
            name: Source(
                name,
                source["database_id"],
                source["data_source_id"],
                source["title"],
                [Column(**column) for column in source["columns"]],
            )
            for name, source in data["sources"].items()
        }
        return cls(sources, Layout(data["layout"]))
