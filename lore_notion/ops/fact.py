"""Facts and entities."""

from dataclasses import dataclass, replace
from typing import Any

from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.registry import RECORDS
from lore_notion.model.row import Row
from lore_notion.model.text import count_of, one_line
from lore_notion.ops import inputs, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.inputs import AN_ID, InProject, InProjects, Writes, cells
from lore_notion.ops.operation import Answer, operation
from lore_notion.ops.plans import Confirmed, PlanResult, preview_or_apply
from lore_notion.runtime.session import VaultSession
from lore_notion.vault import entities, facts
from lore_notion.vault.asking import may_show_fact
from lore_notion.vault.mentions import MENTIONS
from lore_notion.vault.projects import project_in_view, projects_to_write
from lore_notion.vault.scopes import Scope, is_host, scope_values
from lore_notion.vault.session import MEMORY_LIKE, Session
from lore_notion.vault.visibility import visible
from lore_notion.vault.vocabulary import checked_entity_kind, checked_predicate

_CONFIDENCES = RECORDS["fact"].fields[Field.CONFIDENCE].options


@dataclass(frozen=True, kw_only=True)
class Create(InProjects, Writes):
    subject: str = p.text("An entity.", required=True, cli=p.POSITIONAL)
    predicate: str = p.text(
        "Such as uses, depends_on, owned_by, is_a.", required=True, cli=p.POSITIONAL
    )
    object: str = p.text("An entity or a value.", required=True, cli=p.POSITIONAL)
    source_memory_id: str | None = p.text("The memory that supports it.", cli="--source")
    agent: str | None = p.text("Or, with session, who saved that memory.")
    session: str | None = p.text("See agent.")
    review_by: str | None = p.day("When to look at it again.", clears=True)
    confidence: str = p.text("Default: certain.", "certain", choices=_CONFIDENCES)
    scope: Scope | None = p.scope("Whom it is for.")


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
def create(session: Session, given: Create) -> Answer[Any]:
    """Record a relationship. It needs a source; an equal live fact absorbs it."""
    with session.writing():
        predicate = checked_predicate(session, given.predicate)
        projects = projects_to_write(session, given.project_name, given.project_names or ())
        agent = given.agent or session.caller.agent
        session_id = given.session or session.settings.env.session_id
        source = facts.provenance(session, given.source_memory_id, agent, session_id, projects)
        # What rests on a memory that stays here stays here too, unless the caller says otherwise.
        scope = given.scope or (Scope("host") if is_host(source.local) else None)
        values = scope_values(session.settings, scope) | cells(
            Subject=given.subject,
            Predicate=predicate,
            Object=given.object,
            Project=projects or source.members(Field.PROJECT),
            Source=[source.id],
            Review_By=given.review_by,
            Confidence=given.confidence,
        )
        fact, new = facts.add_fact(session, values, new_entities=True)
    return _answer(
        session, "Created fact" if new else "Merged into the existing fact", fact, merged=not new
    )


@dataclass(frozen=True, kw_only=True)
class Invalidate:
    fact_id: str = inputs.row_id("The fact's id or link.")
    source_memory_id: str | None = p.text("The memory that disproves it.", cli="--source")


@operation("fact invalidate", writes=True, example={"factId": AN_ID})
def invalidate(session: Session, given: Invalidate) -> Answer[Any]:
    """End a fact as of today. It stays in history."""
    with session.writing():
        fact = session.require(given.fact_id, "facts")
        source = (
            session.require(given.source_memory_id, *MEMORY_LIKE)
            if given.source_memory_id
            else None
        )
        ended = facts.invalidate(session, fact, source)
    return _answer(
        session, "Invalidated fact" if facts.holds(fact) else "Already invalidated", ended
    )


@dataclass(frozen=True, kw_only=True)
class Extend:
    fact_id: str = inputs.row_id("The fact's id or link.")
    review_by: str = p.day("When to look at it again; empty for never.", required=True, clears=True)


@operation("fact extend", writes=True, example={"factId": AN_ID, "reviewBy": "2027-06-30"})
def extend(session: Session, given: Extend) -> Answer[Any]:
    """Set or clear a fact's review date."""
    with session.writing():
        fact = session.require(given.fact_id, "facts")
        fact = session.writer.update(fact.id, {Field.REVIEW_BY: given.review_by})
    return _answer(
        session, f"{'Set' if given.review_by else 'Cleared'} the review date of fact", fact
    )


