"""Procedures."""

import math
from dataclasses import dataclass
from typing import Any

from lore_notion.model.fields import Field
from lore_notion.model.keys import decode_prose
from lore_notion.model.text import count_of, one_line
from lore_notion.ops import inputs, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.inputs import AN_ID, ANOTHER_ID, InProject, Writes
from lore_notion.ops.operation import Answer, operation
from lore_notion.vault import procedures
from lore_notion.vault.projects import needed_project, projects_to_write
from lore_notion.vault.session import Session
from lore_notion.vault.tasks import STATE


@dataclass(frozen=True, kw_only=True)
class Scan(InProject):
    limit: int = inputs.limit(25)
    min_score: float = p.number("The least score.", 0, between=(0, math.inf))


@operation("procedure scan-candidates", "procedures scan", example={"projectName": "Billing"})
def scan(session: Session, given: Scan) -> Answer[Any]:
    """Find groups of incidents, postmortems, runbooks and done tasks that share an entity."""
    found = procedures.candidates(session, needed_project(session, given.project_name))
    shown = [each for each in found if each.score >= given.min_score][: given.limit]
    listed = [
        {
            "entity": each.entity,
            "clusterKey": each.key,
            "suggestedTopicKey": f"procedure/{each.key}",
            "score": each.score,
            "kindDiversity": each.kinds,
            "sources": [
                {
                    "memoryId": row.id,
                    "kind": row.kind,
                    "taskState": row.get(STATE) if row.collection == "tasks" else None,
                    "title": row.title,
                    "createdAt": row.created_at,
                }
                for row in each.sources
            ],
        }
        for each in shown
    ]
    text = render_text.joined(
        *(
            render_text.section(
                f"{one_line(each.entity, 100)} (procedure/{each.key}, score {each.score})",
                (render_text.memory_line(session, row, synopsis=False) for row in each.sources),
            )
            for each in shown
        )
    )
    return Answer(f"{count_of(len(shown), 'candidate')}.", {"candidates": listed}, text)


def _items(help: str, flag: str, fewest: int = 0) -> list[str]:
    how = {"required": bool(fewest), "between": (fewest, 50), "longest": 500}
    items: list[str] = p.texts(help, (), cli=flag, repeated=True, **how)
    return items


@dataclass(frozen=True, kw_only=True)
class Propose(InProject, Writes):
    title: str = p.text("What it achieves.", required=True, longest=200)
    steps: list[str] = _items("In order.", "--step", 1)
    source_memory_ids: list[str] = _items("Two or more episodes that support it.", "--source", 2)
    entity: str = p.text("What it is about.", "", longest=200)
    activation_conditions: list[str] = _items("When it applies.", "--activation")
    failure_modes: list[str] = _items("What can go wrong.", "--failure-mode")
    notes: str = p.text("Anything else.", "", longest=8_000)
    supersedes_ids: list[str] = _items("Procedures or runbooks that it replaces.", "--supersedes")
    topic_key: str | None = p.text("Default: procedure/<entity>.", longest=120)


@operation(
    "procedure propose",
    "procedures propose",
    writes=True,
    example={
        "title": "Drain a stuck queue",
        "steps": ["Pause it"],
        "sourceMemoryIds": [AN_ID, ANOTHER_ID],
    },
)
def propose(session: Session, given: Propose) -> Answer[Any]:
    """Propose a procedure for review. It needs a project and two sources."""
    draft = procedures.Draft(
        title=decode_prose(given.title).strip(),
        entity=decode_prose(given.entity).strip(),
        steps=given.steps,
        conditions=given.activation_conditions,
        failure_modes=given.failure_modes,
        notes=given.notes,
        source_ids=given.source_memory_ids,
        predecessor_ids=given.supersedes_ids,
        topic_key=given.topic_key,
    )
    with session.writing():
        needed_project(session, given.project_name)
        projects = projects_to_write(session, given.project_name)
        by = inputs.attributed(session, inputs.Attributed())
        row, new = procedures.propose(session, draft, projects, by)
    steps = [
        f"{'Proposed procedure' if new else 'Reused the proposed procedure'}: "
        f"{render_text.named(row)}",
        f"To approve it: lore inbox approve {row.id}",
        *(
            f'Then: lore procedures deprecate {old} --reason "Superseded by {row.id}"'
            for old in row.members(Field.SUPERSEDES)
        ),
    ]
    data = render_json.brief_json(row) | {
        "reused": not new,
        "memory": render_json.memory_json(session, row),
    }
    return Answer("\n".join(steps), data)


@dataclass(frozen=True, kw_only=True)
class Deprecate(Writes):
    memory_id: str = inputs.row_id("The procedure's id or link.")
    reason: str | None = p.text("Why.", longest=500)


@operation("procedure deprecate", "procedures deprecate", writes=True, example={"memoryId": AN_ID})
def deprecate(session: Session, given: Deprecate) -> Answer[Any]:
    """Take an accepted procedure out of recall."""
    with session.writing():
        row = session.require(given.memory_id, "memories")
        procedures.deprecate(session, row, given.reason)
    said = "Already deprecated" if row.get(Field.STATUS) == "deprecated" else "Deprecated"
    return Answer(
        f"{said}: {render_text.named(row)}", render_json.brief_json(row) | {"status": "deprecated"}
    )
