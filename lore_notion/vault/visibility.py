"""Which rows a read shows. Asking for a kind, status, source or scope includes hidden ones."""

from collections.abc import Collection
from dataclasses import dataclass

from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.filter import SEEN_BY_ALL, Filter
from lore_notion.model.registry import collection_of
from lore_notion.model.row import Row
from lore_notion.vault.projects import Project
from lore_notion.vault.scopes import SHARED, Scope, normalised_key, scope_kind
from lore_notion.vault.session import Session
from lore_notion.vault.topics import topics_named
from lore_notion.vault.vocabulary import RETIRED_PREDICATES

INACTIVE = ("proposed", "rejected", "superseded", "deprecated")
_HIDDEN = {
    Field.STATUS: INACTIVE,
    Field.KIND: ("operational",),
    Field.SOURCE: ("agent_diary", "digest"),
}


@dataclass(frozen=True, kw_only=True)
class RecallOptions:
    kind: str | None = None
    status: str | None = None
    source: str | None = None
    category: str | None = None
    tags: Collection[str] | None = None
    topic: str | None = None
    scope: Scope | None = None
    review_before: str | None = None
    include_expired: bool = False


def visible(
    session: Session, project: Project | None, *collections: str, expired: bool = False
) -> Filter:
    """The project's rows that are for this reader and have not expired, whatever their status."""
    return Filter(
        collections,
        project.ids if project else None,
        none_of={Field.PREDICATE: RETIRED_PREDICATES} if collections == ("facts",) else {},
        unexpired_on=None if expired else session.local_day,
        reader=session.reader,
    )


def recallable(
    session: Session, project: Project | None, by: RecallOptions | None = None
) -> Filter:
    by = by or RecallOptions()
    named = {
        Field.KIND: by.kind,
        Field.STATUS: by.status,
        Field.SOURCE: by.source,
        Field.CATEGORY: by.category,
    }
    any_of: dict[str, Collection[str]] = {name: [value] for name, value in named.items() if value}
    any_of |= {Field.TAGS: by.tags} if by.tags else {}
    any_of |= {Field.TOPIC: topics_named(session, by.topic)} if by.topic else {}
    collections = [collection_of("memories", by.kind)] if by.kind else ["memories", "decisions"]
    if collections != ["memories"]:
        any_of.pop(Field.KIND, None)  # a database of tasks or decisions has no such column
    scoped, for_anyone = _scope(by.scope)
    return Filter(
        collections,
        project.ids if project else None,
        any_of | scoped,
        {name: hidden for name, hidden in _HIDDEN.items() if not named[name]},
        review_by=by.review_before,
        unexpired_on=None if by.include_expired else session.local_day,
        reader=None if for_anyone else session.reader,
    )


def is_for_reader(session: Session, row: Row) -> bool:
    """The same test as `visible`, for one row that was reached by a link."""
    kind, until = row.text(Field.SCOPE_KIND), row.text(Field.EXPIRES_AT)
    ours = kind in ("", *SEEN_BY_ALL) or row.text(Field.SCOPE_KEY) in session.reader.get(kind, ())
    return row.live and ours and (not until or until >= session.local_day)


def _scope(scope: Scope | None) -> tuple[dict[str, Collection[str]], bool]:
    """The cells to match, and whether other readers' rows are being asked for."""
    if scope is None or not (scope.kind or scope.key):
        return {}, False
    if not scope.kind:
        raise InvalidInput("An anchor needs a scope.", hint="Give both, as in role:reviewer.")
    kind = scope_kind(scope.kind)
    if scope.key:
        return {Field.SCOPE_KIND: [kind], Field.SCOPE_KEY: [normalised_key(kind, scope.key)]}, True
    return {Field.SCOPE_KIND: [kind]}, kind in SHARED
