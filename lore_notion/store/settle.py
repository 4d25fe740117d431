"""What a person decides about writes that did not reach Notion: conflicts and parked rows."""

from lore_notion.model.change import Cause
from lore_notion.model.errors import InvalidInput, NotFound
from lore_notion.model.ids import as_id
from lore_notion.model.outgoing import Conflict
from lore_notion.model.registry import ARCHIVED, DETAIL
from lore_notion.model.row import Row
from lore_notion.model.text import one_line
from lore_notion.model.values import Values, picked
from lore_notion.store.door import writing
from lore_notion.store.pending import outgoing
from lore_notion.store.restore import replacement_id
from lore_notion.store.store import Store


def conflicts_named(store: Store, reference: str) -> list[Conflict]:
    """One conflict by its number, or all of a row's by the row's id."""
    number = reference.strip().lstrip("#")
    found: list[Conflict] = []
    if as_id(reference):
        found = store.cache.conflicts.of_row(store.require(reference).key)
    elif number.isascii() and number.isdigit() and len(number) < 16:
        found = [conflict] if (conflict := store.cache.conflicts.get(int(number))) else []
    if not found:
        raise NotFound(
            f'There is no conflict "{one_line(reference, 60)}".',
            hint="`lore sync conflicts` lists them.",
        )
    return found


def destination(store: Store, conflict: Conflict) -> Row | None:
    """Where ours would go: the conflict's row or, if that page is gone, its restored copy."""
    row = store.cache.rows.at(conflict.row_key)
    return (row and row.hidden and store.cache.rows.get(replacement_id(store, row.id))) or row


def resolve(store: Store, conflicts: list[Conflict], cause: Cause, *, keep_ours: bool) -> set[int]:
    """Keeping ours writes it again, and takes the row out of the trash. Returns changed rows."""
    with writing(store, cause, allow_secrets=True, lenient=True) as door:
        for conflict in conflicts:
            row = destination(store, conflict)
            if keep_ours and row and row.purged:
                raise InvalidInput(
                    f"Nothing was settled, as the row {row.id} was purged.",
                    hint=f"`lore sync resolve {conflict.id} --keep theirs` lets ours go.",
                )
            if keep_ours and row and row.hidden:
                raise NotFound(
                    f"Nothing was settled, as the {row.label} is gone from Notion.",
                    hint=f"`lore restore {row.id}` makes a new page, on which ours can be kept. "
                    f"`lore sync resolve {row.id} --keep theirs` lets it go.",
                )
            if keep_ours and row:
                detail = {DETAIL + conflict.field: conflict.detail} if conflict.detail else {}
                door.update(row.id, {ARCHIVED: None, conflict.field: conflict.ours, **detail})
            store.cache.conflicts.drop(conflict.id)
    return door.touched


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
