"""Superseding a memory or a decision, and following what replaced it."""

from dataclasses import dataclass

from lore_notion.cache.file import Cache
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.keys import subject_key
from lore_notion.model.reviews import UNADOPTED
from lore_notion.model.row import Row
from lore_notion.model.values import Values
from lore_notion.vault.facts import add_automatic, facts_about, holds, invalidate
from lore_notion.vault.read_only import refuse_read_only
from lore_notion.vault.scopes import is_host
from lore_notion.vault.session import Session

DECIDED_BY = "decided_by"
SUPERSEDES_DECISION = "supersedes_decision"
CONFLICTS_WITH = "conflicts_with"


@dataclass(frozen=True, slots=True)
class Superseded:
    old: Row
    fact: Row | None  # for two decisions: classic finds successors through it
    invalidated: list[Row]
    created: list[Row]


@dataclass(frozen=True, slots=True)
class Chain:
    ends: list[Row]  # every successor that is not itself superseded
    cycle: list[Row]  # rows that supersede each other in a ring


def check_supersession(session: Session, new: Row, old: Row) -> None:
    if new.key == old.key or any(row.key == old.key for row in _walk(session, new)[0]):
        raise InvalidInput(
            f"The {old.label} cannot be superseded by itself, or by a row that it supersedes.",
            hint="Check which is the new one.",
        )
    if is_host(new.local) and not is_host(old.local):
        raise InvalidInput(
            f"The {new.label} stays on this machine, so the team would be left with neither.",
            hint="Give it a shared scope first.",
        )
    refuse_read_only(old)


def supersede(session: Session, new: Row, old: Row, confidence: str = "likely") -> Superseded:
    """Mark `old` as superseded by `new`. It leaves default recall. Repeating this is harmless."""
    new, writer = session.store.require(new.id), session.writer
    check_supersession(session, new, old)
    writer.update(new.id, {Field.SUPERSEDES: [*new.members(Field.SUPERSEDES), old.id]})
    old = writer.update(old.id, {Field.STATUS: "superseded"})
    for fact in conflict_facts(session.cache, old):
        invalidate(session, fact, new)
    if not new.collection == old.collection == "decisions" or is_host(old.local) > is_host(
        new.local
    ):
        return Superseded(old, None, [], [])
    link = add_automatic(session, new, (new.id, SUPERSEDES_DECISION, old.id), confidence)
    governed = [f for f in _facts_naming(session.cache, old, DECIDED_BY) if holds(f)]
    invalidated = [invalidate(session, fact, new) for fact in governed]
    # When a second decision supersedes it, the first has taken its entities already.
    moved = [
        fact
        for fact in _facts_naming(session.cache, old, DECIDED_BY)
        if fact.members(Field.INVALIDATED_BY)
    ]
    names = dict.fromkeys(fact.title for fact in moved)
    created = [add_automatic(session, new, (n, DECIDED_BY, new.id), "certain") for n in names]
    return Superseded(old, link, invalidated, created)


def reinstate(session: Session, old: Row, new: Row) -> None:
    """Takes back what `supersede` did, now that `new` is not adopted after all."""
    cache, writer = session.cache, session.writer
    if old.get(Field.STATUS) != "superseded" or replacing(cache, old):
        return
    earlier = [
        c.before[Field.STATUS] for c in cache.journal.of_row(old.key) if Field.STATUS in c.before
    ]
    status = earlier[-1] if earlier else "accepted" if old.collection == "decisions" else None
    writer.update(old.id, {Field.STATUS: status})
    ended: Values = dict.fromkeys((Field.VALID_UNTIL, Field.INVALIDATED_AT, Field.INVALIDATED_BY))
    for fact in (*_facts_naming(cache, old, DECIDED_BY), *conflict_facts(cache, old)):
        if new.id in fact.members(Field.INVALIDATED_BY):
            writer.update(fact.id, ended)
    for fact in _facts_naming(cache, old, SUPERSEDES_DECISION):
        if fact.title == new.id:
            invalidate(session, fact)


