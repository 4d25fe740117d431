"""What must always be true of a cache. `lore check` runs these, and so do tests after each step."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from lore_notion.cache.file import Cache
from lore_notion.document.read import parse
from lore_notion.document.text import plain_text
from lore_notion.document.tree import Block, Blocks, walk
from lore_notion.model import cells
from lore_notion.model.change import Action, Cause, Origin
from lore_notion.model.progress import BodyDue, PageState
from lore_notion.model.registry import ARCHIVED, BODY, COLLECTIONS, DETAIL, EXTRA, Direction
from lore_notion.model.row import Row
from lore_notion.model.values import Values, difference, picked
from lore_notion.store.pending import outgoing
from lore_notion.store.store import Store

_LONGEST_REPEAT = 40  # blocks
_SHORTEST_REPEAT_CHARS = 18  # two rules, or two "yes" lines, are no sign of anything


@dataclass(frozen=True, slots=True)
class Violation:
    invariant: str
    row_id: str | None
    message: str


RowCheck = Callable[[Cache, Row], str | None]
VaultCheck = Callable[[Cache], Iterator[tuple[str | None, str]]]
ROW_CHECKS: dict[str, RowCheck] = {}
VAULT_CHECKS: dict[str, VaultCheck] = {}


def _of_rows(check: RowCheck) -> RowCheck:
    ROW_CHECKS[check.__name__.replace("_", "-")] = check
    return check


def _of_vault(check: VaultCheck) -> VaultCheck:
    VAULT_CHECKS[check.__name__.replace("_", "-")] = check
    return check


def violations(cache: Cache) -> list[Violation]:
    found = []
    with cache.snapshot():
        for row in cache.rows.each():
            for name, check in ROW_CHECKS.items():
                if message := check(cache, row):
                    found.append(Violation(name, row.id, message))
                    if check is registered_collection:
                        break  # the other checks need to know its fields
        for name, vault_check in VAULT_CHECKS.items():
            found += [Violation(name, row_id, message) for row_id, message in vault_check(cache)]
    return found


@_of_rows
def registered_collection(cache: Cache, row: Row) -> str | None:
    if row.database not in COLLECTIONS:
        return f'Its collection "{row.database}" is not in the registry.'
    known = (BODY, ARCHIVED, *row.record.fields, *row.record.details)
    unknown = [name for name in row.local if name not in known and not name.startswith(EXTRA)]
    return f"It holds fields that are not in the registry: {unknown}." if unknown else None


@_of_rows
def one_row_per_page(cache: Cache, row: Row) -> str | None:
    if (cache.pages.get(row.key) is None) != (row.base is None):
        return "It is recorded both as having a page and as having none."
    return None


@_of_rows
def details_match_cells(cache: Cache, row: Row) -> str | None:
    names = cells.fields_with_detail(row.local)
    stale = [n for n in names if cells.plain_of(row.local[DETAIL + n]) != row.local.get(n)]
    if stale:
        return f"The formatting or range of its {', '.join(stale)} does not match the value."
    return None


@_of_rows
def pull_only_never_pending(cache: Cache, row: Row) -> str | None:
    changed = difference(row.base, row.local) if row.base is not None else {}
    names = [name for name in changed if name.startswith(EXTRA)]
    names += [
        name
        for name in outgoing(cache, row).pending
        if row.record.field(name).direction is not Direction.TWO_WAY
    ]
    return f"{', '.join(names)} can only be read from Notion, yet differs." if names else None


@_of_rows
def pending_matches_difference(cache: Cache, row: Row) -> str | None:
    work, entry = outgoing(cache, row), cache.outbox.get(row.key)
    if work.pending and entry is None:
        return f"Its {', '.join(work.pending)} differs from Notion's, yet nothing is queued."
    if cache.outbox.send_of(row.key):
        return None if entry and entry.ready else "It has an unconfirmed write, yet is not queued."
    if entry and work.pending and entry.ready != bool(work.sendable):
        return "The outbox is wrong about whether it must wait for other rows."
    return None


@_of_rows
def quiet_vault_sends_nothing(cache: Cache, row: Row) -> str | None:
    queued = cache.outbox.get(row.key) and not cache.outbox.send_of(row.key)
    if queued and not outgoing(cache, row).pending:
        return "It is queued for Notion, yet nothing in it differs."
    return None


@_of_rows
def marks_never_pass_unread_data(cache: Cache, row: Row) -> str | None:
    page = cache.pages.get(row.key)
    if page is None or not row.record.has_body or not row.live or row.purged:
        return None
    if page.body_due is BodyDue.NO and page.body_read_at < page.edit_minute_ends_at:
        return "Its body was not read after its last edit, and is not due to be."
    return None


@_of_rows
def indexes_match_rows(cache: Cache, row: Row) -> str | None:
    stale = cache.rows.stale_indexes(row)
    return f"Its {' and '.join(stale)} index does not match it." if stale else None


@_of_rows
def journal_explains_local(cache: Cache, row: Row) -> str | None:
    unexplained = _unexplained(cache, row)
    return f"The journal does not explain its {', '.join(unexplained)}." if unexplained else None


def _unexplained(cache: Cache, row: Row) -> Values:
    """The journal's latest value for each field in which the row has a different one."""
    history = cache.journal.of_row(row.key)
    journalled: Values = {}
    for change in history:
        journalled |= change.after
    # Once its first entry has aged out, only the fields changed since can be checked.
    whole = any(change.action in (Action.CREATE, Action.PURGE) for change in history)
    wrong = difference(row.local if whole else picked(row.local, journalled), journalled)
    return {name: value for name, value in wrong.items() if not name.startswith(EXTRA)}


