"""Answers a plain question from the facts: finds what it names, and follows facts from there."""

from dataclasses import dataclass

from lore_notion.model.fields import Field
from lore_notion.model.ids import as_id
from lore_notion.model.keys import subject_key
from lore_notion.model.row import Row
from lore_notion.vault import asking
from lore_notion.vault.entities import aliases_of, entities_called, entities_in, entity_called
from lore_notion.vault.fact_search import search_facts
from lore_notion.vault.facts import facts_about
from lore_notion.vault.mentions import MENTIONS
from lore_notion.vault.projects import Project
from lore_notion.vault.session import Session

MOST_FOLLOWED = 50  # things at each step

_MOST_SUBJECTS = 3
_LONGEST_NAME = 100


@dataclass(frozen=True, slots=True)
class Step:
    depth: int  # 1 for a fact about something that the question names
    start: str  # the thing that it was reached from
    fact: Row


@dataclass(frozen=True, slots=True)
class Reading:
    """What a question is about."""

    names: list[str]
    answers: list[Row]  # the facts that have most of its words


def read_question(session: Session, text: str, project: Project | None) -> Reading:
    """A name is taken as it is."""
    if entities_called(session, text) or facts_about(session.cache, text):
        return Reading([text], [])
    hits = search_facts(session, text, project)
    answers = [hit.fact for hit in hits if hit.answers]
    named = [entity.title for entity in entities_in(session, text).values()]
    ends = (end for hit in hits for end in (hit.fact.title, hit.fact.text(Field.OBJECT)))
    spelt = f" {subject_key(text).rstrip('?')} "
    named += [end for end in ends if f" {subject_key(end)} " in spelt]
    names = named or [fact.title for fact in answers if not as_id(fact.title)][:_MOST_SUBJECTS]
    return Reading([*{subject_key(name): name for name in names}.values()] or [text], answers)


def follow_facts(
    session: Session,
    names: list[str],
    project: Project | None,
    depth: int,
    *,
    as_of: str | None,
    history: bool,
) -> tuple[list[Step], asking.Knowledge]:
    """Breadth first, from either end of a fact. With all that is known of `names` themselves."""
    steps: dict[int, Step] = {}
    first: list[asking.Knowledge] = []
    seen = {key for name in names for key in _keys(session, name)}
    for level in range(1, depth + 1):
        if len(names) > MOST_FOLLOWED:
            session.warn(f"Step {level} follows only {MOST_FOLLOWED} of {len(names):,} things.")
        starts, names = names[:MOST_FOLLOWED], []
        for start in starts:
            known = asking.ask(session, start, project, as_of=as_of, history=history)
            first += [known] if level == 1 else []
            for fact in (*known.governance, *known.structure):
                # A memory that only mentions a thing leads nowhere.
                if fact.get(Field.PREDICATE) == MENTIONS and level > 1:
                    continue
                steps.setdefault(fact.key, Step(level, start, fact))
                for end in _onward(fact):
                    if subject_key(end) not in seen:
                        seen |= _keys(session, end)
                        names.append(end)
    return [*steps.values()], _together(first)


def _onward(fact: Row) -> list[str]:
    ends = [] if fact.get(Field.PREDICATE) == MENTIONS else [fact.title, fact.text(Field.OBJECT)]
    return [end for end in ends if 0 < len(end) <= _LONGEST_NAME]


def _keys(session: Session, name: str) -> set[str]:
    entity = entity_called(session, name)
    return set(map(subject_key, [name, *([entity.title, *aliases_of(entity)] if entity else [])]))


def _together(parts: list[asking.Knowledge]) -> asking.Knowledge:
    governance, structure, tasks = (
        [*{row.key: row for part in parts for row in getattr(part, name)}.values()]
        for name in ("governance", "structure", "tasks")
    )
    return asking.Knowledge(parts[0].entity, governance, structure, tasks)
