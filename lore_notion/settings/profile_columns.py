"""The columns that a profile adds to the databases, in classic's schema.yaml."""

from collections.abc import Sequence
from dataclasses import dataclass

from lore_notion.model.errors import SettingsError
from lore_notion.model.registry import COLLECTIONS, Kind
from lore_notion.settings.document import Document, KeyPath, dotted
from lore_notion.settings.profile_reading import (
    check_keys,
    checked_words,
    list_at,
    mapping_at,
    text_at,
)

DATABASES = ("projects", "topics", "memories", "entities", "facts")
# By Notion's name for the type. None if Lore cannot create such a column.
KINDS = {
    "rich_text": Kind.TEXT,
    "number": Kind.NUMBER,
    "select": Kind.SELECT,
    "multi_select": Kind.MULTI_SELECT,
    "date": Kind.DATE,
    "checkbox": Kind.CHECKBOX,
    "url": None,
    "email": None,
    "phone_number": None,
}


@dataclass(frozen=True, slots=True)
class ProfileColumn:
    database: str
    name: str
    type: str
    options: Sequence[str] = ()

    @property
    def label(self) -> str:
        return f"{self.name} ({self.type}, in {COLLECTIONS[self.database].title})"


def read_columns(schema: Document) -> list[ProfileColumn]:
    check_keys(schema, (), ["databases"], "A schema has only databases.")
    check_keys(schema, ("databases",), DATABASES, f"The databases are {', '.join(DATABASES)}.")
    columns = []
    for database in mapping_at(schema, ("databases",)):
        check_keys(schema, ("databases", database), ["properties"], "It has only properties.")
        section = ("databases", database, "properties")
        for name in mapping_at(schema, section):
            columns.append(column_at(schema, (*section, name), database, name))
    return columns


def column_at(document: Document, key: KeyPath, database: str, name: str) -> ProfileColumn:
    if not (name.strip() and name.isprintable()):
        raise SettingsError(
            f"{document.place(key)}: {name[:40]!r} cannot name a column.",
            hint="Use one line of text.",
        )
    types = [*mapping_at(document, key)]
    if len(types) != 1 or types[0] not in KINDS:
        raise SettingsError(
            f"{document.place(key)}: {dotted(key)} needs one type that a profile may add.",
            hint=f"Give it one of {', '.join(KINDS)}.",
        )
    options = options_at(document, (*key, types[0], "options"))
    return ProfileColumn(database, name.strip(), types[0], options)


def options_at(document: Document, key: KeyPath) -> list[str]:
    places = range(len(list_at(document, key)))
    names = [text_at(document, (*key, place, "name")) for place in places]
    return checked_words(names, (), f"{document.place(key)}: {dotted(key)}")
