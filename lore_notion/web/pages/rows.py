"""The lists of rows, a row with its history, and a document."""

from collections.abc import Iterable

from lore_notion.model.change import Action, Origin
from lore_notion.model.diffs import readable
from lore_notion.model.errors import unknown
from lore_notion.model.fields import Field
from lore_notion.model.ids import as_id
from lore_notion.model.registry import ARCHIVED, BODY, COLLECTIONS
from lore_notion.model.row import Row
from lore_notion.runtime.session import VaultSession
from lore_notion.vault import citations
from lore_notion.vault.succession import replacing
from lore_notion.web import lists
from lore_notion.web.common import Given, Shown, call, rows_with
from lore_notion.web.diffs import UNSHOWN, as_text, differences, field_name

_LINKS_SHOWN = 8
_CHANGES_SHOWN = 15
_FIELDS_NAMED = 3
_NOT_CELLS = (*UNSHOWN, BODY, ARCHIVED, Field.COMPARE_NOTES, Field.CITATIONS, Field.PROPOSED_CHANGE)
_VERBS = {
    Action.CREATE: "created it",
    Action.HIDE: "deleted or unshared it",
    Action.SHOW: "shared it again",
    Action.PURGE: "purged it",
}


def listing(session: VaultSession, given: Given) -> Shown:
    collection = given.get("collection") or "memories"
    if collection not in COLLECTIONS:
        raise unknown("collection", collection, COLLECTIONS)
    target = session.store.require(given["links"]) if given.get("links") else None
    wanted = lists.filtered(session, collection, {**given, "links": target.id if target else ""})
    page = lists.page_of_rows(
        session, lists.keys_matching(session, wanted, given.get("q", "")), given
    )
    return {
        "collection": collection,
        "counts": counts_of(session),
        "target": target,
        "page": page,
        "choices": lists.choices_for(session, collection),
        "related": related(session, page.items),
    }


def counts_of(session: VaultSession) -> dict[str, int]:
    return session.cache.reuse(("counts",), session.cache.rows.counts)


def related(session: VaultSession, rows: Iterable[Row]) -> dict[str, Shown]:
    """By id, the rows that a list names beside each of these."""
    return {
        row.id: {
            "projects": rows_with(session, row.members(Field.PROJECT)),
            "replaced": rows_with(session, row.members(Field.SUPERSEDES)),
            "replaced_by": replacing(session.cache, row) if row.record.has_body else [],
        }
        for row in rows
    }


def row(session: VaultSession, given: Given) -> Shown:
    cache, found = session.cache, session.store.require(given["id"])
    hidden = (found.record.title, *found.record.links, *_NOT_CELLS)
    changes = call(session, "query history", id=found.id).data["changes"]
    edits = [change for change in reversed(changes) if change["origin"] != Origin.SYNC]
    page = lists.paged(edits, given, _CHANGES_SHOWN)
    linking = (
        (name, lists.keys_matching(session, lists.filtered(session, name, {"links": found.id})))
        for name in COLLECTIONS
    )
    return {
        "row": found,
        "related": related(session, [found])[found.id],
        "cells": {
            field_name(session, found, name): as_text(session, name, value)
            for name, value in readable({}, found.local)[1].items()
            if name not in hidden
        },
        "links": {name: rows_with(session, found.members(name)) for name in found.record.links},
        "cited": citations.checked(session, found),
        "linked": [
            (name, [*cache.rows.each_at(keys[:_LINKS_SHOWN])], len(keys))
            for name, keys in linking
            if keys
        ],
        "is_pending": bool(session.settings.vault.page_id and cache.outbox.get(found.key)),
        "page": page,
        "history": [_in_words(session, found, change) for change in page.items],
    }


def document(session: VaultSession, given: Given) -> Shown:
    answer = call(session, "query read", id=given["id"])
    found = session.cache.documents.get(answer.data["id"])
    return {"about": answer.data, "document": found, "notices": answer.warnings}


def _in_words(session: VaultSession, row: Row, change: Shown) -> Shown:
    found = differences(session, row, change["before"], change["after"])
    names = ["the text" if each.name == "Text" else each.name for each in found]
    if len(names) > _FIELDS_NAMED:
        names[_FIELDS_NAMED - 1 :] = [f"{len(names) - _FIELDS_NAMED + 1} more fields"]
    what = " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]])) or "it"
    who = change["actor"] if change["actor"] and not as_id(change["actor"]) else "Somebody"
    where = "in Notion" if change["origin"] == Origin.NOTION else "on this machine"
    verb = _VERBS.get(change["action"], f"changed {what}")
    if change["action"] == Action.UPDATE and change["after"].keys() == {ARCHIVED}:
        verb = "moved it to the trash" if change["after"][ARCHIVED] else "restored it"
    is_read = change["action"] == Action.READ  # nobody edited it, as far as Lore can tell
    sentence = f"Lore downloaded {what} from Notion" if is_read else f"{who} {verb} {where}"
    has_run = change["runId"] and session.cache.runs.exists(change["runId"])
    return change | {
        "sentence": sentence,
        "differences": found,
        "runId": has_run and change["runId"],
    }
