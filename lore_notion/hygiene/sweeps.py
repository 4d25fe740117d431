"""Runs sweeps one at a time. One that writes syncs first, and a failure does not stop the rest."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from lore_notion.admin.check import check_vault
from lore_notion.admin.snapshots import back_up
from lore_notion.cache.file import BACKUPS_FOLDER, remove_file
from lore_notion.cache.state_keys import Notice
from lore_notion.files.atomic import private_folder
from lore_notion.hygiene import digest, team_diary, timetable
from lore_notion.hygiene.debt.scan import scan
from lore_notion.hygiene.debt.sweep import makes_tasks, sweep_debt
from lore_notion.hygiene.dream.run import dream
from lore_notion.hygiene.task_expiry import expirable, expire_tasks
from lore_notion.llm.model import optional_model
from lore_notion.model.errors import InvalidInput, LoreError
from lore_notion.model.fields import Field
from lore_notion.model.text import count_of
from lore_notion.model.time import DAY_S, MINUTE_S, iso
from lore_notion.runtime.locks import sweep_lock
from lore_notion.runtime.sync_now import deliver, read_pages, sync_once
from lore_notion.runtime.vault import OpenVault
from lore_notion.sync import housekeeping
from lore_notion.vault.project_scope import declared_project_scope
from lore_notion.vault.projects import Project, all_projects
from lore_notion.vault.session import Caller, Session
from lore_notion.vault.usage import prune_queries

_RETRY_S = 15 * MINUTE_S
_SYNC_TIMEOUT_S = 30 * MINUTE_S
_CLAIM_WAIT_S = 2 * MINUTE_S


@dataclass(frozen=True, slots=True)
class Result:
    name: str
    outcome: str  # done, failed or postponed
    summary: str
    warnings: list[str] = field(default_factory=list)


def run_sweeps(vault: OpenVault, names: Sequence[str] | None = None) -> Iterator[Result]:
    """Run the named sweeps now or, with no names, those that are due."""
    why_not = timetable.why_not_writing(vault.settings)
    if refused := [name for name in names or () if name in timetable.WRITERS and why_not]:
        raise InvalidInput(
            f"The {refused[0]} sweep writes to the vault, and {why_not}.",
            hint="`lore dream run` and `lore digest` work on any machine.",
        )
    if "task-expiry" in (names or ()) and not vault.settings.sweeps.task_expiry.enabled:
        raise InvalidInput("task-expiry is off.", hint="Set sweeps.taskExpiry.enabled to use it.")
    with sweep_lock(vault.folder).if_free() as ours:
        if not ours:
            raise LoreError("Another sweep is running.", hint="Try again when it has finished.")
        for name in names or timetable.due(vault.cache, vault.settings, vault.clock.now()):
            yield _run(vault, name, scheduled=not names)


def _run(vault: OpenVault, name: str, *, scheduled: bool) -> Result:
    cache, began = vault.cache, vault.clock.now()
    writes = name in timetable.WRITERS or (name == "debt" and makes_tasks(vault))
    if writes and (sync_error := _sync_first(vault)):
        summary = f"The mirror could not be refreshed. {sync_error}"
        timetable.record(
            cache, name, retryAt=began + _RETRY_S, outcome="postponed", summary=summary
        )
        return Result(name, "postponed", summary)
    # Recorded before the work, so that a sweep that crashes the process is not restarted forever.
    started = {"anchor": vault.clock.now(), "retryAt": None} if scheduled else {}
    timetable.record(cache, name, **started, lastAt=began, outcome="unfinished", summary="")
    session = Session(vault.settings, vault.store, vault.searcher, Caller("", team_diary.AGENT))
    try:
        outcome, summary = "done", _JOBS[name](vault, session, scheduled)
        if writes:
            team_diary.record_sweep(session)
            deliver(vault, session.touched)
        cache.state.clear_notice(Notice.SWEEP_FAILED.of(name))
    except Exception as error:
        known = isinstance(error, LoreError | OSError)
        outcome, summary = "failed", str(error) if known else f"Lore itself met a fault: {error!r}."
        cache.state.raise_notice(
            Notice.SWEEP_FAILED.of(name), f"The {name} sweep failed. {summary}", began
        )
    timetable.record(cache, name, outcome=outcome, summary=summary)
    return Result(name, outcome, summary, session.warnings)


def _sync_first(vault: OpenVault) -> str:
    try:
        return (
            ""
            if vault.is_local
            else "".join(sync_once(vault, timeout_s=_SYNC_TIMEOUT_S).errors[:1])
        )
    except LoreError as error:
        return error.message


def _debt(vault: OpenVault, session: Session, scheduled: bool) -> str:
    return sweep_debt(vault, session, scan(session, None))


def _check(vault: OpenVault, session: Session, scheduled: bool) -> str:
    found, _ = check_vault(vault, deep=False, repair=False, progress=lambda rows: None)
    if found:
        raise LoreError(
            f"It found {count_of(len(found), 'violation')}, such as {found[0].invariant}.",
            hint="Run `lore check --repair`.",
        )
    return "The cache is sound."


def _digest(vault: OpenVault, session: Session, scheduled: bool) -> str:
    project_scope = declared_project_scope(vault.cache, vault.settings.sweeps)
    active = [row for row in all_projects(vault.cache) if row.get(Field.STATUS) != "archived"]
    named = {
        row.title: Project(row.title, [row]) for row in reversed(project_scope.projects or active)
    }
    projects: list[Project | None] = [*named.values()] or [None]
    since = session.now - DAY_S * (1 if vault.settings.sweeps.digest.period == "day" else 7)
    model, count = optional_model(vault.settings, session.warn), 0
    for project in projects:
        # Another runner may be in another time zone, and so have used another date.
        if not (scheduled and digest.made_since(session, project, session.now - 0.9 * DAY_S)):
            made = digest.draft(session, project, since, session.now, model)
            count += bool(made.body and digest.save(session, project, made))
    return f"Wrote {count_of(count, 'digest')}."


def _dream(vault: OpenVault, session: Session, scheduled: bool) -> str:
    project_scope = declared_project_scope(vault.cache, vault.settings.sweeps)
    if scheduled and not _is_our_turn(vault, session, project_scope.name):
        return "Another machine runs Dream for this scope."
    diary = dream(
        session, project_scope, optional_model(vault.settings, session.warn), dry_run=False
    )
    return f"{count_of(len(diary.changes), 'change')}. See `lore dream show {diary.id}`."


def _is_our_turn(vault: OpenVault, session: Session, scope: str) -> bool:
    """Whether this machine runs Dream. Of two runners that claim it, the lower id does."""
    me, claims = team_diary.dream_claims(session, scope)
    if any(other < me or day == session.today for other, day in claims.items() if other != me):
        return False
    team_diary.claim_dream(session, scope)
    if me in claims or vault.is_local:
        return True
    # A new runner waits until another's claim from the same minute would show in Notion's queries.
    deliver(vault, session.touched)
    vault.clock.sleep(_CLAIM_WAIT_S)
    return not _sync_first(vault) and min([me, *team_diary.dream_claims(session, scope)[1]]) == me


def _task_expiry(vault: OpenVault, session: Session, scheduled: bool) -> str:
    sweeps = vault.settings.sweeps
    project_scope, days = (
        declared_project_scope(vault.cache, sweeps),
        sweeps.task_expiry.overdue_days,
    )
    # Read the pages themselves, since a query may not show a very recent edit to a task yet.
    read_pages(vault, [task.id for task in expirable(session, project_scope, days)])
    closed = expire_tasks(session, project_scope, days)
    return f"Cancelled {count_of(len(closed), 'task')}."


def _upkeep(vault: OpenVault, session: Session, scheduled: bool) -> str:
    settings, cache = vault.settings, vault.cache
    housekeeping.prune(vault.store, settings.sync.journal_days)
    prune_queries(session)
    cache.optimize()
    folder, keep = private_folder(vault.folder / BACKUPS_FOLDER), settings.sweeps.upkeep.backups
    made = folder / f"cache-{iso(session.now)[:19].replace(':', '')}.db"
    if keep:
        back_up(vault, made)
    older = sorted(set(folder.glob("cache-*.db")) - {made}, reverse=True)
    for path in older[max(0, keep - 1) :]:
        remove_file(path)
    return f"Backed up to {made}." if keep else "Pruned the cache."


_JOBS: dict[str, Callable[[OpenVault, Session, bool], str]] = {
    "upkeep": _upkeep,
    "dream": _dream,
    "debt": _debt,
    "check": _check,
    "task-expiry": _task_expiry,
    "digest": _digest,
}
