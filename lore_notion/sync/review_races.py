"""A verdict is about the text that its reviewer saw, whichever of the two reaches Notion first."""

from lore_notion.cache.file import Cache
from lore_notion.cache.state_keys import Notice
from lore_notion.model import cells
from lore_notion.model.bodies import without_last_review
from lore_notion.model.fields import Field
from lore_notion.model.registry import ARCHIVED, BODY, DETAIL
from lore_notion.model.reviews import IN_FORCE, has_unsent_verdict, reviewed_changes
from lore_notion.model.row import Row
from lore_notion.model.values import Patch, Values, patched
from lore_notion.sync import follow_ups
from lore_notion.sync.context import Context
from lore_notion.sync.follow_ups import FollowUp

APPROVED_FIRST = "the proposal was approved before this edit of it arrived"


def still_wanted(context: Context, row: Row, base: Patch, remote: Patch) -> Values:
    """The row's local values, less what somebody's edit from `base` to `remote` has overtaken."""
    if base.get(Field.STATUS) != "proposed":
        return row.local
    if has_unsent_verdict(row):
        why = _why_void(row, base, remote)
        return _without_verdict(context, row, base, why) if why else row.local
    if remote.get(Field.STATUS) in IN_FORCE and row.local.get(Field.STATUS) == "proposed":
        return _without_edits(context, row, base, remote)
    return row.local


def _why_void(row: Row, base: Patch, remote: Patch) -> str:
    status = remote.get(Field.STATUS)
    if status == row.local[Field.STATUS]:
        return ""
    if ARCHIVED in remote:
        return "it was trashed in Notion"
    if status != "proposed":
        return f"it was set to {status or 'informational'} in Notion"
    added = set(remote.get(Field.SUPERSEDES, ())) - set(base.get(Field.SUPERSEDES, ()))
    return (
        "it was changed before the verdict arrived"
        if added or reviewed_changes(base, remote)
        else ""
    )


def _without_verdict(context: Context, row: Row, base: Patch, why: str) -> Values:
    context.notice(
        Notice.VERDICT_VOID.of(row.id),
        f"Your verdict on {row.id} was not applied, as {why}. `lore inbox list` shows what "
        "awaits review.",
    )
    follow_ups.note(context.cache, row, FollowUp(was_in_force=True))
    undone = {name: base.get(name) for name in (Field.STATUS, Field.VERDICTS, BODY)}
    undone[BODY] = without_last_review(row.body)
    return cells.refitted(patched(row.local, undone))


def _without_edits(context: Context, row: Row, base: Patch, remote: Patch) -> Values:
    names = reviewed_changes(base, row.local)
    for name in set(names) & set(reviewed_changes(remote, row.local)):
        sides = row.local.get(name), remote.get(name)
        context.cache.conflicts.add(row.key, name, *sides, APPROVED_FIRST, context.clock.now())
    keys = [*names, *(DETAIL + name for name in names), *[Field.PROPOSED_CHANGE] * bool(names)]
    return patched(row.local, {key: base.get(key) for key in keys})


def awaits_verdict(cache: Cache, row: Row) -> bool:
    """Whether the row is being superseded by a verdict that Notion has yet to take."""
    was = (row.base or {}).get(Field.STATUS)
    if row.base is None or row.local.get(Field.STATUS) != "superseded" or was == "superseded":
        return False
    void = {key for key, due in follow_ups.waiting(cache).items() if due.was_in_force}
    successors = cache.rows.linking_to(row.id, Field.SUPERSEDES)
    return any(other.key in void or has_unsent_verdict(other) for other in successors)
