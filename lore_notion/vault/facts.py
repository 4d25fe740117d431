"""Facts: triples with a source, a confidence and a time during which they held."""

from collections.abc import Sequence
from datetime import date

from lore_notion.cache.file import Cache
from lore_notion.model import labels
from lore_notion.model.derived import SCOPE_FIELDS, natural_key
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.ids import may_be_id
from lore_notion.model.row import Row
from lore_notion.model.values import Values, patched
from lore_notion.vault.entities import entity_link
from lore_notion.vault.in_words import statement
from lore_notion.vault.projects import project_set
from lore_notion.vault.scopes import is_host
from lore_notion.vault.session import MEMORY_LIKE, Session

_INITIAL_SCORES = {"certain": 0.9, "likely": 0.6, "speculative": 0.3}
_GRACE_DAYS = 60
_DAILY_DECAY = 0.99
_READ_GAIN = 0.05


def add_fact(session: Session, values: Values, *, new_entities: bool) -> tuple[Row, bool]:
    """Return the fact, and whether it is new. An equal live fact in the scope is reused."""
    values = patched({}, session.store.current_ids(values))
    projects, create = values.get(Field.PROJECT, []), new_entities and not is_host(values)
    links = {
        f"{side}Entity": entity_link(session, values[side], projects, create=create)
        for side in (Field.SUBJECT, Field.OBJECT)
    }
    held = session.cache.rows.with_natural_key(natural_key(Row("", "facts", values)) or "")
    if not held:
        return session.writer.create("facts", starting_today(session) | values | links), True
    fact = held[0]
    filled = {Field.SOURCE: values.get(Field.SOURCE), **links}
    patch: Values = {name: value for name, value in filled.items() if name not in fact.local}
    if fact.members(Field.PROJECT):  # with none, it is in every project already
        patch[Field.PROJECT] = [*fact.members(Field.PROJECT), *projects]
    if values.get(Field.REVIEW_BY, "") > fact.text(Field.REVIEW_BY):
        patch[Field.REVIEW_BY] = values[Field.REVIEW_BY]
    return session.writer.update(fact.id, patch), False


def starting_today(session: Session) -> Values:
    return {Field.VALID_FROM: session.today, Field.OBSERVED_AT: session.today}


def add_automatic(
    session: Session, source: Row, triple: tuple[str, str, str], confidence: str
) -> Row:
    given = automatic_values(session, source, triple, confidence)
    return add_fact(session, given, new_entities=triple[1] == "decided_by")[0]


def automatic_values(
    session: Session, source: Row, triple: tuple[str, str, str], confidence: str
) -> Values:
    """Those of a fact that follows from `source`, in its projects and its scope."""
    values: Values = dict(zip((Field.SUBJECT, Field.PREDICATE, Field.OBJECT), triple, strict=True))
    inherited = {name: source.local.get(name) for name in (Field.PROJECT, *SCOPE_FIELDS)}
    given = values | inherited | {Field.SOURCE: [source.id], Field.CONFIDENCE: confidence}
    return given | statement(session, *triple)


def invalidate(session: Session, fact: Row, source: Row | None = None) -> Row:
    if not holds(fact):
        return fact
    dated: Values = dict.fromkeys(
        (Field.VALID_UNTIL, Field.INVALIDATED_AT, Field.LAST_REFERENCED_AT), session.today
    )
    score: Values = {Field.CONFIDENCE_SCORE: round(confidence_score(fact, session.today) / 2, 4)}
    by: Values = {Field.INVALIDATED_BY: [source.id]} if source else {}
    return session.writer.update(fact.id, {**dated, **score, **by})


def holds(fact: Row) -> bool:
    return fact.live and Field.VALID_UNTIL not in fact.local


def held_on(fact: Row, day: str) -> bool:
    """Whether it was known, and not yet invalidated, on that day."""
    ended = (fact.text(Field.INVALIDATED_AT) or fact.text(Field.VALID_UNTIL))[:10]
    return fact.text(Field.OBSERVED_AT)[:10] <= day and (not ended or ended > day)


def confidence_score(fact: Row, today: str) -> float:
    """The stored score, or its label's, decayed for the time since the fact was last referenced."""
    stored = fact.local.get(Field.CONFIDENCE_SCORE)
    since = (stored is not None and fact.text(Field.LAST_REFERENCED_AT)) or fact.created_at
    idle_days = (date.fromisoformat(today) - date.fromisoformat(since[:10])).days
    score = (
        _INITIAL_SCORES.get(fact.text(Field.CONFIDENCE), _INITIAL_SCORES["certain"])
        if stored is None
        else stored
    )
    return float(score * _DAILY_DECAY ** max(0, idle_days - _GRACE_DAYS))


def score_after_read(fact: Row, day: str) -> float:
    score = confidence_score(fact, day)
    return round(score + _READ_GAIN * (1 - score), 4)


def facts_about(cache: Cache, *names: str) -> list[Row]:
    """The facts with one of these names as subject or object, including invalidated ones."""
    return cache.listings.find(Filter(["facts"], labels=[*map(labels.about, names)]))


def provenance(
    session: Session,
    source_id: str | None,
    agent: str | None,
    session_id: str | None,
    project_ids: Sequence[str],
) -> Row:
    """A new fact's source: the memory named, or the latest one from that agent's session."""
    if source_id:
        row = session.store.find(source_id) if may_be_id(source_id) else None
        found = [row] if row and row.live and row.collection in MEMORY_LIKE else []
        code, missing = "provenance-source", f"{source_id} is not a live memory."
    elif agent and session_id:
        wanted = Filter(["memories", "decisions"], labels=[labels.in_session(agent, session_id)])
        found = sorted(session.cache.listings.find(wanted), key=lambda r: (r.created_at, r.key))
        code, missing = "provenance", f"{agent} has saved no memory in the session {session_id}."
    else:
        raise InvalidInput(
            "provenance-missing: a fact needs a source.",
            hint="Give sourceMemoryId (--source), or the agent and session of an earlier save.",
        )
    if not found:
        raise InvalidInput(f"{code}-unresolved: {missing}", hint="Save the memory first.")
    ours = project_set(session, project_ids)
    for row in reversed(found):
        theirs = project_set(session, row.members(Field.PROJECT))
        if not ours or not theirs or ours & theirs:
            return row
    raise InvalidInput(
        f"{code}-cross-project: the {found[-1].label} is in none of the fact's projects.",
        hint="Name that memory's project, or give another source.",
    )
