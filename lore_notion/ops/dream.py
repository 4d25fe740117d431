"""Running Dream by hand, and reviewing what it did."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lore_notion.hygiene.dream import review
from lore_notion.hygiene.dream.run import dream
from lore_notion.llm.model import optional_model
from lore_notion.model.diffs import field_diffs, readable_step
from lore_notion.model.dream import Diary, Mark, Note, State
from lore_notion.model.errors import InvalidInput, LoreError
from lore_notion.model.plan import Step
from lore_notion.model.text import count_of, one_line
from lore_notion.model.time import iso
from lore_notion.ops import inputs, render_json
from lore_notion.ops import params as p
from lore_notion.ops.operation import Answer, operation
from lore_notion.runtime.locks import sweep_lock
from lore_notion.vault.project_scope import (
    NO_SCOPE,
    ProjectScope,
    declared_project_scope,
    project_scope_of,
)
from lore_notion.vault.session import Session

_DIFF_LINES = 40
_A_RUN = "20270115-3fa9c1"


@dataclass(frozen=True, kw_only=True)
class Run:
    project_name: str | None = p.text(
        "That project's rows, and those with none.", cli="-p --project"
    )
    allow_unscoped: bool = p.flag("The whole vault.", cli="--all-projects --allow-unscoped")
    dry_run: bool = p.flag("Plan and rehearse, but change and record nothing.")


@operation("dream run", mcp=False, writes=True, example={"dryRun": True}, max_age=lambda _: 0)
def run(session: Session, given: Run) -> Answer[Any]:
    """Tidy the vault now. With no scope, it takes the one that is declared for sweeps."""
    project_scope, settings = _project_scope(session, given), session.settings
    if settings.sync.read_only and not given.dry_run:
        raise InvalidInput("sync.readOnly is set.", hint="Add --dry-run, or use another machine.")
    with sweep_lock(settings.vault_folder).if_free() as ours:
        if not ours:
            raise LoreError("Another sweep is running.", hint="Try again when it has finished.")
        diary = dream(
            session, project_scope, optional_model(settings, session.warn), dry_run=given.dry_run
        )
    return _shown(session, diary, diary.notes, diffs=given.dry_run)


def _project_scope(session: Session, given: Run) -> ProjectScope:
    sweeps = session.settings.sweeps
    if given.project_name is not None and given.allow_unscoped:
        raise InvalidInput("Give --project or --allow-unscoped, not both.", hint="Leave one out.")
    if given.project_name is not None or given.allow_unscoped:
        return project_scope_of(session.cache, given.project_name, include_archived=False)
    if not (sweeps.projects or sweeps.allow_unscoped):
        raise InvalidInput(
            "Dream needs a scope.",
            hint="Run `lore dream run --project NAME` or `lore dream run --allow-unscoped`, or "
            f"{NO_SCOPE}.",
        )
    return declared_project_scope(session.cache, sweeps)


@dataclass(frozen=True, kw_only=True)
class Log:
    limit: int = inputs.limit(20)


@operation("dream log", mcp=False, example={})
def log(session: Session, given: Log) -> Answer[Any]:
    """List the Dreams that this machine has run, newest first."""
    found = review.diaries(session, given.limit)
    text = "\n".join(f"{diary.id}  {iso(diary.at)[:16]}Z  {tally(diary)}" for diary in found)
    data = {"runs": [_diary_json(session, diary, diary.notes, diffs=False) for diary in found]}
    return Answer(f"{count_of(len(found), 'Dream')}.", data, text)


@dataclass(frozen=True, kw_only=True)
class Show:
    run: str | None = p.text("RUN, or RUN.N for one change. Default: the last.", cli=p.POSITIONAL)


@operation("dream show", mcp=False, example={"run": _A_RUN})
def show(session: Session, given: Show) -> Answer[Any]:
    """Show what a Dream changed, with reasons, evidence and diffs, and what it left alone."""
    diary, notes = review.find(session, given.run)
    return _shown(session, diary, notes if "." in (given.run or "") else diary.notes, diffs=True)


@dataclass(frozen=True, kw_only=True)
class Chosen:
    run: str = p.text("RUN, or RUN.N for one change.", required=True, cli=p.POSITIONAL)


@operation("dream approve", mcp=False, writes=True, example={"run": f"{_A_RUN}.1"})
def approve(session: Session, given: Chosen) -> Answer[Any]:
    """Mark changes as approved. One that was only proposed is then applied."""
    return _marked(session, given.run, Mark.APPROVED)


@operation("dream dismiss", mcp=False, writes=True, example={"run": f"{_A_RUN}.2"})
def dismiss(session: Session, given: Chosen) -> Answer[Any]:
    """Mark changes as read and not endorsed. It undoes nothing; a proposal stays unapplied."""
    return _marked(session, given.run, Mark.DISMISSED)


def _marked(session: Session, reference: str, verdict: Mark) -> Answer[Any]:
    diary, notes = review.mark(session, reference, verdict)
    answer = _shown(session, diary, notes, diffs=False)
    count = sum(note.mark is verdict for note in notes)
    answer.headline = f"{verdict.capitalize()} {count_of(count, 'change')}."
    return answer


@dataclass(frozen=True, kw_only=True)
class Rollback(Chosen):
    dry_run: bool = p.flag("Show what would go back.")
    yes: bool = p.flag("No effect: it does not ask.", cli="-y --yes")


@operation("dream rollback", mcp=False, writes=True, example={"run": _A_RUN})
def rollback(session: Session, given: Rollback) -> Answer[Any]:
    """Take back any Dream, or one change of it. What people have edited since is kept."""
    plan, run_id, left = review.roll_back(session, given.run, dry_run=given.dry_run)
    text = [line for step in plan.steps for line in _step_lines(session, step)]
    text += [f'Left "{one_line(skip.title, 100)}" ({skip.row_id}): {skip.reason}.' for skip in left]
    data = {
        "runId": run_id,
        "changes": [*map(_step_json, plan.steps)],
        "skipped": [{"rowId": s.row_id, "title": s.title, "reason": s.reason} for s in left],
    }
    rows = count_of(len(plan.steps), "row")
    done = f"Rolled back {rows}." + f" `lore undo {run_id}` takes that back." * bool(run_id)
    return Answer(f"Would roll back {rows}." if given.dry_run else done, data, "\n".join(text))


def tally(diary: Diary) -> str:
    counts = [f"{n} {state}" for state in State if (n := len(diary.with_state(state)))]
    open_ = (n for n in diary.changes if n.state in (State.APPLIED, State.PROPOSED))
    waiting = sum(note.mark is Mark.PENDING for note in open_) if diary.id else 0
    said = ", ".join([*counts, *([f"{waiting} to review"] * bool(waiting))])
    return f"{one_line(diary.scope)}: {said or 'nothing to do'}"


def _shown(session: Session, diary: Diary, notes: Sequence[Note], *, diffs: bool) -> Answer[Any]:
    text = []
    for note in notes:
        review_mark = f", {note.mark}" * (note.is_change and note.mark is not Mark.PENDING)
        number = f"{diary.id or ''}.{note.number} ".lstrip(".") * note.is_change
        text += [f"{number}[{note.state}{review_mark}] {note.kind}: {one_line(note.title)}"]
        text += [f"    {one_line(line)}" for line in (note.why, *note.evidence)]
        text += [
            f"    {line}" for step in note.steps * diffs for line in _step_lines(session, step)
        ]
    headline = f"Dream {diary.id or '(dry run)'} over {tally(diary)}.\n{_replayed(diary)}"
    return Answer(headline, _diary_json(session, diary, notes, diffs=True), "\n".join(text))


def _replayed(diary: Diary) -> str:
    logged = (
        f"Changes were tried against {count_of(diary.queries, 'logged query', 'logged queries')}."
    )
    bare = "There were no logged queries, so the rows' titles and synopses were replayed."
    return (logged if diary.queries else bare) + " No model was used." * (not diary.model)


def _step_lines(session: Session, step: Step) -> list[str]:
    lines = field_diffs(step.before or {}, step.after, session.cache.rows.title_of)
    lines[_DIFF_LINES:] = ["... and more, which --json shows"] * (len(lines) > _DIFF_LINES)
    head = f'{"+" if step.before is None else "~"} "{one_line(step.title, 100)}" ({step.row_id})'
    return [head, *(f"    {line}" for line in lines)]


def _diary_json(
    session: Session, diary: Diary, notes: Sequence[Note], *, diffs: bool
) -> render_json.Json:
    def note_json(note: Note) -> render_json.Json:
        rows = filter(None, map(session.cache.rows.at, note.row_keys))
        said = {"kind": note.kind, "title": note.title, "why": note.why, "evidence": note.evidence}
        said |= {"rowIds": [row.id for row in rows]}
        if not note.is_change:
            return said
        steps = {"steps": [*map(_step_json, note.steps)]} if diffs else {}
        name = diary.id and f"{diary.id}.{note.number}"
        return {"id": name, "state": note.state, "mark": note.mark, **said, **steps}

    return {
        "runId": diary.id,
        "startedAt": iso(diary.at),
        "scope": diary.scope,
        "model": diary.model,
        "replay": {"loggedQueries": diary.queries, "summary": _replayed(diary)},
        "changes": [note_json(note) for note in notes if note.is_change],
        "reports": [note_json(note) for note in notes if note.state is State.REPORTED],
        "skipped": [note_json(note) for note in notes if note.state is State.SKIPPED],
    }


def _step_json(step: Step) -> render_json.Json:
    return {"rowId": step.row_id, "title": step.title, **readable_step(step)}
