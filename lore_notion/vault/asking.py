"""What the vault knows about one entity, under any of its names: facts, tasks and decisions."""

from dataclasses import dataclass, replace

from lore_notion.model import labels
from lore_notion.model.derived import natural_key
from lore_notion.model.fields import Field
from lore_notion.model.keys import subject_key
from lore_notion.model.row import Row
from lore_notion.vault.compare import notes_of
from lore_notion.vault.curation import awaits_review
from lore_notion.vault.entities import aliases_of, entity_called
from lore_notion.vault.facts import held_on, holds
from lore_notion.vault.mentions import MENTIONS
from lore_notion.vault.projects import Project
from lore_notion.vault.session import Session
from lore_notion.vault.succession import (
    CONFLICTS_WITH,
    DECIDED_BY,
    SUPERSEDES_DECISION,
    conflict_facts,
    decision_named,
    follow,
    is_replaced,
)
from lore_notion.vault.tasks import active_tasks, by_due_date, entity_of, is_closed
from lore_notion.vault.visibility import INACTIVE, is_for_reader, visible

GOVERNANCE = (DECIDED_BY, SUPERSEDES_DECISION)


@dataclass(frozen=True, slots=True)
class Knowledge:
    entity: Row | None
    governance: list[Row]
    structure: list[Row]
    tasks: list[Row]


def ask(
    session: Session, name: str, project: Project | None, *, as_of: str | None, history: bool
) -> Knowledge:
    """With `history`, invalidated facts and closed tasks too."""
    entity, names = _names(session, name)
    facts = [
        fact
        for fact in _facts(session, entity, names, project, expired=history or bool(as_of))
        if _is_wanted(fact, as_of, history)
        and may_show_fact(session, fact, now=not (as_of or history))
    ]
    # Duplicates that are not merged yet count once.
    facts = list({natural_key(fact) or fact.id: fact for fact in reversed(facts)}.values())[::-1]
    facts.sort(key=lambda fact: (not holds(fact), fact.get(Field.PREDICATE) == MENTIONS))
    governance = [fact for fact in facts if fact.get(Field.PREDICATE) in GOVERNANCE]
    structure = [fact for fact in facts if fact.get(Field.PREDICATE) not in GOVERNANCE]
    return Knowledge(entity, governance, structure, _tasks(session, names, project, history))


def current_decisions(session: Session, name: str, project: Project | None) -> list[Row]:
    """The decisions that hold for an entity, followed through supersessions, newest first."""
    entity, names = _names(session, name)
    found: dict[int, Row] = {}
    for fact in filter(holds, _facts(session, entity, names, project, predicate=DECIDED_BY)):
        decision = decision_named(session.cache, fact, fact.text(Field.OBJECT))
        if decision and is_replaced(session, decision):
            found |= {row.key: row for row in follow(session, decision).ends}
        elif decision and decision.get(Field.STATUS) not in ("deprecated", "rejected"):
            found[decision.key] = decision
    rows = [
        row
        for row in found.values()
        if is_for_reader(session, row) and not awaits_review(session, row)
        if row.get(Field.STATUS) not in ("deprecated", "rejected")
    ]
    return sorted(rows, key=lambda r: (r.text(Field.DECIDED_AT) or r.created_at, r.created_at))[
        ::-1
    ]


def may_show_fact(session: Session, fact: Row, *, now: bool = True) -> bool:
    """False if the fact would reveal a memory that recall hides."""
    sources = [row for row in map(session.cache.rows.get, fact.members(Field.SOURCE)) if row]
    if fact.get(Field.PREDICATE) == MENTIONS and now:
        # Notion hides the link to a trashed source, and the fact is then left with none.
        return any(
            is_for_reader(session, r) and r.get(Field.STATUS) not in INACTIVE for r in sources
        )
    if fact.get(Field.PREDICATE) == CONFLICTS_WITH and any(
        _names_hidden_loser(session, fact, row, now=now) for row in sources
    ):
        return False
    unreviewed = [row for row in sources if row.get(Field.STATUS) in ("proposed", "rejected")]
    return fact.get(Field.PREDICATE) not in (MENTIONS, *GOVERNANCE) or not unreviewed


def _names_hidden_loser(session: Session, fact: Row, winner: Row, *, now: bool) -> bool:
    targets = (session.cache.rows.get(str(note.get("target"))) for note in notes_of(winner))
    return any(
        fact in conflict_facts(session.cache, winner, loser)
        for loser in filter(None, targets)
        if not is_for_reader(session, loser) or (now and not loser.live)
    )


def source_of(session: Session, fact: Row) -> Row | None:
    """The memory that a fact comes from, unless that is for other readers."""
    sources = map(session.cache.rows.get, fact.members(Field.SOURCE))
    return next((row for row in sources if row and is_for_reader(session, row)), None)


def _names(session: Session, name: str) -> tuple[Row | None, list[str]]:
    entity = entity_called(session, name)
    return entity, [name, *([entity.title, *aliases_of(entity)] if entity else [])]


def _facts(
    session: Session,
    entity: Row | None,
    names: list[str],
    project: Project | None,
    *,
    expired: bool = False,
    predicate: str = "",
) -> list[Row]:
    """Newest first."""
    listings, wanted = session.cache.listings, visible(session, project, "facts", expired=expired)
    if predicate:
        wanted = replace(wanted, any_of={**wanted.any_of, Field.PREDICATE: [predicate]})
    keys = set(map(subject_key, names))
    found = {
        fact.key: fact
        for fact in listings.find(replace(wanted, labels=[*map(labels.about, names)]))
        if keys & {subject_key(fact.title), subject_key(fact.text(Field.OBJECT))}
    }
    linked = session.cache.rows.keys_linking_to(entity.id) if entity else []
    found |= {fact.key: fact for fact in listings.find(replace(wanted, keys=linked))}
    return sorted(found.values(), key=lambda fact: (fact.created_at, fact.key), reverse=True)


def _is_wanted(fact: Row, as_of: str | None, history: bool) -> bool:
    if as_of:
        return fact.text(Field.OBSERVED_AT)[:10] <= as_of if history else held_on(fact, as_of)
    return history or holds(fact)


def _tasks(session: Session, names: list[str], project: Project | None, history: bool) -> list[Row]:
    find, keys = session.cache.listings.find, set(map(subject_key, names)) - {""}
    exact = find(replace(visible(session, project, "tasks"), labels=[*map(labels.about, names)]))
    # A task's entity is its whole subject unless somebody said otherwise.
    naming = [
        task
        for task in find(active_tasks(session, project))
        if any(f" {key} " in f" {subject_key(entity_of(task))} " for key in keys)
    ]
    tasks = {task.key: task for task in (*exact, *naming) if history or not is_closed(task)}
    return sorted(tasks.values(), key=lambda task: (is_closed(task), by_due_date(task)))
