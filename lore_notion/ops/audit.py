"""Listing what is overdue for review."""

from dataclasses import dataclass, replace
from typing import TypedDict

from lore_notion.model import labels
from lore_notion.model.fields import Field
from lore_notion.model.row import Row
from lore_notion.model.text import count_of
from lore_notion.ops import inputs, render_json, render_text
from lore_notion.ops.inputs import ProjectInput
from lore_notion.ops.json_types import FactJson, MemorySummaryJson
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.vault.facts import holds
from lore_notion.vault.projects import Project, project_in_view
from lore_notion.vault.session import Session
from lore_notion.vault.tasks import by_due_date, is_closed
from lore_notion.vault.visibility import visible


def overdue_rows(session: Session, project: Project | None, collection: str) -> list[Row]:
    """The active facts, decisions or tasks that are due for review, longest overdue first."""
    wanted = replace(
        visible(session, project, collection),
        labels=[labels.HAS_REVIEW_DATE],
        review_by=session.local_day,
    )
    is_active = {
        "facts": holds,
        "decisions": lambda row: row.get(Field.STATUS) in ("accepted", "proposed", "informational"),
        "tasks": lambda row: not is_closed(row),
    }
    return sorted(
        filter(is_active[collection], session.cache.listings.find(wanted)), key=by_due_date
    )


@dataclass(frozen=True, kw_only=True)
class AuditInput(ProjectInput):
    limit: int = inputs.limit(50)


class AuditCountsJson(TypedDict):
    facts: int
    decisions: int
    tasks: int


class AuditResult(Result):
    counts: AuditCountsJson  # before the limit
    facts: list[FactJson]
    decisions: list[MemorySummaryJson]
    tasks: list[MemorySummaryJson]


@operation("query audit", "audit", example={})
def audit(session: Session, given: AuditInput) -> Answer[AuditResult]:
    """List the facts, decisions and tasks that are due for review."""
    project, limit = project_in_view(session, given.project_name), given.limit
    facts, decisions, tasks = (
        overdue_rows(session, project, name) for name in ("facts", "decisions", "tasks")
    )
    data: AuditResult = {
        "counts": {"facts": len(facts), "decisions": len(decisions), "tasks": len(tasks)},
        "facts": [render_json.fact_json(session, row) for row in facts[:limit]],
        "decisions": [render_json.memory_summary_json(session, row) for row in decisions[:limit]],
        "tasks": [render_json.memory_summary_json(session, row) for row in tasks[:limit]],
    }
    text = render_text.joined(
        render_text.rows_section(session, "Overdue Facts", facts, limit),
        render_text.rows_section(session, "Overdue Decisions", decisions, limit),
        render_text.rows_section(session, "Overdue Tasks", tasks, limit),
    )
    total = len(facts) + len(decisions) + len(tasks)
    return Answer(f"{count_of(total, 'row')} due for review.", data, text)
