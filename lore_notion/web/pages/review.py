"""What waits for a person: proposals, conflicts and parked writes."""

from lore_notion.document.stored import as_typed
from lore_notion.model.bodies import current_text
from lore_notion.model.fields import Field
from lore_notion.model.registry import BODY, COLLECTIONS, Kind
from lore_notion.model.row import Row
from lore_notion.model.values import difference, picked
from lore_notion.runtime.session import VaultSession
from lore_notion.vault.inbox import likest_memory
from lore_notion.vault.proposed_edits import changed_cells, would_replace
from lore_notion.web import lists
from lore_notion.web.common import Given, Shown, call, in_inbox, rows_with
from lore_notion.web.diffs import as_text, differences, field_name, marked

_PROPOSALS_SHOWN = 20
_TEXTS = (Kind.BODY, Kind.TITLE, Kind.TEXT)


def inbox(session: VaultSession, given: Given) -> Shown:
    rows = in_inbox(session)
    page = lists.paged(lists.passing(session, rows, given), given, _PROPOSALS_SHOWN)
    return {
        "page": page,
        "is_empty": not rows,
        "choices": _choices(session, rows),
        "proposals": [_proposal(session, row) for row in page.items],
    }


def conflicts(session: VaultSession, given: Given) -> Shown:
    listed = call(session, "sync conflicts").data["conflicts"]
    listed += call(session, "sync parked").data["parked"]
    rows = {each["rowId"]: session.store.require(each["rowId"]) for each in listed}
    wanted = {row.id for row in lists.passing(session, [*rows.values()], given)}
    page = lists.paged([each for each in listed if each["rowId"] in wanted], given, 10)
    return {
        "page": page,
        "is_empty": not listed,
        "choices": _choices(session, [*rows.values()]),
        "entries": [
            (_conflict if "field" in each else _parked)(session, rows[each["rowId"]], each)
            for each in page.items
        ],
    }


def _choices(session: VaultSession, rows: list[Row]) -> list[lists.Choice]:
    kinds = {row.kind for row in rows if row.record is COLLECTIONS["memories"].record}
    authors = {str(row.local.get(Field.AUTHOR, "")) for row in rows}
    return [
        lists.project_choice(session),
        lists.Choice("kind", sorted(kinds - {""})),
        lists.Choice("author", sorted(authors - {""})),
    ]


def _proposal(session: VaultSession, row: Row) -> Shown:
    edits = []
    for old in would_replace(session, row):
        before, after = changed_cells(old, row)
        if (was := current_text(old.body)) != (now := current_text(row.body)):
            before, after = before | {BODY: was}, after | {BODY: now}
        edits.append((old, differences(session, row, before, after)))
    return {
        "row": row,
        "projects": rows_with(session, row.members(Field.PROJECT)),
        "edits": edits,
        "likest": None if edits else likest_memory(session, row),
    }


def _conflict(session: VaultSession, row: Row, conflict: Shown) -> Shown:
    name = conflict["field"]
    base, theirs, ours = (as_text(session, name, conflict[s]) for s in ("base", "theirs", "ours"))

    def against_base(text: str) -> list[tuple[str, str]]:
        return [piece for piece in marked(base, text) if piece[1] != "del"]

    start = conflict["ours"] or conflict["theirs"] or ""
    return conflict | {
        "row": row,
        "name": field_name(session, row, name),
        "sides": ([(base, "")] * bool(base), against_base(theirs), against_base(ours)),
        "is_text": row.record.field(name).kind in _TEXTS,
        "draft": as_typed(start) if name == BODY else start,
    }


def _parked(session: VaultSession, row: Row, parked: Shown) -> Shown:
    pending = difference(row.base or {}, row.local)
    found = differences(session, row, picked(row.base or {}, pending), pending)
    return {"row": row, "reason": parked["reason"], "differences": found}
