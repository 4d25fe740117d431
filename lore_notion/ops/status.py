"""What the vault holds and how sync is doing."""

from dataclasses import replace
from typing import Any

from lore_notion.hygiene.team_diary import last_swept, was_swept_lately
from lore_notion.model import labels
from lore_notion.model.fields import Field
from lore_notion.model.ids import page_url
from lore_notion.model.progress import BodyDue
from lore_notion.model.registry import COLLECTIONS
from lore_notion.model.text import count_of, one_line
from lore_notion.model.time import DAY_S, duration, from_iso, iso, utc_date
from lore_notion.ops import render_json
from lore_notion.ops.inbox import proposals
from lore_notion.ops.inputs import InProject
from lore_notion.ops.operation import Answer, operation
from lore_notion.runtime.locks import running_daemon
from lore_notion.sync.progress import last_sync_at
from lore_notion.vault import tasks
from lore_notion.vault.curation import awaits_review
from lore_notion.vault.projects import Project, project_in_view
from lore_notion.vault.session import Session
from lore_notion.vault.visibility import visible

_SOON_DAYS = 7


@operation("context status", "status", example={})
def status(session: Session, given: InProject) -> Answer[Any]:
    """Show what the vault holds, what needs attention, and how sync is doing."""
    project = project_in_view(session, given.project_name)
    data = _sync(session) | _attention(session, project)
    data["sweeps"] = {"lastOn": last_swept(session), "overdue": not was_swept_lately(session)}
    vault, daemon, due = data["vault"], data["daemon"], data["tasks"]
    synced = data["lastSyncAt"] and f"{duration(session.now - from_iso(data['lastSyncAt']))} ago"
    digest = data["digestAgeDays"]
    rows = {
        "Vault": f"{vault['url']} ({vault['layout']} layout)"
        if vault["url"]
        else "only on this machine",
        "Profile": data["profile"],
        Field.PROJECT: project.name if project else "the whole vault",
        "Rows": ", ".join(
            count_of(count, COLLECTIONS[name].noun, name) for name, count in data["counts"].items()
        ),
        "Tasks": f"{due['active']} active, {due['overdue']} overdue, {due['stale']} stale",
        "Proposed memories": data["proposed"],
        "Expiring in a week": data["expiringSoon"],
        "Latest digest": "none" if digest is None else f"{count_of(digest, 'day')} old",
        "Last sync": (synced or "never")
        + f", {count_of(data['bodiesToRead'], 'body', 'bodies')} to read"
        * bool(data["bodiesToRead"]),
        "Writes": f"{data['pending']} pending, {data['parked']} parked, "
        + count_of(data["conflicts"], "conflict"),
        "Last sweep": _swept(data["sweeps"]),
        "Daemon": f"running as process {daemon['pid']}" if daemon["running"] else "not running",
    }
    text = "\n".join(f"{name + ':':<20}{one_line(str(value))}" for name, value in rows.items())
    return Answer("", data, text, warnings=[*session.cache.state.notices().values()])


def _sync(session: Session) -> render_json.Json:
    cache, settings = session.cache, session.settings
    page_id, synced_at = settings.vault.page_id, last_sync_at(cache)
    pending, parked = cache.outbox.counts()
    card = running_daemon(settings.vault_folder)
    return {
        "vault": {
            "pageId": page_id,
            "url": page_id and page_url(page_id),
            "layout": cache.state.binding().layout,
            "cache": str(cache.db.path),
            "readOnly": settings.sync.read_only,
        },
        "profile": settings.profile or "default@1.0.0",
        "counts": cache.rows.counts(),
        "pending": pending,
        "parked": parked,
        "conflicts": cache.conflicts.count(),
        "lastSyncAt": synced_at and iso(synced_at),
        "bodiesToRead": cache.pages.bodies_due(BodyDue.FIRST),
        "unembedded": cache.vectors.backlog(),
        "daemon": {"running": bool(card), "url": card and card.url, "pid": card and card.pid},
    }


def _attention(session: Session, project: Project | None) -> render_json.Json:
    listings = session.cache.listings
    standings = [
        tasks.urgency(t, session.today) for t in listings.find(tasks.active_tasks(session, project))
    ]
    alive = visible(session, project, "memories", "decisions")
    lasting = replace(alive, unexpired_on=utc_date(session.now + (_SOON_DAYS + 1) * DAY_S))
    made = max(
        (row.created_at for row in listings.find(replace(alive, labels=[labels.DIGEST]))),
        default=None,
    )
    return {
        "project": project and {"id": project.id, "name": project.name},
        "tasks": {"active": len(standings)} | {n: standings.count(n) for n in ("overdue", "stale")},
        "proposed": sum(map(awaits_review, proposals(session, project, for_anyone=True))),
        "expiringSoon": listings.count(alive) - listings.count(lasting),
        "digestAgeDays": made and max(0, tasks.days_since(made, session.today)),
    }


def _swept(sweeps: render_json.Json) -> str:
    if not sweeps["overdue"]:
        return str(sweeps["lastOn"])
    since = f" since {sweeps['lastOn']}" if sweeps["lastOn"] else " lately"
    return f"no sweep has tidied this vault{since}; see `lore sweeps list`"
