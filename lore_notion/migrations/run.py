"""Runs migrations against Notion: from a fresh mirror, and until Notion has all they changed."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from lore_notion.files.atomic import replace_file
from lore_notion.migrations.run_file import encoded_run, read_run
from lore_notion.model.errors import InvalidInput, LoreError, SyncError
from lore_notion.model.plan import Effect, Plan, SavedRun, Skip
from lore_notion.model.registry import BODY
from lore_notion.runtime.connect import connect
from lore_notion.runtime.sync_now import push_all, read_pages, sync_once
from lore_notion.runtime.vault import OpenVault
from lore_notion.settings.profiles import Vocabulary, profile_of
from lore_notion.store.pending import outgoing
from lore_notion.store.plans import apply_plan, require_run, resume
from lore_notion.store.undo import effects_of, part_of, plan_undo
from lore_notion.sync import upgrade
from lore_notion.sync.engine import PassLimits
from lore_notion.sync.project_listing import large_sources, list_project
from lore_notion.sync.pull_merge import BOTH_CHANGED, TRASHED_THERE
from lore_notion.sync.schema_refresh import adopt
from lore_notion.sync.upgrade import Upgrade
from lore_notion.vault.facts import holds
from lore_notion.vault.projects import projects_named

Tick = Callable[[], None]


def refresh(
    vault: OpenVault,
    tick: Tick,
    bodies: Callable[[], Collection[str]] = tuple,
    project_name: str | None = None,
) -> None:
    """Pull every edit, and the bodies that `bodies` then names. It writes nothing to Notion.

    Removals are looked for in that project's rows and those with none, or else in every row.
    """
    if vault.is_local:
        return
    full = not _list_project(vault, project_name)
    report = sync_once(vault, full=full, tick=tick, limits=PassLimits(push=False, bodies=bodies))
    if report.errors:
        raise SyncError(
            f"The mirror could not be refreshed, so nothing was planned. {report.errors[0]}",
            hint="This is retryable: once that has passed, run the same command again.",
        )


def _list_project(vault: OpenVault, name: str | None) -> bool:
    """False if the whole vault must be listed instead, or costs no more."""
    projects = projects_named(vault.cache, name) if name else []
    if len(projects) != 1 or projects[0].base is None:
        return False
    large = large_sources(vault.cache)
    if not large:
        return False
    runner = connect(vault.settings, clock=vault.clock, transport=vault.transport)
    with closing(runner.gateway):
        try:
            return all(runner.run(list_project(vault.cache, s, projects[0].id)) for s in large)
        except LoreError:
            return False  # the pass reads the columns again, or else reports the error


def require_writable(vault: OpenVault) -> None:
    if vault.settings.sync.read_only:
        raise InvalidInput("sync.readOnly is set.", hint="Apply it on a machine that may write.")


def plan_schema(
    vault: OpenVault, *, entities_only: bool = False, vocabulary: Vocabulary | None = None
) -> Upgrade:
    """The words are those of `vocabulary`, or else of the profile in force."""
    settings = vault.settings
    profile = None if vocabulary else profile_of(settings)
    words = profile.options if profile else vocabulary or {}
    binding, choices = vault.cache.state.binding(), settings.vault.databases
    return upgrade.plan_upgrade(binding, choices, vocabulary=words, entities_only=entities_only)


def apply_schema(vault: OpenVault, planned: Upgrade) -> None:
    if not planned:
        return
    require_writable(vault)
    settings = vault.settings
    runner = connect(settings, clock=vault.clock, transport=vault.transport)
    with closing(runner.gateway):
        binding, page_id = vault.cache.state.binding(), settings.vault.page_id or ""
        adopt(
            vault.store,
            runner.run(upgrade.apply(page_id, binding, planned, settings.vault.databases)),
        )


def estimate(vault: OpenVault, plan: Plan) -> tuple[int, float]:
    """Requests, and seconds at the configured pace. An edit reads its page first."""
    creates = {step.row_id for step in plan.steps if step.before is None}
    cells = {step.row_id for step in plan.steps if step.after.keys() - {BODY}} - creates
    bodies = {step.row_id for step in plan.steps if BODY in step.after}
    requests = 0 if vault.is_local else len(creates) + 2 * len(cells) + 3 * len(bodies)
    return requests, requests / vault.settings.notion.rate_limit.requests_per_second


def open_runs(vault: OpenVault, kind: str) -> list[str]:
    """The ids of the runs that were cut short, or that Notion lacks a part of. Oldest first."""
    cache = vault.cache
    rows = () if vault.is_local else filter(None, map(cache.rows.at, cache.outbox.row_keys()))
    unpushed = set()
    for row in rows:
        history = cache.journal.of_row(row.key)
        for name in outgoing(cache, row).pending:
            setters = [c.cause for c in history if name in c.after and c.cause.origin == "local"]
            unpushed |= {cause.run_id for cause in setters[-1:]}
    runs = (run for run in reversed(cache.runs.all()) if run.kind == kind)
    return [run.id for run in runs if run.steps_left or run.id in unpushed]


def finish(vault: OpenVault, run_ids: Collection[str], tick: Tick) -> list[Skip]:
    """Push until Notion has these runs, or raise.

    Returns the rows that somebody edited first. Their edit wins with no conflict, because the
    run's value can be worked out again.
    """
    cache = vault.cache
    for run in cache.runs.unfinished():
        resume(vault.store, run)
    keys = {key for run_id in run_ids for key in cache.journal.rows_of_run(run_id)}
    earlier = {conflict.id for conflict in cache.conflicts.all()}
    push_all(vault, keys, tick)
    return _keep_concurrent_edits(vault, keys, earlier)


def _keep_concurrent_edits(vault: OpenVault, keys: set[int], earlier: set[int]) -> list[Skip]:
    cache, edited = vault.cache, []
    runs = {run.id for run in cache.runs.all() if run.kind in ("migration", "undo")}
    for conflict in cache.conflicts.all():
        if conflict.id in earlier or conflict.row_key not in keys:
            continue
        local = [c for c in cache.journal.of_row(conflict.row_key) if c.cause.origin == "local"]
        # A person's own pending edit may be inside the value, and that must be kept.
        ours = all(
            c.cause.run_id in runs or c.action == "create"
            for c in local
            if conflict.field in c.after
        )
        row = cache.rows.at(conflict.row_key)
        if row and ours and conflict.reason in (BOTH_CHANGED, TRASHED_THERE):
            cache.conflicts.drop(conflict.id)
            edited.append(Skip(row.id, row.title, "it was edited meanwhile, and that edit is kept"))
    return list(dict.fromkeys(edited))


def revive_facts(
    vault: OpenVault, run_id: str, kept_instead: Mapping[str, str], tick: Tick
) -> list[Skip]:
    """Undoes the ending of each duplicate fact whose kept copy somebody has removed meanwhile."""
    store = vault.store
    if not kept_instead or vault.is_local:
        return []
    read_pages(vault, dict.fromkeys(kept_instead.values()))
    lost = [ended for ended, kept in kept_instead.items() if not holds(store.require(kept))]
    plan = replace(plan_undo(store, part_of(store, require_run(store, run_id), lost)), undoes=None)
    if undo_id := apply_plan(store, plan, vault.actor).run_id:
        finish(vault, [undo_id], tick)
    reason = "the fact that it duplicates was removed meanwhile, so it stays"
    return [Skip(step.row_id, step.title, reason) for step in plan.steps]


def save_runs(vault: OpenVault, run_ids: Sequence[str], path: Path, *, finished: bool) -> None:
    """Saves these runs as one, together with any unfinished attempt that the file holds."""
    page_id, runs = (
        vault.settings.vault.page_id,
        [*filter(None, map(vault.cache.runs.get, run_ids))],
    )
    try:
        held = read_run(path.read_text(encoding="utf-8"), str(path))
    except (OSError, ValueError, InvalidInput):
        held = None
    saved = SavedRun(page_id, "", "migration", "Nothing was changed", [])
    if held and held.vault == page_id and not held.finished:
        saved = held
    elif not runs and path.exists():
        return  # it is the record of an earlier run
    effects = {effect.row_id: effect for effect in saved.effects}
    for run in runs:
        saved = replace(saved, id=run.id, summary=run.summary)
        for effect in effects_of(vault.store, run):
            row = vault.store.require(effect.row_id)
            names = (row.id, *vault.cache.rows.aliases(row.key))
            for old in [effects.pop(name) for name in names if name in effects]:
                before, after = effect.before | old.before, old.after | effect.after
                effect = Effect(row.id, before, after, effect.created or old.created)
            effects[row.id] = effect
    saved = replace(saved, effects=[*effects.values()], finished=finished)
    replace_file(path, encoded_run(saved), mode=0o600)
