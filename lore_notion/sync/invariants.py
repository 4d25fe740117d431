"""What must always be true of a cache. `lore check` runs these, and so do tests after each step."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from lore_notion.cache.file import Cache
from lore_notion.cache.inspection import queued_without_row, rows_with_several_lines
from lore_notion.document.read import parse
from lore_notion.document.text import plain_text
from lore_notion.document.tree import Block, Blocks, walk
from lore_notion.model import cells
from lore_notion.model.change import Action, Cause, Origin
from lore_notion.model.progress import BodyDue, PageState
from lore_notion.model.registry import ARCHIVED, BODY, COLLECTIONS, DETAIL, EXTRA, Direction
from lore_notion.model.row import Row
from lore_notion.model.values import Values, difference, picked
from lore_notion.store.store import Store
from lore_notion.sync.row_batch import RowBatch
from lore_notion.sync.sources import invariants as of_documents

_BATCH = 500  # rows
_LONGEST_REPEAT = 40  # blocks
_SHORTEST_REPEAT_CHARS = 18  # two rules, or two "yes" lines, are no sign of anything
# By database, the keys that a row's values may have, and those of them that can be pushed.
_KNOWN_NAMES = {
    database: {BODY, ARCHIVED, *spec.record.fields, *spec.record.details}
    for database, spec in COLLECTIONS.items()
}
_TWO_WAY_NAMES = {
    database: {
        n for n in _KNOWN_NAMES[database] if spec.record.field(n).direction is Direction.TWO_WAY
    }
    for database, spec in COLLECTIONS.items()
}


@dataclass(frozen=True, slots=True)
class Violation:
    invariant: str
    row_id: str | None
    message: str


RowCheck = Callable[[RowBatch, Row], str | None]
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
    with cache.snapshot():
        found = [*row_violations(cache, cache.rows.each(), ROW_CHECKS)]
        for name, check in VAULT_CHECKS.items():
            found += [Violation(name, row_id, message) for row_id, message in check(cache)]
    return found


def row_violations(cache: Cache, rows: Iterable[Row], names: Iterable[str]) -> Iterator[Violation]:
    """Of the invariants with these names, in these rows."""
    checks, rows = [(name, ROW_CHECKS[name]) for name in names], iter(rows)
    while some := [*islice(rows, _BATCH)]:
        batch = RowBatch(cache, some)
        for row in some:
            for name, check in checks:
                if message := check(batch, row):
                    yield Violation(name, row.id, message)
                    if check is registered_collection:
                        break  # the other checks need to know its fields


@_of_rows
def registered_collection(batch: RowBatch, row: Row) -> str | None:
    if row.database not in COLLECTIONS:
        return f'Its collection "{row.database}" is not in the registry.'
    known = _KNOWN_NAMES[row.database]
    unknown = [name for name in row.local if name not in known and not name.startswith(EXTRA)]
    return f"It holds fields that are not in the registry: {unknown}." if unknown else None


@_of_rows
def one_row_per_page(batch: RowBatch, row: Row) -> str | None:
    if (row.key in batch.pages) == (row.base is None):
        return "It is recorded both as having a page and as having none."
    return None


@_of_rows
def details_match_cells(batch: RowBatch, row: Row) -> str | None:
    names = cells.fields_with_detail(row.local)
    stale = [n for n in names if cells.plain_of(row.local[DETAIL + n]) != row.local.get(n)]
    if stale:
        return f"The formatting or range of its {', '.join(stale)} does not match the value."
    return None


@_of_rows
def pull_only_never_pending(batch: RowBatch, row: Row) -> str | None:
    changed = {} if row.base is None or row.base == row.local else difference(row.base, row.local)
    names = [name for name in changed if name.startswith(EXTRA)]
    two_way = _TWO_WAY_NAMES[row.database]
    names += [name for name in batch.outgoing(row).pending if name not in two_way]
    return f"{', '.join(names)} can only be read from Notion, yet differs." if names else None


@_of_rows
def pending_matches_difference(batch: RowBatch, row: Row) -> str | None:
    work, ready = batch.outgoing(row), batch.queued.get(row.key)
    if work.pending and row.key not in batch.queued:
        return f"Its {', '.join(work.pending)} differs from Notion's, yet nothing is queued."
    if row.key in batch.unconfirmed:
        return None if ready else "It has an unconfirmed write, yet is not queued."
    if work.pending and ready != bool(work.sendable):
        return "The outbox is wrong about whether it must wait for other rows."
    return None


@_of_rows
def quiet_vault_sends_nothing(batch: RowBatch, row: Row) -> str | None:
    queued = row.key in batch.queued and row.key not in batch.unconfirmed
    if queued and not batch.outgoing(row).pending:
        return "It is queued for Notion, yet nothing in it differs."
    return None


@_of_rows
def marks_never_pass_unread_data(batch: RowBatch, row: Row) -> str | None:
    page = batch.pages.get(row.key)
    if page is None or not row.record.has_body or not row.live or row.purged:
        return None
    if page.body_due is BodyDue.NO and page.body_read_at < page.edit_minute_ends_at:
        return "Its body was not read after its last edit, and is not due to be."
    return None


@_of_rows
def indexes_match_rows(batch: RowBatch, row: Row) -> str | None:
    stale = batch.stale_indexes[row.key]
    return f"Its {' and '.join(stale)} index does not match it." if stale else None


@_of_rows
def journal_explains_local(batch: RowBatch, row: Row) -> str | None:
    unexplained = _unexplained(batch, row)
    return f"The journal does not explain its {', '.join(unexplained)}." if unexplained else None


def _unexplained(batch: RowBatch, row: Row) -> Values:
    """The journal's latest value for each field in which the row has a different one."""
    replay = batch.replays[row.key]
    # Once its first entry has aged out, only the fields changed since can be checked.
    held = row.local if replay.whole else picked(row.local, replay.values)
    if held == replay.values:
        return {}
    wrong = difference(held, replay.values)
    return {name: value for name, value in wrong.items() if not name.startswith(EXTRA)}


