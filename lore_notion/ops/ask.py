"""Asking about an entity, and auditing what is overdue."""

from dataclasses import dataclass, replace
from typing import Any

from lore_notion.model import labels
from lore_notion.model.fields import Field
from lore_notion.model.row import Row
from lore_notion.model.text import count_of, one_line
from lore_notion.ops import inputs, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.inputs import InProject
from lore_notion.ops.operation import Answer, operation
from lore_notion.vault import asking
from lore_notion.vault.entities import entities_called
from lore_notion.vault.facts import holds
from lore_notion.vault.projects import Project, project_in_view
from lore_notion.vault.session import Session
from lore_notion.vault.tasks import by_due_date, is_closed
from lore_notion.vault.visibility import visible


@dataclass(frozen=True, kw_only=True)
class Ask(InProject):
    entity: str = p.text("A name or an alias.", required=True, cli=p.POSITIONAL)
    limit: int = inputs.limit(5)
    as_of: str | None = p.day("What was known on that day.")
    include_history: bool = p.flag("Invalidated facts too.", cli="--history")
    include_context: bool = p.flag("Describe the project.", True, cli="--context")


@operation("query ask", "ask", example={"entity": "AuthService"})
def ask(session: Session, given: Ask) -> Answer[Any]:
    """Show the facts and tasks about an entity, under any of its aliases."""
    project = project_in_view(session, given.project_name)
    name = given.entity.strip()
    known = asking.ask(session, name, project, as_of=given.as_of, history=given.include_history)
    if not known.entity and (several := entities_called(session, name)):
        names = ", ".join(render_text.quoted(row.title) for row in several)
        session.warn(f"That is an alias of several entities: {names}. Ask about one of them.")
    groups = {"governance": known.governance, "structure": known.structure, "tasks": known.tasks}
    shown = {group: rows[: given.limit] for group, rows in groups.items()}
    session.shown(row for rows in shown.values() for row in rows)
    about = render_json.project_json(project.rows[0]) if project and project.rows else None
    data = {
        "entity": given.entity,
        "resolvedEntity": known.entity and render_json.entity_json(known.entity),
        "project": about,
        "isCatchAllFallback": bool(project and project.is_catch_all),
        "facts": {g: [*map(render_json.fact_json, shown[g])] for g in ("governance", "structure")},
        "tasks": [render_json.memory_json(session, task, content=False) for task in shown["tasks"]],
        "counts": {group: len(rows) for group, rows in groups.items()}
        | {f"visible{group.title()}": len(rows) for group, rows in shown.items()},
    }
    sections = [
        render_text.section(
            group.title(),
            (render_text.line_of(session, row) for row in rows),
            left_out=len(groups[group]) - len(rows),
        )
        for group, rows in shown.items()
    ]
    context = ""
    if about and given.include_context and any(sections):
        context = one_line(f"Project: {about['name']}. {about['description']}", 300)
    subject = render_text.quoted(known.entity.title if known.entity else name)
    when = f" as of {given.as_of}" * bool(given.as_of)
    headline = (
        f"About {subject}{when}:" if any(sections) else f"Nothing is known about {subject}{when}."
    )
    return Answer(headline, data, render_text.joined(context, *sections))


def overdue(session: Session, project: Project | None, collection: str) -> list[Row]:
    """What is still in force and due for review, longest overdue first."""
    wanted = replace(
        visible(session, project, collection),
        labels=[labels.HAS_REVIEW_DATE],
        review_by=session.today,
    )
    in_force = {
        "facts": holds,
        "decisions": lambda row: row.get(Field.STATUS) in ("accepted", "proposed", "informational"),
        "tasks": lambda row: not is_closed(row),
    }
    return sorted(
        filter(in_force[collection], session.cache.listings.find(wanted)), key=by_due_date
    )


@dataclass(frozen=True, kw_only=True)
class Audit(InProject):
    limit: int = inputs.limit(50)


@operation("query audit", "audit", example={})
def audit(session: Session, given: Audit) -> Answer[Any]:
    """List the facts, decisions and tasks that are due for review."""
    project = project_in_view(session, given.project_name)
    due = {name: overdue(session, project, name) for name in ("facts", "decisions", "tasks")}
    data: render_json.Json = {"counts": {name: len(rows) for name, rows in due.items()}}
    sections = []
    for name, rows in due.items():
        shown = rows[: given.limit]
        data[name] = [
            render_json.fact_json(row)
            if name == "facts"
            else render_json.memory_json(session, row, content=False)
            for row in shown
        ]
        listed = (render_text.line_of(session, row) for row in shown)
        sections.append(
            render_text.section(f"Overdue {name.title()}", listed, left_out=len(rows) - len(shown))
        )
    total = sum(map(len, due.values()))
    return Answer(f"{count_of(total, 'row')} due for review.", data, render_text.joined(*sections))
