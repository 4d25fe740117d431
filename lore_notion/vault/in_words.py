"""Says in words, for people in Notion, what classic's cells hold as ids and JSON."""

from lore_notion.model import labels
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.ids import as_id
from lore_notion.model.row import Row
from lore_notion.model.text import one_line, quoted_title
from lore_notion.model.values import Values
from lore_notion.vault.scopes import is_host
from lore_notion.vault.session import Session

_PREDICATES = {"decided_by": "is governed by", "supersedes_decision": "supersedes"}
_VERDICTS_KEPT = 50  # Compare Notes and the page keep the whole record


def titled(row: Row) -> str:
    """The title of a row that stays on this machine must not reach Notion in another's cell."""
    return "a private row" if is_host(row.local) else quoted_title(row.title)


def with_verdict(session: Session, row: Row, line: str) -> Values:
    """A patch that adds the line to Verdicts, if the vault has that column."""
    if not session.cache.state.binding().has_column(row.database, Field.VERDICTS):
        return {}
    lines = [*session.store.require(row.id).text(Field.VERDICTS).splitlines(), line]
    return {Field.VERDICTS: "\n".join(lines[-_VERDICTS_KEPT:])}


def statement(session: Session, subject: str, predicate: str, target: str) -> Values:
    """The Statement cell of a fact that names a decision by its id. Any other fact needs none."""
    if predicate not in _PREDICATES:
        return {}
    rows = [session.cache.rows.get(term) if as_id(term) else None for term in (subject, target)]
    if not (rows[1] and session.cache.state.binding().has_column("facts", Field.STATEMENT)):
        return {}
    first = titled(rows[0]) if rows[0] else one_line(subject, 160)
    return {Field.STATEMENT: f"{first} {_PREDICATES[predicate]} {titled(rows[1])}"}


def restate_facts(session: Session, decision: Row | None = None) -> None:
    """Brings Statement up to date, for one decision's facts or for all."""
    about = [labels.about(decision.id)] if decision else None
    wanted = Filter(["facts"], any_of={Field.PREDICATE: _PREDICATES}, labels=about)
    for fact in session.cache.listings.find(wanted):
        said = statement(session, fact.title, fact.text(Field.PREDICATE), fact.text(Field.OBJECT))
        session.writer.for_held_values().update(fact.id, said)
