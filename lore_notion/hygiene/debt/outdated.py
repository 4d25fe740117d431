"""Finds the open debt tasks whose debt is gone. Whatever a scan cannot vouch for is not gone."""

from collections.abc import Mapping

from lore_notion.cache.state_keys import Notice
from lore_notion.hygiene.debt import causes
from lore_notion.hygiene.debt.groups import GROUP, UNSCOPED, group_id, places_of
from lore_notion.hygiene.debt.markers import DebtTask
from lore_notion.hygiene.debt.scan import CATEGORIES, Findings, is_in_scan
from lore_notion.hygiene.pairs import awaits_verdict
from lore_notion.model.time import iso
from lore_notion.sync.progress import in_first_sync, last_sync_at
from lore_notion.vault.session import Session

_UNREAD = (
    Notice.VAULT_UNREADABLE,
    Notice.DATABASE_UNREACHABLE,
    Notice.COLUMNS_RETYPED,
    Notice.LISTING_INCOMPLETE,
)


def why_incomplete(session: Session, found: Findings) -> str:
    """Why the scan may have missed debt that exists, or an empty string."""
    if set(found.categories) != set(CATEGORIES):
        return "only some categories were scanned"
    if found.unknown_markers:
        return "GitHub did not tell about every pull request"
    if session.settings.vault.page_id and in_first_sync(session.cache):
        return "this machine has not finished its first sync"
    if any(subject.split()[0] in _UNREAD for subject in session.cache.state.notices()):
        return "a part of the vault could not be read"
    return ""


def outdated_tasks(
    session: Session, found: Findings, held: Mapping[str, list[DebtTask]]
) -> list[DebtTask]:
    """None at all if the scan is incomplete. A group is gone when its last item is."""
    waiting = {debt_id for debt_id in held if debt_id and any(t.is_open for t in held[debt_id])}
    if not waiting or why_incomplete(session, found):
        return []
    for item in found.items:
        waiting.discard(item.id)
        # Private items would keep a shared task open on one machine alone.
        for place in () if item.is_private else places_of(item):
            waiting.discard(group_id(item.cause, place))
    return [
        task
        for debt_id in sorted(waiting)
        for task in held[debt_id]
        if task.is_open and is_in_scan(task.row, found.project)
        if _would_have_been_found(session, found, task)
    ]


def _would_have_been_found(session: Session, found: Findings, task: DebtTask) -> bool:
    prefix, *names = task.debt_id.split("::")
    project = found.project
    if prefix == GROUP:
        place = session.cache.rows.get(names[1])
        # A row with no project may be paired with a row of any project.
        also = () if names[0] == causes.DUPLICATE.name else (UNSCOPED,)
        in_scan = project is None or names[1] in (*project.ids, *also)
        return in_scan and not (place and place.hidden) and _has_caught_up(session, task)
    if project and not any(c.per_project for c in causes.CAUSES.values() if c.prefix == prefix):
        return False
    if prefix == causes.SCOPE_ANOMALY.prefix:
        return names[0] not in found.anomalies and _has_caught_up(session, task)
    rows = [row for row in map(session.cache.rows.get, names) if row]
    if any(row.hidden for row in rows):
        return False  # its page may only be out of this token's reach
    if len(rows) < len(names):
        return _has_caught_up(session, task)  # it was trashed before this machine saw it
    if prefix == causes.DUPLICATE.prefix and len(rows) == 2:
        # The scan lists only a row's closest match, and that depends on what is scanned.
        return not awaits_verdict(session, *rows)
    return all(is_in_scan(row, project) or row.archived for row in rows)


def _has_caught_up(session: Session, task: DebtTask) -> bool:
    """Whether this machine has read all that the task's maker had. A task can arrive first."""
    cache, row = session.cache, task.row
    made_here = row.base is None or bool(cache.rows.aliases(row.key))
    return made_here or iso(last_sync_at(cache) or 0) > row.created_at