def _answer(session: Session, said: str, fact: Row, **more: bool) -> Answer[Any]:
    data = {
        "id": fact.id,
        "url": render_json.url_of(fact),
        "fact": render_json.fact_json(fact),
        **more,
    }
    return Answer(f"{said}: {fact.id}", data, render_text.fact_line(session, fact))


@dataclass(frozen=True, kw_only=True)
class Listing(InProject):
    limit: int = inputs.limit(100, 1_000_000)


@dataclass(frozen=True, kw_only=True)
class Facts(Listing):
    predicate: str | None = p.text("Only this one. Default: all but mentions.")
    history: bool = p.flag("Invalidated and expired facts too.")


@operation("fact list", mcp=False, example={"predicate": "uses"})
def list_facts(session: Session, given: Facts) -> Answer[Any]:
    """List the facts that hold, last edited first. `lore ask` has those of one entity."""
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
    data = {"total": len(rows), "facts": [render_json.fact_json(fact) for fact in shown]}
    text = "\n".join(render_text.fact_line(session, fact) for fact in shown)
    return Answer(f"{len(shown):,} of {count_of(len(rows), 'fact')}.", data, text)


@operation("entities list", mcp=False, example={})
def list_entities(session: Session, given: Listing) -> Answer[Any]:
    """List entities with their aliases."""
    project = project_in_view(session, given.project_name)
    wanted = Filter(["entities"], project.ids if project else None)
    rows = sorted(session.cache.listings.find(wanted), key=lambda row: row.title.lower())
    listed = [render_json.entity_json(row) for row in rows[: given.limit]]
    text = [
        one_line(f"- {e['name']} [{', '.join(e['aliases'])}] {e['id']}".replace(" []", ""))
        for e in listed
    ]
    data = {"total": len(rows), "entities": listed}
    return Answer(
        f"{len(listed):,} of {count_of(len(rows), 'entity', 'entities')}.", data, "\n".join(text)
    )


@dataclass(frozen=True, kw_only=True)
class Alias(Writes):
    entity: str = p.text("Its name or id.", required=True, cli=p.POSITIONAL)
    aliases: list[str] = p.texts("Other names.", required=True, between=(1, 50), cli=p.POSITIONAL)


@operation(
    "entities alias", writes=True, mcp=False, example={"entity": "AuthService", "aliases": ["auth"]}
)
def alias(session: Session, given: Alias) -> Answer[Any]:
    """Give an entity more names."""
    with session.writing():
        entity = entities.add_aliases(
            session, entities.require_entity(session, given.entity), given.aliases
        )
    return Answer(f"Added aliases to {render_text.named(entity)}", render_json.entity_json(entity))


@dataclass(frozen=True, kw_only=True)
class Describe(Writes):
    entity: str = p.text("Its name or id.", required=True, cli=p.POSITIONAL)
    kind: str | None = p.text("One of the profile's entity kinds.")
    description: str | None = p.text("What it is.", longest=2_000, clears=True)


@operation(
    "entities update", writes=True, mcp=False, example={"entity": "AuthService", "kind": "system"}
)
def describe(session: Session, given: Describe) -> Answer[Any]:
    """Set an entity's kind or description."""
    kind = given.kind and checked_entity_kind(session, given.kind)
    with session.writing():
        entity = entities.require_entity(session, given.entity)
        entity = session.writer.update(
            entity.id, inputs.cells(Kind=kind, Description=given.description)
        )
    return Answer(f"Updated {render_text.named(entity)}", render_json.entity_json(entity))


@dataclass(frozen=True, kw_only=True)
class Merge(Confirmed):
    loser: str | None = p.text("The entity to archive.", cli=p.POSITIONAL)
    winner: str | None = p.text("The entity to keep.", cli=p.POSITIONAL)
    source: str | None = p.text("The loser, as a flag.", cli="--from")
    into: str | None = p.text("The winner, as a flag.")


@operation(
    "entities merge",
    writes=True,
    mcp=False,
    admin=True,
    example={"source": "auth-svc", "into": "AuthService"},
)
def merge(session: VaultSession, given: Merge) -> Answer[PlanResult]:
    """Plan the merging of two entities, or with --yes do it."""
    loser, winner = given.source or given.loser, given.into or given.winner
    if not (loser and winner):
        raise InvalidInput("A merge needs two entities.", hint="Give --from and --into.")
    pair = (entities.require_entity(session, name) for name in (loser, winner))
    return preview_or_apply(session, entities.plan_merge(session, *pair), apply=given.yes)
