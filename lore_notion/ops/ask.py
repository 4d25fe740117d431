"""Asking what the facts say, about an entity or in answer to a question."""

from dataclasses import dataclass
from typing import TypedDict

from lore_notion.model.text import one_line
from lore_notion.ops import inputs, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.inputs import ProjectInput
from lore_notion.ops.json_types import (
    BriefJson,
    EntityJson,
    FactJson,
    MemorySummaryJson,
    ProjectJson,
)
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.vault import asking
from lore_notion.vault.entities import entities_called
from lore_notion.vault.projects import project_in_view
from lore_notion.vault.questions import Step, follow_facts, read_question
from lore_notion.vault.session import Session


@dataclass(frozen=True, kw_only=True)
class AskInput(ProjectInput):
    entity: str = p.text("A name, an alias or a question.", required=True, cli=p.POSITIONAL)
    depth: int = p.integer("How many facts away to go. Default: 1.", 1, between=(1, 5))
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


class StepJson(TypedDict):
    depth: int  # 1 for a fact about something that was asked about
    start: str  # the thing that it was reached from
    fact: FactJson
    source: BriefJson | None  # the memory that the fact comes from


class AskResult(Result):
    entity: str
    names: list[str]  # the things that it was taken to be about
    answers: list[FactJson]  # for a question: the facts that have most of its words
    steps: list[StepJson]  # every fact that is shown, with how it was reached
    resolvedEntity: EntityJson | None
    project: ProjectJson | None
    isCatchAllFallback: bool  # the project was chosen because no other covers the directory
    facts: FactGroupsJson
    tasks: list[MemorySummaryJson]
    counts: AskCountsJson


@operation("query ask", "ask", example={"entity": "AuthService"})
def ask(session: Session, given: AskInput) -> Answer[AskResult]:
    """Show the facts and tasks that bear on an entity or a question."""
    project = project_in_view(session, given.project_name)
    name = given.entity.strip()
    reading = read_question(session, name, project)
    steps, known = follow_facts(
        session,
        reading.names,
        project,
        given.depth,
        as_of=given.as_of,
        history=given.include_history,
    )
    # An answer must be among the facts that the other options let through.
    reached = {step.fact.key: step for step in steps}
    answers = [fact for fact in reading.answers if fact.key in reached]
    if not known.entity and (several := entities_called(session, name)):
        titles = ", ".join(render_text.quoted(row.title) for row in several)
        session.warn(f"That is an alias of several entities: {titles}. Ask about one of them.")
    governance, structure, tasks = (
        sorted(rows, key=lambda row: row not in answers)[: given.limit]
        for rows in (known.governance, known.structure, known.tasks)
    )
    groups = {
        "Answer": answers,
        "Governance": [fact for fact in known.governance if fact not in answers],
        "Structure": [fact for fact in known.structure if fact not in answers],
    }
    for depth in range(2, given.depth + 1):
        groups[f"{depth} steps away"] = [step.fact for step in steps if step.depth == depth]
    shown = [fact for facts in groups.values() for fact in facts[: given.limit]]
    session.shown([*shown, *tasks])
    about = render_json.project_json(project.rows[0]) if project and project.rows else None
    data: AskResult = {
        "entity": given.entity,
        "names": reading.names,
        "answers": [render_json.fact_json(session, fact) for fact in answers[: given.limit]],
        "steps": [_step_json(session, reached[fact.key]) for fact in shown],
        "resolvedEntity": render_json.entity_json(known.entity) if known.entity else None,
        "project": about,
        "isCatchAllFallback": bool(project and project.is_catch_all),
        "facts": {
            "governance": [render_json.fact_json(session, fact) for fact in governance],
            "structure": [render_json.fact_json(session, fact) for fact in structure],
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
    names = [known.entity.title if known.entity else reading.names[0], *reading.names[1:]]
    subject = " and ".join(map(render_text.quoted, names))
    if given.as_of:
        subject += f" as of {given.as_of}"
    if not (shown or tasks):
        advice = " A search also covers memories and documents." if " " in name else ""
        return Answer(f"Nothing is known about {subject}.{advice}", data)
    sections = [
        render_text.section(
            heading,
            (render_text.fact_line(session, fact, source=True) for fact in facts[: given.limit]),
            left_out=len(facts) - given.limit,
        )
        for heading, facts in groups.items()
    ]
    sections.append(render_text.rows_section(session, "Tasks", known.tasks, given.limit))
    if about and given.include_context:
        sections.insert(0, one_line(f"Project: {about['name']}. {about['description']}", 300))
    return Answer(f"About {subject}:", data, render_text.joined(*sections))


def _step_json(session: Session, step: Step) -> StepJson:
    source = asking.source_of(session, step.fact)
    return {
        "depth": step.depth,
        "start": step.start,
        "fact": render_json.fact_json(session, step.fact),
        "source": render_json.brief_json(source) if source else None,
    }
