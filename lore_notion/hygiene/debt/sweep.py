"""The scheduled debt scan, and the tasks that it creates and closes."""

from collections import Counter

from lore_notion.cache.state_keys import StateKey
from lore_notion.hygiene import timetable
from lore_notion.hygiene.debt.item import PRIORITIES
from lore_notion.hygiene.debt.outdated import why_incomplete
from lore_notion.hygiene.debt.scan import Findings
from lore_notion.hygiene.debt.task_changes import change_tasks
from lore_notion.hygiene.debt.tasks import plan_tasks
from lore_notion.model.text import count_of
from lore_notion.runtime.sync_now import read_pages
from lore_notion.runtime.vault import OpenVault
from lore_notion.vault.project_scope import declared_project_scope
from lore_notion.vault.session import Session

_TREND_DAYS = 120


def makes_tasks(vault: OpenVault) -> bool:
    return vault.settings.sweeps.debt.create_tasks and not timetable.why_not_writing(vault.settings)


def sweep_debt(vault: OpenVault, session: Session, found: Findings) -> str:
    """`found` is a scan of the whole vault."""
    chosen, items = vault.settings.sweeps.debt, found.items
    ranks = Counter(item.priority for item in items)
    trend = (vault.cache.state.get(StateKey.DEBT_TREND) or {}) | {
        session.today: [ranks[p] for p in PRIORITIES]
    }
    vault.cache.state.set(StateKey.DEBT_TREND, dict(sorted(trend.items())[-_TREND_DAYS:]))
    summary = (
        f"{count_of(len(items), 'item')}: {', '.join(f'{ranks[p]:,} {p}' for p in PRIORITIES)}."
    )
    if not makes_tasks(vault):
        return summary
    scope = declared_project_scope(vault.cache, vault.settings.sweeps)
    least_score = PRIORITIES[chosen.priority_floor.upper()]
    plan = plan_tasks(session, found, scope, least_score, chosen.limit)
    if changing := [*plan.to_close, *plan.to_reopen]:
        # Read the pages themselves, since a query may not show a very recent edit to a task yet.
        read_pages(vault, [task.id for task in changing])
        plan = plan_tasks(session, found, scope, least_score, chosen.limit)
    done = change_tasks(session, plan)
    summary += f" Created {count_of(len(done.created), 'task')}."
    for verb, rows in (("Reopened", done.reopened), ("Closed", done.closed)):
        if rows:
            summary += f" {verb} {count_of(len(rows), 'task')}."
    if why := why_incomplete(session, found):
        summary += f" No task can be closed, as {why}."
    return summary
