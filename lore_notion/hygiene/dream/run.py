"""One Dream run: plan changes, test them by replay, apply them, and write the diary."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import cache

from lore_notion.hygiene import team_diary
from lore_notion.hygiene.dream import keywords, merging, records, reports, rewriting
from lore_notion.hygiene.dream.context import MONTH_S, Change, DreamContext
from lore_notion.hygiene.dream.replay import Replay, logged_queries
from lore_notion.hygiene.dream.signatures import cells_digest, signature
from lore_notion.llm.model import LanguageModel
from lore_notion.model.dream import FOREVER_S, Diary, Mark, Note, State
from lore_notion.model.errors import LoreError
from lore_notion.model.plan import Step
from lore_notion.model.row import Row
from lore_notion.model.time import DAY_S
from lore_notion.store.plans import new_run, resume
from lore_notion.vault.project_scope import ProjectScope
from lore_notion.vault.session import Session

_MOST_TRIES = 100  # changes that a job may test before the next job starts
_MOST_SKIPS = 50
# Structure first. Each job comes with whether it changes content, and whether it needs a model.
_JOBS: list[tuple[Callable[[DreamContext], Iterator[Change]], bool, bool]] = [
    (merging.duplicate_topics, False, False),
    (merging.same_worded, True, False),
    (merging.judged_compatible, True, False),
    (merging.judged_by_model, True, True),
    (rewriting.splits, True, True),
    (rewriting.condensations, True, True),
    (rewriting.descriptions, True, True),
    (rewriting.synopses, True, True),
    (keywords.trims, False, False),
    (keywords.additions, False, True),
]

Planned = tuple[Note, list[Row]]  # a change, and every row that it reads or writes, as it was


def dream(
    session: Session, project_scope: ProjectScope, model: LanguageModel | None, *, dry_run: bool
) -> Diary:
    """The caller holds the sweep lock."""
    if not dry_run:
        records.erase_notes_on_purged_rows(session, records.read_all(session))
    context = DreamContext(session, project_scope, model)
    planned = _plan(context)
    reports.report(context)
    diary = Diary(
        None,
        session.now,
        project_scope.name,
        model.name if model else None,
        len(logged_queries(context)),
        [],
    )
    if dry_run:
        diary.notes = _numbered(context.notes)
        return diary
    with session.cache.transaction():
        _apply(context, planned, diary)
        session.cache.dreams.add(diary)
        local = {context.local_signatures[name]: until for name, until in context.tried.items()}
        session.cache.dreams.remember(local)
    team_diary.record_dream(session, diary)
    return diary


def _plan(context: DreamContext) -> list[Planned]:
    settings = context.session.settings.dream
    remaining = Counter({True: settings.max_content_changes, False: settings.max_hygiene_changes})
    planned: list[Planned] = []
    with ExitStack() as stack:
        replay = cache(lambda: stack.enter_context(closing(Replay(context))))
        for job, is_content, needs_model in _JOBS:
            if needs_model and not (context.has_model and remaining[is_content]):
                continue
            tried_before = len(context.tried)
            for change in job(context):
                if not remaining[is_content] or len(context.tried) - tried_before > _MOST_TRIES:
                    context.skip(
                        change.kind, change.rows, "this run has reached its limit of changes"
                    )
                    break
                if accepted := _consider(context, change, replay):
                    planned.append(accepted)
                    remaining[is_content] -= 1
                if needs_model and not remaining[is_content]:
                    break
    return planned


def _consider(
    context: DreamContext, change: Change, replay: Callable[[], Replay]
) -> Planned | None:
    known = {row.id: row for row in change.rows}
    ids = dict.fromkeys([*known, *(s.row_id for s in change.steps if s.before is not None)])
    rows = [known.get(row_id) or context.session.store.require(row_id) for row_id in ids]
    if not change.steps:
        context.postpone(change.kind, change.rows, MONTH_S)
    elif context.changed_ids & ids.keys():
        context.skip(change.kind, change.rows, "it shares a row with another change, so it waits")
    elif why := context.why_blocked(rows):
        context.skip(change.kind, change.rows, why)
    elif (
        size := records.size_of(change.steps, rows)
    ) + context.recorded_bytes > records.MOST_BYTES:
        context.skip(change.kind, change.rows, "it is too large to keep for a rollback", MONTH_S)
    elif why := replay().reason_to_drop(change):
        context.skip(change.kind, change.rows, why, MONTH_S)
    else:
        state = State.PROPOSED if change.needs_approval else State.PLANNED
        note = context.note(change.kind, state, change.rows, change.why)
        note.steps, note.evidence, note.row_keys = (
            change.steps,
            change.evidence,
            [r.key for r in rows],
        )
        note.signature, note.cells = signature(change.kind, change.rows), cells_digest(rows)
        context.changed_ids |= ids.keys()
        context.recorded_bytes += size
        # If the rows return to this state, somebody has undone the change, so it is not made again.
        # A proposal may be made again once its diary has been pruned.
        kept_s = context.session.settings.sync.journal_days * DAY_S
        context.postpone(change.kind, change.rows, kept_s if change.needs_approval else FOREVER_S)
        return note, rows
    return None


def _apply(context: DreamContext, planned: list[Planned], diary: Diary) -> None:
    """Inside a transaction, so that each change is made whole or not at all."""
    session, store = context.session, context.session.store
    run = new_run(store, "dream", f"Dream over {context.project_scope.name}", session.caller.actor)
    for note, rows in planned:
        now = [store.cache.rows.at(row.key) for row in rows]
        if any(
            not new or new.hidden or new.local != old.local
            for old, new in zip(rows, now, strict=True)
        ):
            note.state, note.why = State.SKIPPED, "One of its rows changed while Dream ran."
            note.steps, note.evidence = [], []
            del context.tried[note.signature]
        elif note.state is State.PLANNED:
            note.state, note.run_id = State.APPLIED, run.id
            note.mark = Mark.APPROVED if session.settings.dream.auto_approve_changes else note.mark
    diary.id, diary.notes = run.id, _numbered(context.notes)
    steps = [step for note in diary.with_state(State.APPLIED) for step in note.steps]
    store.cache.runs.add(run, [*steps, *_record(context, diary)])
    if refused := resume(store, run).skipped:
        raise LoreError(f"Dream changed nothing, as a write was refused: {refused[0].reason}.")
    session.touched |= store.cache.journal.rows_of_run(run.id)
    for note, _ in planned:
        made = (store.cache.rows.get(step.row_id) for step in note.steps if step.before is None)
        note.row_keys += [row.key for row in made if row]


def _record(context: DreamContext, diary: Diary) -> list[Step]:
    """Tells other machines. Returns the step that says in the record what the run applies."""
    session, tried = context.session, context.still_tried | context.tried
    if not records.are_kept(session):
        if session.settings.vault.page_id:
            session.warn(
                "Only this machine can review this Dream. `lore migrate` adds the columns."
            )
        return []
    if not records.says_more(session, diary, tried, records.expire(session, context.records)):
        return []
    flags = [records.flag(records.APPLIED, note) for note in diary.with_state(State.APPLIED)]
    record = records.publish(session, diary, tried)
    return [record.step_to(add=flags)] if flags else []


def _numbered(notes: list[Note]) -> list[Note]:
    """Changes first. A pair that two jobs passed over for one reason is listed once."""
    skips = {(n.kind, frozenset(n.row_keys), n.why): n for n in notes if n.state is State.SKIPPED}
    kept = [
        *(note for note in notes if note.is_change),
        *(note for note in notes if note.state is State.REPORTED),
        *list(skips.values())[:_MOST_SKIPS],
    ]
    for number, note in enumerate(kept, 1):
        note.number = number
    return kept
