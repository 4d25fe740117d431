"""The facts that match a query, and the facts that contradict each other."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from lore_notion.model import labels
from lore_notion.model.derived import natural_key
from lore_notion.model.fields import Field
from lore_notion.model.keys import subject_key
from lore_notion.model.row import Row
from lore_notion.model.words import query_terms
from lore_notion.recall.relevance import evidence_for
from lore_notion.vault.asking import may_show_fact
from lore_notion.vault.entities import aliases_of, entities_in, entity_called
from lore_notion.vault.facts import holds
from lore_notion.vault.projects import Project, project_set
from lore_notion.vault.session import Session
from lore_notion.vault.visibility import visible

_CANDIDATES = 200
_JUDGED = 20
_ANSWERS = 0.6  # a fact has three words or so, so one that answers has most of the question's


@dataclass(frozen=True, slots=True)
class FactHit:
    fact: Row
    coverage: float
    answers: bool  # the others only name something that the query names


def search_facts(session: Session, query: str, project: Project | None) -> list[FactHit]:
    """Best first. A name in the query stands for every name of its entity."""
    if not session.cache.fact_words.any():
        return []
    wordings = [query] + [
        query.replace(spelt, name)
        for spelt, entity in entities_in(session, query).items()
        for name in (entity.title, *aliases_of(entity))
    ]
    hits = (hit for each in dict.fromkeys(wordings) for hit in _matching(session, each, project))
    found: dict[str, FactHit] = {}
    for hit in sorted(hits, key=lambda hit: (not hit.answers, -hit.coverage)):
        found.setdefault(natural_key(hit.fact) or hit.fact.id, hit)
    return [*found.values()]


def _matching(session: Session, query: str, project: Project | None) -> Iterator[FactHit]:
    cache = session.cache
    ranked = cache.fact_words.best(query, _CANDIDATES)
    allowed = set(cache.listings.keys(visible(session, project, "facts"), ranked))
    keys = [key for key in ranked if key in allowed][:_JUDGED]
    matches, asked = cache.fact_words.matches(query, keys), set(query_terms(query))
    for fact in cache.rows.each_at(keys):
        evidence = evidence_for(matches, fact.key)
        ends = (set(query_terms(end)) for end in (fact.title, fact.text(Field.OBJECT)))
        name = max((len(end) for end in ends if end <= asked), default=0)
        # However long the name, it does not answer a question that asks something about it.
        says_more = evidence.shared > name or name == len(asked)
        answers = says_more and evidence.coverage >= _ANSWERS
        if (answers or name) and may_show_fact(session, fact):
            yield FactHit(fact, evidence.coverage, answers)


def disputing(session: Session, fact: Row) -> list[Row]:
    """The facts that give its subject another object, where its predicate allows only one."""
    predicate = fact.text(Field.PREDICATE)
    if predicate not in session.settings.recall.single_valued or not holds(fact):
        return []
    subject, target = (_thing(session, fact, end) for end in (Field.SUBJECT, Field.OBJECT))
    entity = session.cache.rows.get(subject)
    names = [fact.title, *([entity.title, *aliases_of(entity)] if entity else [])]
    wanted = replace(
        visible(session, None, "facts"),
        labels=[*map(labels.about, names)],
        any_of={Field.PREDICATE: [predicate]},
    )
    projects = project_set(session, fact.members(Field.PROJECT))

    def is_rival(other: Row) -> bool:
        theirs = project_set(session, other.members(Field.PROJECT))
        return (
            holds(other)
            and _thing(session, other, Field.SUBJECT) == subject
            and _thing(session, other, Field.OBJECT) != target
            and not (projects and theirs and projects.isdisjoint(theirs))
        )

    return sorted(filter(is_rival, session.cache.listings.find(wanted)), key=lambda row: row.id)


def _thing(session: Session, fact: Row, end: Field) -> str:
    """The id of the entity at one end of a fact, or else what is written there."""
    entity = entity_called(session, fact.text(end))
    return entity.id if entity else subject_key(fact.text(end))
