"""What each sweep does. It returns a summary of one line."""

from collections.abc import Callable
from dataclasses import dataclass

from lore_notion.admin.check import check_vault
from lore_notion.admin.snapshots import back_up
from lore_notion.cache.file import BACKUPS_FOLDER, remove_file
from lore_notion.files.atomic import private_folder
from lore_notion.hygiene import digest
from lore_notion.hygiene.debt.scan import scan
from lore_notion.hygiene.debt.sweep import sweep_debt
from lore_notion.hygiene.dream.run import dream
from lore_notion.hygiene.news import News
from lore_notion.hygiene.task_expiry import expirable, expire_tasks
from lore_notion.llm.model import optional_model
from lore_notion.model.errors import LoreError
from lore_notion.model.fields import Field
from lore_notion.model.text import count_of
from lore_notion.model.time import DAY_S, iso
from lore_notion.runtime.sync_now import read_pages
from lore_notion.runtime.vault import OpenVault
from lore_notion.sync import housekeeping
from lore_notion.vault.project_scope import declared_project_scope
from lore_notion.vault.projects import Project, all_projects
from lore_notion.vault.session import Session
from lore_notion.vault.usage import prune_queries


@dataclass(frozen=True, slots=True)
class Occasion:
    scheduled: bool
    news: News


def _debt(vault: OpenVault, session: Session, occasion: Occasion) -> str:
    found = scan(session, None)
    occasion.news.note_debt(session, found.items)
    return sweep_debt(vault, session, found)


def _check(vault: OpenVault, session: Session, occasion: Occasion) -> str:
    found, _ = check_vault(vault, deep=False, repair=False, progress=lambda rows: None)
    if found:
        raise LoreError(
            f"It found {count_of(len(found), 'violation')}, such as {found[0].invariant}.",
            hint="Run `lore check --repair`.",
        )
    return "The cache is sound."


def _digest(vault: OpenVault, session: Session, occasion: Occasion) -> str:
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
        if not (
            occasion.scheduled and digest.made_since(session, project, session.now - 0.9 * DAY_S)
        ):
            made = digest.draft(session, project, since, session.now, model)
            count += bool(made.body and digest.save(session, project, made))
    return f"Wrote {count_of(count, 'digest')}."


def _dream(vault: OpenVault, session: Session, occasion: Occasion) -> str:
    project_scope = declared_project_scope(vault.cache, vault.settings.sweeps)
    diary = dream(
        session, project_scope, optional_model(vault.settings, session.warn), dry_run=False
    )
    command = f"show {diary.id}" if diary.changes else "log"
    return f"{count_of(len(diary.changes), 'change')}. See `lore dream {command}`."


def _task_expiry(vault: OpenVault, session: Session, occasion: Occasion) -> str:
    sweeps = vault.settings.sweeps
    project_scope, days = (
        declared_project_scope(vault.cache, sweeps),
        sweeps.task_expiry.overdue_days,
    )
    # Read the pages themselves, since a query may not show a very recent edit to a task yet.
    read_pages(vault, [task.id for task in expirable(session, project_scope, days)])
    closed = expire_tasks(session, project_scope, days)
    return f"Cancelled {count_of(len(closed), 'task')}."


def _upkeep(vault: OpenVault, session: Session, occasion: Occasion) -> str:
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


JOBS: dict[str, Callable[[OpenVault, Session, Occasion], str]] = {
    "upkeep": _upkeep,
    "dream": _dream,
    "debt": _debt,
    "check": _check,
    "task-expiry": _task_expiry,
    "digest": _digest,
}
