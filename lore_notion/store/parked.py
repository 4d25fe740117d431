"""What a person decides about rows that Notion refused."""

from lore_notion.model.change import Cause
from lore_notion.model.errors import InvalidInput, NotFound
from lore_notion.model.registry import ARCHIVED
from lore_notion.model.row import Row
from lore_notion.model.values import Values, picked
from lore_notion.store.pending import outgoing
from lore_notion.store.store import Store


def parked_rows(store: Store, references: tuple[str, ...] = ()) -> list[tuple[Row, str]]:
    """Each with Notion's reason. With no `references`, all of them."""
    reasons = {entry.row_key: entry.parked or "" for entry in store.cache.outbox.parked()}
    named = [store.require(reference) for reference in references]
    if stray := next((row for row in named if row.key not in reasons), None):
        raise NotFound(f"The {stray.label} is not parked.", hint="`lore sync parked` lists those.")
    rows = named or filter(None, map(store.cache.rows.at, reasons))
    return [(row, reasons[row.key]) for row in rows]


def discard(store: Store, row: Row, cause: Cause) -> None:
    """Give up what is pending for a row. The journal keeps it, so `restore` can bring it back."""
    with store.cache.transaction():
        row = store.require(row.id)
        send = store.cache.outbox.send_of(row.key)
        if send and not row.hidden:
            raise InvalidInput(
                f"A write to the {row.label} may still reach Notion.",
                hint=f"Run `lore sync retry {row.id}` to find out.",
            )
        store.cache.outbox.close_send(row.key)
        pending = outgoing(store.cache, row).pending
        back: Values = {ARCHIVED: True} if row.base is None else picked(row.base, pending)
        store.save(row.patched(back), row, cause)
