"""Erases a row's current and past text from this machine, for a purge."""

from dataclasses import replace

from lore_notion.cache.state_keys import StateKey
from lore_notion.model.change import Action, Cause
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.outgoing import OutboxEntry, SendKind, SendRecord
from lore_notion.model.progress import BodyDue
from lore_notion.model.registry import ARCHIVED, EXTRA, FORMER, Kind
from lore_notion.model.row import PURGED, Row
from lore_notion.model.values import Patch, Values
from lore_notion.store.quoted_titles import erase_quoted_titles
from lore_notion.store.store import Store

_TEXT_KINDS = (Kind.TITLE, Kind.TEXT, Kind.BODY, Kind.MULTI_SELECT)


def blanked(row: Row, values: Patch) -> Values:
    """What is left of `values` with all free text gone."""
    kept = {
        name: value
        for name, value in values.items()
        if not name.startswith((EXTRA, FORMER))
        if name == Field.LORE_ID or row.record.field(name).kind not in _TEXT_KINDS
    }
    return kept | {row.record.title: PURGED}


def erase(store: Store, row: Row, blank: Row, cause: Cause) -> Row:
    """Replace `row` with `blank`, and leave one journal entry that says so."""
    cache = store.cache
    erase_quoted_titles(store, row)
    blank = store.save(blank, row, cause)
    cache.journal.erase(row.key)
    cache.bodies.set_v2_text(row.key, None)
    cache.documents.drop(row.id)
    cache.usage.erase_queries_of(row.key)
    cache.dreams.erase_notes_on(row.key)
    cache.journal.append(row.key, Action.PURGE, cause, {}, blank.local, store.clock.now())
    cache.runs.erase_steps([row.id, *cache.rows.aliases(row.key)])
    for conflict in cache.conflicts.of_row(row.key):
        cache.conflicts.drop(conflict.id)
    if page := cache.pages.get(row.key):
        cache.pages.put(
            replace(page, body_due=BodyDue.NO, unrendered=False, version=page.version + 1)
        )
    cache.state.set(StateKey.SCRUB_DUE, True)
    return blank


def purge(store: Store, row_id: str, cause: Cause) -> Row:
    """Erase the row here, and queue the blanking of its page."""
    cache = store.cache
    with cache.transaction():
        row = store.require(row_id)
        send = cache.outbox.send_of(row.key)
        if send and send.kind is not SendKind.PURGE:
            raise InvalidInput(
                f"A write to the {row.label} may still be on its way to Notion.",
                hint="Run `lore sync` until that write is done (five minutes at most), then purge.",
            )
        if row.base is None:
            local = blanked(row, row.local) | {ARCHIVED: True}
            return erase(store, row, replace(row, local=local), cause)
        base = blanked(row, row.base)
        row = erase(store, row, replace(row, local=base, base=dict(base)), cause)
        if not row.hidden:  # else sync queues it, if ever the page is seen again
            queue_blanking(store, row)
        return row


def queue_blanking(store: Store, row: Row) -> None:
    """Queues emptying the page. Its send record stops a pull from bringing the text back."""
    outbox = store.cache.outbox
    outbox.open_send(SendRecord(row.key, SendKind.PURGE, {}, {}, 0))
    outbox.put(OutboxEntry(row.key, outbox.new_ticket(), False, True, store.clock.now(), 0))


def scrub_if_due(store: Store) -> bool:
    """Outside any transaction. False if another process's read kept old pages in the log."""
    if not store.cache.state.get(StateKey.SCRUB_DUE):
        return True
    if clean := store.cache.scrub():
        store.cache.state.set(StateKey.SCRUB_DUE, None)
    return clean
