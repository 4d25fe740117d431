"""When a row's scope changes, update the facts, entities and topics that were made from it."""

from lore_notion.model.derived import SCOPE_FIELDS
from lore_notion.model.fields import Field
from lore_notion.model.registry import ARCHIVED
from lore_notion.model.row import Row
from lore_notion.model.values import Values
from lore_notion.vault.scopes import is_host
from lore_notion.vault.session import Session
from lore_notion.vault.vocabulary import RESERVED_PREDICATES


def follow_scope(session: Session, row: Row) -> None:
    """Give the row's automatic facts its scope.

    With the host scope, related rows that have not been sent yet are kept out of Notion too.
    """
    rows, private = session.cache.rows, is_host(row.local)
    scope: Values = {name: row.local.get(name) for name in SCOPE_FIELDS}
    named = list(row.members(Field.TOPIC))
    for fact in rows.linking_to(row.id, Field.SOURCE):
        if fact.record.name != "fact" or not fact.live:
            continue
        if private and not _is_unsent(session, fact):
            session.warn(f"Notion has the {fact.label} already. `lore purge` erases it.")
        elif private or fact.get(Field.PREDICATE) in RESERVED_PREDICATES:
            session.writer.update(fact.id, scope)
            named += [*fact.members(Field.SUBJECT_ENTITY), *fact.members(Field.OBJECT_ENTITY)]
    for made in filter(None, map(rows.get, dict.fromkeys(named if private else ()))):
        users = [other for other in rows.linking_to(made.id) if other.live]
        if _is_unsent(session, made) and all(is_host(other.local) for other in users):
            session.writer.update(made.id, {ARCHIVED: True})


def _is_unsent(session: Session, row: Row) -> bool:
    return row.base is None and session.cache.outbox.send_of(row.key) is None
