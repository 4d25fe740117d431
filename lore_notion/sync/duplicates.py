"""Merges or trashes the duplicates that two machines, or a create sent twice, have made.

Each repair is a plan, so it can be undone.
"""

import uuid
from collections.abc import Iterator
from dataclasses import replace

from lore_notion.cache.state_keys import Notice
from lore_notion.document.compare import says_the_same
from lore_notion.document.read import parse
from lore_notion.document.text import words
from lore_notion.model.change import Action, Origin
from lore_notion.model.derived import natural_key
from lore_notion.model.fields import Field
from lore_notion.model.ids import as_id
from lore_notion.model.merge import alike, merge_duplicate
from lore_notion.model.plan import Plan, Step, TrashGuard
from lore_notion.model.progress import BodyDue
from lore_notion.model.registry import ARCHIVED, BODY, EXTRA
from lore_notion.model.row import Row
from lore_notion.model.time import DAY_S, iso
from lore_notion.model.values import Values, difference, picked
from lore_notion.store.plans import apply_plan
from lore_notion.store.validate import MAX_MEMBERS
from lore_notion.sync.context import Context
from lore_notion.sync.pull_new import MADE_TWICE

_ACTOR = "lore"
_LOOK_BACK_S = DAY_S


class Duplicates:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._cache = context.cache
        self._looked_back = False
        # Trashed duplicates whose survivor may not have been pulled yet.
        self._without_survivor: set[str] = set()

    def repair(self) -> None:
        rows = self._cache.rows
        for lore_id in rows.shared_keys("receipt"):
            self._trash_double_creates(lore_id)
        for key in rows.shared_keys("natural_key"):
            survivor, *others = rows.with_natural_key(key)
            for duplicate in others:
                if self._can_merge(survivor, duplicate):
                    self._merge(rows.at(survivor.key) or survivor, duplicate)
        shared = ("projects", "topics", "entities")
        linked = [row for collection in shared for row in rows.archived_but_linked(collection)]
        if not self._looked_back:  # the last process may have ended before it got this far
            since = iso(self._context.notion_now() - _LOOK_BACK_S)
            linked += [
                row for collection in shared for row in rows.archived_since(collection, since)
            ]
            self._looked_back = True
        recent, self._without_survivor = (
            self._context.trashed_or_restored | self._without_survivor,
            set(),
        )
        for merged in (*linked, *map(rows.get, sorted(recent))):
            if merged and merged.archived:
                self._repoint_late_links(merged)

    def _trash_double_creates(self, lore_id: str) -> None:
        """Only the machine that sent a create knows which of its two pages it went on with."""
        ours, me = self._cache.rows.get(lore_id), self._context.me
        if ours is None or ours.base is None:
            return
        for copy in self._cache.rows.with_lore_id(lore_id):
            subject = Notice.POSSIBLE_DUPLICATE.of(copy.id)
            # Notion's Duplicate button copies the Lore ID too, and a person's copy must stay.
            if copy.key == ours.key or not copy.live or copy.created_by != me.user_id:
                self._cache.state.clear_notice(subject)
            elif not self._is_fully_synced(copy):
                continue
            elif me.personal or not ours.live or not self._is_untouched_copy(copy, ours):
                self._context.notice(
                    subject,
                    f"The row {copy.id} may be a second copy of {ours.id}. Compare them in "
                    "Notion, and trash one or empty its Lore ID.",
                )
            else:
                step = replace(_step(copy, {ARCHIVED: True}), trash_guard=TrashGuard.UNLESS_USED)
                self._apply(f"Trash a second copy of {ours.id}", [step])

    def _is_untouched_copy(self, copy: Row, ours: Row) -> bool:
        """Nothing links to it, and it holds nothing that our row has not held."""
        history = [change.after for change in self._cache.journal.of_row(ours.key)]

        def once_held(name: str) -> bool:
            value = copy.local[name]
            if name == BODY:
                return any(_is_start_of(value, past.get(BODY) or "") for past in history)
            if name in copy.record.links:
                return set(value) <= {link for past in history for link in past.get(name) or ()}
            return name.startswith(EXTRA) or any(alike(p.get(name), value) for p in history)

        linked = any(other.live for other in self._cache.rows.linking_to(copy.id))
        untouched = copy.edited_by == copy.created_by and not self._was_restored(copy)
        return untouched and not linked and all(map(once_held, copy.local))

    def _can_merge(self, survivor: Row, duplicate: Row) -> bool:
        if duplicate.base is None or not (
            self._is_fully_synced(survivor) and self._is_fully_synced(duplicate)
        ):
            return False
        if (
            not self._is_ours(duplicate)
            or duplicate.edited_by != duplicate.created_by
            or self._was_restored(duplicate)
        ):
            return False  # a person's page is never merged without asking
        # Two machines appending one text could double it, so only its maker moves a body.
        made_here = bool(self._cache.rows.aliases(duplicate.key))
        return made_here or not duplicate.body or says_the_same(duplicate.body, survivor.body)

    def _is_ours(self, row: Row) -> bool:
        """Whether Lore made the page by an ordinary write, and not by an import or as a copy.

        An import's Lore IDs are version 5 UUIDs. A page that shares its Lore ID is a copy, unless
        the other page came from the same create and is now gone.
        """
        lore_id = as_id(row.text(Field.LORE_ID))
        if not lore_id or uuid.UUID(lore_id).version != 4:
            return False
        others = [other for other in self._cache.rows.with_lore_id(lore_id) if other.key != row.key]
        return all(not other.live and other.created_by == row.created_by for other in others)

    def _is_fully_synced(self, row: Row) -> bool:
        page = self._cache.pages.get(row.key)
        unread = page is None or page.body_due > BodyDue.SAME_MINUTE or page.unrendered
        return not (
            unread or self._cache.outbox.get(row.key) or self._cache.pages.refetches_of(row.id)
        )

    def _was_restored(self, row: Row) -> bool:
        """Somebody wanted it back, by an undo or from Notion's trash."""
        return any(
            change.action is Action.UPDATE
            and change.cause.origin is not Origin.SYNC
            and change.before.get(ARCHIVED)
            for change in self._cache.journal.of_row(row.key)
        )

    def _merge(self, survivor: Row, duplicate: Row) -> None:
        same_words = says_the_same(duplicate.body, survivor.body)
        given = {n: v for n, v in duplicate.local.items() if not (n == BODY and same_words)}
        merged = merge_duplicate(duplicate.record, survivor.local, given)
        gained = difference(survivor.local, merged.local)
        steps = [
            *([_step(survivor, gained)] if gained else []),
            *self._repointed(duplicate, survivor),
            _step(duplicate, {ARCHIVED: True}),
        ]
        lists = [
            value for step in steps for value in step.after.values() if isinstance(value, list)
        ]
        if any(len(members) > MAX_MEMBERS for members in lists):
            return  # Notion would refuse that step, and trashing the duplicate would lose a link
        with self._cache.transaction():
            self._apply(f"Merge {duplicate.id} into its duplicate {survivor.id}", steps)
            for conflict in merged.conflicts if self._cache.rows.aliases(duplicate.key) else ():
                now = self._context.clock.now()
                self._cache.conflicts.add(
                    survivor.key, conflict.field, conflict.ours, conflict.theirs, MADE_TWICE, now
                )

    def _repoint_late_links(self, merged: Row) -> None:
        """A machine that was offline may link to a duplicate after it has been merged away."""
        alive = replace(merged, local={n: v for n, v in merged.local.items() if n != ARCHIVED})
        key = natural_key(alive)
        found = self._cache.rows.with_natural_key(key) if key and self._is_ours(merged) else []
        older = [row for row in found if (row.created_at, row.id) < (merged.created_at, merged.id)]
        if older and older[0].base is not None:
            steps = list(self._repointed(merged, older[0]))
            self._apply(f"Move links from {merged.id} to its duplicate {older[0].id}", steps)
        elif key and merged.edited_at >= iso(self._context.notion_now() - _LOOK_BACK_S):
            self._without_survivor.add(merged.id)

    def _repointed(self, duplicate: Row, survivor: Row) -> Iterator[Step]:
        rows = self._cache.rows
        hidden = self._cache.journal.hidden_links(duplicate.id) if duplicate.archived else []
        # If a row once linked to the survivor, somebody removed that link, so it is not added.
        places = [
            (key, name)
            for key, name in hidden
            if all(
                survivor.id not in (c.after.get(name) or ())
                for c in self._cache.journal.of_row(key)
            )
        ]
        for row in rows.linking_to(duplicate.id):
            places += [
                (row.key, name) for name in row.record.links if duplicate.id in row.members(name)
            ]
        for key, name in dict.fromkeys(places):
            if (holder := rows.at(key)) and holder.live and key != duplicate.key:
                kept = [link for link in holder.members(name) if link != duplicate.id]
                links = list(dict.fromkeys([*kept, survivor.id]))
                if links != holder.members(name):
                    yield _step(holder, {name: links})

    def _apply(self, summary: str, steps: list[Step]) -> None:
        # "twins" is the stored kind of a run that repairs duplicates.
        plan = Plan("twins", summary, steps, restores=True, allow_secrets=True)
        outcome = apply_plan(self._context.store, plan, _ACTOR)
        if outcome.changed:
            self._context.log("INFO", f"{summary}.", run=outcome.run_id)


def _step(row: Row, after: Values) -> Step:
    return Step(row.id, row.collection, row.title, after, picked(row.local, after))


def _is_start_of(copy: str, body: str) -> bool:
    """Whether `copy` has the words at the start of `body`. A create may send only the start."""
    copied_words = words(parse(copy))
    return words(parse(body))[: len(copied_words)] == copied_words
