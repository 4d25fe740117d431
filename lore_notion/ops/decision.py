"""Recording, listing and superseding decisions."""

from dataclasses import dataclass, replace
from typing import TypedDict

from lore_notion.model.bodies import current_start
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.keys import decode_prose
from lore_notion.model.registry import BODY
from lore_notion.model.text import count_of
from lore_notion.model.time import DAY_S, utc_date
from lore_notion.model.values import Values
from lore_notion.ops import inputs, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.inputs import (
    AN_ID,
    ANOTHER_ID,
    AuthorInput,
    MetadataInput,
    PagingInput,
    PlacementInput,
    ProjectInput,
    passed_values,
)
from lore_notion.ops.json_types import (
    RESULT_BASE,
    BriefJson,
    MemoryJson,
    MemorySummaryJson,
    PlacementJson,
)
from lore_notion.ops.memory_read import GetResult, read_in_full
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.ops.query import next_page_hint, page_of
from lore_notion.ops.render_text import title_and_id
from lore_notion.vault import citations, memories
from lore_notion.vault.asking import current_decisions
from lore_notion.vault.curation import awaits_review, curated, refuse_retiring
from lore_notion.vault.facts import add_automatic
from lore_notion.vault.projects import project_in_view
from lore_notion.vault.proposed_edits import show_change
from lore_notion.vault.read_only import refuse_read_only
from lore_notion.vault.session import Session
from lore_notion.vault.succession import (
    DECIDED_BY,
    Superseded,
    check_supersession,
    replacing,
    supersede,
)
from lore_notion.vault.visibility import RecallOptions, recallable

_REVIEW_AFTER_DAYS = 90
_STATUSES = [status for status in inputs.STATUSES if status != "informational"]


class MovedFactsJson(TypedDict):
    """How many decided_by facts moved from an old decision to the new one."""

    oldDecisionId: str
    invalidated: int
    created: int


class SupersessionJson(TypedDict):
    superseded: list[BriefJson]
    supersedesFactIds: list[str]
    reachabilityUpdates: list[MovedFactsJson]


def _supersession_json(replaced: list[Superseded]) -> SupersessionJson:
    return {
        "superseded": [render_json.brief_json(each.old) for each in replaced],
        "supersedesFactIds": [each.fact.id for each in replaced if each.fact],
        "reachabilityUpdates": [
            {
                "oldDecisionId": each.old.id,
                "invalidated": len(each.invalidated),
                "created": len(each.created),
            }
            for each in replaced
        ],
    }


class DecisionResult(Result):
    """The decision after a write."""

    id: str
    url: str | None
    row: MemoryJson


@dataclass(frozen=True, kw_only=True)
class CreateDecisionInput(MetadataInput, PlacementInput, AuthorInput):
    decision: str = p.text("What was decided, in a line.", required=True, cli=p.POSITIONAL)
    rationale: str = p.text("Why.", required=True, from_file=True)
    status: str = p.text("Default: accepted.", "accepted", choices=_STATUSES)
    review_by: str | None = p.day("When to review it.")
    decided_at: str | None = p.day("Default: today.")
    supersedes_ids: list[str] | None = p.texts(
        "The decisions that it replaces.", cli="--supersedes"
    )
    affects: list[str] | None = p.texts("The entities that it governs.", between=(0, 100))
    alternatives: str | None = p.text("What else was considered.", longest=2_000)
    consequences: str | None = p.text("What follows from it.", longest=2_000)
    cites: list[str] | None = inputs.cites()


class CreateDecisionResult(DecisionResult, PlacementJson, SupersessionJson):
    decision: str  # its title
    affected: list[str]  # the entities' names
    decidedByFactIds: list[str]


