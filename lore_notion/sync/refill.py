"""A column that is deleted and added again is empty, so the values kept here are sent to it.

The value leaves the row's `base`, which makes it pending, and waits there under `former:<field>`.
If Notion turns out to have a value after all, that one merges against the former value, so a
machine that merely held an older copy has no conflict and counts nothing twice.
"""

from dataclasses import replace

from lore_notion.model.binding import Source
from lore_notion.model.outgoing import Entry
from lore_notion.model.registry import COLLECTIONS, DETAIL, FORMER
from lore_notion.model.row import Row
from lore_notion.model.values import Patch, Values, patched
from lore_notion.store.store import Store


def queue_refill(store: Store, before: Source, after: Source) -> None:
    """Before the binding is saved, which works out what each changed row has pending."""
    cache, known = store.cache, {column.id for column in before.columns}
    added = [c for c in after.columns if c.id not in known and after.can_write(c.holds)]
    collections = [name for name, spec in COLLECTIONS.items() if spec.record is after.record]
    rows = (row for name in collections for row in cache.rows.each(name)) if added else ()
    for row in rows:
        if row.home != after.home or row.base is None or row.purged:
            continue
        base = row.base
        for column in (column for column in added if column.holds in row.base):
            name = column.holds
            if name in row.record.links:  # a set, whose other columns hold the other links
                held = ((link, cache.rows.get(link)) for link in base.get(name, ()))
                others = [link for link, to in held if not (to and to.home == column.target)]
                base = patched(base, {name: others})
            else:
                cell = {key: base.get(key) for key in (name, DETAIL + name)}
                base = patched(base, {FORMER + k: v for k, v in cell.items()} | dict.fromkeys(cell))
        if base != row.base:
            cache.rows.put(replace(row, base=base), row)
            if not cache.outbox.get(row.key):  # so that it goes behind people's writes
                ticket = cache.outbox.new_ticket()
                cache.outbox.put(Entry(row.key, ticket, True, True, store.clock.now(), 0))


def with_former(row: Row, ancestor: Patch, remote: Patch) -> tuple[Values, Values]:
    """The ancestor and the remote for a merge, less the former values that it is done with."""
    formers = [key for key in ancestor if key.startswith(FORMER)]
    ancestor, remote = dict(ancestor), dict(remote)
    unsent = {key for key in formers if _field_of(key) not in ancestor}
    for key in formers:
        name = _field_of(key)
        if name in remote or name not in row.local:
            former = ancestor.pop(key)
            remote.pop(key, None)
            if key in unsent and name in remote:
                ancestor[key.removeprefix(FORMER)] = former
    return ancestor, remote


def _field_of(key: str) -> str:
    return key.removeprefix(FORMER).removeprefix(DETAIL)
