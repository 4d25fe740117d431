"""A column that is deleted and added again is empty, so the values kept here are sent to it.

The value leaves the row's `base`, which makes it pending, and waits there under `former:<field>`.
If another machine has refilled the column first, its value is merged with the former value as the
base, so there is no false conflict and no counter is added twice. But if its value is one that the
row had earlier, that machine may be out of date, so the two are treated as a conflict.
"""

from dataclasses import replace

from lore_notion.cache.file import Cache
from lore_notion.cache.state_keys import QualifiedKey, StateKey
from lore_notion.model.binding import Source
from lore_notion.model.outgoing import OutboxEntry
from lore_notion.model.registry import COLLECTIONS, DETAIL, FORMER, Rule
from lore_notion.model.row import Row
from lore_notion.model.values import Patch, Value, Values, patched, same
from lore_notion.store.store import Store


def note_absent_columns(cache: Cache, before: Source, after: Source) -> None:
    """Records the ids of vanished columns. One that comes back still has its values."""
    if absent := {c.id for c in before.columns} - {c.id for c in after.columns}:
        cache.state.set(_absent_key(after), sorted(absent | _absent(cache, after)))


def queue_refill(store: Store, before: Source, after: Source) -> None:
    """Before the binding is saved, which works out what each changed row has pending."""
    cache = store.cache
    known = {column.id for column in before.columns} | _absent(cache, after)
    added = [c for c in after.columns if c.id not in known and after.can_write(c.holds)]
    collections = [name for name, spec in COLLECTIONS.items() if spec.record is after.record]
    rows = (row for name in collections for row in cache.rows.each(name)) if added else ()
    for row in rows:
        if row.database != after.database or row.base is None or row.purged:
            continue
        base = row.base
        for column in (column for column in added if column.holds in row.base):
            name = column.holds
            if name in row.record.links:  # a set, whose other columns hold the other links
                held = ((link, cache.rows.get(link)) for link in base.get(name, ()))
                others = [link for link, to in held if not (to and to.database == column.target)]
                base = patched(base, {name: others})
            else:
                cell = {key: base.get(key) for key in (name, DETAIL + name)}
                base = patched(base, {FORMER + k: v for k, v in cell.items()} | dict.fromkeys(cell))
        if base != row.base:
            cache.rows.put(replace(row, base=base), row)
            if not cache.outbox.get(row.key):  # so that it goes behind people's writes
                ticket = cache.outbox.new_ticket()
                cache.outbox.put(OutboxEntry(row.key, ticket, True, True, store.clock.now(), 0))


def with_former(cache: Cache, row: Row, ancestor: Patch, remote: Patch) -> tuple[Values, Values]:
    """The base and the remote to merge with, without the former values that are now used up."""
    formers = [key for key in ancestor if key.startswith(FORMER)]
    ancestor, remote = dict(ancestor), dict(remote)
    unsent = {key for key in formers if _field_of(key) not in ancestor}
    for key in formers:
        name = _field_of(key)
        if name in remote or name not in row.local:
            former = ancestor.pop(key)
            remote.pop(key, None)
            if key in unsent and name in remote and not _is_older(cache, row, name, remote[name]):
                ancestor[key.removeprefix(FORMER)] = former
    return ancestor, remote


def _is_older(cache: Cache, row: Row, name: str, value: Value) -> bool:
    if row.record.field(name).merge is Rule.COUNTER:
        return False  # with no ancestor, the two counts would be added
    return any(same(change.before.get(name), value) for change in cache.journal.of_row(row.key))


def _absent(cache: Cache, source: Source) -> set[str]:
    return set(cache.state.get(_absent_key(source)) or ())


def _absent_key(source: Source) -> QualifiedKey:
    return StateKey.ABSENT_COLUMNS.of(source.data_source_id)


def _field_of(key: str) -> str:
    return key.removeprefix(FORMER).removeprefix(DETAIL)
