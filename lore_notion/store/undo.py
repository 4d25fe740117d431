"""Plans the undoing of a run, from the journal. An undo is a run too, so it can be undone."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from lore_notion.document.compare import is_changed, keeps_words
from lore_notion.document.read import parse
from lore_notion.model import cells
from lore_notion.model.change import DETAILS_READ, Action, Change, Origin
from lore_notion.model.plan import Effect, Plan, Run, SavedRun, Skip, Step, TrashGuard
from lore_notion.model.registry import (
    ARCHIVED,
    BODY,
    COLLECTIONS,
    DETAIL,
    EXTRA,
    LORE_ID,
    Direction,
    Kind,
)
from lore_notion.model.row import Row
from lore_notion.model.values import Value, Values, difference, patched, picked, same
from lore_notion.store.ordering import in_order, renamed
from lore_notion.store.plans import rebase_change
from lore_notion.store.restore import own_values, replacement_id
from lore_notion.store.store import Store
from lore_notion.store.validate import is_detail

_ALL = slice(None)
JOINED_EXISTING_PAGE = "joined to the page that another machine or person had made for it"


def effects_of(store: Store, run: Run, part: slice = _ALL) -> list[Effect]:
    cache, effects = store.cache, []
    for row in filter(None, map(cache.rows.at, cache.journal.keys_of_run(run.id)[part])):
        history = cache.journal.of_row(row.key)
        created = any(c.action is Action.CREATE and c.cause.run_id == run.id for c in history)
        before, after = _net_effect(store, history, run.id)
        # A row that was joined to somebody else's page must not be trashed by an undo.
        joined = created and any(change.cause.reason == JOINED_EXISTING_PAGE for change in history)
        effects.append(Effect(row.id, before, {} if joined else after, created))
    return effects


def plan_undo(store: Store, run: Run | SavedRun, kept: Mapping[str, Step] | None = None) -> Plan:
    """`kept` can create again a row that the run trashed, if this machine never held it."""
    cache = store.cache
    lost: list[Step] = []  # trashed by the run, and then deleted for good
    gone: set[str] = set()  # as those, but nothing is kept from which to make them again
    reverts: list[Step] = []
    made: dict[str, Row] = {}
    skipped: list[Skip] = []
    effects = run.effects if isinstance(run, SavedRun) else effects_of(store, run)
    for effect in reversed(effects):
        # A run that was saved before Notion had all of it names some rows by their Lore IDs.
        found = [cache.rows.get(effect.row_id), *cache.rows.with_lore_id(effect.row_id)]
        row, was_trashed = next(filter(None, found), None), effect.after.get(ARCHIVED)
        if was_trashed and not effect.created and (copy := _copy_of(row, effect, kept or {})):
            lost.append(copy)
            continue
        gone |= {effect.row_id} if was_trashed and (row is None or row.hidden) else set()
        if row is None:
            skipped.append(Skip(effect.row_id, "", "it is not in this machine's copy of the vault"))
            continue
        history = cache.journal.of_row(row.key)
        before, after = store.current_ids(effect.before), store.current_ids(effect.after)
        if not all(_fits(row, name, v) for name, v in (*before.items(), *after.items())):
            skipped.append(Skip(row.id, row.title, "the file's record of it is damaged"))
        elif row.hidden:
            skipped.append(Skip(row.id, row.title, "its page is gone from Notion"))
        elif effect.created:
            if why := _reason_to_keep(row, history, after):
                skipped.append(Skip(row.id, row.title, why))
            elif not row.archived:
                made[row.id] = row
        else:
            undone = difference(after, before)
            patch, conflicting = rebase_change(row, picked(after, undone), undone, reverting=True)
            if row.archived and ARCHIVED not in patch and patch:
                skipped.append(Skip(row.id, row.title, "it has been archived since"))
                continue
            if conflicting:
                skipped.append(
                    Skip(row.id, row.title, f"its {', '.join(conflicting)} changed since")
                )
            if patch:
                was = picked(row.local, patch)
                reverts.append(Step(row.id, row.collection, row.title, patch, was))
    skipped += _keep_links(reverts, gone)
    skipped += _keep_moved_text(made, effects, {skip.row_id for skip in skipped})
    skipped += _keep_linked(store, made, {step.row_id: step.after for step in reverts})
    trash = [
        Step(
            row.id,
            row.collection,
            row.title,
            {ARCHIVED: True},
            {ARCHIVED: None},
            trash_guard=TrashGuard.UNLESS_USED,
        )
        for row in made.values()
    ]
    summary = f"Undo {run.id} ({run.kind})"
    steps = _with_copies(store, lost, [*reverts, *trash])
    return Plan("undo", summary, steps, skipped, run.id, restores=True, allow_secrets=True)


def _keep_links(reverts: list[Step], gone: set[str]) -> list[Skip]:
    """Takes out of `reverts` each link that would lead to a page that is gone."""
    skipped = []
    for at, step in enumerate(reverts):
        links = COLLECTIONS[step.collection].record.links
        if stuck := [name for name in links if gone.intersection(step.after.get(name) or ())]:
            after = {name: value for name, value in step.after.items() if name not in stuck}
            reverts[at] = replace(step, after=after, before=picked(step.before or {}, after))
            reason = f"its {', '.join(stuck)} would link to a page that is gone"
            skipped.append(Skip(step.row_id, step.title, reason))
    reverts[:] = [step for step in reverts if step.after]
    return skipped


def _copy_of(row: Row | None, effect: Effect, kept: Mapping[str, Step]) -> Step | None:
    if row is None:
        return kept.get(effect.row_id)
    if not row.hidden or row.purged:
        return None
    values = own_values(patched(row.local, effect.before))
    return Step(row.id, row.collection, row.title, values, created_at=row.created_at)


def _with_copies(store: Store, lost: list[Step], steps: list[Step]) -> list[Step]:
    """Each lost row gets the copy that `lore restore` would make, and the links that it had."""
    if not lost:
        return steps
    rows, new_ids = store.cache.rows, {s.row_id: replacement_id(store, s.row_id) for s in lost}

    def can_link(target: str) -> bool:  # Notion refuses a link to a page that is gone
        return target in new_ids or bool((row := rows.get(target)) and not row.hidden)

    copies = []
    for step in (step for step in lost if not rows.get(new_ids[step.row_id])):
        names = COLLECTIONS[step.collection].record.links
        links = {name: [*filter(can_link, step.after.get(name, ()))] for name in names}
        copies.append(replace(step, row_id=new_ids[step.row_id], after=patched(step.after, links)))
    return in_order([replace(s, after=renamed(s.after, new_ids)) for s in (*copies, *steps)])


def undone_runs(store: Store) -> set[str]:
    """An undo that has itself been undone does not count."""
    undone: set[str] = set()
    for run in store.cache.runs.all():
        undone |= {run.undoes} if run.undoes and run.id not in undone else set()
    return undone


def part_of(store: Store, run: Run, row_ids: Collection[str]) -> SavedRun:
    """What the run did to these rows alone."""
    ids = {row.id for row in map(store.cache.rows.get, row_ids) if row}
    effects = [effect for effect in effects_of(store, run) if effect.row_id in ids]
    return SavedRun(None, run.id, run.kind, run.summary, effects)


def _fits(row: Row, name: str, value: Value) -> bool:
    try:
        kind = row.record.field(name).kind
    except KeyError:
        return False
    if value is None or name.startswith(EXTRA):
        return True
    if name.startswith(DETAIL):
        return is_detail(row.record.field(name), value)
    if row.record.field(name).is_list:
        return isinstance(value, list) and all(isinstance(member, str) for member in value)
    return isinstance(value, int | float if kind in (Kind.NUMBER, Kind.CHECKBOX) else str)


def _net_effect(store: Store, history: list[Change], run_id: str) -> tuple[Values, Values]:
    """Each field that the run set: before it, and after, in the form that Notion then gave it."""
    before: Values = {}
    after: Values = {}
    for change in history:
        was, now = store.current_ids(change.before), store.current_ids(change.after)
        for name, value in now.items():
            if change.cause.run_id == run_id:
                if name in after and not same(after[name], was.get(name)):
                    del before[name]  # an edit made between two of the run's steps is kept
                before.setdefault(name, was.get(name))
                after[name] = value
            elif (
                _is_notions_rendering(change) and name in after and same(after[name], was.get(name))
            ):
                after[name] = value
    return before, after


def _is_notions_rendering(change: Change) -> bool:
    return change.cause.origin is Origin.SYNC and change.cause.reason != JOINED_EXISTING_PAGE


def _reason_to_keep(row: Row, history: list[Change], made_with: Values) -> str | None:
    if not made_with:
        return "its page was made by somebody else"
    # Notion fills in a column's default itself, and that is nobody's edit.
    given = {
        name: value
        for change in history
        if change.action is Action.READ
        for name, value in change.after.items()
        if change.cause.reason == DETAILS_READ or name.removeprefix(DETAIL) not in made_with
    }
    changed = [
        name
        for name, value in difference(
            cells.relabelled(given | made_with, row.local), row.local
        ).items()
        if not (name == ARCHIVED or name.startswith(EXTRA) or _is_no_edit(row, name, made_with))
    ]
    edited = any(
        change.action is Action.UPDATE and any(name.startswith(EXTRA) for name in change.after)
        for change in history
    )
    if row.archived or not (changed or edited):
        return None
    return f"its {', '.join(cells.field_names(changed)) or 'other columns'} changed since"


def _is_no_edit(row: Row, name: str, made_with: Values) -> bool:
    was: Value = made_with.get(name)
    field = row.record.field(name)
    unshared = field.direction is Direction.LOCAL_ONLY or field.derived or name == LORE_ID
    return unshared or (name == BODY and not is_changed(was or "", row.body))


def _keep_moved_text(made: dict[str, Row], effects: list[Effect], stuck: set[str]) -> list[Skip]:
    """Removes from `made` each row whose text was moved out of a body that is not reverted."""
    bodies = [e.before[BODY] for e in effects if e.row_id in stuck and e.before.get(BODY)]
    holders = [
        r
        for r in made.values()
        if r.body and any(keeps_words(parse(r.body), parse(b)) for b in bodies)
    ]
    for row in holders:
        del made[row.id]
    reason = "its text cannot go back to the row that it came from"
    return [Skip(row.id, row.title, reason) for row in holders]


def _keep_linked(store: Store, made: dict[str, Row], reverts: dict[str, Values]) -> list[Skip]:
    """Removes from `made` each row that another row will still link to after the undo."""

    def still_links_to(other: Row, row_id: str) -> bool:
        values = other.local | reverts.get(other.id, {})
        stays = other.id not in made and not other.hidden and not values.get(ARCHIVED)
        return stays and any(row_id in (values.get(name) or ()) for name in other.record.links)

    kept: list[Skip] = []
    waiting = list(made.values())
    while waiting:
        row = waiting.pop()
        if row.id not in made:
            continue
        if other := next(
            (o for o in store.cache.rows.linking_to(row.id) if still_links_to(o, row.id)), None
        ):
            del made[row.id]
            kept.append(Skip(row.id, row.title, f"the {other.label} links to it"))
            targets = (t for name in row.record.links for t in row.members(name))
            waiting += [made[target] for target in targets if target in made]
    return kept