@_of_vault
def links_resolve(cache: Cache) -> Iterator[tuple[str | None, str]]:
    for row_id, target in cache.rows.dangling_links():
        yield row_id, f"Its link to {target} neither resolves nor is marked outside the vault."


@_of_vault
def no_strays(cache: Cache) -> Iterator[tuple[str | None, str]]:
    orphans = [key for key in cache.outbox.row_keys() if cache.rows.at(key) is None]
    if count := len({*cache.pages.orphans(), *orphans}):
        yield None, f"Sync state is kept for {count} rows that the cache does not hold."


def repeated_blocks(cache: Cache) -> Iterator[tuple[Row, str]]:
    """Bodies with the same passage twice in a row, as a write that Notion saved late can cause.

    People repeat themselves too, so this is a warning and not an invariant.
    """
    for row in cache.rows.each():
        if row.live and (block := _repeated(parse(row.body))):
            yield row, plain_text([block]).partition("\n")[0]


def _repeated(body: Blocks) -> Block | None:
    """The first block of a passage that occurs twice in a row."""
    for blocks in (body, *(block.children for block in walk(body) if len(block.children) > 1)):
        for size in range(1, min(len(blocks) // 2, _LONGEST_REPEAT) + 1):
            for start in range(len(blocks) - 2 * size + 1):
                passage = (
                    blocks[start : start + size] if blocks[start] == blocks[start + size] else ()
                )
                twice = passage and passage == blocks[start + size : start + 2 * size]
                if twice and len(plain_text(passage)) >= _SHORTEST_REPEAT_CHARS:
                    return passage[0]
    return None


def repair(store: Store, found: list[Violation]) -> None:
    """Rebuilds what can be derived from the rows, and has the rest read from Notion again."""
    cache = store.cache
    with cache.transaction():
        cache.rows.rebuild_indexes()
        for key in cache.pages.orphans():
            cache.pages.drop(key)
        for key in cache.outbox.row_keys():
            if cache.rows.at(key) is None:
                cache.outbox.drop(key)
        for row in filter(None, (cache.rows.get(v.row_id) for v in found if v.row_id)):
            if not registered_collection(cache, row):
                _repair_row(store, row)


def _repair_row(store: Store, row: Row) -> None:
    cache, now = store.cache, store.clock.now()
    cause = Cause(Origin.SYNC, now, reason="lore check --repair")
    if details_match_cells(cache, row):
        fitted = replace(
            row, local=cells.refitted(row.local), base=row.base and cells.refitted(row.base)
        )
        row = store.save(fitted, row, cause)
    if journalled := _unexplained(cache, row):
        cache.journal.append(
            row.key, Action.READ, cause, journalled, picked(row.local, journalled), now
        )
    if row.base is None:
        cache.pages.drop(row.key)
    else:
        state = cache.pages.get(row.key) or PageState(row.key, 0)
        due = BodyDue.CHANGED if row.record.has_body else BodyDue.NO
        cache.pages.put(replace(state, body_due=due))
        cache.pages.queue_refetch(row.id, row.database)
        theirs = {n: row.base.get(n) for n in {*row.local, *row.base} if n.startswith(EXTRA)}
        row = store.save(row.patched(theirs), row, cause)
    store.requeue(row)
