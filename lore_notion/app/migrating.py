"""Runs migrations against Notion: from a fresh mirror, and until Notion has all they changed."""

from collections.abc import Callable, Collection
from contextlib import closing
from pathlib import Path

from lore_notion.app.connect import connect
from lore_notion.app.syncing import make_engine, sync_once
from lore_notion.app.vault import OpenVault
from lore_notion.formats.run_file import encoded_run
from lore_notion.model.errors import InvalidInput, SyncError
from lore_notion.model.plan import Plan, SavedRun
from lore_notion.model.registry import BODY
from lore_notion.model.text import count_of
from lore_notion.settings.paths import replace_file
from lore_notion.store.undo import effects_of
from lore_notion.sync import upgrade
from lore_notion.sync.absorb import BOTH_CHANGED, TRASHED_THERE
from lore_notion.sync.engine import Limits
from lore_notion.sync.survey import adopt
from lore_notion.sync.timing import LATE_COMMIT_S
from lore_notion.sync.upgrade import Upgrade

Tick = Callable[[], None]

_LOOK_EVERY_S = 10.0


def refresh(vault: OpenVault, tick: Tick, bodies: Callable[[], Collection[str]] = tuple) -> None:
    """Pull every row, and the bodies that `bodies` then names. It writes nothing to Notion."""
    if vault.is_local:
        return
    report = sync_once(vault, full=True, tick=tick, limits=Limits(push=False, bodies=bodies))
    if report.errors:
        raise SyncError(
            f"The mirror could not be refreshed, so nothing was planned. {report.errors[0]}",
            hint="This is retryable: once that has passed, run the same command again.",
        )


def fetch_trashed(vault: OpenVault, page_ids: Collection[str]) -> None:
    """Bring these pages into the cache, archived, so that a plan can take them out of the trash."""
    if not page_ids or vault.is_local:
        return
    engine = make_engine(vault, timed=False, push=False)
    with closing(engine.runner.gateway):
        for page_id in page_ids:
            engine.runner.run(engine.reader.fetch_unknown(page_id))


def require_writable(vault: OpenVault) -> None:
    if vault.settings.sync.read_only:
        raise InvalidInput("sync.readOnly is set.", hint="Apply it on a machine that may write.")


def plan_schema(vault: OpenVault, *, entities_only: bool = False) -> Upgrade:
    settings = vault.settings
    usual = settings.profile is None or settings.profile.startswith("default@")
    binding, choices = vault.cache.state.binding(), settings.vault.databases
    return upgrade.plan_upgrade(binding, choices, vocabulary=usual, entities_only=entities_only)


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


def finish(vault: OpenVault, kinds: Collection[str], tick: Tick) -> list[str]:
    """Push until Notion has every run of these kinds, an interrupted one's too, or raise.

    Returns the ids of rows where somebody's edit came first. Theirs stands, with no conflict: the
    run's value can be worked out again.
    """
    cache, clock = vault.cache, vault.clock
    runs = [run for run in cache.runs.all() if run.kind in kinds]
    keys = {change.row_key for run in runs for change in cache.journal.of_run(run.id)}
    earlier = {conflict.id for conflict in cache.conflicts.all()}
    deadline = None
    while not vault.is_local and (waiting := keys & set(cache.outbox.row_keys())):
        if deadline:
            clock.sleep(_LOOK_EVERY_S)
        report = sync_once(vault, tick=tick, limits=Limits(push=True, bodies=tuple))
        deadline = deadline or clock.monotonic() + LATE_COMMIT_S + 2 * _LOOK_EVERY_S
        waiting &= set(cache.outbox.row_keys())
        # Only a write with no clear answer is worth waiting for.
        if waiting and (report.errors or not report.unclear or clock.monotonic() > deadline):
            cause = (
                report.errors[0]
                if report.errors
                else "See `lore sync parked`." * bool(report.parked)
            )
            raise SyncError(
                f"Notion does not have {count_of(len(waiting), 'row')} yet. {cause}",
                hint="Run the same command again: it goes on from here.",
            )
    return _yield_to_edits(vault, keys, earlier, {run.id for run in runs})


def _yield_to_edits(
    vault: OpenVault, keys: set[int], earlier: set[int], runs: set[str]
) -> list[str]:
    cache, edited = vault.cache, []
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
            edited.append(row.id)
    return list(dict.fromkeys(edited))


def save_run(vault: OpenVault, run_id: str | None, path: Path) -> None:
    """With no run it saves an empty one, unless that would overwrite the record of an earlier."""
    run = vault.cache.runs.get(run_id) if run_id else None
    page_id = vault.settings.vault.page_id
    if run:
        saved = SavedRun(page_id, run.id, run.kind, run.summary, effects_of(vault.store, run))
    elif path.exists():
        return
    else:
        saved = SavedRun(page_id, "", "migration", "Nothing was changed", [])
    replace_file(path, encoded_run(saved), mode=0o600)
