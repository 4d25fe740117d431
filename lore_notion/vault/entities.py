"""Entities: the things that facts are about, each with its aliases."""

import re
from collections.abc import Sequence

from lore_notion.model import cells, labels
from lore_notion.model.errors import InvalidInput, unknown
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.ids import as_id, may_be_id
from lore_notion.model.keys import entity_key
from lore_notion.model.merge import from_members, members
from lore_notion.model.plan import Plan, Step
from lore_notion.model.registry import ARCHIVED, RECORDS
from lore_notion.model.row import Row
from lore_notion.model.values import Values, picked
from lore_notion.model.words import STOP_WORDS
from lore_notion.vault.session import Session

_ALIASES = RECORDS["entity"].fields[Field.ALIASES]
_MOST_WORDS = 200
_AROUND_A_NAME = "()[]\"'`“”‘’,;:?!"
_POSSESSIVE = re.compile(r"['’]s$|\.$")
_LONGEST_NAME = 100  # a longer subject or object is a statement, not a thing


def aliases_of(entity: Row) -> list[str]:
    return members(_ALIASES, entity.local.get(Field.ALIASES))


def entities_called(session: Session, name: str) -> list[Row]:
    """The entities with that name, oldest first, or else those with that alias."""
    key = entity_key(name)
    found = session.cache.listings.find(Filter(["entities"], labels=[labels.named(name)]))
    found.sort(key=lambda row: (row.base is None, row.created_at, row.id))
    by_name = [row for row in found if entity_key(row.title) == key]
    return by_name or [row for row in found if key in map(entity_key, aliases_of(row))]


def entity_called(session: Session, name: str) -> Row | None:
    """The one entity with that name or alias. None if there is none, or several share the alias."""
    found = entities_called(session, name)
    return found[0] if len({entity_key(row.title) for row in found}) == 1 else None


def entities_in(session: Session, text: str) -> dict[str, Row]:
    """The entities that a text names, by the words that name each. The longest name wins."""
    words = [_POSSESSIVE.sub("", word.strip(_AROUND_A_NAME)) for word in text.split()[:_MOST_WORDS]]
    spans = [(at, at + size) for size in (4, 3, 2, 1) for at in range(len(words) - size + 1)]
    phrases = {span: " ".join(words[slice(*span)]) for span in spans}
    wanted = Filter(["entities"], labels={*map(labels.named, phrases.values())})
    known = session.cache.listings.find(wanted)
    by_key = {entity_key(alias): entity for entity in known for alias in aliases_of(entity)}
    by_key |= {entity_key(entity.title): entity for entity in known}
    found, used = {}, set[int]()
    for span, phrase in phrases.items() if known else ():
        key = entity_key(phrase)
        if key in by_key and key not in STOP_WORDS and used.isdisjoint(range(*span)):
            used.update(range(*span))
            found[span] = (phrase, by_key[key])
    return dict(found[span] for span in sorted(found))


def entity_link(
    session: Session, name: str, project_ids: Sequence[str], *, create: bool
) -> list[str] | None:
    if entity := entity_called(session, name):
        return [entity.id]
    is_name = entity_key(name) and len(name) <= _LONGEST_NAME and not as_id(name)
    if not (create and is_name) or entities_called(session, name):
        return None
    return [
        session.writer.create("entities", {Field.NAME: name, Field.PROJECT: list(project_ids)}).id
    ]


def require_entity(session: Session, reference: str) -> Row:
    if may_be_id(reference) and not entities_called(session, reference):
        return session.require(reference, "entities")
    if entity := entity_called(session, reference):
        return entity
    if several := entities_called(session, reference):
        names = ", ".join(row.label for row in several)
        raise InvalidInput(f'"{reference}" is an alias of {names}.', hint="Give one's name or id.")
    everything = session.cache.listings.find(Filter(["entities"]))
    raise unknown("entity", reference, [row.title for row in everything])


def add_aliases(session: Session, entity: Row, names: Sequence[str]) -> Row:
    for name in names:
        owner = next((row for row in entities_called(session, name) if row.key != entity.key), None)
        if owner:
            raise InvalidInput(
                f'"{name}" already means the {owner.label}.',
                hint="If they are one thing, use `lore entities merge`.",
            )
    return session.writer.update(entity.id, {Field.ALIASES: _with_aliases(entity, names)})


def plan_merge(session: Session, loser: Row, winner: Row) -> Plan:
    """Facts are repointed, the loser's names become aliases, and it is archived with a note."""
    if loser.key == winner.key:
        raise InvalidInput(f"Both are the {loser.label}.", hint="Name two entities.")
    steps = []
    for fact in session.cache.rows.linking_to(loser.id):
        links = {
            name: [winner.id if link == loser.id else link for link in fact.members(name)]
            for name in fact.record.links
            if loser.id in fact.members(name)
        }
        steps += [_step(fact, links)] if fact.live else []
    aliases = _with_aliases(winner, [loser.title, *aliases_of(loser)])
    sources = [
        (winner.local, Field.ALIASES),
        (loser.local, Field.NAME),
        (loser.local, Field.ALIASES),
    ]
    gained = cells.gathered(_ALIASES, aliases, sources)
    for name in (Field.PROJECT, Field.SOURCE):
        gained[name] = list(dict.fromkeys([*winner.members(name), *loser.members(name)])) or None
    note = f"Merged into {winner.title} ({winner.id}) on {session.today}."
    described = f"{loser.text(Field.DESCRIPTION)}\n{note}".strip()
    steps += [_step(winner, gained), _step(loser, {Field.DESCRIPTION: described, ARCHIVED: True})]
    return Plan("merge", f"Merge {loser.title} into {winner.title}", steps, restores=True)


def _with_aliases(entity: Row, names: Sequence[str]) -> str | None:
    # The cell has no way to escape a comma.
    spelt = [" ".join(name.replace(",", " ").split()) for name in (*aliases_of(entity), *names)]
    distinct: dict[str, str] = {}
    for name in filter(None, spelt):
        distinct.setdefault(entity_key(name), name)
    distinct.pop(entity_key(entity.title), None)
    joined: str | None = from_members(_ALIASES, list(distinct.values()))
    return joined


def _step(row: Row, after: Values) -> Step:
    changed = {name: value for name, value in after.items() if value != row.local.get(name)}
    return Step(row.id, row.collection, row.title, changed, picked(row.local, changed))
