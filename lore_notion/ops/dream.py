"""Running Dream, the nightly clean-up, by hand, and reviewing what it did."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NotRequired, TypedDict

from lore_notion.hygiene.dream import review
from lore_notion.hygiene.dream.run import dream
from lore_notion.llm.model import optional_model
from lore_notion.model.diffs import field_diffs, readable_step
from lore_notion.model.dream import Diary, Mark, Note, State
from lore_notion.model.errors import InvalidInput, LoreError
from lore_notion.model.plan import Step
from lore_notion.model.text import count_of, one_line
from lore_notion.model.time import iso
from lore_notion.model.values import Values
from lore_notion.ops import inputs
from lore_notion.ops import params as p
from lore_notion.ops.catching_up import check_trash, pull_dreams
from lore_notion.ops.json_types import RESULT_BASE
from lore_notion.ops.operation import FRESH_FOR_S, Answer, Result, operation
from lore_notion.ops.plans import SkipJson, skips_json
from lore_notion.runtime.locks import sweep_lock
from lore_notion.runtime.session import VaultSession
from lore_notion.runtime.sync_now import read_whole_pages
from lore_notion.vault.project_scope import (
    NO_SCOPE,
    ProjectScope,
    declared_project_scope,
    project_scope_of,
)
from lore_notion.vault.projects import require_project
from lore_notion.vault.session import Session

_DIFF_LINES_SHOWN = 40
_EXAMPLE_RUN = "20270115-3fa9c1"


class RowChangeJson(TypedDict):
    rowId: str
    title: str
    before: Values | None  # None creates the row
    after: Values


class NoteJson(TypedDict):
    """Something that Dream noticed."""

    kind: str
    title: str
    why: str
    evidence: list[str]
    rowIds: list[str]


class OptionalSteps(TypedDict):
    steps: NotRequired[list[RowChangeJson]]  # `dream log` leaves them out


class ChangeJson(NoteJson, OptionalSteps):
    id: str | None  # RUN.N, or None in a dry run
    state: str
    mark: str  # the reviewer's: pending, approved or dismissed


class ReplayJson(TypedDict):
    """The searches that Dream ran to test its changes."""

    loggedQueries: int
    summary: str


class DiaryJson(TypedDict):
    runId: str | None  # None for a dry run
    startedAt: str
    scope: str
    model: str | None
    replay: ReplayJson
    changes: list[ChangeJson]
    reports: list[NoteJson]
    skipped: list[NoteJson]


class DreamResult(Result, DiaryJson):
    pass


@dataclass(frozen=True, kw_only=True)
class RunDreamInput:
    project_name: str | None = p.text(
        "Only that project's rows, and rows with no project.", cli="-p --project"
    )
    allow_unscoped: bool = p.flag("The whole vault.", cli="--all-projects --allow-unscoped")
    dry_run: bool = p.flag("Plan the changes and test them, but change and record nothing.")


@operation("dream run", mcp=False, writes=True, example={"dryRun": True}, max_age=lambda _: 0)
def run(session: Session, given: RunDreamInput) -> Answer[DreamResult]:
    """Tidy the vault now. By default it covers the projects that are configured for sweeps."""
    project_scope, settings = _project_scope(session, given), session.settings
    if settings.sync.read_only and not given.dry_run:
        raise InvalidInput("sync.readOnly is set.", hint="Add --dry-run, or use another machine.")
    with sweep_lock(settings.vault_folder).if_free() as acquired:
        if not acquired:
            raise LoreError("Another sweep is running.", hint="Try again when it has finished.")
        diary = dream(
            session, project_scope, optional_model(settings, session.warn), dry_run=given.dry_run
        )
    return _diary_answer(session, diary, diary.notes, show_diffs=given.dry_run)


def _project_scope(session: Session, given: RunDreamInput) -> ProjectScope:
    sweeps = session.settings.sweeps
    if given.project_name is not None and given.allow_unscoped:
        raise InvalidInput("Give --project or --allow-unscoped, not both.", hint="Leave one out.")
    if given.project_name is not None or given.allow_unscoped:
        name = given.project_name
        if name is not None:  # a merged project's name leads on
            name = require_project(
                session.cache, name, otherwise="`lore project list` lists them."
            ).name
        return project_scope_of(session.cache, name, include_archived=False)
    if not (sweeps.projects or sweeps.allow_unscoped):
        raise InvalidInput(
            "Dream needs a scope.",
            hint="Run `lore dream run --project NAME` or `lore dream run --allow-unscoped`, or "
            f"{NO_SCOPE}.",
        )
    return declared_project_scope(session.cache, sweeps)


@dataclass(frozen=True, kw_only=True)
class DreamLogInput:
    limit: int = inputs.limit(20)


class DreamLogResult(Result):
    runs: list[DiaryJson]


@operation("dream log", mcp=False, example={})
def log(session: VaultSession, given: DreamLogInput) -> Answer[DreamLogResult]:
    """List the Dreams that any machine has run, newest first."""
    _catch_up(session, FRESH_FOR_S)
    found = review.diaries(session, given.limit)
    text = "\n".join(f"{diary.id}  {iso(diary.at)[:16]}Z  {_summary(diary)}" for diary in found)
    runs = [_diary_json(session, diary, diary.notes, with_steps=False) for diary in found]
    return Answer(f"{count_of(len(found), 'Dream')}.", {"runs": runs}, text)


@dataclass(frozen=True, kw_only=True)
class ShowDreamInput:
    run: str | None = p.text(
        "A run's id, or RUN.N for its change number N. Default: the last run.", cli=p.POSITIONAL
    )


@operation("dream show", mcp=False, example={"run": _EXAMPLE_RUN})
def show(session: VaultSession, given: ShowDreamInput) -> Answer[DreamResult]:
    """Show what a Dream changed, with reasons, evidence and diffs, and what it left alone."""
    _catch_up(session, FRESH_FOR_S)
    found = review.find(session, given.run)
    names_one_change = "." in (given.run or "")
    notes = found.notes if names_one_change else found.diary.notes
    return _diary_answer(session, found.diary, notes, show_diffs=True)


def _catch_up(session: VaultSession, max_age_s: float = 0) -> None:
    if not session.settings.env.offline and (error := pull_dreams(session, max_age_s)):
        session.warn(f"The mirror could not be refreshed, so this may be out of date. {error}")


@dataclass(frozen=True, kw_only=True)
class DreamChangesInput:
    run: str = p.text(
        "A run's id, or RUN.N for its change number N.", required=True, cli=p.POSITIONAL
    )


@operation("dream approve", mcp=False, writes=True, example={"run": f"{_EXAMPLE_RUN}.1"})
def approve(session: VaultSession, given: DreamChangesInput) -> Answer[DreamResult]:
    """Mark changes as approved, and apply those that were only proposed."""
    return _mark_changes(session, given.run, Mark.APPROVED)


@operation("dream dismiss", mcp=False, writes=True, example={"run": f"{_EXAMPLE_RUN}.2"})
def dismiss(session: VaultSession, given: DreamChangesInput) -> Answer[DreamResult]:
    """Mark changes as read but not approved. Applied ones stay, and proposed ones are not made."""
    return _mark_changes(session, given.run, Mark.DISMISSED)


def _mark_changes(session: VaultSession, reference: str, mark: Mark) -> Answer[DreamResult]:
    _catch_up(session)
    states = [State.PROPOSED] if mark is Mark.APPROVED else []
    pages = review.pages_to_read(session, review.find(session, reference), states)
    with suppress(LoreError):  # the push merges with whatever this misses
        read_whole_pages(session.vault, pages)
    found = review.mark(session, reference, mark)
    answer = _diary_answer(session, found.diary, found.notes, show_diffs=False)
    count = sum(note.mark is mark for note in found.notes)
    answer.headline = f"{mark.capitalize()} {count_of(count, 'change')}."
    return answer


@dataclass(frozen=True, kw_only=True)
class RollbackInput(DreamChangesInput):
    dry_run: bool = p.flag("Show what would be undone.")
    yes: bool = p.flag("No effect: it does not ask for confirmation.", cli="-y --yes")


class RollbackResult(Result):
    runId: str | None  # of the rollback itself
    changes: list[RowChangeJson]
    skipped: list[SkipJson]


@operation("dream rollback", mcp=False, writes=True, example={"run": _EXAMPLE_RUN})
def rollback(session: VaultSession, given: RollbackInput) -> Answer[RollbackResult]:
    """Undo any machine's Dream, or one of its changes. What people have edited since is kept.

    A merged copy that has been deleted for good is made again.
    """
    _catch_up(session)
    states = [State.APPLIED, State.ROLLED_BACK]
    asked = check_trash(
        session, review.pages_to_read(session, review.find(session, given.run), states)
    )
    done = review.roll_back(session, given.run, dry_run=given.dry_run, asked_notion=asked)
    run_id, skipped = done.run_id, done.skipped
    lines = [line for step in done.steps for line in _step_lines(session, step)]
    for skip in skipped:
        place = f" ({skip.row_id})" if skip.row_id else ""
        lines.append(f'Left "{one_line(skip.title, 100)}"{place}: {skip.reason.rstrip(".")}.')
    data: RollbackResult = {
        "runId": run_id,
        "changes": [_row_change_json(step) for step in done.steps],
        "skipped": skips_json(skipped),
    }
    verb = "Would roll back" if given.dry_run else "Rolled back"
    left = f", and left {len(skipped):,}" if skipped else ""
    headline = f"{verb} {count_of(len({step.row_id for step in done.steps}), 'row')}{left}."
    if run_id:
        headline += f" `lore undo {run_id}` takes that back."
    return Answer(headline, data, "\n".join(lines))


def _summary(diary: Diary) -> str:
    """`Billing: 3 applied (2 not reviewed yet), 1 skipped`."""
    counts = []
    for state in State:
        if not (notes := diary.with_state(state)):
            continue
        count = f"{len(notes)} {state}"
        unreviewed = sum(note.mark is Mark.PENDING for note in notes)
        if diary.id and unreviewed and state in (State.APPLIED, State.PROPOSED):
            how_many = "" if unreviewed == len(notes) else f"{unreviewed} "
            count += f" ({how_many}not reviewed yet)"
        counts.append(count)
    return f"{one_line(diary.scope)}: {', '.join(counts) or 'nothing to do'}"


def _diary_answer(
    session: Session, diary: Diary, notes: Sequence[Note], *, show_diffs: bool
) -> Answer[DreamResult]:
    lines = []
    for note in notes:
        details = [one_line(line) for line in (note.why, *note.evidence)]
        if show_diffs:
            details += [line for step in note.steps for line in _step_lines(session, step)]
        lines += [_note_heading(diary, note), *(f"    {line}" for line in details)]
    headline = f"Dream {diary.id or '(dry run)'} over {_summary(diary)}.\n{_replay_summary(diary)}"
    data: DreamResult = {**_diary_json(session, diary, notes, with_steps=True), **RESULT_BASE}
    return Answer(headline, data, "\n".join(lines))


def _note_heading(diary: Diary, note: Note) -> str:
    subject = f"{note.kind}: {one_line(note.title)}"
    if not note.is_change:
        return f"[{note.state}] {subject}"
    state = note.state if note.mark is Mark.PENDING else f"{note.state}, {note.mark}"
    return f"{_change_id(diary, note) or note.number} [{state}] {subject}"


def _change_id(diary: Diary, note: Note) -> str | None:
    return f"{diary.id}.{note.number}" if diary.id else None


def _replay_summary(diary: Diary) -> str:
    if diary.queries:
        queries = count_of(diary.queries, "logged query", "logged queries")
        summary = f"Changes were tested by running {queries} again."
    else:
        summary = "There were no logged queries, so changes were tested with titles and synopses."
    return summary if diary.model else f"{summary} No language model was used."


def _step_lines(session: Session, step: Step) -> list[str]:
    diff = field_diffs(step.before or {}, step.after, session.cache.rows.title_of)
    if len(diff) > _DIFF_LINES_SHOWN:
        diff = [*diff[:_DIFF_LINES_SHOWN], "... and more, which --json shows"]
    sign = "+" if step.before is None else "~"
    heading = f'{sign} "{one_line(step.title, 100)}" ({step.row_id})'
    return [heading, *(f"    {line}" for line in diff)]


def _diary_json(
    session: Session, diary: Diary, notes: Sequence[Note], *, with_steps: bool
) -> DiaryJson:
    def change_json(note: Note) -> ChangeJson:
        steps: OptionalSteps = {}
        if with_steps:
            steps["steps"] = [_row_change_json(step) for step in note.steps]
        return {
            "id": _change_id(diary, note),
            "state": note.state,
            "mark": note.mark,
            **_note_json(session, note),
            **steps,
        }

    return {
        "runId": diary.id,
        "startedAt": iso(diary.at),
        "scope": diary.scope,
        "model": diary.model,
        "replay": {"loggedQueries": diary.queries, "summary": _replay_summary(diary)},
        "changes": [change_json(note) for note in notes if note.is_change],
        "reports": [_note_json(session, note) for note in notes if note.state is State.REPORTED],
        "skipped": [_note_json(session, note) for note in notes if note.state is State.SKIPPED],
    }


def _note_json(session: Session, note: Note) -> NoteJson:
    return {
        "kind": note.kind,
        "title": note.title,
        "why": note.why,
        "evidence": note.evidence,
        "rowIds": note.row_ids or [row.id for row in review.rows_of(session, note)],
    }


def _row_change_json(step: Step) -> RowChangeJson:
    sides = readable_step(step)
    return {
        "rowId": step.row_id,
        "title": step.title,
        "before": sides["before"],
        "after": sides["after"] or {},
    }
