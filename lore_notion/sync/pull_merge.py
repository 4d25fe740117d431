"""Merges a page that Notion returned into the cache. Nothing here waits on the network.

Callers hold a transaction. A direct read carries the page's `version` from before it was sent,
and is discarded if we learnt anything newer before its answer came.
"""

from collections.abc import Sequence
from dataclasses import replace

from lore_notion.cache.state_keys import Notice
from lore_notion.document.compare import is_changed, is_rendering
from lore_notion.document.passage import Passage
from lore_notion.document.read import parse
from lore_notion.document.tree import Version
from lore_notion.model import cells
from lore_notion.model.binding import Source
from lore_notion.model.change import DETAILS_READ, Action, Cause, Origin
from lore_notion.model.merge import merge
from lore_notion.model.plan import TrashGuard
from lore_notion.model.progress import DETAILS_UNREAD, BodyDue, PageState
from lore_notion.model.registry import ARCHIVED, BODY, DETAIL, EXTRA
from lore_notion.model.row import PURGED, Row
from lore_notion.model.values import Patch, Values, difference, patched, picked
from lore_notion.notion.decode import Page, page_values
from lore_notion.notion.pages import Body
from lore_notion.store.conflicts import keep_passages
from lore_notion.store.erase import erase, queue_blanking
from lore_notion.store.pending import pushable
from lore_notion.sync import follow_ups, refill, select_options
from lore_notion.sync.body_pull import is_our_write, is_same_text, lost_passages
from lore_notion.sync.body_upgrade import upgraded_body
from lore_notion.sync.context import Context
from lore_notion.sync.review_races import still_wanted
from lore_notion.sync.timing import LAG_BOUND_S

BOTH_CHANGED = "it was also changed in Notion"
TRASHED_THERE = "the row was trashed in Notion"

# Notion works these out itself, so they change with no edit and no new stamp.
_COMPUTED_TYPES = frozenset({"formula", "rollup", "relation", "verification"})


