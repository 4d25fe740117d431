"""Procedures: reviewed steps for a recurring job, drawn from earlier memories."""

import math
from dataclasses import dataclass
from typing import TypedDict

from lore_notion.model.fields import Field
from lore_notion.model.keys import decode_prose
from lore_notion.model.text import count_of, one_line
from lore_notion.ops import inputs, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.inputs import AN_ID, ANOTHER_ID, AuthorInput, ProjectInput, Writes
from lore_notion.ops.json_types import BriefJson, MemoryJson
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.ops.render_text import title_and_id
from lore_notion.vault import procedures
from lore_notion.vault.projects import needed_project, projects_to_write
from lore_notion.vault.session import Session


@dataclass(frozen=True, kw_only=True)
class ScanCandidatesInput(ProjectInput):
    limit: int = inputs.limit(25)
    min_score: float = p.number("The lowest score to list.", 0, between=(0, math.inf))


class CandidateSourceJson(TypedDict):
    memoryId: str
    kind: str
    taskState: str | None
    title: str
    createdAt: str


class CandidateJson(TypedDict):
    entity: str
    clusterKey: str
    suggestedTopicKey: str
    score: float
    kindDiversity: int  # how many kinds its sources have
    sources: list[CandidateSourceJson]


class ScanCandidatesResult(Result):
    candidates: list[CandidateJson]


@operation("procedure scan-candidates", "procedures scan", example={"projectName": "Billing"})
def scan(session: Session, given: ScanCandidatesInput) -> Answer[ScanCandidatesResult]:
    """Find groups of incidents, postmortems, runbooks and done tasks that share an entity."""
    found = procedures.candidates(session, needed_project(session, given.project_name))
    shown = [each for each in found if each.score >= given.min_score][: given.limit]
    text = render_text.joined(
        *(
            render_text.section(
                f"{one_line(each.entity, 100)} (procedure/{each.key}, score {each.score})",
                (render_text.memory_line(session, row, synopsis=False) for row in each.sources),
            )
            for each in shown
        )
    )
    data: ScanCandidatesResult = {"candidates": [_candidate_json(each) for each in shown]}
    return Answer(f"{count_of(len(shown), 'candidate')}.", data, text)


def _candidate_json(candidate: procedures.Candidate) -> CandidateJson:
    return {
        "entity": candidate.entity,
        "clusterKey": candidate.key,
        "suggestedTopicKey": f"procedure/{candidate.key}",
        "score": candidate.score,
        "kindDiversity": candidate.kinds,
        "sources": [
            {
                "memoryId": row.id,
                "kind": row.kind,
                "taskState": render_json.task_state(row),
                "title": row.title,
                "createdAt": row.created_at,
            }
            for row in candidate.sources
        ],
    }


def _repeated(help: str, flag: str, fewest: int = 0) -> list[str]:
    """A list parameter whose flag is given once for each item."""
    limits = {"required": bool(fewest), "between": (fewest, 50), "longest": 500}
    items: list[str] = p.texts(help, (), cli=flag, repeated=True, **limits)
    return items


@dataclass(frozen=True, kw_only=True)
class ProposeInput(ProjectInput, Writes):
    title: str = p.text("What it achieves.", required=True, longest=200)
    steps: list[str] = _repeated("In order.", "--step", 1)
    source_memory_ids: list[str] = _repeated("Two or more memories that support it.", "--source", 2)
    entity: str = p.text("What it is about.", "", longest=200)
    activation_conditions: list[str] = _repeated("When it applies.", "--activation")
    failure_modes: list[str] = _repeated("What can go wrong.", "--failure-mode")
    notes: str = p.text("Anything else.", "", longest=8_000)
    supersedes_ids: list[str] = _repeated(
        "Procedures or runbooks that it replaces.", "--supersedes"
    )
    topic_key: str | None = p.text("Default: procedure/<entity>.", longest=120)


class ProposeResult(Result, BriefJson):
    reused: bool  # it had been proposed already
    memory: MemoryJson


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
def propose(session: Session, given: ProposeInput) -> Answer[ProposeResult]:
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
        author = inputs.author_values(session, AuthorInput())
        row, is_new = procedures.propose(session, draft, projects, author)
    done = "Proposed procedure" if is_new else "Reused the proposed procedure"
    lines = [
        f"{done}: {title_and_id(row)}",
        f"To approve it: lore inbox approve {row.id}",
        *(
            f'Then: lore procedures deprecate {old} --reason "Superseded by {row.id}"'
            for old in row.members(Field.SUPERSEDES)
        ),
    ]
    data: ProposeResult = {
        "id": row.id,
        "title": row.title,
        "reused": not is_new,
        "memory": render_json.memory_json(session, row),
    }
    return Answer("\n".join(lines), data)


@dataclass(frozen=True, kw_only=True)
class DeprecateInput(Writes):
    memory_id: str = inputs.row_id("The procedure's id or link.")
    reason: str | None = p.text("Why.", longest=500)


class DeprecateResult(Result, BriefJson):
    status: str


@operation("procedure deprecate", "procedures deprecate", writes=True, example={"memoryId": AN_ID})
def deprecate(session: Session, given: DeprecateInput) -> Answer[DeprecateResult]:
    """Stop recalling an accepted procedure."""
    with session.writing():
        row = session.require(given.memory_id, "memories")
        procedures.deprecate(session, row, given.reason)
    done = "Already deprecated" if row.get(Field.STATUS) == "deprecated" else "Deprecated"
    data: DeprecateResult = {"id": row.id, "title": row.title, "status": "deprecated"}
    return Answer(f"{done}: {title_and_id(row)}", data)
