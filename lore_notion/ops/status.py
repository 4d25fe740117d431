"""What the vault holds and how sync is doing."""

from dataclasses import replace
from typing import TypedDict

from lore_notion.hygiene.team_diary import last_swept, was_swept_lately
from lore_notion.model import labels
from lore_notion.model.fields import Field
from lore_notion.model.ids import page_url
from lore_notion.model.progress import BodyDue
from lore_notion.model.registry import COLLECTIONS
from lore_notion.model.text import count_of, one_line
from lore_notion.model.time import DAY_S, duration, from_iso, iso, utc_date
from lore_notion.ops.inputs import ProjectInput
from lore_notion.ops.json_types import RESULT_BASE, ProjectNameJson
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.ops.source_states import SourceJson, source_states, state_text
from lore_notion.runtime.locks import running_daemon
from lore_notion.sync.progress import last_sync_at
from lore_notion.vault import tasks
from lore_notion.vault.inbox import awaiting_review
from lore_notion.vault.projects import Project, project_in_view
from lore_notion.vault.session import Session
from lore_notion.vault.visibility import visible

_EXPIRING_SOON_DAYS = 7


class VaultJson(TypedDict):
    pageId: str | None  # None for a vault that is only on this machine
    url: str | None
    layout: str
    cache: str  # its path
    readOnly: bool


class DaemonJson(TypedDict):
    running: bool
    url: str | None
    pid: int | None


class SyncStatusJson(TypedDict):
    vault: VaultJson
    profile: str
    counts: dict[str, int]  # of live rows, by collection
    pending: int  # rows with changes that Notion does not have yet
    parked: int  # of those, the ones that Notion refused
    conflicts: int
    lastSyncAt: str | None
    bodiesToRead: int
    unembedded: int  # rows that have no search vector yet
    daemon: DaemonJson


class TaskCountsJson(TypedDict):
    active: int
    overdue: int
    stale: int


class ProjectStatusJson(TypedDict):
    project: ProjectNameJson | None  # None for the whole vault
    tasks: TaskCountsJson
    proposed: int
    expiringSoon: int
    digestAgeDays: int | None


class SweepsJson(TypedDict):
    lastOn: str | None
    overdue: bool


class StatusResult(Result, SyncStatusJson, ProjectStatusJson):
    sweeps: SweepsJson
    sources: list[SourceJson]


@operation("context status", "status", example={})
def status(session: Session, given: ProjectInput) -> Answer[StatusResult]:
    """Show what the vault holds, what needs attention, and how sync is doing."""
    project = project_in_view(session, given.project_name)
    days = (session.today, session.local_day)
    inputs = ("status", project, *days, session.reader, session.settings.curation)
    data: StatusResult = {
        **_sync_status(session),
        **session.cache.reuse(inputs, lambda: _project_status(session, project)),
        "sweeps": {"lastOn": last_swept(session), "overdue": not was_swept_lately(session)},
        "sources": source_states(session),
        **RESULT_BASE,
    }
    notices = [*session.cache.state.notices().values()]
    return Answer("", data, _status_text(data, session.now), warnings=notices)


def _sync_status(session: Session) -> SyncStatusJson:
    cache, settings = session.cache, session.settings
    page_id, synced_at = settings.vault.page_id, last_sync_at(cache)
    pending, parked = cache.outbox.counts()
    daemon = running_daemon(settings.vault_folder)
    return {
        "vault": {
            "pageId": page_id,
            "url": page_url(page_id) if page_id else None,
            "layout": cache.state.binding().layout,
            "cache": str(cache.db.path),
            "readOnly": settings.sync.read_only,
        },
        "profile": settings.profile or "default@1.0.0",
        "counts": dict(cache.reuse(("counts",), cache.rows.counts)),
        "pending": pending,
        "parked": parked,
        "conflicts": cache.conflicts.count(),
        "lastSyncAt": iso(synced_at) if synced_at else None,
        "bodiesToRead": cache.pages.bodies_due(BodyDue.FIRST),
        "unembedded": cache.vectors.backlog(),
        "daemon": {
            "running": daemon is not None,
            "url": daemon.url if daemon else None,
            "pid": daemon.pid if daemon else None,
        },
    }


def _project_status(session: Session, project: Project | None) -> ProjectStatusJson:
    listings, today = session.cache.listings, session.today
    active = listings.find(tasks.active_tasks(session, project))
    urgencies = [tasks.urgency(task, session.local_day) for task in active]
    current = visible(session, project, "memories", "decisions")
    next_week = utc_date(session.now + (_EXPIRING_SOON_DAYS + 1) * DAY_S)
    expiring = listings.keys(replace(current, none_of={Field.EXPIRES_AT: [""]}))
    expiring_later = listings.keys(replace(current, unexpired_on=next_week), expiring)
    digests = listings.find(replace(current, labels=[labels.DIGEST]))
    last_digest_at = max((row.created_at for row in digests), default=None)
    digest_age = max(0, tasks.days_since(last_digest_at, today)) if last_digest_at else None
    return {
        "project": {"id": project.id, "name": project.name} if project else None,
        "tasks": {
            "active": len(urgencies),
            "overdue": urgencies.count("overdue"),
            "stale": urgencies.count("stale"),
        },
        "proposed": len(awaiting_review(session, project)),
        "expiringSoon": len(expiring) - len(expiring_later),
        "digestAgeDays": digest_age,
    }


def _status_text(data: StatusResult, now: float) -> str:
    vault, daemon, due = data["vault"], data["daemon"], data["tasks"]
    digest_age = data["digestAgeDays"]
    location = "only on this machine"
    if vault["url"]:
        location = f"{vault['url']} ({vault['layout']} layout)"
    last_sync = "never"
    if data["lastSyncAt"]:
        last_sync = f"{duration(now - from_iso(data['lastSyncAt']))} ago"
    if data["bodiesToRead"]:
        last_sync += f", {count_of(data['bodiesToRead'], 'body', 'bodies')} to read"
    conflicts = count_of(data["conflicts"], "conflict")
    sources = ", ".join(f"{each['name']} ({state_text(each)})" for each in data["sources"])
    lines = {
        "Vault": location,
        "Profile": data["profile"],
        "Project": data["project"]["name"] if data["project"] else "the whole vault",
        "Rows": ", ".join(
            count_of(count, COLLECTIONS[name].noun, name) for name, count in data["counts"].items()
        ),
        **({"Sources": sources} if sources else {}),
        "Tasks": f"{due['active']} active, {due['overdue']} overdue, {due['stale']} stale",
        "Proposed memories": data["proposed"],
        "Expiring in a week": data["expiringSoon"],
        "Latest digest": "none" if digest_age is None else f"{count_of(digest_age, 'day')} old",
        "Last sync": last_sync,
        "Writes": f"{data['pending']} pending, {data['parked']} parked, {conflicts}",
        "Last sweep": _last_sweep_text(data["sweeps"]),
        "Daemon": f"running as process {daemon['pid']}" if daemon["running"] else "not running",
    }
    return "\n".join(f"{name + ':':<20}{one_line(str(value))}" for name, value in lines.items())


def _last_sweep_text(sweeps: SweepsJson) -> str:
    if not sweeps["overdue"]:
        return str(sweeps["lastOn"])
    if not sweeps["lastOn"]:
        return "no Dream, digest or task expiry yet; see `lore sweeps list`"
    return f"{sweeps['lastOn']}, over a week ago; see `lore sweeps list`"
