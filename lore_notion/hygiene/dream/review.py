"""What people do with a Dream afterwards: mark its changes, apply proposals, and roll back."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from lore_notion.document.align import as_held
from lore_notion.document.read import parse
from lore_notion.document.stored import as_text
from lore_notion.hygiene.dream import records
from lore_notion.hygiene.dream.records import APPLIED, Record, flag
from lore_notion.hygiene.dream.signatures import are_unchanged
from lore_notion.model.dream import FOREVER_S, Diary, Mark, Note, State
from lore_notion.model.errors import InvalidInput, NotFound, unknown
from lore_notion.model.plan import Effect, Plan, SavedRun, Skip, Step
from lore_notion.model.registry import ARCHIVED, BODY
from lore_notion.model.row import Row
from lore_notion.store.plans import apply_plan
from lore_notion.store.restore import plan_restore
from lore_notion.store.store import Store
from lore_notion.store.undo import part_of, plan_undo, undone_runs
from lore_notion.vault.session import Session

EVERY_DIARY = 100_000


@dataclass(frozen=True, slots=True)
class Found:
    diary: Diary
    notes: list[Note]  # the changes that were asked for
    record: Record | None  # None in a local vault, and for a Dream of an earlier release


def diaries(session: Session, limit: int, held: list[Record] | None = None) -> list[Diary]:
    """This machine's and the others', newest first. Where there is a record, it has the states."""
    own = {diary.id: diary for diary in reversed(session.cache.dreams.latest(limit))}
    undone = undone_runs(session.store)
    for note in (note for diary in own.values() for note in diary.changes if note.run_id):
        is_undone = note.run_id in undone or (note.undone_by and note.undone_by not in undone)
        note.state = State.ROLLED_BACK if is_undone else State.APPLIED
    for record in records.read_all(session) if held is None else held:
        shared = {note.number: note for note in record.diary.changes}
        for note in own.setdefault(record.diary.id, record.diary).changes:
            note.state, note.mark = (newer := shared.get(note.number, note)).state, newer.mark
    return sorted(own.values(), key=lambda diary: diary.at)[::-1][:limit]


def find(session: Session, reference: str | None) -> Found:
    """`RUN` with all its changes, `RUN.N` with one, or with no reference the last run."""
    run_id, _, number = (reference or "").strip().partition(".")
    held = records.read_all(session)
    known = diaries(session, EVERY_DIARY, held)
    diary = next((each for each in known if each.id == run_id or not reference), None)
    if diary is None:
        if not (run_id or known):
            raise NotFound("No Dream has run yet.", hint="Try `lore dream run`.")
        ids = [each.id or "" for each in known[:100]]
        raise unknown("Dream", run_id, ids, otherwise="`lore dream log` lists them.")
    notes = [note for note in diary.changes if number in ("", str(note.number))]
    if number and not notes:
        raise unknown("change", reference or "", [f"{diary.id}.{n.number}" for n in diary.changes])
    return Found(diary, notes, next((each for each in held if each.diary.id == diary.id), None))


def rows_of(session: Session, note: Note) -> list[Row]:
    """Those that this machine holds."""
    rows = session.cache.rows
    return [*filter(None, (*map(rows.at, note.row_keys), *map(rows.get, note.row_ids)))]


def pages_to_read(session: Session, found: Found, states: Collection[State]) -> Iterator[str]:
    """Those that a sync does not tell enough about: it skips the trash, and queries lag."""
    yield from [found.record.row.id] if found.record else []
    for note in (note for note in found.notes if note.state in states):
        if note.state is State.PROPOSED:
            yield from (row.id for row in rows_of(session, note))
        for step in note.steps:
            if step.before is None or step.after.keys() & {ARCHIVED, BODY}:
                row = _row(session.store, step.row_id)
                yield from [row.id] if row else [step.row_id] * (step.before is not None)


def mark(session: Session, reference: str, verdict: Mark) -> Found:
    """Mark changes, all or none. Approving a proposal applies it; no mark undoes anything."""
    with session.cache.transaction():
        found = find(session, reference)
        # Approving a whole run does not revive what was turned down by name.
        notes = [n for n in found.notes if "." in reference or n.mark is not Mark.DISMISSED]
        for note in notes:
            if verdict is Mark.APPROVED and note.state is State.PROPOSED:
                _apply(session, found, note)
            note.mark = verdict
            session.cache.dreams.remember({note.signature: session.now + FOREVER_S})
            session.cache.dreams.update(found.diary, note)
        if record := _current(session, found):
            others = [flag(other, note) for other in Mark if other is not verdict for note in notes]
            step = record.step_to(add=[flag(verdict, note) for note in notes], remove=others)
            with session.writing():
                session.writer.update(step.row_id, step.after)
    return found


def _current(session: Session, found: Found) -> Record | None:
    return found.record and replace(found.record, row=session.store.require(found.record.row.id))


def _apply(session: Session, found: Found, note: Note) -> None:
    name, record = f"{found.diary.id}.{note.number}", _current(session, found)
    noted = [record.step_to(add=[flag(APPLIED, note)])] if record else []
    plan = Plan("dream", f"Approve Dream's proposal {name}", [*note.steps, *noted])
    if are_unchanged([row for row in rows_of(session, note) if row.live], note.cells):
        outcome = apply_plan(session.store, plan, session.caller.actor)
        if not outcome.skipped:
            note.state, note.run_id = State.APPLIED, outcome.run_id
            keys = [session.store.require(step.row_id).key for step in plan.steps]
            note.row_keys, note.row_ids = keys[: len(note.steps)], []
            session.touched |= set(keys)
            return
    raise InvalidInput(
        f"The rows of {name} have changed since it was proposed.",
        hint="Dismiss it, or make the change by hand.",
    )


@dataclass(frozen=True, slots=True)
class Rollback:
    run_id: str | None
    steps: list[Step]  # those that were taken, or would be
    skipped: list[Skip]


def roll_back(session: Session, reference: str, *, dry_run: bool, asked_notion: bool) -> Rollback:
    """`asked_notion` says that a trashed page which this machine does not hold is gone."""
    store, steps, skipped, undone = session.store, [], [], []
    with session.cache.transaction():
        found = find(session, reference)
        for note in reversed(found.notes):
            part = _plan_rollback(store, note, found.record, asked_notion)
            steps += part.steps
            skipped += part.skipped
            # A row that is in the trash may come back, and the rollback can then be finished.
            waits = any((row := _row(store, s.row_id)) and row.archived for s in part.skipped)
            if note.state is State.APPLIED and not waits and (part.steps or not part.skipped):
                undone.append(note)
        if dry_run:
            return Rollback(None, steps, skipped)
        flags = [flag(APPLIED, note) for note in undone]
        noted = [found.record.step_to(remove=flags)] if found.record and flags else []
        summary = f"Roll back Dream {reference.strip()}"
        plan = Plan("undo", summary, [*steps, *noted], restores=True, allow_secrets=True)
        outcome = apply_plan(store, plan, session.caller.actor)
        for note in undone:
            note.undone_by = outcome.run_id
            session.cache.dreams.update(found.diary, note)
    session.touched |= store.cache.journal.rows_of_run(outcome.run_id or "")
    refused = {skip.row_id for skip in outcome.skipped}
    taken = [step for step in steps if step.row_id not in refused]
    return Rollback(outcome.run_id, taken, [*skipped, *outcome.skipped])


def _plan_rollback(store: Store, note: Note, record: Record | None, asked_notion: bool) -> Plan:
    trashed = [_row(store, step.row_id) for step in note.steps if step.after.get(ARCHIVED)]
    if note.state is not State.APPLIED:
        # An earlier rollback, made offline, may not have known that the page was gone for good.
        lost = [row for row in trashed if row and row.hidden and note.state is State.ROLLED_BACK]
        steps = [step for row in lost for step in plan_restore(store, row).steps]
        why = (
            "it was only proposed" if note.state is State.PROPOSED else "it is rolled back already"
        )
        return Plan("undo", "", steps, [] if steps else [Skip("", note.title, why)])
    if not (asked_notion or all(trashed)):
        return Plan("undo", "", [], [Skip("", note.title, "its trashed page could not be read")])
    if run := store.cache.runs.get(note.run_id or ""):
        return plan_undo(store, part_of(store, run, [step.row_id for step in note.steps]))
    effects = [_effect(store, step) for step in note.steps]
    return plan_undo(store, SavedRun(None, "", "dream", "", effects), record.kept if record else {})


def _effect(store: Store, step: Step) -> Effect:
    """What a step did on a machine whose journal is not here."""
    after, row = dict(step.after), _row(store, step.row_id)
    if row and after.get(BODY):  # Notion may have respelt it
        after[BODY] = as_text(as_held(parse(after[BODY]), parse(row.body)), row.body)
    return Effect(step.row_id, step.before or {}, after, created=step.before is None)


def _row(store: Store, row_id: str) -> Row | None:
    """A row that a step creates is named by its Lore ID."""
    rows = store.cache.rows
    return rows.get(row_id) or next(iter(rows.with_lore_id(row_id)), None)