class PullMerger:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._cache = context.cache
        self._store = context.store

    def state_of(self, row: Row) -> PageState:
        return self._cache.pages.get(row.key) or PageState(row.key, 0)

    def merge_listed(
        self, row: Row, page: Page, source: Source, listing: int, *, bulk: bool
    ) -> bool:
        """Merges a query's result, which may be out of date. True if the row changed."""
        state = self.state_of(row)
        if state.listing != listing:
            state.listing = listing
            self._cache.pages.put(state)
        if not row.live and (row.hidden or ARCHIVED in (row.base or {})):
            # It was restored, or the query does not show yet that it is gone.
            return self._queue_refetch(row)
        if row.database != source.database or self._cache.outbox.send_of(row.key):
            # It was moved, or the query may be showing our own unconfirmed write.
            return self._queue_refetch(row)
        if (age := self.lag_of(page, state)) > 0:
            return False
        values = _page_patch(row, page, source)
        row = self._first_details(row, values)
        if age < 0:
            self.update(row, page, source, values, bulk=bulk)
            return True
        changed = difference(picked(row.base or {}, values), values)
        if not changed:
            return False
        computed = {EXTRA + c.id for c in source.columns if c.type in _COMPUTED_TYPES}
        beyond_lag = max(state.stamp, state.fetched_at) < page.read_at - LAG_BOUND_S
        if not beyond_lag and not changed.keys() <= computed:
            return self._queue_refetch(row)  # either a second edit in that minute, or an older view
        self.update(row, page, source, values, action=Action.READ)
        return True

    def lag_of(self, page: Page, state: PageState) -> float:
        """How much older the page is than what we hold. An older one must not be merged."""
        return state.stamp - page.stamp

    def merge_fetched(self, row: Row, page: Page, *, own_write: bool = False) -> Row:
        """Merges a page that was read directly, even if it has moved to another database."""
        if row.purged and row.hidden and page.title != PURGED:
            row = self._store.save(replace(row, hidden=False), row, self._notion_cause())
            queue_blanking(self._store, row)
            return row
        source = self._cache.state.binding().source_at(page.data_source_id)
        if source is None or source.record is not row.record:
            values: Values = {ARCHIVED: True}
        elif source.database != row.database:  # what its old database's columns held stays behind
            values = dict.fromkeys(n for n in row.base or {} if n != BODY)
            values |= page_values(page, source)
        else:
            values = _page_patch(row, page, source)
        database = source if source and source.record is row.record else None
        return self.update(row, page, database, values, direct=True, own_write=own_write)

    def update(
        self,
        row: Row,
        page: Page,
        source: Source | None,
        values: Patch,
        *,
        action: Action = Action.UPDATE,
        direct: bool = False,
        own_write: bool = False,
        bulk: bool = False,
    ) -> Row:
        row = self._first_details(row, values)
        state, base = self.state_of(row), row.base or {}
        later = page.stamp > state.stamp
        if source and not later:
            shown = difference(picked(base, values), values)
            deleted, renamed = select_options.explained(self._cache, source, base, shown)
            if action is Action.READ:  # the schema that we hold may not show the deletion yet
                deleted |= select_options.emptied(source, base, shown)
            elif renamed and renamed == shown:
                action = Action.READ
            if deleted:
                row = self._options_deleted(row, deleted, page)
                base = row.base or {}
        remote = patched(base, values)
        changed = difference(base, remote)
        moved = replace(row, database=source.database if source else row.database, hidden=False)
        moved = replace(moved, edited_at=page.edited_at, edited_by=page.edited_by)
        cause = self._cause(page, stamped=later or state.edit_minute_ends_at > state.fetched_at > 0)
        if not later and page.edited_by == row.edited_by and _only_unlinks(row, changed):
            action = Action.READ  # Notion hides a link to a trashed page, and that is no edit
        if changed and not difference(cells.relabelled(base, remote), remote) and not later:
            action = Action.READ  # a page or person that it mentions was renamed
        title = row.record.title
        if remote.get(title) == PURGED and title in changed:
            remote = patched({}, values)
            saved = erase(self._store, row, replace(moved, local=remote, base=dict(remote)), cause)
        elif changed or later or row.hidden or moved.database != row.database:
            saved = self.merge_remote(row, remote, cause, action, into=moved)
        else:
            saved = row
        if row.hidden:
            self._context.trashed_or_restored.add(row.id)
            self._store.park(saved, None)
        state = self.state_of(saved)
        if saved is not row:
            state.version += 1
            state.stamp = max(state.stamp, page.stamp)
            if row.record.has_body and action is not Action.READ:
                state.body_due = max(state.body_due, _body_due(row, changed, own_write, bulk))
        if direct:
            state.fetched_at = page.read_at
        self._cache.pages.put(state)
        if changed or row.hidden:
            self._count(saved, removed=ARCHIVED in changed and ARCHIVED in remote)
        return saved

    def _options_deleted(self, row: Row, deleted: Patch, page: Page) -> Row:
        """Journals the lost options as an edit, so that `lore restore` can bring them back."""
        cause = Cause(Origin.NOTION, page.read_at, reason=select_options.DELETED)
        row = self.merge_remote(row, patched(row.base or {}, deleted), cause, Action.UPDATE)
        self.invalidate_reads(row)
        self._count(row, removed=False)
        return row

    def _first_details(self, row: Row, values: Patch) -> Row:
        """Adds the details that an older cache never read. They are not journalled as an edit."""
        state, base = self.state_of(row), row.base or {}
        if state.fetched_at != DETAILS_UNREAD:
            return row
        self._cache.pages.put(replace(state, fetched_at=0))
        found = {DETAIL + n: values[DETAIL + n] for n in cells.fields_with_detail(values)}
        remote = cells.refitted(found | base)
        if remote == base:
            return row
        cause = Cause(Origin.NOTION, self._context.notion_now(), reason=DETAILS_READ)
        return self.merge_remote(row, remote, cause, Action.READ)

    def hide(self, row: Row) -> Row:
        """Its page answers 404. Access may come back, so it is hidden and not erased."""
        if row.hidden:
            return row
        row = self._store.save(replace(row, hidden=True), row, self._notion_cause())
        self.invalidate_reads(row)
        self._context.trashed_or_restored.add(row.id)
        self._count(row, removed=True)
        return row

    def merge_body(self, row: Row, body: Body, *, sent: str | None = None, added: str = "") -> Row:
        """After our own write, `sent` is the body to expect, and `added` is our part of it."""
        row = upgraded_body(self._store, row, body if sent is None else None)
        state, base = self.state_of(row), row.base or {}
        held = base.get(BODY, "")
        if state.unrendered and sent is None:
            sent = added = held
        was = held if sent is None else sent
        text = was if sent is None and is_same_text(was, body.text) else body.text
        other_version = self._note_version(row, body, rewritten=text != held)
        if sent is not None or text != was:
            first = sent is None and not state.body_read_at
            if sent is not None:
                ours = is_our_write(sent, text)
                if not body.truncated:  # else our words may be in the part that is not shown
                    self.keep_passages(row, text, *lost_passages(held, sent, added, text))
            else:  # the two versions of Notion's Markdown spell a few things differently
                respelt = not first and other_version and is_rendering(parse(was), parse(text))
                ours = respelt or not (first or is_changed(was, text))
            cause = self._sync_cause() if ours else self._notion_cause(self._editor(row, state))
            remote, ancestor = (patched(base, {BODY: part}) for part in (text, was))
            action = Action.READ if first else Action.UPDATE
            row = self.merge_remote(row, remote, cause, action, ancestor=ancestor)
            state.version += 1
            if not ours:
                self._count(row, removed=False)
        state.body_due = (
            BodyDue.NO if self.read_after_edit_minute(body, state) else BodyDue.SAME_MINUTE
        )
        state.body_read_at, state.truncated, state.unrendered = body.read_at, body.truncated, False
        self._cache.pages.put(state)
        self._context.counts.bodies += 1
        return row

    def _note_version(self, row: Row, body: Body, *, rewritten: bool) -> bool:
        """Keeps v2's own text, for exports. True if the last read was in the other version."""
        last, v2 = self._cache.bodies.v2_text(row.key), body.version is Version.V2
        switched = v2 != (last is not None)
        if switched or (v2 and rewritten):
            self._cache.bodies.set_v2_text(row.key, body.returned if v2 else None)
        return switched

    def read_after_edit_minute(self, body: Body, state: PageState) -> bool:
        """Until the stamp's minute is over, another edit would not change the stamp."""
        return body.read_at >= state.edit_minute_ends_at

    def confirm(self, row: Row, sent: Patch, kept: Patch) -> Row:
        """Notion took the fields in `sent`, and holds them as `kept`."""
        base = patched(row.base or {}, sent)
        remote = cells.refitted(patched(base, kept))
        row = self.merge_remote(row, remote, self._sync_cause(), Action.UPDATE, ancestor=base)
        self.invalidate_reads(row)
        return row

    def merge_remote(
        self,
        row: Row,
        remote: Values,
        cause: Cause,
        action: Action,
        *,
        ancestor: Patch | None = None,
        into: Row | None = None,
    ) -> Row:
        """Merge `remote` into the row, and make it the base."""
        ancestor = (row.base or {}) if ancestor is None else ancestor
        local, edited = remote, cause.origin is Origin.NOTION and action is Action.UPDATE
        if row.local != ancestor:
            ours = still_wanted(self._context, row, ancestor, remote) if edited else row.local
            ancestor, remote = refill.with_former(self._cache, row, ancestor, remote)
            names = pushable(replace(into or row, base=dict(ancestor)), self._cache.state.binding())
            merged = merge(row.record, ancestor, ours, remote, names)
            trashed = ARCHIVED in remote and ARCHIVED not in ancestor
            for conflict in merged.conflicts:
                reason = TRASHED_THERE if trashed else BOTH_CHANGED
                self.keep_conflict(row, conflict.field, conflict.ours, conflict.theirs, reason)
            local = merged.local
            self.keep_passages(row, local.get(BODY, ""), merged.passages, BOTH_CHANGED)
            if _holds_no_edit(local.get(BODY, ""), remote.get(BODY, "")):
                local = patched(local, {BODY: remote.get(BODY)})
            if (
                edited
                and ARCHIVED not in remote
                and _changes_content(row, difference(ancestor, remote))
            ):
                local = self.cancel_trash(row, local, "somebody has edited it since")
        if edited and row.base is not None:
            follow_ups.note_edit(self._context, row, ancestor, remote, cause)
        if row.base is not None and (ARCHIVED in remote) != (ARCHIVED in row.base):
            self._context.trashed_or_restored.add(row.id)
            self._context.rows_changed = True
        settled = replace(into or row, local=dict(local), base=remote)
        return self._store.save(settled, row, cause, action)

    def cancel_trash(self, row: Row, local: Values, why: str) -> Values:
        """Cancels a pending trashing that has a trash guard, and returns `local` without it."""
        entry = self._cache.outbox.get(row.key)
        if not (entry and entry.trash_guard):
            return local
        self._cache.outbox.put(replace(entry, trash_guard=TrashGuard.NONE))
        self._context.notice(
            Notice.TRASH_CANCELLED.of(row.id), f"The row {row.id} was not trashed: {why}."
        )
        return patched(local, {ARCHIVED: None})

    def keep_conflict(
        self, row: Row, field: str, ours: object, theirs: object, reason: str
    ) -> None:
        self._cache.conflicts.add(row.key, field, ours, theirs, reason, self._context.clock.now())
        self._context.log("WARNING", f"Conflict on {field} of {row.id}: {reason}.", row=row.id)

    def keep_passages(self, row: Row, body: str, passages: Sequence[Passage], reason: str) -> None:
        if passages:
            keep_passages(self._store, row, body, passages, reason)
            self._context.log("WARNING", f"Conflict in the body of {row.id}: {reason}.", row=row.id)

    def invalidate_reads(self, row: Row) -> None:
        """Marks every read of the page that is still in flight as stale."""
        if state := self._cache.pages.get(row.key):
            self._cache.pages.put(replace(state, version=state.version + 1))

    def _queue_refetch(self, row: Row) -> bool:
        self._cache.pages.queue_refetch(row.id, row.database)
        return False

    def _count(self, row: Row, *, removed: bool) -> None:
        counts = self._context.counts
        (counts.removed if removed else counts.pulled).add(row.key)
        self._context.rows_changed = True

    def _cause(self, page: Page, *, stamped: bool) -> Cause:
        """An edit that moved the stamp was made within that minute; any other, by now."""
        at = min(page.read_at, page.stamp + 59) if stamped else page.read_at
        return Cause(Origin.NOTION, max(at, page.stamp), page.edited_by)

    def _editor(self, row: Row, state: PageState) -> tuple[str, float] | None:
        """Who changed a body, and when. Unknown if no new stamp told of the change."""
        return (row.edited_by, state.edit_minute_ends_at - 1) if state.body_due else None

    def _notion_cause(self, editor: tuple[str, float] | None = None) -> Cause:
        now = self._context.notion_now()
        actor, at = editor or ("", now)
        return Cause(Origin.NOTION, min(now, at), actor)

    def _sync_cause(self) -> Cause:
        return Cause(Origin.SYNC, self._context.clock.now(), reason="as Notion keeps it")


def _holds_no_edit(local: str, remote: str) -> bool:
    return local == remote or is_rendering(parse(local), parse(remote))


def _changes_content(row: Row, changed: Patch) -> bool:
    return any(not row.record.field(name).bookkeeping for name in changed)


def _only_unlinks(row: Row, changed: Patch) -> bool:
    return bool(changed) and all(
        name in row.record.links and set(links or ()) < set((row.base or {}).get(name, ()))
        for name, links in changed.items()
    )


def _body_due(row: Row, changed: Patch, own_write: bool, bulk: bool) -> BodyDue:
    if own_write and not changed:
        return BodyDue.SAME_MINUTE
    if bulk or (changed and not _changes_content(row, changed)):
        return BodyDue.BACKGROUND
    return BodyDue.CHANGED


def _page_patch(row: Row, page: Page, source: Source) -> Values:
    """A column that now holds a field may have been mirrored as one that Lore did not know."""
    values = page_values(page, source)
    for name in (name for name in row.base or () if name.startswith(EXTRA) and name not in values):
        if any(EXTRA + c.id == name for columns in source.by_field.values() for c in columns):
            values[name] = None
    return values
