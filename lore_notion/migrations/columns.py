"""The columns and values that an operator types, checked against the registry and the vault."""

import unicodedata
from collections.abc import Callable, Mapping
from typing import TypeVar

from lore_notion.model import labels
from lore_notion.model.errors import InvalidInput, NotFound, nearest, unknown
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.ids import as_id, as_short_id
from lore_notion.model.registry import COLLECTIONS, RECORDS, FieldSpec, Kind, Layout
from lore_notion.model.row import Row
from lore_notion.model.text import one_line
from lore_notion.model.values import Value
from lore_notion.settings.profiles import profile_of
from lore_notion.store.validate import checked
from lore_notion.vault.session import Session
from lore_notion.vault.vocabulary import options_in_vault

T = TypeVar("T")

_FLAGS = {"true": True, "yes": True, "false": None, "no": None}
# Memories first, since an error is about the first collection that has the column.
_COLLECTIONS = sorted(COLLECTIONS, key=lambda name: name != "memories")


def folded(text: str) -> str:
    """The same in any case, however its accents and spaces were typed."""
    return unicodedata.normalize("NFKC", text).casefold()


def column_named(session: Session, typed: str, others: tuple[str, ...] = ()) -> str:
    """A field's name, or one of the `others`, in any case."""
    names = [*(name for record in RECORDS.values() for name in record.fields), *others]
    if found := next((name for name in names if folded(name) == folded(typed)), None):
        return found
    # It may be what the column is called in Notion, or what people often call it.
    sources = session.cache.state.binding().sources.values()
    meanings = {aka: f.name for r in RECORDS.values() for f in r.fields.values() for aka in f.aka}
    meanings |= {c.name: c.holds for source in sources for c in source.columns if c.holds}
    meanings |= {name: name for name in names}
    likely = dict.fromkeys(meanings[name] for name in nearest(typed[:200], meanings))
    raise NotFound(
        f'There is no column "{one_line(typed, 80)}".',
        hint=f"Did you mean {' or '.join(likely)}?" if likely else "`lore export` shows the names.",
    )


def has_column(collection: str, name: str) -> bool:
    """As in the split layout, so that a migration does the same in either."""
    field = COLLECTIONS[collection].record.fields.get(name)
    return field is not None and collection in field.databases[Layout.SPLIT]


def is_list(field: FieldSpec) -> bool:
    return field.is_list or bool(field.separator)


def by_collection(name: str, read: Callable[[str, FieldSpec], T]) -> dict[str, T]:
    """What `read` gives for each collection that has the field. It raises only if none fits.

    One name can mean two things: a memory's Source is an option, and a fact's is a link.
    """
    found, errors = {}, []
    for collection in _COLLECTIONS:
        if field := COLLECTIONS[collection].record.fields.get(name):
            try:
                found[collection] = read(collection, field)
            except InvalidInput as error:
                errors.append(error)
    if not found:
        raise errors[0]
    return found


def known_options(session: Session, collection: str, field: FieldSpec) -> list[str]:
    """The vault's spelling of an option comes first, as Notion would keep that one."""
    record, profile = COLLECTIONS[collection].record.name, profile_of(session.settings)
    from_profile = profile.options.get((record, field.name), ()) if profile else ()
    options = (*options_in_vault(session, record, field.name), *from_profile, *field.options)
    return list(dict.fromkeys(options))


def spelling_of(text: str, options: list[str]) -> str | None:
    return next((option for option in options if folded(option) == folded(text)), None)


def scalar_value(session: Session, collection: str, field: FieldSpec, text: str) -> Value:
    """Text as the value of a cell that is no list."""
    value: Value = text
    if field.kind is Kind.SELECT:
        options = known_options(session, collection, field)
        if (value := spelling_of(text, options)) is None:
            raise unknown(field.name, text, options, all_of_them=True)
    elif field.kind is Kind.CHECKBOX:
        value = _FLAGS.get(text.lower(), text)
    elif field.kind is Kind.NUMBER:
        try:
            value = float(text) if float(text) % 1 else int(float(text))
        except (ValueError, OverflowError):
            value = text  # refused below
    return checked(field, value, None, lenient=False)


def link_targets(
    session: Session, field: FieldSpec, text: str, planned: Mapping[str, Row]
) -> list[Row]:
    """The rows that a title, an id or a link names, as earlier steps leave them. At least one."""
    cache, noun = session.cache, COLLECTIONS[field.targets[0]].noun
    if as_id(text) or (as_short_id(text) and session.store.find(text)):
        return [session.require(text, *field.targets)]
    label = {"memory": labels.titled, "entity": labels.named}.get(noun)
    rows = cache.listings.find(Filter(field.targets, labels=[label(text)] if label else None))
    rows = [row for row in rows if row.id not in planned]
    rows += [row for row in planned.values() if row.live and row.collection in field.targets]
    if found := [row for row in rows if labels.task_words(row.title) == labels.task_words(text)]:
        return found
    if noun == "entity":
        rows = cache.listings.find(Filter(field.targets))
    creates = "`lore project save NAME` creates one." if field.name == Field.PROJECT else ""
    titles = [row.title for row in rows]
    raise unknown(noun, text, titles, otherwise=creates or "Give its whole title, or its id.")