def conflict_facts(cache: Cache, row: Row, other: Row | None = None) -> list[Row]:
    """The facts that verdicts on this row have written, which name rows by their titles then."""
    others = (
        [other] if other else filter(None, map(cache.rows.get, row.members(Field.COMPARED_WITH)))
    )
    found = []
    for each in others:
        for winner, loser in ((row, each), (each, row)):
            titles = (change.before.get(Field.TITLE) for change in cache.journal.of_row(loser.key))
            names = {subject_key(title) for title in (loser.title, *titles) if title}
            facts = cache.rows.linking_to(winner.id, Field.SOURCE)
            facts = [fact for fact in facts if fact.local.get(Field.PREDICATE) == CONFLICTS_WITH]
            named = [fact for fact in facts if subject_key(fact.text(Field.OBJECT)) in names]
            if not named and f'"affected":"{loser.id}"' in winner.text(Field.COMPARE_NOTES):
                # It was renamed on another machine, so its fact is the one that names nobody.
                compared = filter(None, map(cache.rows.get, winner.members(Field.COMPARED_WITH)))
                known = {subject_key(other.title) for other in compared}
                named = [
                    f for f in facts if holds(f) and subject_key(f.text(Field.OBJECT)) not in known
                ]
                named = named if len(named) == 1 and named[0].title == winner.title else []
            found += named
    return found


def successors(cache: Cache, row: Row) -> list[Row]:
    """The rows that supersede this one, by the Supersedes column or by classic Lore's fact."""
    found = cache.rows.linking_to(row.id, Field.SUPERSEDES)
    if row.collection == "decisions":
        for fact in filter(holds, _facts_naming(cache, row, SUPERSEDES_DECISION)):
            found += filter(None, [decision_named(cache, fact, fact.title)])
    distinct = {other.key: other for other in found if other.live}
    return sorted(distinct.values(), key=lambda other: (other.created_at, other.id))


def decision_named(cache: Cache, fact: Row, name: str) -> Row | None:
    """Old facts name a decision by its title, and then their source is that decision."""
    rows = cache.rows
    row = rows.get(name.strip()) or next(
        filter(None, map(rows.get, fact.members(Field.SOURCE))), None
    )
    return row if row and row.collection == "decisions" else None


def follow(session: Session, row: Row) -> Chain:
    reached, cycle = _walk(session, row)
    ends = [
        other
        for other in reached
        if other.get(Field.STATUS) != "superseded" and not is_replaced(session, other)
    ]
    if cycle:
        ring = " > ".join(f'"{other.title}" ({other.id})' for other in cycle)
        session.warn(f"These supersede each other in a cycle: {ring}. Remove one link in Notion.")
    return Chain(ends, cycle)


def replacing(cache: Cache, row: Row) -> list[Row]:
    """The successors, without proposals. One that is retired may be a proposal that was dropped."""
    left_out = UNADOPTED if row.get(Field.STATUS) == "superseded" else (*UNADOPTED, "deprecated")
    return [other for other in successors(cache, row) if other.get(Field.STATUS) not in left_out]


def is_replaced(session: Session, row: Row) -> bool:
    return row.get(Field.STATUS) == "superseded" or bool(replacing(session.cache, row))


def _walk(session: Session, start: Row) -> tuple[list[Row], list[Row]]:
    """Every row after `start`, and the first cycle met. Depth first, with no recursion."""
    reached: dict[int, Row] = {}
    cycle: list[Row] = []
    path, waiting = [start], [iter(successors(session.cache, start))]
    while waiting:
        row = next(waiting[-1], None)
        if row is None:
            path.pop()
            waiting.pop()
        elif row.key in (keys := [other.key for other in path]):
            cycle = cycle or path[keys.index(row.key) :]
        elif row.key not in reached:
            reached[row.key] = row
            path.append(row)
            waiting.append(iter(successors(session.cache, row)))
    return list(reached.values()), cycle


def _facts_naming(cache: Cache, decision: Row, predicate: str) -> list[Row]:
    names = {decision.id, subject_key(decision.title)} - {""}
    return [
        fact
        for fact in facts_about(cache, *names)
        if fact.get(Field.PREDICATE) == predicate and subject_key(fact.text(Field.OBJECT)) in names
        # Two decisions can share a title, and neither supersedes itself by that.
        if predicate == DECIDED_BY or decision.id not in (fact.title, *fact.members(Field.SOURCE))
    ]
