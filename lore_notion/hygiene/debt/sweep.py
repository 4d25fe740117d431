"""The scheduled debt scan, and the tasks that it makes."""

from collections import Counter

from lore_notion.cache.state_keys import StateKey
from lore_notion.hygiene import timetable
from lore_notion.hygiene.debt.item import PRIORITIES
from lore_notion.hygiene.debt.scan import Findings
from lore_notion.hygiene.debt.tasks import plan_tasks
from lore_notion.model.text import count_of
from lore_notion.runtime.vault import OpenVault
from lore_notion.store.plans import apply_plan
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
    project_scope = declared_project_scope(vault.cache, vault.settings.sweeps)
    wanted = (
        item
        for item in items
        if item.score >= PRIORITIES[chosen.priority_floor.upper()]
        if (
            project_scope.covers(row)
            if (row := vault.cache.rows.get(item.entity_id))
            else not project_scope.project
        )
    )
    plan = plan_tasks(session, wanted, chosen.limit).plan
    outcome = apply_plan(vault.store, plan, session.caller.actor)
    session.touched |= {
        change.row_key for change in vault.cache.journal.of_run(outcome.run_id or "")
    }
    return f"{summary} Created {count_of(outcome.changed, 'task')}."
