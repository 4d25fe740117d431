"""Earlier names of projects, topics and entities, which go on leading to them."""

from lore_notion.model.fields import Field
from lore_notion.model.labels import task_words
from lore_notion.model.merge import from_members, members
from lore_notion.model.row import Row
from lore_notion.vault.session import Session


def _field_of(row: Row) -> str:
    return Field.ALIASES if row.collection == "entities" else Field.KNOWN_AS


def _storable(row: Row, name: str) -> str:
    separator = row.record.field(_field_of(row)).separator.strip()
    return " ".join(name.replace(separator, " ").split())


def is_known_as(row: Row, name: str) -> bool:
    field = row.record.field(_field_of(row))
    return task_words(_storable(row, name)) in map(task_words, members(field, row.get(field.name)))


def remember_name(session: Session, row: Row, name: str) -> None:
    """In a vault that lacks the column, the name is kept on this machine until it has one."""
    field = row.record.field(_field_of(row))
    if not is_known_as(row, name):
        names = [*members(field, row.get(field.name)), _storable(row, name)]
        session.writer.for_held_values().update(row.id, {field.name: from_members(field, names)})
