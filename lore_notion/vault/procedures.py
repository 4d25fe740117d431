"""Procedures: reviewed steps, drawn from incidents, postmortems, runbooks and done tasks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from lore_notion.model import keys
from lore_notion.model.bodies import deprecation_block
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.registry import BODY
from lore_notion.model.row import Row
from lore_notion.model.text import one_line
from lore_notion.model.words import query_terms
from lore_notion.vault.curation import refuse_retiring
from lore_notion.vault.mentions import names_in
from lore_notion.vault.projects import Project, project_set
from lore_notion.vault.read_only import refuse_read_only
from lore_notion.vault.revisions import checked_key, rows_keyed
from lore_notion.vault.session import MEMORY_LIKE, Session
from lore_notion.vault.tasks import STATE, days_since, entity_of
from lore_notion.vault.visibility import INACTIVE, is_for_reader, visible

_SOURCE_KINDS = ("incident", "postmortem", "runbook")
_FEWEST_SOURCES = 2
_SOURCES_SCORED = 10
_HALF_LIFE_DAYS = 90


@dataclass(frozen=True, slots=True)
class Candidate:
    entity: str
    key: str
    score: float
    kinds: int
    sources: list[Row]


@dataclass(frozen=True, kw_only=True)
class Draft:
    title: str
    entity: str
    steps: Sequence[str]
    conditions: Sequence[str]
    failure_modes: Sequence[str]
    notes: str
    source_ids: Sequence[str]
    predecessor_ids: Sequence[str]
    topic_key: str | None


def candidates(session: Session, project: Project) -> list[Candidate]:
    find = session.cache.listings.find
    episodes = replace(
        visible(session, project, "memories"),
        any_of={Field.KIND: _SOURCE_KINDS},
        none_of={Field.STATUS: INACTIVE},
    )
    closed = replace(visible(session, project, "tasks"), any_of={STATE: ["done"]})
    named = [(name, row) for row in find(episodes) for name in _subjects(session, row)]
    groups: dict[str, tuple[str, dict[int, Row]]] = {}
    for name, row in [*named, *((entity_of(task), task) for task in find(closed))]:
        if slug := keys.slug(name, 48):
            groups.setdefault(slug, (name, {}))[1][row.key] = row
    found = [
        _scored(session, name, slug, list(rows.values()))
        for slug, (name, rows) in groups.items()
        if len(rows) >= _FEWEST_SOURCES
    ]
    return sorted(found, key=lambda candidate: (-candidate.score, candidate.key))


def propose(
    session: Session, draft: Draft, project_ids: list[str], by: dict[str, str]
) -> tuple[Row, bool]:
    """The procedure, and whether it is new. `by` holds its Author and Agent."""
    key = draft.topic_key or keys.procedure_key(draft.entity, draft.title)
    checked_key(key, "procedure")
    ours = project_set(session, project_ids)
    sources = _sources(session, draft.source_ids, ours)
    predecessors = [session.require(reference, "memories") for reference in draft.predecessor_ids]
    if wrong_kind := next(
        (r for r in predecessors if r.get(Field.KIND) not in ("procedure", "runbook")), None
    ):
        raise InvalidInput(
            f"The {wrong_kind.label} is a {wrong_kind.get(Field.KIND)}.",
            hint="Supersede a procedure or a runbook.",
        )
    for row in rows_keyed(session, key):
        if project_set(session, row.members(Field.PROJECT)) != ours:
            continue
        if (row.get(Field.KIND), row.get(Field.STATUS)) == ("procedure", "proposed"):
            return row, False
        raise InvalidInput(
            f"The key {key} belongs to the {row.label}, which is {row.get(Field.STATUS)}.",
            hint=f"Give another topic key, such as {key}-v2, and supersede that one.",
        )
    entity = draft.entity or draft.title
    terms = [term for text in draft.conditions for term in query_terms(text) if len(term) >= 3]
    values = {
        Field.TITLE: draft.title,
        Field.KIND: "procedure",
        Field.STATUS: "proposed",
        Field.SOURCE: "manual",
        Field.PROJECT: project_ids,
        Field.TOPIC_KEY: key,
        Field.KEYWORDS: " ".join(dict.fromkeys([*draft.entity.split(), *terms]))[:2_000],
        Field.SYNOPSIS: f'Reusable procedure for "{entity}"; {len(draft.steps)} steps.',
        Field.SUPERSEDES: [row.id for row in predecessors],
        BODY: _body(draft, sources),
    }
    return session.writer.create("memories", values | by), True


def deprecate(session: Session, row: Row, reason: str | None) -> Row:
    status = row.get(Field.STATUS)
    if row.get(Field.KIND) not in ("procedure", "runbook"):
        raise InvalidInput(
            f"The {row.label} is not a procedure.", hint="Update its status instead."
        )
    if status == "deprecated":
        return row
    if status not in ("accepted", "informational"):
        hint = (
            "Use `lore inbox reject`." if status == "proposed" else "It is out of recall already."
        )
        raise InvalidInput(f"The {row.label} is {status}, so cannot be deprecated.", hint=hint)
    refuse_read_only(row)
    refuse_retiring(session, row)
    row = session.writer.update(row.id, {Field.STATUS: "deprecated"})
    return (
        session.writer.append(row.id, deprecation_block(session.today, reason)) if reason else row
    )


def _subjects(session: Session, row: Row) -> list[str]:
    return [*filter(None, [row.text(Field.ENTITY)]), *names_in(session, row)]


def _scored(session: Session, name: str, slug: str, rows: list[Row]) -> Candidate:
    rows = sorted(rows, key=lambda row: row.created_at, reverse=True)[:_SOURCES_SCORED]
    kinds = len(
        {row.collection if row.collection == "tasks" else row.get(Field.KIND) for row in rows}
    )
    ages = [max(0, days_since(row.created_at, session.today)) for row in rows]
    freshness = sum(0.5 ** (age / _HALF_LIFE_DAYS) for age in ages) / len(ages)
    score = math.log2(1 + len(rows)) + 0.5 * (kinds - 1) + freshness
    return Candidate(name, slug, round(score, 3), kinds, rows)


def _sources(session: Session, references: Sequence[str], projects: set[str]) -> list[Row]:
    rows = {row.key: row for row in (session.require(r, *MEMORY_LIKE) for r in references)}
    if len(rows) < _FEWEST_SOURCES:
        raise InvalidInput("A procedure needs two different sources.", hint="Give another.")
    for row in rows.values():
        theirs = project_set(session, row.members(Field.PROJECT))
        if not is_for_reader(session, row) or (theirs and not theirs & projects):
            raise InvalidInput(
                f"The {row.label} is outside this project or scope.", hint="Give another source."
            )
    return list(rows.values())


def _body(draft: Draft, sources: list[Row]) -> str:
    def listed(heading: str, items: Sequence[str], *, numbered: bool = False) -> str:
        marks = (f"{n}." if numbered else "-" for n in range(1, len(items) + 1))
        lines = [f"{mark} {one_line(item)}" for mark, item in zip(marks, items, strict=True)]
        return "\n".join([f"## {heading}", *lines]) if items else ""

    sections = [
        listed("Activation Conditions", draft.conditions or ["(none specified)"]),
        listed("Steps", draft.steps, numbered=True),
        listed("Known Failure Modes", draft.failure_modes),
        f"## Notes\n\n{draft.notes}" if draft.notes.strip() else "",
        listed("Sources", [row.id for row in sources]),
    ]
    return "\n\n".join(filter(None, sections))
