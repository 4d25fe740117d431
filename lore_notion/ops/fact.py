"""Recording, invalidating and listing facts."""

from dataclasses import dataclass, replace

from lore_notion.model.fields import Field
from lore_notion.model.registry import RECORDS
from lore_notion.model.row import Row
from lore_notion.model.text import count_of
from lore_notion.ops import inputs, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.inputs import AN_ID, ProjectInput, ProjectsInput, Writes, passed_values
from lore_notion.ops.json_types import FactJson
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.vault import facts
from lore_notion.vault.asking import may_show_fact
from lore_notion.vault.mentions import MENTIONS
from lore_notion.vault.projects import project_in_view, projects_to_write
from lore_notion.vault.scopes import Scope, is_host, scope_values
from lore_notion.vault.session import MEMORY_LIKE, Session
from lore_notion.vault.visibility import visible
from lore_notion.vault.vocabulary import checked_predicate

_CONFIDENCES = RECORDS["fact"].fields[Field.CONFIDENCE].options


class FactResult(Result):
    """The fact after a write."""

    id: str
    url: str | None
    fact: FactJson


@dataclass(frozen=True, kw_only=True)
class CreateFactInput(ProjectsInput, Writes):
    subject: str = p.text("An entity.", required=True, cli=p.POSITIONAL)
    predicate: str = p.text(
        "Such as uses, depends_on, owned_by, is_a.", required=True, cli=p.POSITIONAL
    )
    object: str = p.text("An entity or a value.", required=True, cli=p.POSITIONAL)
    source_memory_id: str | None = p.text("The memory that supports it.", cli="--source")
    agent: str | None = p.text("With session: use this agent's latest memory as the source.")
    session: str | None = p.text("With agent: the session in which that memory was saved.")
    review_by: str | None = p.day("When to review it.", clears=True)
    confidence: str = p.text("Default: certain.", "certain", choices=_CONFIDENCES)
    scope: Scope | None = p.scope("Whom it is for.")


class CreateFactResult(FactResult):
    merged: bool  # an equal fact existed, and is the one returned


@operation(
    "fact create",
    writes=True,
    example={
        "subject": "AuthService",
        "predicate": "uses",
        "object": "JWT",
        "sourceMemoryId": AN_ID,
    },
)
def create(session: Session, given: CreateFactInput) -> Answer[CreateFactResult]:
    """Record a relationship. It needs a source memory. An equal fact is reused."""
    with session.writing():
        predicate = checked_predicate(session, given.predicate)
        projects = projects_to_write(session, given.project_name, given.project_names or ())
        agent = given.agent or session.caller.agent
        session_id = given.session or session.settings.env.session_id
        source = facts.provenance(session, given.source_memory_id, agent, session_id, projects)
        # If the source never leaves this machine, by default the fact does not either.
        scope = given.scope or (Scope("host") if is_host(source.local) else None)
        values = scope_values(session.settings, scope)
        values |= passed_values(
            {
                Field.SUBJECT: given.subject,
                Field.PREDICATE: predicate,
                Field.OBJECT: given.object,
                Field.PROJECT: projects or source.members(Field.PROJECT),
                Field.SOURCE: [source.id],
                Field.REVIEW_BY: given.review_by,
                Field.CONFIDENCE: given.confidence,
            }
        )
        fact, is_new = facts.add_fact(session, values, new_entities=True)
    done = "Created fact" if is_new else "Merged into the existing fact"
    data: CreateFactResult = {**_fact_result(session, fact), "merged": not is_new}
    return Answer(f"{done}: {fact.id}", data, render_text.fact_line(session, fact))


@dataclass(frozen=True, kw_only=True)
class InvalidateFactInput:
    fact_id: str = inputs.row_id("The fact's id or link.")
    source_memory_id: str | None = p.text("The memory that disproves it.", cli="--source")


@operation("fact invalidate", writes=True, example={"factId": AN_ID})
def invalidate(session: Session, given: InvalidateFactInput) -> Answer[FactResult]:
    """Mark a fact as no longer true from today. It stays in history."""
    with session.writing():
        before = session.require(given.fact_id, "facts")
        source = None
        if given.source_memory_id:
            source = session.require(given.source_memory_id, *MEMORY_LIKE)
        fact = facts.invalidate(session, before, source)
    done = "Invalidated fact" if facts.holds(before) else "Already invalidated"
    return Answer(
        f"{done}: {fact.id}", _fact_result(session, fact), render_text.fact_line(session, fact)
    )


@dataclass(frozen=True, kw_only=True)
class ExtendFactInput:
    fact_id: str = inputs.row_id("The fact's id or link.")
    review_by: str = p.day("When to review it; empty for never.", required=True, clears=True)


@operation("fact extend", writes=True, example={"factId": AN_ID, "reviewBy": "2027-06-30"})
def extend(session: Session, given: ExtendFactInput) -> Answer[FactResult]:
    """Set or clear a fact's review date."""
    with session.writing():
        fact = session.require(given.fact_id, "facts")
        fact = session.writer.update(fact.id, {Field.REVIEW_BY: given.review_by})
    headline = f"{'Set' if given.review_by else 'Cleared'} the review date of fact: {fact.id}"
    return Answer(headline, _fact_result(session, fact), render_text.fact_line(session, fact))


def _fact_result(session: Session, fact: Row) -> FactResult:
    return {
        "id": fact.id,
        "url": render_json.url_of(fact),
        "fact": render_json.fact_json(session, fact),
    }


@dataclass(frozen=True, kw_only=True)
class ListFactsInput(ProjectInput):
    limit: int = inputs.limit(100, 1_000_000)
    predicate: str | None = p.text("Only this predicate. Default: all except mentions.")
    history: bool = p.flag("Include invalidated and expired facts.")


class ListFactsResult(Result):
    total: int
    facts: list[FactJson]


@operation("fact list", mcp=False, example={"predicate": "uses"})
def list_facts(session: Session, given: ListFactsInput) -> Answer[ListFactsResult]:
    """List the current facts, most recently edited first. `lore ask` shows one entity's facts."""
    project = project_in_view(session, given.project_name)
    wanted = visible(session, project, "facts", expired=given.history)
    if given.predicate:
        wanted = replace(wanted, any_of={Field.PREDICATE: [given.predicate]})
    rows = [
        fact
        for fact in session.cache.listings.newest(wanted)
        if given.predicate or fact.get(Field.PREDICATE) != MENTIONS
        if (given.history or facts.holds(fact))
        and may_show_fact(session, fact, now=not given.history)
    ]
    shown = rows[: given.limit]
    data: ListFactsResult = {
        "total": len(rows),
        "facts": [render_json.fact_json(session, fact) for fact in shown],
    }
    text = "\n".join(render_text.fact_line(session, fact) for fact in shown)
    return Answer(f"{len(shown):,} of {count_of(len(rows), 'fact')}.", data, text)
