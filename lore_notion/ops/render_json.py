"""Rows as JSON, with classic's keys."""

from typing import Any

from lore_notion.model.fields import Field
from lore_notion.model.ids import page_url
from lore_notion.model.row import Row
from lore_notion.vault.compare import conflicting_rows
from lore_notion.vault.entities import aliases_of
from lore_notion.vault.session import Session
from lore_notion.vault.tasks import STATE, days_since, entity_of

Json = dict[str, Any]

_MEMORY_TEXTS = {
    "alternatives": Field.ALTERNATIVES,
    "consequences": Field.CONSEQUENCES,
    "author": Field.AUTHOR,
    "agent": Field.AGENT,
    "keywords": Field.KEYWORDS,
    "synopsis": Field.SYNOPSIS,
    "session": Field.SESSION,
    "blockedBy": Field.BLOCKED_BY,
    "entity": Field.ENTITY,
    "topicKey": Field.TOPIC_KEY,
    "compareNotes": Field.COMPARE_NOTES,
    "promotionSourceKey": Field.PROMOTION_SOURCE_KEY,
}
_MEMORY_CELLS = {
    "source": Field.SOURCE,
    "status": Field.STATUS,
    "category": Field.CATEGORY,
    "reviewBy": Field.REVIEW_BY,
    "doneAt": Field.DONE_AT,
    "decidedAt": Field.DECIDED_AT,
    "lastReferencedAt": Field.LAST_REFERENCED_AT,
    "verifiedAt": Field.VERIFIED_AT,
    "expiresOn": Field.EXPIRES_ON,
    "revisionCount": Field.REVISION_COUNT,
    "seenCount": Field.SEEN_COUNT,
}
_MEMORY_LISTS = {
    "projectIds": Field.PROJECT,
    "supersedesIds": Field.SUPERSEDES,
    "affectsIds": Field.AFFECTS,
    "comparedWith": Field.COMPARED_WITH,
    "tags": Field.TAGS,
}
_FACT_CELLS = {
    "predicate": Field.PREDICATE,
    "validFrom": Field.VALID_FROM,
    "validUntil": Field.VALID_UNTIL,
    "reviewBy": Field.REVIEW_BY,
    "confidence": Field.CONFIDENCE,
    "confidenceScore": Field.CONFIDENCE_SCORE,
    "lastReferencedAt": Field.LAST_REFERENCED_AT,
    "observedAt": Field.OBSERVED_AT,
    "invalidatedAt": Field.INVALIDATED_AT,
}
_FACT_LINKS = {
    "sourceMemoryId": Field.SOURCE,
    "subjectEntityId": Field.SUBJECT_ENTITY,
    "objectEntityId": Field.OBJECT_ENTITY,
    "invalidatedBySourceMemoryId": Field.INVALIDATED_BY,
}
_SCOPE = {
    "kind": Field.SCOPE_KIND,
    "key": Field.SCOPE_KEY,
    "audience": Field.AUDIENCE,
    "lifetime": Field.LIFETIME,
    "expiresAt": Field.EXPIRES_AT,
}


def url_of(row: Row) -> str | None:
    return None if row.base is None else page_url(row.id)


def staleness_days(row: Row, today: str) -> int:
    """Since it was last verified, or else since it was made."""
    return max(0, days_since(row.text(Field.VERIFIED_AT) or row.created_at, today))


def memory_json(session: Session, row: Row, *, content: bool = True) -> Json:
    pin = {
        "priority": row.get(Field.PINNED_PRIORITY) or 0,
        "mutability": row.get(Field.MUTABILITY) or "mutable",
    }
    return {
        "id": row.id,
        "title": row.title,
        "url": url_of(row),
        "kind": row.kind,
        **{key: row.get(name) for key, name in _MEMORY_CELLS.items()},
        **{key: row.text(name) for key, name in _MEMORY_TEXTS.items()},
        **{key: row.members(name) for key, name in _MEMORY_LISTS.items()},
        "topicId": _first(row, Field.TOPIC),
        "taskState": row.get(STATE) if row.collection == "tasks" else None,
        "scope": _scope(row),
        "pinned": pin if row.get(Field.PINNED) else None,
        "stalenessDays": staleness_days(row, session.today),
        "conflictsWith": [other.id for other in conflicting_rows(session, row)],
        "archived": row.archived,
        "createdAt": row.created_at,
        "updatedAt": row.edited_at,
        **({"content": row.body} if content else {}),
    }


def fact_json(row: Row) -> Json:
    return {
        "id": row.id,
        "subject": row.title,
        "object": row.text(Field.OBJECT),
        **{key: row.get(name) for key, name in _FACT_CELLS.items()},
        **{key: _first(row, name) for key, name in _FACT_LINKS.items()},
        "projectIds": row.members(Field.PROJECT),
        "scope": _scope(row),
        "createdAt": row.created_at,
    }


def task_json(row: Row) -> Json:
    return {
        "id": row.id,
        "title": row.title,
        "state": row.get(STATE),
        "projectIds": row.members(Field.PROJECT),
        "entity": None if entity_of(row) == row.title else entity_of(row),
        "reviewBy": row.get(Field.REVIEW_BY),
        "blockedBy": row.get(Field.BLOCKED_BY),
    }


def project_json(row: Row) -> Json:
    cells = {
        name.lower(): row.text(name)
        for name in (Field.PATH, Field.TYPE, Field.STATUS, Field.DESCRIPTION)
    }
    return {"id": row.id, "name": row.title, **cells}


def entity_json(row: Row) -> Json:
    return {"id": row.id, "name": row.title, "aliases": aliases_of(row)}


def brief_json(row: Row) -> Json:
    return {"id": row.id, "title": row.title}


def place_json(session: Session, row: Row) -> Json:
    """Where a row was filed."""
    found: Json = {}
    for name in (Field.PROJECT, Field.TOPIC):
        titles = [
            target.title for target in map(session.cache.rows.get, row.members(name)) if target
        ]
        found[f"{name.lower()}Id"] = _first(row, name)
        found[f"{name.lower()}Label"] = ", ".join(titles) or None
    return found


def _first(row: Row, name: str) -> str | None:
    return next(iter(row.members(name)), None)


def _scope(row: Row) -> Json | None:
    scope = {key: row.get(name) for key, name in _SCOPE.items()}
    return scope if any(scope.values()) else None
