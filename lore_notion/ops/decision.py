"""Decisions."""

from dataclasses import dataclass, replace
from typing import Any

from lore_notion.model.bodies import current_start
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.keys import decode_prose
from lore_notion.model.text import count_of
from lore_notion.model.time import DAY_S, utc_date
from lore_notion.ops import inputs, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.inputs import (
    AN_ID,
    ANOTHER_ID,
    Attributed,
    Described,
    InProject,
    Paged,
    Placed,
    cells,
)
from lore_notion.ops.memory_read import whole
from lore_notion.ops.operation import Answer, operation
from lore_notion.ops.query import more, page_of
from lore_notion.vault import memories
from lore_notion.vault.asking import current_decisions
from lore_notion.vault.curation import awaits_review, curated
from lore_notion.vault.facts import add_automatic
from lore_notion.vault.pins import refuse_read_only
from lore_notion.vault.projects import project_in_view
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


@dataclass(frozen=True, kw_only=True)
class Create(Described, Placed, Attributed):
    decision: str = p.text("What was decided, in a line.", required=True, cli=p.POSITIONAL)
    rationale: str = p.text("Why.", required=True, from_file=True)
    status: str = p.text("Default: accepted.", "accepted", choices=_STATUSES)
    review_by: str | None = p.day("When to look at it again.")
    decided_at: str | None = p.day("Default: today.")
    supersedes_ids: list[str] | None = p.texts(
        "The decisions that it replaces.", cli="--supersedes"
    )
    affects: list[str] | None = p.texts("The entities that it governs.", between=(0, 100))
    alternatives: str | None = p.text("What else was considered.", longest=2_000)
    consequences: str | None = p.text("What follows from it.", longest=2_000)


@operation(
    "decision create",
    writes=True,
    example={
        "decision": "Use JWT for sessions",
        "rationale": "No shared store.",
        "affects": ["AuthService"],
    },
)
def create(session: Session, given: Create) -> Answer[Any]:
    """Record a decision, the entities that it governs, and the decisions that it replaces."""
    names = list(dict.fromkeys(decode_prose(name) for name in given.affects or ()))
    with session.writing():
        found = (
            session.require(reference, "decisions") for reference in given.supersedes_ids or ()
        )
        olds = list({old.key: old for old in found}.values())
        values = inputs.described(session, given) | inputs.attributed(session, given)
        values |= cells(
            Title=given.decision,
            body=given.rationale,
            Kind="decision",
            Source="manual",
            Status=given.status,
            Decided_At=given.decided_at or session.today,
            Review_By=given.review_by,
            Alternatives=given.alternatives,
            Consequences=given.consequences,
        )
        values |= inputs.placed(session, given, values)
        row = session.writer.create("decisions", curated(session, values))
        governed = [add_automatic(session, row, (n, DECIDED_BY, row.id), "likely") for n in names]
        if awaits_review(row):  # approving it supersedes them
            for old in olds:
                check_supersession(session, row, old)
            session.writer.update(row.id, {Field.SUPERSEDES: [old.id for old in olds]})
            olds = []
        replaced = [supersede(session, row, old) for old in olds]
        row = session.store.require(row.id)
    data = {"id": row.id, "decision": row.title, "url": render_json.url_of(row)}
    said = data | render_json.place_json(session, row) | _replacements(replaced)
    said |= {"affected": names, "decidedByFactIds": [fact.id for fact in governed]}
    near = [other for other in memories.nearest(session, row) if other.collection == "decisions"]
    text = render_text.joined(
        render_text.section(
            "Superseded", (render_text.memory_line(session, each.old) for each in replaced)
        ),
        render_text.section(
            "Similar decisions", (render_text.memory_line(session, other) for other in near)
        ),
    )
    data_row = {"row": render_json.memory_json(session, row)}
    return Answer(f"Created decision: {render_text.named(row)}", said | data_row, text)


def _replacements(replaced: list[Superseded]) -> render_json.Json:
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


@dataclass(frozen=True, kw_only=True)
class Listing(InProject, Paged):
    status: str | None = p.text("Only this status.", choices=inputs.STATUSES)
    review_before: str | None = p.day("Due for review by then.")
    limit: int = inputs.limit(20)


@operation("decision list", example={"status": "accepted"})
def list_decisions(session: Session, given: Listing) -> Answer[Any]:
    """List the decisions in force or under discussion, or those of one status."""
    project = project_in_view(session, given.project_name)
    options = RecallOptions(kind="decision", status=given.status, review_before=given.review_before)
    wanted = recallable(session, project, options)
    if not given.status:
        wanted = replace(wanted, none_of={Field.STATUS: ("rejected", "superseded", "deprecated")})
    rows, cursor = page_of(session, wanted, given.limit, given.start_cursor)
    listed = [render_json.memory_json(session, row, content=False) for row in rows]
    text = "\n".join(
        render_text.memory_line(session, row, synopsis=given.include_synopsis) for row in rows
    )
    headline = f"{count_of(len(rows), 'decision')}.{more(cursor)}"
    return Answer(headline, {"decisions": listed, "nextCursor": cursor}, text)


