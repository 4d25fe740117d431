"""Listing memories, and the filters that a search shares with that."""

from dataclasses import dataclass, replace
from typing import NotRequired, TypedDict

from lore_notion.cache.listings import place_of
from lore_notion.model import labels
from lore_notion.model.errors import Misuse
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.row import Row
from lore_notion.model.text import count_of
from lore_notion.ops import inputs, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.inputs import PagingInput, ProjectInput
from lore_notion.ops.json_types import MemorySummaryJson
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.vault.about_files import file_names, rows_about
from lore_notion.vault.pins import pin_rank
from lore_notion.vault.projects import Project, project_in_view
from lore_notion.vault.scopes import Scope
from lore_notion.vault.session import Session
from lore_notion.vault.visibility import RecallOptions, recallable


@dataclass(frozen=True, kw_only=True)
class FilterInput(ProjectInput):
    topic_name: str | None = p.text("Only this topic.", cli="--topic")
    tags: list[str] | None = p.texts("With any of these tags.", cli="-t --tags")
    source: str | None = p.text("Only this source.", choices=inputs.SOURCES)
    kind: str | None = p.text("Only this kind.", choices=inputs.KINDS)
    status: str | None = p.text("Only this status.", choices=inputs.STATUSES)
    category: str | None = p.text("Only this category.", choices=inputs.CATEGORIES)
    scope: Scope | None = p.scope("Only this kind of scope, and this key if one is given.")
    review_before: str | None = p.day("Due for review by then.")
    include_expired: bool = p.flag("Include expired memories.")
    include_content: bool = p.flag("Show bodies.", cli="--content")
    all_projects: bool = p.flag("Of every project.")


def project_and_filter(session: Session, given: FilterInput) -> tuple[Project | None, Filter]:
    if given.all_projects and given.project_name:
        raise Misuse("A project is named, and so are all of them.", hint="Leave one out.")
    project = None if given.all_projects else project_in_view(session, given.project_name)
    options = RecallOptions(
        kind=given.kind,
        status=given.status,
        source=given.source,
        category=given.category,
        tags=given.tags,
        topic=given.topic_name,
        scope=given.scope,
        review_before=given.review_before,
        include_expired=given.include_expired,
    )
    return project, recallable(session, project, options)


@dataclass(frozen=True, kw_only=True)
class RecallInput(FilterInput, PagingInput):
    limit: int = inputs.limit(10)
    files: list[str] | None = p.texts("About these files or folders.", cli="--file", repeated=True)
    changed_since: str | None = p.text("About the files changed since this git branch or commit.")


class OptionalContent(TypedDict):
    content: NotRequired[str]  # with includeContent


class RecalledMemoryJson(MemorySummaryJson, OptionalContent):
    pass


class RecallResult(Result):
    projectId: str | None
    memories: list[RecalledMemoryJson]
    nextCursor: str | None


@operation("query recall", "recall", "memory list", example={"kind": "runbook"})
def recall(session: Session, given: RecallInput) -> Answer[RecallResult]:
    """List memories: pinned ones first, then the most recently edited."""
    project, wanted = project_and_filter(session, given)
    if given.files or given.changed_since is not None:
        names = file_names(session, given.files or (), given.changed_since)
        wanted = replace(wanted, keys=[row.key for row in rows_about(session, wanted, names)])
    rows, cursor = page_of(session, wanted, given.limit, given.start_cursor)
    session.shown(rows)
    data: RecallResult = {
        "projectId": project.id if project else None,
        "memories": [_recalled_json(session, row, given.include_content) for row in rows],
        "nextCursor": cursor,
    }
    text = "\n".join(
        render_text.memory_line(
            session, row, synopsis=given.include_synopsis, content=given.include_content
        )
        for row in rows
    )
    headline = f"{count_of(len(rows), 'memory', 'memories')}.{next_page_hint(cursor)}"
    return Answer(headline, data, text)


def _recalled_json(session: Session, row: Row, with_content: bool) -> RecalledMemoryJson:
    content: OptionalContent = {"content": row.body} if with_content else {}
    return {**render_json.memory_summary_json(session, row), **content}


def page_of(
    session: Session, wanted: Filter, limit: int, cursor: str | None
) -> tuple[list[Row], str | None]:
    """One page of rows, pins first, and the cursor for the next page if there is one.

    A cursor holds how many pins were shown, and the edit time and key of the last unpinned row.
    """
    listings = session.cache.listings
    pins_shown, edited_at, key = inputs.decode_cursor(cursor, int, str, int) or (0, "", 0)
    pins = sorted(
        listings.find(replace(wanted, labels=[labels.PINNED])), key=pin_rank, reverse=True
    )
    unpinned = replace(wanted, none_of={**wanted.none_of, Field.PINNED: [True]})
    others = listings.find(unpinned, limit + 1, after=(edited_at, key) if key else None)
    remaining = others if key else [*pins[pins_shown:], *others]
    rows = remaining[:limit]
    if len(remaining) <= limit:
        return rows, None
    position = ("", 0) if rows[-1].get(Field.PINNED) else place_of(rows[-1])
    return rows, inputs.encode_cursor([pins_shown + len(rows), *position])


def next_page_hint(cursor: str | None) -> str:
    return f" There are more: pass startCursor (--cursor) {cursor}" if cursor else ""
