"""Rows as JSON. The keys are those that classic (Notion's own Lore) prints, and a few more."""

from lore_notion.model.citations import line_range
from lore_notion.model.documents import Document
from lore_notion.model.fields import Field
from lore_notion.model.ids import page_url
from lore_notion.model.row import Row
from lore_notion.ops.json_types import (
    BriefJson,
    CitationJson,
    EntityJson,
    FactJson,
    MemoryJson,
    MemorySummaryJson,
    PinJson,
    PlacementJson,
    ProjectJson,
    ScopeJson,
    TaskJson,
)
from lore_notion.vault import citations
from lore_notion.vault.compare import conflicting_rows
from lore_notion.vault.entities import aliases_of
from lore_notion.vault.fact_search import disputing
from lore_notion.vault.file_citations import Checked
from lore_notion.vault.session import Session
from lore_notion.vault.tasks import days_since, entity_of


def url_of(row: Row) -> str | None:
    return None if row.base is None else page_url(row.id)


def staleness_days(row: Row, today: str) -> int:
    """Days since the row was last verified, or since it was created if it never was."""
    return max(0, days_since(row.text(Field.VERIFIED_AT) or row.created_at, today))


def text_or_none(row: Row, field: Field) -> str | None:
    return row.text(field) or None


def task_state(row: Row) -> str | None:
    return row.text(Field.TASK_STATE) if row.collection == "tasks" else None


def memory_json(session: Session, row: Row) -> MemoryJson:
    return {**memory_summary_json(session, row), "content": row.body}


def memory_summary_json(session: Session, row: Row) -> MemorySummaryJson:
    return {
        "id": row.id,
        "title": row.title,
        "url": url_of(row),
        "kind": row.kind,
        "source": row.text(Field.SOURCE),
        "status": row.text(Field.STATUS),
        "category": text_or_none(row, Field.CATEGORY),
        "reviewBy": text_or_none(row, Field.REVIEW_BY),
        "doneAt": text_or_none(row, Field.DONE_AT),
        "decidedAt": text_or_none(row, Field.DECIDED_AT),
        "lastReferencedAt": text_or_none(row, Field.LAST_REFERENCED_AT),
        "verifiedAt": text_or_none(row, Field.VERIFIED_AT),
        "expiresOn": text_or_none(row, Field.EXPIRES_ON),
        "revisionCount": row.get(Field.REVISION_COUNT),
        "seenCount": row.get(Field.SEEN_COUNT),
        "alternatives": row.text(Field.ALTERNATIVES),
        "consequences": row.text(Field.CONSEQUENCES),
        "author": row.text(Field.AUTHOR),
        "agent": row.text(Field.AGENT),
        "keywords": row.text(Field.KEYWORDS),
        "synopsis": row.text(Field.SYNOPSIS),
        "session": row.text(Field.SESSION),
        "blockedBy": row.text(Field.BLOCKED_BY),
        "entity": row.text(Field.ENTITY),
        "topicKey": row.text(Field.TOPIC_KEY),
        "compareNotes": row.text(Field.COMPARE_NOTES),
        "promotionSourceKey": row.text(Field.PROMOTION_SOURCE_KEY),
        "projectIds": row.members(Field.PROJECT),
        "supersedesIds": row.members(Field.SUPERSEDES),
        "affectsIds": row.members(Field.AFFECTS),
        "comparedWith": row.members(Field.COMPARED_WITH),
        "tags": row.members(Field.TAGS),
        "topicId": _first_link(row, Field.TOPIC),
        "taskState": task_state(row),
        "scope": _scope_json(row),
        "pinned": _pin_json(row),
        "stalenessDays": staleness_days(row, session.today),
        "conflictsWith": [other.id for other in conflicting_rows(session, row)],
        "citations": [*map(_citation_json, citations.checked(session, row))],
        "archived": row.archived,
        "createdAt": row.created_at,
        "updatedAt": row.edited_at,
    }


