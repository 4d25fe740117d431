"""Which rows a listing or a search may return."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from lore_notion.model.values import Value

SEEN_BY_ALL = ("team", "project", "global")


@dataclass(frozen=True, slots=True)
class Filter:
    collections: Collection[str]
    project_ids: Collection[str] | None = None  # those projects' rows, and rows with no project
    any_of: Mapping[str, Collection[Value]] = field(default_factory=dict)  # field to values
    none_of: Mapping[str, Collection[Value]] = field(default_factory=dict)
    labels: Collection[str] | None = None  # any of these; see `model.labels`
    keys: Collection[int] | None = None  # only these rows
    links_to: Collection[str] | None = None  # any of these rows, through any field
    review_by: str | None = None  # due for review on or before this date
    unexpired_on: str | None = None  # a date
    edited_since: str | None = None
    reader: Mapping[str, Collection[str]] | None = None  # scope kind to keys; None sees every scope
