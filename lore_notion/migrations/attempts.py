"""Migrations that were stopped halfway on this machine, so that the next try goes on from there.

Planning again from the changed rows would repeat a step such as a swap of two tags.
"""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace

from lore_notion.cache.state_keys import StateKey
from lore_notion.migrations.history import Standing
from lore_notion.model.errors import InvalidInput
from lore_notion.model.plan import Plan, Run, Step
from lore_notion.model.values import difference, picked
from lore_notion.store.plans import new_run, resume
from lore_notion.store.store import Store
from lore_notion.store.undo import effects_of, undone_runs


@dataclass(frozen=True, slots=True)
class _Attempt:
    """At one file in one scope. It is saved before its run exists, so it cannot name the run."""

    name: str
    digest: str
    part: str
    summary: str
    after_run: str | None  # the newest run before it


def changed_by(store: Store, runs: Iterable[Run]) -> set[str]:
    """The ids of the rows that still show their change. Somebody may have discarded it."""
    effects = (effect for run in runs for effect in effects_of(store, run))
    rows = ((effect, store.require(effect.row_id)) for effect in effects)
    return {
        row.id
        for effect, row in rows
        if effect.created or difference(effect.before, picked(row.local, effect.before))
    }


def done_rows(store: Store, pending: Sequence[Standing]) -> dict[str, set[str]]:
    """By file, the rows that an attempt has changed. Refuses a file that was edited since."""
    digests = {each.name: each.file.digest for each in pending if each.file}
    done: dict[str, set[str]] = {}
    for attempt, run in _with_runs(store):
        rows = changed_by(store, [run]) if attempt.name in digests else set()
        if rows and digests[attempt.name] != attempt.digest:
            raise InvalidInput(
                f"{attempt.name} was edited after the run {run.id} had applied it in part.",
                hint=f"Run `lore undo {run.id} --yes` first, or put the file back as it was.",
            )
        done.setdefault(attempt.name, set()).update(rows)
    return done


def begin(store: Store, plan: Plan, files: Sequence[Standing]) -> None:
    newest = next((run.id for run in store.cache.runs.all()), None)
    new = [
        _Attempt(f.name, f.file.digest, f.part.name, plan.summary, newest) for f in files if f.file
    ]
    _save(store, [*(attempt for attempt, _ in _with_runs(store)), *new])


def add_records(
    store: Store, plan: Plan, files: Sequence[Standing], records: Sequence[Step], actor: str
) -> list[str]:
    """Each goes in the run that first applied its file, so that undoing that run removes it.

    Returns those runs' ids.
    """
    attempts, runs = _with_runs(store), {}
    fresh = replace(new_run(store, plan.kind, plan.summary, actor), restores=True)
    with store.cache.transaction():
        for file, record in zip(files, records, strict=True):
            run = next((run for attempt, run in attempts if attempt.name == file.name), fresh)
            store.cache.runs.add(run, [record])
            if refused := resume(store, run).skipped:
                raise InvalidInput(f"{file.name} could not be recorded: {refused[0].reason}")
            runs[run.id] = run
        recorded = {(file.name, file.part.name) for file in files}
        _save(store, [a for a, _ in attempts if (a.name, a.part) not in recorded])
    return [*runs]


def _with_runs(store: Store) -> list[tuple[_Attempt, Run]]:
    """Oldest first, less those that came to no run, or whose run was undone."""
    saved = [_Attempt(**each) for each in store.cache.state.get(StateKey.MIGRATION_ATTEMPTS) or ()]
    runs, undone, found = store.cache.runs.all()[::-1] if saved else [], undone_runs(store), []
    for attempt in saved:
        ids = [run.id for run in runs]
        later = runs[ids.index(attempt.after_run) + 1 :] if attempt.after_run in ids else runs
        run = next((run for run in later if run.summary == attempt.summary), None)
        found += [(attempt, run)] if run and run.id not in undone else []
    return found


def _save(store: Store, attempts: Sequence[_Attempt]) -> None:
    store.cache.state.set(StateKey.MIGRATION_ATTEMPTS, [*map(asdict, attempts)] or None)
