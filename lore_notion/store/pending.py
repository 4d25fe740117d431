"""Works out what a row has for Notion: where the pushable part of `local` differs from `base`."""

import re
from dataclasses import dataclass

from lore_notion.cache.file import Cache
from lore_notion.model import cells
from lore_notion.model.binding import Binding, Source
from lore_notion.model.fields import Field
from lore_notion.model.registry import ARCHIVED, BODY, DETAIL, LORE_ID
from lore_notion.model.row import Row
from lore_notion.model.values import Patch, Value, Values, difference, same

HOST_SCOPE = "host"
ID_IN_TEXT = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass(frozen=True, slots=True)
class Outgoing:
    pending: Values  # everything that is bound for Notion
    sendable: Values  # the part of it that can go before other rows have their page ids
    waits: set[int]  # the keys of the provisional rows that it links to or names


def is_local_only(row: Row, binding: Binding) -> bool:
    """Whether a new row gets no page: it is archived, is host-scoped, or has no database."""
    if row.base is not None:
        return False
    has_no_database = bool(binding.sources) and row.database not in binding.sources
    return row.archived or has_no_database or row.local.get(Field.SCOPE_KIND) == HOST_SCOPE


def pushable(row: Row, binding: Binding) -> set[str]:
    """The fields whose changes go to Notion. Any other value lives on this machine alone."""
    if is_local_only(row, binding) or (row.archived and ARCHIVED in (row.base or {})):
        return set()
    source = binding.sources.get(row.database)
    if source is None:
        # Until the vault has databases, all of a new row is bound for them.
        return {row.record.title, *row.local} if row.base is None else set()
    return {*source.writable, ARCHIVED, *([BODY] if row.record.has_body else [])}


def ids_in(values: Patch) -> list[str]:
    """Ids in link fields and inside text. A row's own Lore ID is not a reference."""
    texts = [
        text
        for name, value in values.items()
        if name != LORE_ID
        for text in (value if isinstance(value, list) else (value,))
        if isinstance(text, str) and "-" in text and text.count("-") >= 4
    ]
    return [found for text in texts for found in ID_IN_TEXT.findall(text)] if texts else []


def outgoing(cache: Cache, row: Row) -> Outgoing:
    changed = difference(row.base or {}, row.local)
    # A title cannot be left out of a create, so it may have gone with a provisional id in it.
    mentioned = set(ids_in({**changed, row.record.title: row.title}))
    if not changed and not mentioned:
        return Outgoing({}, {}, set())
    binding = cache.state.binding()
    source = binding.sources.get(row.database)
    named = {found: held for found in mentioned if (held := cache.rows.get(found))}
    provisional = {found: held for found, held in named.items() if held.base is None}
    coming = {
        found: held for found, held in provisional.items() if not is_local_only(held, binding)
    }
    names = pushable(row, binding)
    pending: Values = {}
    sendable: Values = {}
    for name, value in changed.items():
        if name not in names or name.startswith(DETAIL):
            continue
        was = (row.base or {}).get(name)
        now: Value = value
        if name in row.record.links:
            links = [t for t in value or () if _can_link(named.get(t), source, name, binding)]
            value = [t for t in value or () if t in links or t in (was or ())] or None
            now = [target for target in value or () if target not in coming] or None
        elif coming and name != row.record.title and coming.keys() & set(ids_in({name: value})):
            now = was
        if not same(value, was):
            pending[name] = value
        if not same(now, was):
            sendable[name] = now
    for name in cells.fields_with_detail(changed):
        if (key := DETAIL + name) in names:  # a write replaces the whole cell
            cell = {name: row.local.get(name), key: changed[key]}
            sendable |= cell if name in sendable or name not in pending else {}
            pending |= cell
    if coming and row.base is None and _must_wait(cache, row, pending, coming):
        sendable = {}
    return Outgoing(pending, sendable, {held.key for held in provisional.values()})


def _can_link(target: Row | None, source: Source | None, name: str, binding: Binding) -> bool:
    if target is None or source is None:
        return True
    has_column = any(column.target == target.database for column in source.by_field[name])
    return has_column and not is_local_only(target, binding)


def _must_wait(cache: Cache, row: Row, pending: Values, coming: dict[str, Row]) -> bool:
    """Whether a create should wait to go whole, instead of being completed by an update.

    It waits only for older rows, so no two wait for each other. A fact is nothing without its
    subject and object, so it waits for those whatever their age, and nothing waits for a fact.
    """
    triple = set(ids_in({n: pending.get(n) for n in (Field.SUBJECT, Field.OBJECT)}))
    for found in set(ids_in(pending)) & coming.keys():
        target = coming[found]
        if target.record.name == "fact":
            continue
        entry = cache.outbox.get(target.key)
        if found in triple or (target.key < row.key and not (entry and entry.parked)):
            return True
    return False
