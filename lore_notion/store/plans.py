"""Applies plans. The steps are saved first and applied in batches, so a run survives a crash."""

from collections.abc import Callable
from dataclasses import replace

from lore_notion.document.stored import merge_texts
from lore_notion.model import cells
from lore_notion.model.change import Cause, Origin
from lore_notion.model.errors import InvalidInput, NotFound, nearest
from lore_notion.model.merge import merge_cell
from lore_notion.model.plan import Outcome, Plan, Run, Skip, Step
from lore_notion.model.registry import ARCHIVED, BODY, DETAIL, Rule
from lore_notion.model.row import Row
from lore_notion.model.time import iso
from lore_notion.model.values import Values, difference, picked, same
from lore_notion.store.pending import ids_in
from lore_notion.store.store import Store
from lore_notion.store.validate import typed_body
from lore_notion.store.writer import Writer, writing

# Steps to a transaction. Other writers wait no longer than one takes, and new rows need no merge.
_BATCH, _BATCH_OF_NEW_ROWS = 100, 1_000

Progress = Callable[[int], None]  # told how many more steps are done


def new_run(store: Store, kind: str, summary: str, actor: str) -> Run:
    now = store.clock.now()
    return Run(f"{iso(now)[:10].replace('-', '')}-{store.new_id()[:6]}", kind, summary, actor, now)


def apply_plan(store: Store, plan: Plan, actor: str, progress: Progress | None = None) -> Outcome:
    if not plan.steps:
        return Outcome(None, 0, plan.skipped)
    run = replace(
        new_run(store, plan.kind, plan.summary, actor),
        undoes=plan.undoes,
        restores=plan.restores,
        allow_secrets=plan.allow_secrets,
    )
    with store.cache.transaction():
        if plan.undoes:
            store.cache.runs.drop_steps(plan.undoes)  # what is being undone must not resume
        store.cache.runs.add(run, plan.steps)
    with store.cache.large_page_cache():
        outcome = resume(store, run, progress)
    return replace(outcome, skipped=[*plan.skipped, *outcome.skipped])


def resume(store: Store, run: Run, progress: Progress | None = None) -> Outcome:
    """Apply the steps that are left. Two processes may do so at once: each step is taken once."""
    changed: set[int] = set()
    skipped: list[Skip] = []
    not_created: set[str] = set()
    size = _BATCH
    while True:
        cause = Cause(Origin.LOCAL, store.clock.now(), run.actor, run.summary, run.id, bulk=True)
        with writing(store, cause, allow_secrets=run.allow_secrets, lenient=run.restores) as writer:
            steps = store.cache.runs.next_steps(run.id, size)
            if not steps:
                return Outcome(run.id, len(changed), skipped)
            for _, step in steps:
                lacking = not_created and not not_created.isdisjoint(ids_in(step.after))
                unmet = "a row that it refers to was not made"
                reason = unmet if lacking else _apply(writer, step, restores=run.restores)
                if reason:
                    skipped.append(Skip(step.row_id, step.title, reason))
                    not_created |= set() if store.cache.rows.get(step.row_id) else {step.row_id}
            store.cache.runs.drop_steps(run.id, through=steps[-1][0])
        changed |= writer.touched
        size = _BATCH if any(step.before for _, step in steps) else _BATCH_OF_NEW_ROWS
        if progress:
            progress(len(steps))


def require_run(store: Store, run_id: str) -> Run:
    run = store.cache.runs.get(run_id.strip())
    if run is None:
        alike = nearest(run_id, [run.id for run in store.cache.runs.all()], 1)
        likely = "".join(f" Did you mean {other}?" for other in alike)
        raise NotFound(f"This machine has no run {run_id}.{likely}", hint="`lore runs` lists them.")
    return run


def _apply(writer: Writer, step: Step, *, restores: bool) -> str | None:
    """None once it is done; otherwise why the row was left alone."""
    cache = writer.store.cache
    row = cache.rows.get(step.row_id)
    try:
        if step.before is None:
            if row:
                return "it exists already"
            writer.create(
                step.collection, step.after, row_id=step.row_id, created_at=step.created_at
            )
            return None
        if row is None:
            return "it is not in the vault"
        before, after = map(writer.store.current_ids, (step.before, step.after))
        if after.get(BODY) and not restores and row.body != (held := before.get(BODY) or ""):
            after[BODY] = typed_body(after[BODY], held)  # it is about to be merged as blocks
        patch, conflicting = rebase_change(row, before, after, reverting=restores)
        if conflicting:
            return f"its {', '.join(conflicting)} changed after this was planned"
        row = writer.update(row.id, patch)
    except InvalidInput as error:
        return str(error)
    if step.trash_guard and patch.get(ARCHIVED) and (entry := cache.outbox.get(row.key)):
        cache.outbox.put(
            replace(entry, trash_guard=step.trash_guard, ticket=cache.outbox.new_ticket())
        )
    if (
        step.merged_into
        and (merged_into := cache.rows.get(step.merged_into))
        and (entry := cache.outbox.get(row.key))
    ):
        cache.outbox.put(replace(entry, merged_into_key=merged_into.key))
    return None


def rebase_change(
    row: Row, before: Values, after: Values, *, reverting: bool = False
) -> tuple[Values, list[str]]:
    """A planned change as it applies to the row today, and the fields where it no longer does.

    A body is in both if only some of its passages were changed since. When `reverting`, text that
    comes back goes before whatever was added in its place.
    """
    patch: Values = {}
    conflicting = []
    before, after = cells.relabelled(before, row.local), cells.relabelled(after, row.local)
    for name in cells.field_names(after):
        if name == BODY:
            bodies = (before.get(BODY) or "", after[BODY] or "", row.body)
            text, conflicts = merge_texts(*bodies, ours_first=reverting)
            conflicting += [BODY] if conflicts else []
            patch |= {BODY: text or None} if text != row.body else {}
            continue
        field, key = row.record.field(name), DETAIL + name
        if field.merge is Rule.LATEST:  # a plan may move a date back, but not over a newer one
            field = replace(field, merge=Rule.SCALAR)
        was, wanted = (
            {n: side.get(n) for n in (name, key) if n in after} for side in (before, after)
        )
        if same(row.local.get(name), wanted.get(name)) and name in wanted:
            was[name] = wanted[name]  # that much is done, and a counter must not move twice
        cell = merge_cell(field, was, wanted, row.local)
        if cell is None:
            conflicting.append(name)
        else:
            patch |= difference(picked(row.local, cell), cell)
    return patch, conflicting