@_of_vault
def links_resolve(cache: Cache) -> Iterator[tuple[str | None, str]]:
    for row_id, target in cache.rows.dangling_links():
        yield row_id, f"Its link to {target} neither resolves nor is marked outside the vault."


@_of_vault
def no_strays(cache: Cache) -> Iterator[tuple[str | None, str]]:
    if count := len({*cache.pages.orphans(), *queued_without_row(cache)}):
        yield None, f"Sync state is kept for {count} rows that the cache does not hold."


_of_vault(of_documents.documents_have_a_root)
_of_vault(of_documents.documents_are_indexed)
_of_vault(of_documents.documents_are_read_after_edits)


def repeated_blocks(cache: Cache) -> Iterator[tuple[Row, str]]:
    """Bodies with the same passage twice in a row, as a write that Notion saved late can cause.

    People repeat themselves too, so this is a warning and not an invariant.
    """
    for row in rows_with_several_lines(cache):  # one line is one block
        if block := _repeated(parse(row.body)):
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
        of_documents.repair_documents(cache, [v.row_id for v in found if v.row_id])
        for key in cache.pages.orphans():
            cache.pages.drop(key)
        for key in queued_without_row(cache):
            cache.outbox.drop(key)
        for row in filter(None, (cache.rows.get(v.row_id) for v in found if v.row_id)):
            if not registered_collection(RowBatch(cache, [row]), row):
                _repair_row(store, row)


def _repair_row(store: Store, row: Row) -> None:
    cache, now = store.cache, store.clock.now()
    cause = Cause(Origin.SYNC, now, reason="lore check --repair")
    if details_match_cells(RowBatch(cache, [row]), row):
        fitted = replace(
            row, local=cells.refitted(row.local), base=row.base and cells.refitted(row.base)
        )
        row = store.save(fitted, row, cause)
    if journalled := _unexplained(RowBatch(cache, [row]), row):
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
