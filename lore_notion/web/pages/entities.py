"""The entities, and each one's facts."""

from collections import Counter

from lore_notion.model.fields import Field
from lore_notion.model.row import Row
from lore_notion.runtime.session import VaultSession
from lore_notion.vault import asking
from lore_notion.vault.entities import aliases_of, entity_called
from lore_notion.web import drawing, lists
from lore_notion.web.common import Given, Shown

_IN_A_GRAPH = 14


def listing(session: VaultSession, given: Given) -> Shown:
    cache, query = session.cache, given.get("q", "").strip().casefold()
    wanted, facts = lists.filtered(session, "entities", given), _fact_counts(session)

    def by_facts() -> list[tuple[int, str]]:
        rows = sorted(cache.listings.each(wanted), key=lambda r: (-facts[r.id], r.title.lower()))
        return [(row.key, "\n".join([row.title, *aliases_of(row)]).casefold()) for row in rows]

    keys = [key for key, names in cache.reuse(("entities", wanted), by_facts) if query in names]
    page = lists.page_of_rows(session, keys, given, 48)
    return {
        "page": page,
        "facts": facts,
        "aliases": {row.id: aliases_of(row) for row in page.items},
        "choices": lists.choices_for(session, "entities"),
    }


def entity(session: VaultSession, given: Given) -> Shown:
    """The graph has the facts of one page of the list."""
    found = session.require(given["id"], "entities", archived=True)

    def ask() -> tuple[list[Row], list[Row]]:
        known = asking.ask(session, found.title, None, as_of=None, history=False)
        facts = (*known.structure, *known.governance)
        return sorted(facts, key=lambda fact: fact.get(Field.PREDICATE) == "mentions"), known.tasks

    facts, tasks = session.cache.reuse(("ask", found.id, session.local_day, session.reader), ask)
    page = lists.paged(lists.passing(session, facts, given), given, _IN_A_GRAPH)
    edges = [_edge(session, found, fact) for fact in page.items]
    predicates = sorted({fact.text(Field.PREDICATE) for fact in facts})
    return {
        "row": found,
        "aliases": aliases_of(found),
        "has_facts": bool(facts),
        "page": page,
        "choices": [lists.project_choice(session), lists.Choice("kind", predicates)],
        "spokes": [*zip(edges, drawing.around(len(edges)), strict=True)],
        "tasks": lists.paged(tasks, given, key="tasks"),
    }


def _fact_counts(session: VaultSession) -> Counter[str]:
    def count() -> Counter[str]:
        facts: Counter[str] = Counter()
        for name in (Field.SUBJECT_ENTITY, Field.OBJECT_ENTITY):
            facts.update({key[0]: n for key, n in session.cache.rows.link_counts(name).items()})
        return facts

    return session.cache.reuse(("fact counts",), count)


def _edge(session: VaultSession, entity: Row, fact: Row) -> Shown:
    ends = [_named(session, text) for text in (fact.title, fact.text(Field.OBJECT))]
    is_outward = ends[0][1] == entity or entity.id in fact.members(Field.SUBJECT_ENTITY)
    predicate = fact.text(Field.PREDICATE).replace("_", " ")
    return {"fact": fact, "predicate": predicate, "ends": ends, "is_outward": is_outward}


def _named(session: VaultSession, text: str) -> tuple[str, Row | None]:
    """A fact's subject or object. It names a decision by its id."""
    found = session.cache.rows.get(text) or entity_called(session, text)
    return (found.title if found else text), found
