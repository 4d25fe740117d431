"""Plans that bring back what the journal remembers: one row's past, or many rows' since a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from lore_notion.model.change import Action, Change, Origin
from lore_notion.model.errors import InvalidInput, NotFound
from lore_notion.model.fields import Field
from lore_notion.model.plan import Plan, Skip, Step
from lore_notion.model.registry import ARCHIVED, BODY, EXTRA
from lore_notion.model.row import Row
from lore_notion.model.values import Patch, Values, difference, patched, picked
from lore_notion.store.ordering import derived_id, in_order, renamed
from lore_notion.store.plans import rebase_change
from lore_notion.store.store import Store


def plan_restore(store: Store, row: Row, change_id: int | None = None) -> Plan:
    """Out of the trash and, given a change, back to how that change left the row."""
    if row.purged:
        raise InvalidInput(f"The row {row.id} was purged, so nothing of it is kept.")
    wanted = patched(row.local, {ARCHIVED: None})
    if change_id is not None:
        history = store.cache.journal.of_row(row.key)
        if all(change.id != change_id for change in history):
            raise NotFound(
                f"The {row.label} has no change {change_id}.",
                hint=f"`lore history {row.id}` lists its changes.",
            )
        # A body's first reading is no edit: the page held that text all along.
        read = max(
            (c.id for c in history if c.action is Action.READ and BODY in c.after), default=0
        )
        for change in reversed(history):
            if change.id > change_id and change.action is Action.UPDATE:
                before, after = store.current_ids(change.before), store.current_ids(change.after)
                if change.id < read and BODY in before:  # an append to text that was unread
                    added = {BODY: before.pop(BODY)}
                    before |= rebase_change(replace(row, local=wanted), after, added)[0]
                wanted = patched(wanted, before)
        wanted = patched(wanted, {ARCHIVED: None})
    return _plan(store, f"Restore {row.id}", {row.key: (row, wanted)}, [])


def plan_restore_since(store: Store, since: float, by: Callable[[str], bool], summary: str) -> Plan:
    """Takes back what was done in Notion, newest first, wherever nobody has changed it again."""
    rows: dict[int, tuple[Row, Values]] = {}
    skipped: dict[str, Skip] = {}
    for change in reversed(store.cache.journal.since(since)):
        row = store.cache.rows.at(change.row_key)
        if row is None or not _is_wanted(change, row, by):
            continue
        _, wanted = rows.get(row.key, (row, row.local))
        before, after = (
            store.current_ids(own_values(part)) for part in (change.before, change.after)
        )
        patch, conflicting = rebase_change(
            replace(row, local=wanted), after, before, reverting=True
        )
        if conflicting:
            reason = f"its {', '.join(conflicting)} changed again since"
            skipped[row.id] = Skip(row.id, row.title, reason)
        if change.action is Action.HIDE:
            patch[ARCHIVED] = None
        rows[row.key] = (row, patched(wanted, patch))
    return _plan(store, summary, rows, skipped.values())


def _is_wanted(change: Change, row: Row, by: Callable[[str], bool]) -> bool:
    if change.cause.origin is not Origin.NOTION or (
        change.action is Action.HIDE and not row.hidden
    ):
        return False
    # Notion does not say who deleted a page for good, so that is taken to be anybody's doing.
    return not change.cause.actor or by(change.cause.actor)


def own_values(values: Patch) -> Values:
    """What a copy of the row can be given."""
    return {n: v for n, v in values.items() if n != Field.LORE_ID and not n.startswith(EXTRA)}


def replacement_id(store: Store, row_id: str) -> str:
    """The id of a lost page's copy. It is the same on any machine, so only one is made."""
    return [*_copy_ids(store, row_id)][-1]


def _copy_ids(store: Store, row_id: str) -> Iterator[str]:
    """The id of its restored copy, then of that copy's copy if it was lost too, and so on."""
    while True:
        row_id = derived_id("restore", row_id)
        made = [store.cache.rows.get(row_id), *store.cache.rows.with_lore_id(row_id)]
        copy = next(filter(None, made), None)
        row_id = copy.id if copy else row_id
        yield row_id
        if not (copy and copy.hidden):
            return


def originals_of(store: Store, copy: Row) -> list[Row]:
    """The lost pages that `copy` was restored from."""
    lost = store.cache.rows.hidden(copy.collection)
    return [row for row in lost if copy.id in _copy_ids(store, row.id)]


def _plan(
    store: Store, summary: str, rows: dict[int, tuple[Row, Values]], skipped: Iterable[Skip]
) -> Plan:
    cache = store.cache
    lost = {row.id: row for row, wanted in rows.values() if row.hidden and ARCHIVED not in wanted}
    new_ids = {row_id: replacement_id(store, row_id) for row_id in lost}
    for copy in filter(None, map(cache.rows.get, new_ids.values())):
        rows.setdefault(copy.key, (copy, patched(copy.local, {ARCHIVED: None})))
    for row_id in lost:
        for other in cache.rows.linking_to(row_id):
            if other.live:
                rows.setdefault(other.key, (other, other.local))
        for key, name in cache.journal.hidden_links(row_id):
            if (holder := cache.rows.at(key)) and (holder.live or key in rows):
                _, wanted = rows.get(key, (holder, holder.local))
                rows[key] = (holder, wanted | {name: [*wanted.get(name, ()), row_id]})
    steps = []
    for row, wanted in rows.values():
        wanted = renamed(own_values(wanted), new_ids)
        for name in row.record.links:  # Notion refuses a new link to a page that is gone
            gone = [t for t in wanted.get(name, ()) if (r := cache.rows.get(t)) and r.hidden]
            held = () if row.hidden else row.members(name)
            wanted[name] = [t for t in wanted.get(name, ()) if t not in gone or t in held]
        wanted = patched({}, wanted)
        if row.id in lost:
            if not cache.rows.get(new_ids[row.id]):
                steps.append(Step(new_ids[row.id], row.collection, row.title, wanted))
        elif not row.hidden and (patch := difference(own_values(row.local), wanted)):
            steps.append(Step(row.id, row.collection, row.title, patch, picked(row.local, patch)))
    return Plan("restore", summary, in_order(steps), [*skipped], restores=True, allow_secrets=True)