def fact_json(session: Session, row: Row) -> FactJson:
    return {
        "id": row.id,
        "subject": row.title,
        "object": row.text(Field.OBJECT),
        "predicate": row.text(Field.PREDICATE),
        "validFrom": text_or_none(row, Field.VALID_FROM),
        "validUntil": text_or_none(row, Field.VALID_UNTIL),
        "reviewBy": text_or_none(row, Field.REVIEW_BY),
        "confidence": row.text(Field.CONFIDENCE),
        "confidenceScore": row.get(Field.CONFIDENCE_SCORE),
        "lastReferencedAt": text_or_none(row, Field.LAST_REFERENCED_AT),
        "observedAt": text_or_none(row, Field.OBSERVED_AT),
        "invalidatedAt": text_or_none(row, Field.INVALIDATED_AT),
        "sourceMemoryId": _first_link(row, Field.SOURCE),
        "subjectEntityId": _first_link(row, Field.SUBJECT_ENTITY),
        "objectEntityId": _first_link(row, Field.OBJECT_ENTITY),
        "invalidatedBySourceMemoryId": _first_link(row, Field.INVALIDATED_BY),
        "disputedBy": [other.id for other in disputing(session, row)],
        "projectIds": row.members(Field.PROJECT),
        "scope": _scope_json(row),
        "createdAt": row.created_at,
    }


def task_json(row: Row) -> TaskJson:
    return {
        "id": row.id,
        "title": row.title,
        "state": row.text(Field.TASK_STATE),
        "projectIds": row.members(Field.PROJECT),
        "entity": None if entity_of(row) == row.title else entity_of(row),
        "reviewBy": text_or_none(row, Field.REVIEW_BY),
        "blockedBy": text_or_none(row, Field.BLOCKED_BY),
        "assigneeIds": row.members(Field.ASSIGNEE),
    }


def project_json(row: Row) -> ProjectJson:
    return {
        "id": row.id,
        "name": row.title,
        "path": row.text(Field.PATH),
        "type": row.text(Field.TYPE),
        "status": row.text(Field.STATUS),
        "description": row.text(Field.DESCRIPTION),
    }


def entity_json(row: Row) -> EntityJson:
    return {"id": row.id, "name": row.title, "aliases": aliases_of(row)}


def brief_json(row: Row | Document) -> BriefJson:
    return {"id": row.id, "title": row.title}


def placement_json(session: Session, row: Row) -> PlacementJson:
    return {
        "projectId": _first_link(row, Field.PROJECT),
        "projectLabel": linked_titles(session, row, Field.PROJECT),
        "topicId": _first_link(row, Field.TOPIC),
        "topicLabel": linked_titles(session, row, Field.TOPIC),
    }


def linked_titles(session: Session, row: Row, field: Field) -> str | None:
    """The titles of the rows that a field links to, separated by commas."""
    targets = map(session.cache.rows.get, row.members(field))
    return ", ".join(target.title for target in targets if target) or None


def _citation_json(checked: Checked) -> CitationJson:
    found: CitationJson = {"path": checked.citation.path, "state": checked.state.value}
    if lines := line_range(checked.lines or checked.citation.lines):
        found["lines"] = lines
    if checked.moved_to:
        found["movedTo"] = checked.moved_to
    return found


def _first_link(row: Row, field: Field) -> str | None:
    return next(iter(row.members(field)), None)


def _scope_json(row: Row) -> ScopeJson | None:
    scope: ScopeJson = {
        "kind": text_or_none(row, Field.SCOPE_KIND),
        "key": text_or_none(row, Field.SCOPE_KEY),
        "audience": text_or_none(row, Field.AUDIENCE),
        "lifetime": text_or_none(row, Field.LIFETIME),
        "expiresAt": text_or_none(row, Field.EXPIRES_AT),
    }
    return scope if any(scope.values()) else None


def _pin_json(row: Row) -> PinJson | None:
    if not row.get(Field.PINNED):
        return None
    return {
        "priority": row.get(Field.PINNED_PRIORITY) or 0,
        "mutability": row.text(Field.MUTABILITY) or "mutable",
    }
