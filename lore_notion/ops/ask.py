"""Asking what the vault knows about one entity."""

from dataclasses import dataclass
from typing import TypedDict

from lore_notion.model.text import one_line
from lore_notion.ops import inputs, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.inputs import ProjectInput
from lore_notion.ops.json_types import EntityJson, FactJson, MemorySummaryJson, ProjectJson
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.vault import asking
from lore_notion.vault.entities import entities_called
from lore_notion.vault.projects import project_in_view
from lore_notion.vault.session import Session


@dataclass(frozen=True, kw_only=True)
class AskInput(ProjectInput):
    entity: str = p.text("A name or an alias.", required=True, cli=p.POSITIONAL)
    limit: int = inputs.limit(5)
    as_of: str | None = p.day("What was known on that day.")
    include_history: bool = p.flag("Include invalidated facts.", cli="--history")
    include_context: bool = p.flag("Describe the project.", True, cli="--context")


class FactGroupsJson(TypedDict):
    governance: list[FactJson]  # facts that link to decisions
    structure: list[FactJson]  # the others


class AskCountsJson(TypedDict):
    """How many there are, and how many of those are visible under the limit."""

    governance: int
    structure: int
    tasks: int
    visibleGovernance: int
    visibleStructure: int
    visibleTasks: int


class AskResult(Result):
    entity: str
    resolvedEntity: EntityJson | None
    project: ProjectJson | None
    isCatchAllFallback: bool  # the project was chosen because no other covers the directory
    facts: FactGroupsJson
    tasks: list[MemorySummaryJson]
    counts: AskCountsJson


@operation("query ask", "ask", example={"entity": "AuthService"})
def ask(session: Session, given: AskInput) -> Answer[AskResult]:
    """Show the facts and tasks about an entity, under any of its aliases."""
    project = project_in_view(session, given.project_name)
    name = given.entity.strip()
    known = asking.ask(session, name, project, as_of=given.as_of, history=given.include_history)
    if not known.entity and (several := entities_called(session, name)):
        names = ", ".join(render_text.quoted(row.title) for row in several)
        session.warn(f"That is an alias of several entities: {names}. Ask about one of them.")
    groups = {"Governance": known.governance, "Structure": known.structure, "Tasks": known.tasks}
    governance, structure, tasks = (rows[: given.limit] for rows in groups.values())
    session.shown([*governance, *structure, *tasks])
    about = render_json.project_json(project.rows[0]) if project and project.rows else None
    data: AskResult = {
        "entity": given.entity,
        "resolvedEntity": render_json.entity_json(known.entity) if known.entity else None,
        "project": about,
        "isCatchAllFallback": bool(project and project.is_catch_all),
        "facts": {
            "governance": [render_json.fact_json(fact) for fact in governance],
            "structure": [render_json.fact_json(fact) for fact in structure],
        },
        "tasks": [render_json.memory_summary_json(session, task) for task in tasks],
        "counts": {
            "governance": len(known.governance),
            "structure": len(known.structure),
            "tasks": len(known.tasks),
            "visibleGovernance": len(governance),
            "visibleStructure": len(structure),
            "visibleTasks": len(tasks),
        },
    }
    subject = render_text.quoted(known.entity.title if known.entity else name)
    if given.as_of:
        subject += f" as of {given.as_of}"
    if not any(groups.values()):
        return Answer(f"Nothing is known about {subject}.", data)
    sections = [
        render_text.rows_section(session, heading, rows, given.limit)
        for heading, rows in groups.items()
    ]
    if about and given.include_context:
        sections.insert(0, one_line(f"Project: {about['name']}. {about['description']}", 300))
    return Answer(f"About {subject}:", data, render_text.joined(*sections))