@dataclass(frozen=True, kw_only=True)
class One:
    decision_id: str = inputs.row_id("The decision's id or link.")


@operation("decision get", example={"decisionId": AN_ID})
def get(session: Session, given: One) -> Answer[Any]:
    """Read a decision, with every successor that is in force today."""
    return whole(session, session.require(given.decision_id, "decisions", archived=True))


@dataclass(frozen=True, kw_only=True)
class Update(One, Described, Placed):
    decision: str | None = p.text("What was decided, in a line.")
    rationale: str | None = p.text("Replaces the whole body.", from_file=True)
    status: str | None = p.text("Its status.", choices=[s for s in _STATUSES if s != "superseded"])
    decided_at: str | None = p.day("When it was decided.", clears=True)
    alternatives: str | None = p.text("What else was considered.", longest=2_000, clears=True)
    consequences: str | None = p.text("What follows from it.", longest=2_000, clears=True)


@operation(
    "decision update", writes=True, mcp=False, example={"decisionId": AN_ID, "status": "deprecated"}
)
def update(session: Session, given: Update) -> Answer[Any]:
    """Correct a decision's record. When the decision itself changes, supersede it instead."""
    inputs.check_synopsis(session, given.synopsis)
    with session.writing():
        row = session.require(given.decision_id, "decisions")
        if (
            given.status
            and row.get(Field.STATUS) == "superseded"
            and (later := replacing(session.cache, row))
        ):
            raise InvalidInput(
                f"The {row.label} is superseded by {render_text.named(later[0])}.",
                hint="To go back to it, record a new decision that supersedes that one.",
            )
        patch = inputs.described(session, given, row) | cells(
            Title=given.decision,
            body=given.rationale,
            Status=given.status,
            Decided_At=given.decided_at,
            Alternatives=given.alternatives,
            Consequences=given.consequences,
        )
        if not (patch := patch | inputs.placed(session, given, patch, row)):
            raise InvalidInput("There is nothing to change.", hint="Pass at least one field.")
        row = memories.update(session, row, patch)
    data = {
        "id": row.id,
        "url": render_json.url_of(row),
        "row": render_json.memory_json(session, row),
    }
    return Answer(f"Updated decision: {render_text.named(row)}", data)


@dataclass(frozen=True, kw_only=True)
class Context(InProject):
    entity: str = p.text("A name or an alias.", required=True, cli=p.POSITIONAL)
    limit: int = inputs.limit(10)


@operation("decision context", example={"entity": "AuthService"})
def context(session: Session, given: Context) -> Answer[Any]:
    """List the decisions that govern an entity. Ask before you change it."""
    rows = current_decisions(
        session, given.entity.strip(), project_in_view(session, given.project_name)
    )
    shown = rows[: given.limit]
    session.shown(shown)
    listed = [render_json.memory_json(session, row) for row in shown]
    data = {"entity": given.entity, "total": len(rows), "decisions": listed}
    text = "\n".join(
        render_text.memory_line(session, row, passage=current_start(row.body, 240)) for row in shown
    )
    headline = f"Governing {render_text.quoted(given.entity)}: {count_of(len(rows), 'decision')}"
    return Answer(
        headline + (f", of which {len(shown)} shown." if rows != shown else "."), data, text
    )


@dataclass(frozen=True, kw_only=True)
class Supersede:
    new_decision_id: str = inputs.row_id("The decision that holds from now on.")
    old_decision_id: str = inputs.row_id("The one that it replaces.")


@operation(
    "decision supersede", writes=True, example={"newDecisionId": AN_ID, "oldDecisionId": ANOTHER_ID}
)
def supersede_decision(session: Session, given: Supersede) -> Answer[Any]:
    """Replace one decision with another, which takes over its entities."""
    with session.writing():
        new, old = (
            session.require(i, "decisions") for i in (given.new_decision_id, given.old_decision_id)
        )
        if awaits_review(new):
            raise InvalidInput(f"The {new.label} awaits review.", hint="Have it approved first.")
        replaced = supersede(session, new, old)
    data = {"id": new.id} | _replacements([replaced])
    return Answer(f"Superseded {render_text.named(old)} with {render_text.named(new)}", data)


@dataclass(frozen=True, kw_only=True)
class Review(One):
    review_by: str | None = p.day("Default: in 90 days.", clears=True)


@operation("decision review", writes=True, example={"decisionId": AN_ID})
def review(session: Session, given: Review) -> Answer[Any]:
    """Record that a decision still holds, and set or clear its next review date."""
    usual = utc_date(session.now + _REVIEW_AFTER_DAYS * DAY_S)
    due = usual if given.review_by is None else given.review_by
    with session.writing():
        row = session.require(given.decision_id, "decisions")
        refuse_read_only(row)
        row = session.writer.update(
            row.id, {Field.REVIEW_BY: due, Field.VERIFIED_AT: session.today}
        )
    headline = f"Reviewed {render_text.named(row)}. Next review: {due or 'none'}."
    return Answer(headline, render_json.brief_json(row) | {"reviewBy": due or None})
