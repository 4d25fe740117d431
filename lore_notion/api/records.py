"""What the Python API returns. Later releases may add fields, so do not construct these."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self


@dataclass(frozen=True, kw_only=True)
class Memory:
    """A memory, a task or a decision. `data` has every key that `--json` prints."""

    id: str
    title: str
    content: str
    kind: str
    status: str
    tags: tuple[str, ...]
    task_state: str | None
    url: str | None  # None until Notion has the row
    score: float | None  # in a search's results
    data: Mapping[str, Any] = field(repr=False, compare=False)

    @classmethod
    def _of(cls, data: Mapping[str, Any]) -> Self:
        same = {name: data[name] for name in ("id", "title", "kind", "status", "url")}
        return cls(
            **same,
            content=data.get("content", ""),
            tags=tuple(data["tags"]),
            task_state=data["taskState"],
            score=data.get("score"),
            data=data,
        )


@dataclass(frozen=True, kw_only=True)
class Fact:
    """`data` has every key that `--json` prints."""

    id: str
    subject: str
    predicate: str
    object: str
    confidence: str
    valid_until: str | None  # None while it holds
    data: Mapping[str, Any] = field(repr=False, compare=False)

    @classmethod
    def _of(cls, data: Mapping[str, Any]) -> Self:
        same = {name: data[name] for name in ("id", "subject", "predicate", "object", "confidence")}
        return cls(**same, valid_until=data["validUntil"], data=data)


@dataclass(frozen=True, kw_only=True)
class Row:
    """Any row, as a `Plan` sees it. `fields` has its cells, as an export line does."""

    id: str
    collection: str
    title: str
    fields: Mapping[str, Any]
    body: str


@dataclass(frozen=True, kw_only=True)
class SyncReport:
    """Counts of rows."""

    pulled: int
    pushed: int
    removed: int
    pending: int
    parked: int
    conflicts: int
