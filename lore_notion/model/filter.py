"""Which rows a listing or a search may return."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

SHARED_SCOPES = ("team", "project", "global")


@dataclass(frozen=True, slots=True)
class Filter:
    collections: Collection[str]
    project_id: str | None = None  # that project's rows, and rows with no project
    any_of: Mapping[str, Collection[str]] = field(default_factory=dict)  # field to values
    none_of: Mapping[str, Collection[str]] = field(default_factory=dict)
    unexpired_on: str | None = None  # a date
    reader: Mapping[str, Collection[str]] | None = None  # scope kind to keys; None sees every scope
    include_archived: bool = False
