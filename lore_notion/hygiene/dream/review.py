"""What people do with a Dream afterwards: mark its changes, apply proposals, and roll back."""

from dataclasses import replace

from lore_notion.hygiene.dream.context import FOREVER_S, cells_digest
from lore_notion.model.dream import Diary, Mark, Note, State
from lore_notion.model.errors import InvalidInput, NotFound, unknown
from lore_notion.model.plan import Plan, Skip
from lore_notion.store.plans import apply_plan, require_run
from lore_notion.store.undo import part_of, plan_undo, undone_runs
from lore_notion.vault.session import Session


def diaries(session: Session, limit: int) -> list[Diary]:
    return _with_current_states(session, session.cache.dreams.latest(limit))


def find(session: Session, reference: str | None) -> tuple[Diary, list[Note]]:
    """`RUN` with all its changes, `RUN.N` with one, or with no reference the last run."""
    dreams = session.cache.dreams
    run_id, _, number = (reference or "").strip().partition(".")
    diary = dreams.get(run_id) if reference else next(iter(dreams.latest(1)), None)
    if diary is None:
        known = [each.id or "" for each in dreams.latest(100)]
        if not (run_id or known):
            raise NotFound("No Dream has run on this machine yet.", hint="Try `lore dream run`.")
        raise unknown("Dream", run_id, known, otherwise="`lore dream log` lists them.")
    _with_current_states(session, [diary])
    notes = [note for note in diary.changes if number in ("", str(note.number))]
    if number and not notes:
        raise unknown("change", reference or "", [f"{diary.id}.{n.number}" for n in diary.changes])
    return diary, notes


def _with_current_states(session: Session, found: list[Diary]) -> list[Diary]:
    """Set each change's current state, since `lore undo` can undo a Dream or its rollback."""
    undone = undone_runs(session.store)
    for note in (note for diary in found for note in diary.changes if note.run_id):
        is_undone = note.run_id in undone or (note.undone_by and note.undone_by not in undone)
        note.state = State.ROLLED_BACK if is_undone else State.APPLIED
    return found


def mark(session: Session, reference: str, verdict: Mark) -> tuple[Diary, list[Note]]:
    """Mark changes, all or none. Approving a proposal applies it; no mark undoes anything."""
    with session.cache.transaction():
        diary, notes = find(session, reference)
        for note in notes:
            # Approving a whole run does not revive what was turned down by name.
            if "." not in reference and note.mark is Mark.DISMISSED:
                continue
            if verdict is Mark.APPROVED and note.state is State.PROPOSED:
                _apply(session, diary, note)
            note.mark = verdict
            session.cache.dreams.remember({note.signature: session.now + FOREVER_S})
            session.cache.dreams.update(diary, note)
    return diary, notes


def _apply(session: Session, diary: Diary, note: Note) -> None:
    rows = [row for row in map(session.cache.rows.at, note.row_keys) if row and row.live]
    plan = Plan("dream", f"Approve Dream's proposal {diary.id}.{note.number}", note.steps)
    if cells_digest(rows) == note.cells:
        outcome = apply_plan(session.store, plan, session.caller.actor)
        if not outcome.skipped:
            note.state, note.run_id = State.APPLIED, outcome.run_id
            note.row_keys = [session.store.require(step.row_id).key for step in note.steps]
            session.touched |= set(note.row_keys)
            return
    raise InvalidInput(
        f"The rows of {diary.id}.{note.number} have changed since it was proposed.",
        hint="Dismiss it, or make the change by hand.",
    )


def roll_back(
    session: Session, reference: str, *, dry_run: bool
) -> tuple[Plan, str | None, list[Skip]]:
    """The plan, its run, and what was left because somebody has changed it since."""
    store, plan = session.store, Plan("undo", f"Roll back Dream {reference.strip()}", [])
    with session.cache.transaction():
        diary, notes = find(session, reference)
        applied = [note for note in reversed(notes) if note.state is State.APPLIED]
        for note in applied:
            run = require_run(store, note.run_id or "")
            part = plan_undo(store, part_of(store, run, [step.row_id for step in note.steps]))
            plan.steps.extend(part.steps)
            plan.skipped.extend(part.skipped)
        if dry_run:
            return plan, None, plan.skipped
        plan = replace(plan, restores=True, allow_secrets=True)
        outcome = apply_plan(store, plan, session.caller.actor)
        for note in applied:
            note.undone_by = outcome.run_id
            session.cache.dreams.update(diary, note)
    session.touched |= {
        change.row_key for change in store.cache.journal.of_run(outcome.run_id or "")
    }
    return plan, outcome.run_id, outcome.skipped
