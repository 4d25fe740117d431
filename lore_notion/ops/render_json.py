"""Rows as JSON, with classic's keys."""

from typing import Any

from lore_notion.model.ids import page_url
from lore_notion.model.row import Row
from lore_notion.vault.compare import opponents
from lore_notion.vault.entities import aliases_of
from lore_notion.vault.session import Session
from lore_notion.vault.tasks import STATE, days_since, entity_of

Json = dict[str, Any]

_MEMORY_TEXTS = {
    "alternatives": "Alternatives",
    "consequences": "Consequences",
    "author": "Author",
    "agent": "Agent",
    "keywords": "Keywords",
    "synopsis": "Synopsis",
    "session": "Session",
    "blockedBy": "Blocked By",
    "entity": "Entity",
    "topicKey": "Topic Key",
    "compareNotes": "Compare Notes",
    "promotionSourceKey": "Promotion Source Key",
}
_MEMORY_CELLS = {
    "source": "Source",
    "status": "Status",
    "category": "Category",
    "reviewBy": "Review By",
    "doneAt": "Done At",
    "decidedAt": "Decided At",
    "lastReferencedAt": "Last Referenced At",
    "verifiedAt": "Verified At",
    "expiresOn": "Expires On",
    "revisionCount": "Revision Count",
    "seenCount": "Seen Count",
}
_MEMORY_LISTS = {
    "projectIds": "Project",
    "supersedesIds": "Supersedes",
    "affectsIds": "Affects",
    "comparedWith": "Compared With",
    "tags": "Tags",
}
_FACT_CELLS = {
    "predicate": "Predicate",
    "validFrom": "Valid From",
    "validUntil": "Valid Until",
    "reviewBy": "Review By",
    "confidence": "Confidence",
    "confidenceScore": "Confidence Score",
    "lastReferencedAt": "Last Referenced At",
    "observedAt": "Observed At",
    "invalidatedAt": "Invalidated At",
}
_FACT_LINKS = {
    "sourceMemoryId": "Source",
    "subjectEntityId": "SubjectEntity",
    "objectEntityId": "ObjectEntity",
    "invalidatedBySourceMemoryId": "Invalidated By",
}
_SCOPE = {
    "kind": "Scope Kind",
    "key": "Scope Key",
    "audience": "Audience",
    "lifetime": "Lifetime",
    "expiresAt": "Expires At",
}


def url_of(row: Row) -> str | None:
    return None if row.base is None else page_url(row.id)


def staleness_days(row: Row, today: str) -> int:
    """Since it was last verified, or else since it was made."""
    return max(0, days_since(row.text("Verified At") or row.created_at, today))


def memory_json(session: Session, row: Row, *, content: bool = True) -> Json:
    pin = {
        "priority": row.get("Pinned Priority") or 0,
        "mutability": row.get("Mutability") or "mutable",
    }
    return {
        "id": row.id,
        "title": row.title,
        "url": url_of(row),
        "kind": row.kind,
        **{key: row.get(name) for key, name in _MEMORY_CELLS.items()},
        **{key: row.text(name) for key, name in _MEMORY_TEXTS.items()},
        **{key: row.members(name) for key, name in _MEMORY_LISTS.items()},
        "topicId": _first(row, "Topic"),
        "taskState": row.get(STATE) if row.collection == "tasks" else None,
        "scope": _scope(row),
        "pinned": pin if row.get("Pinned") else None,
        "stalenessDays": staleness_days(row, session.today),
        "conflictsWith": [other.id for other in opponents(session, row)],
        "archived": row.archived,
        "createdAt": row.created_at,
        "updatedAt": row.edited_at,
        **({"content": row.body} if content else {}),
    }


def fact_json(row: Row) -> Json:
    return {
        "id": row.id,
        "subject": row.title,
        "object": row.text("Object"),
        **{key: row.get(name) for key, name in _FACT_CELLS.items()},
        **{key: _first(row, name) for key, name in _FACT_LINKS.items()},
        "projectIds": row.members("Project"),
        "scope": _scope(row),
        "createdAt": row.created_at,
    }


def task_json(row: Row) -> Json:
    return {
        "id": row.id,
        "title": row.title,
        "state": row.get(STATE),
        "projectIds": row.members("Project"),
        "entity": None if entity_of(row) == row.title else entity_of(row),
        "reviewBy": row.get("Review By"),
        "blockedBy": row.get("Blocked By"),
    }


def project_json(row: Row) -> Json:
    cells = {name.lower(): row.text(name) for name in ("Path", "Type", "Status", "Description")}
    return {"id": row.id, "name": row.title, **cells}


def entity_json(row: Row) -> Json:
    return {"id": row.id, "name": row.title, "aliases": aliases_of(row)}


def brief_json(row: Row) -> Json:
    return {"id": row.id, "title": row.title}


def place_json(session: Session, row: Row) -> Json:
    """Where a row was filed."""
    found: Json = {}
    for name in ("Project", "Topic"):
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
