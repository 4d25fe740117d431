"""Listing, editing and merging entities: the things that facts are about."""

from dataclasses import dataclass

from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.row import Row
from lore_notion.model.text import count_of, one_line
from lore_notion.ops import inputs, render_json
from lore_notion.ops import params as p
from lore_notion.ops.inputs import ProjectInput, Writes, passed_values
from lore_notion.ops.json_types import RESULT_BASE, EntityJson
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.ops.plans import Confirmed, PlanResult, preview_or_apply
from lore_notion.ops.render_text import title_and_id
from lore_notion.runtime.session import VaultSession
from lore_notion.vault import entities
from lore_notion.vault.projects import project_in_view
from lore_notion.vault.session import Session
from lore_notion.vault.vocabulary import checked_entity_kind


@dataclass(frozen=True, kw_only=True)
class ListEntitiesInput(ProjectInput):
    limit: int = inputs.limit(100, 1_000_000)


class ListEntitiesResult(Result):
    total: int
    entities: list[EntityJson]


@operation("entities list", mcp=False, example={})
def list_entities(session: Session, given: ListEntitiesInput) -> Answer[ListEntitiesResult]:
    """List entities with their aliases."""
    project = project_in_view(session, given.project_name)
    wanted = Filter(["entities"], project.ids if project else None)
    rows = sorted(session.cache.listings.find(wanted), key=lambda row: row.title.lower())
    listed = [render_json.entity_json(row) for row in rows[: given.limit]]
    headline = f"{len(listed):,} of {count_of(len(rows), 'entity', 'entities')}."
    text = "\n".join(map(_entity_line, listed))
    return Answer(headline, {"total": len(rows), "entities": listed}, text)


def _entity_line(entity: EntityJson) -> str:
    aliases = f" [{', '.join(entity['aliases'])}]" if entity["aliases"] else ""
    return one_line(f"- {entity['name']}{aliases} {entity['id']}")


class EntityResult(Result, EntityJson):
    """The entity after a write."""


def _entity_result(entity: Row) -> EntityResult:
    return {**render_json.entity_json(entity), **RESULT_BASE}


@dataclass(frozen=True, kw_only=True)
class AliasInput(Writes):
    entity: str = p.text("Its name or id.", required=True, cli=p.POSITIONAL)
    aliases: list[str] = p.texts("Other names.", required=True, between=(1, 50), cli=p.POSITIONAL)


@operation(
    "entities alias", writes=True, mcp=False, example={"entity": "AuthService", "aliases": ["auth"]}
)
def alias(session: Session, given: AliasInput) -> Answer[EntityResult]:
    """Give an entity more names."""
    with session.writing():
        entity = entities.require_entity(session, given.entity)
        entity = entities.add_aliases(session, entity, given.aliases)
    return Answer(f"Added aliases to {title_and_id(entity)}", _entity_result(entity))


@dataclass(frozen=True, kw_only=True)
class UpdateEntityInput(Writes):
    entity: str = p.text("Its name or id.", required=True, cli=p.POSITIONAL)
    kind: str | None = p.text("One of the profile's entity kinds.")
    description: str | None = p.text("What it is.", longest=2_000, clears=True)


@operation(
    "entities update", writes=True, mcp=False, example={"entity": "AuthService", "kind": "system"}
)
def update(session: Session, given: UpdateEntityInput) -> Answer[EntityResult]:
    """Set an entity's kind or description."""
    kind = given.kind and checked_entity_kind(session, given.kind)
    with session.writing():
        entity = entities.require_entity(session, given.entity)
        patch = passed_values({Field.KIND: kind, Field.DESCRIPTION: given.description})
        entity = session.writer.update(entity.id, patch)
    return Answer(f"Updated {title_and_id(entity)}", _entity_result(entity))


@dataclass(frozen=True, kw_only=True)
class MergeEntitiesInput(Confirmed):
    loser: str | None = p.text("The entity to archive.", cli=p.POSITIONAL)
    winner: str | None = p.text("The entity to keep.", cli=p.POSITIONAL)
    source: str | None = p.text("The entity to archive, in place of LOSER.", cli="--from")
    into: str | None = p.text("The entity to keep, in place of WINNER.")


@operation(
    "entities merge",
    writes=True,
    mcp=False,
    admin=True,
    example={"source": "auth-svc", "into": "AuthService"},
)
def merge(session: VaultSession, given: MergeEntitiesInput) -> Answer[PlanResult]:
    """Show how two entities would be merged. With --yes, merge them."""
    loser, winner = given.source or given.loser, given.into or given.winner
    if not (loser and winner):
        raise InvalidInput("A merge needs two entities.", hint="Give --from and --into.")
    pair = (entities.require_entity(session, name) for name in (loser, winner))
    return preview_or_apply(session, entities.plan_merge(session, *pair), apply=given.yes)