@operation(
    "decision create",
    writes=True,
    example={
        "decision": "Use JWT for sessions",
        "rationale": "No shared store.",
        "affects": ["AuthService"],
    },
)
def create(session: Session, given: CreateDecisionInput) -> Answer[CreateDecisionResult]:
    """Record a decision, the entities that it governs, and the decisions that it replaces."""
    names = list(dict.fromkeys(decode_prose(name) for name in given.affects or ()))
    with session.writing():
        found = (
            session.require(reference, "decisions") for reference in given.supersedes_ids or ()
        )
        predecessors = list({old.key: old for old in found}.values())
        values = inputs.metadata_values(session, given) | inputs.author_values(session, given)
        values |= passed_values(
            {
                Field.TITLE: given.decision,
                BODY: given.rationale,
                Field.KIND: "decision",
                Field.SOURCE: "manual",
                Field.STATUS: given.status,
                Field.DECIDED_AT: given.decided_at or session.today,
                Field.REVIEW_BY: given.review_by,
                Field.ALTERNATIVES: given.alternatives,
                Field.CONSEQUENCES: given.consequences,
            }
        )
        values |= citations.cited_values(session, given.cites, values)
        values |= inputs.placement_values(session, given, values)
        row = session.writer.create("decisions", curated(session, values))
        facts = [add_automatic(session, row, (n, DECIDED_BY, row.id), "likely") for n in names]
        replaced = []
        if awaits_review(session, row):
            # Only link them for now. They are superseded when this decision is approved.
            for old in predecessors:
                check_supersession(session, row, old)
            links: Values = {Field.SUPERSEDES: [old.id for old in predecessors]}
            show_change(session, session.writer.update(row.id, links))
        else:
            for old in predecessors:
                refuse_retiring(session, old)
            replaced = [supersede(session, row, old) for old in predecessors]
        row = session.store.require(row.id)
    data: CreateDecisionResult = {
        "id": row.id,
        "decision": row.title,
        "url": render_json.url_of(row),
        **render_json.placement_json(session, row),
        **_supersession_json(replaced),
        "affected": names,
        "decidedByFactIds": [fact.id for fact in facts],
        "row": render_json.memory_json(session, row),
        **RESULT_BASE,
    }
    similar = [other for other in memories.nearest(session, row) if other.collection == "decisions"]
    text = render_text.joined(
        render_text.section(
            "Superseded", (render_text.memory_line(session, each.old) for each in replaced)
        ),
        render_text.section(
            "Similar decisions", (render_text.memory_line(session, other) for other in similar)
        ),
    )
    return Answer(f"Created decision: {title_and_id(row)}", data, text)


@dataclass(frozen=True, kw_only=True)
class ListDecisionsInput(ProjectInput, PagingInput):
    status: str | None = p.text("Only this status.", choices=inputs.STATUSES)
    review_before: str | None = p.day("Due for review by then.")
    limit: int = inputs.limit(20)


class ListDecisionsResult(Result):
    decisions: list[MemorySummaryJson]
    nextCursor: str | None


@operation("decision list", example={"status": "accepted"})
def list_decisions(session: Session, given: ListDecisionsInput) -> Answer[ListDecisionsResult]:
    """List the accepted and proposed decisions, or those of one status."""
    project = project_in_view(session, given.project_name)
    options = RecallOptions(kind="decision", status=given.status, review_before=given.review_before)
    wanted = recallable(session, project, options)
    if not given.status:
        wanted = replace(wanted, none_of={Field.STATUS: ("rejected", "superseded", "deprecated")})
    rows, cursor = page_of(session, wanted, given.limit, given.start_cursor)
    listed = [render_json.memory_summary_json(session, row) for row in rows]
    text = "\n".join(
        render_text.memory_line(session, row, synopsis=given.include_synopsis) for row in rows
    )
    headline = f"{count_of(len(rows), 'decision')}.{next_page_hint(cursor)}"
    return Answer(headline, {"decisions": listed, "nextCursor": cursor}, text)


@dataclass(frozen=True, kw_only=True)
class DecisionIdInput:
    decision_id: str = inputs.row_id("The decision's id or link.")


@operation("decision get", example={"decisionId": AN_ID})
def get(session: Session, given: DecisionIdInput) -> Answer[GetResult]:
    """Read a decision, with any current decisions that supersede it."""
    return read_in_full(session, session.require(given.decision_id, "decisions", archived=True))


@dataclass(frozen=True, kw_only=True)
class UpdateDecisionInput(DecisionIdInput, MetadataInput, PlacementInput):
    decision: str | None = p.text("What was decided, in a line.")
    rationale: str | None = p.text("Replaces the whole body.", from_file=True)
    status: str | None = p.text("Its status.", choices=[s for s in _STATUSES if s != "superseded"])
    decided_at: str | None = p.day("When it was decided.", clears=True)
    alternatives: str | None = p.text("What else was considered.", longest=2_000, clears=True)
    consequences: str | None = p.text("What follows from it.", longest=2_000, clears=True)
    cites: list[str] | None = inputs.cites()


@operation(
    "decision update", writes=True, mcp=False, example={"decisionId": AN_ID, "status": "deprecated"}
)
def update(session: Session, given: UpdateDecisionInput) -> Answer[DecisionResult]:
    """Correct a decision's record. When the decision itself changes, supersede it instead."""
    inputs.check_synopsis(session, given.synopsis)
    with session.writing():
        row = session.require(given.decision_id, "decisions")
        if (
            given.status
            and row.get(Field.STATUS) == "superseded"
            and (successors := replacing(session.cache, row))
        ):
            raise InvalidInput(
                f"The {row.label} is superseded by {title_and_id(successors[0])}.",
                hint="To go back to it, record a new decision that supersedes that one.",
            )
        patch = inputs.metadata_values(session, given, row)
        patch |= passed_values(
            {
                Field.TITLE: given.decision,
                BODY: given.rationale,
                Field.STATUS: given.status,
                Field.DECIDED_AT: given.decided_at,
                Field.ALTERNATIVES: given.alternatives,
                Field.CONSEQUENCES: given.consequences,
            }
        )
        patch |= citations.cited_values(session, given.cites, patch, row)
        patch |= inputs.placement_values(session, given, patch, row)
        if not patch:
            raise inputs.nothing_to_change()
        held, row = row, memories.update(session, row, patch)
    data: DecisionResult = {
        "id": row.id,
        "url": render_json.url_of(row),
        "row": render_json.memory_json(session, row),
    }
    done = "Updated decision" if row.key == held.key else "Proposed an edit"
    return Answer(f"{done}: {title_and_id(row)}", data)


@dataclass(frozen=True, kw_only=True)
class DecisionContextInput(ProjectInput):
    entity: str = p.text("A name or an alias.", required=True, cli=p.POSITIONAL)
    limit: int = inputs.limit(10)


class DecisionContextResult(Result):
    entity: str
    total: int
    decisions: list[MemoryJson]


@operation("decision context", example={"entity": "AuthService"})
def context(session: Session, given: DecisionContextInput) -> Answer[DecisionContextResult]:
    """List the decisions that govern an entity. Read them before you change it."""
    project = project_in_view(session, given.project_name)
    rows = current_decisions(session, given.entity.strip(), project)
    shown = rows[: given.limit]
    session.shown(shown)
    data: DecisionContextResult = {
        "entity": given.entity,
        "total": len(rows),
        "decisions": [render_json.memory_json(session, row) for row in shown],
    }
    text = "\n".join(
        render_text.memory_line(session, row, passage=current_start(row.body, 240)) for row in shown
    )
    headline = f"Governing {render_text.quoted(given.entity)}: {count_of(len(rows), 'decision')}"
    if len(shown) < len(rows):
        headline += f", of which {len(shown)} shown"
    return Answer(f"{headline}.", data, text)


@dataclass(frozen=True, kw_only=True)
class SupersedeDecisionInput:
    new_decision_id: str = inputs.row_id("The decision that applies from now on.")
    old_decision_id: str = inputs.row_id("The one that it replaces.")


class SupersedeDecisionResult(Result, SupersessionJson):
    id: str  # the new decision's


@operation(
    "decision supersede", writes=True, example={"newDecisionId": AN_ID, "oldDecisionId": ANOTHER_ID}
)
def supersede_decision(
    session: Session, given: SupersedeDecisionInput
) -> Answer[SupersedeDecisionResult]:
    """Replace one decision with another, which then governs its entities."""
    with session.writing():
        new = session.require(given.new_decision_id, "decisions")
        old = session.require(given.old_decision_id, "decisions")
        if awaits_review(session, new):
            raise InvalidInput(f"The {new.label} awaits review.", hint="Have it approved first.")
        refuse_retiring(session, old)
        replaced = supersede(session, new, old)
    data: SupersedeDecisionResult = {"id": new.id, **_supersession_json([replaced]), **RESULT_BASE}
    return Answer(f"Superseded {title_and_id(old)} with {title_and_id(new)}", data)


@dataclass(frozen=True, kw_only=True)
class ReviewDecisionInput(DecisionIdInput):
    review_by: str | None = p.day("Default: in 90 days.", clears=True)


class ReviewDecisionResult(Result, BriefJson):
    reviewBy: str | None


@operation("decision review", writes=True, example={"decisionId": AN_ID})
def review(session: Session, given: ReviewDecisionInput) -> Answer[ReviewDecisionResult]:
    """Record that a decision still applies, and set or clear its next review date."""
    due = given.review_by
    if due is None:
        due = utc_date(session.now + _REVIEW_AFTER_DAYS * DAY_S)
    with session.writing():
        row = session.require(given.decision_id, "decisions")
        refuse_read_only(row)
        dates: Values = {Field.REVIEW_BY: due, Field.VERIFIED_AT: session.today}
        row = session.writer.update(row.id, {**dates, **citations.renewed(session, row)})
    headline = f"Reviewed {title_and_id(row)}. Next review: {due or 'none'}."
    return Answer(headline, {"id": row.id, "title": row.title, "reviewBy": due or None})
