"""Tells a deleted option from a renamed one. Either changes many cells, and moves no stamp."""

from lore_notion.cache.file import Cache
from lore_notion.cache.state_keys import StateKey
from lore_notion.model.binding import Column, Source
from lore_notion.model.values import Patch, Value, Values

DELETED = "an option was deleted"
_CHOICES = ("select", "status", "multi_select")


def note_new_names(cache: Cache, before: Source, after: Source) -> None:
    """The options that appeared as others went, which may be those under new names."""
    key, old = (
        StateKey.NEW_OPTIONS.of(after.database),
        {c.id: set(c.options) for c in before.columns},
    )
    found = {
        column.id: sorted(set(column.options) - old[column.id])
        for column in after.columns
        if old.get(column.id, set()) - set(column.options)
    }
    if found:
        cache.state.set(key, (cache.state.get(key) or {}) | found)


def explained(cache: Cache, source: Source, base: Patch, changed: Patch) -> tuple[Values, Values]:
    """The changes that a deleted option explains, and those that a renamed one does."""
    deleted: Values = {}
    renamed: Values = {}
    for name, value in changed.items():
        column = next(iter(source.by_field.get(name, ())), None)
        if column is None or column.type not in _CHOICES:
            continue
        was, now = _members(base.get(name)), _members(value)
        listed, lost = _ours(column, column.options), was - now
        if not lost or lost & listed:
            continue
        new = (cache.state.get(StateKey.NEW_OPTIONS.of(source.database)) or {}).get(column.id, [])
        # A status falls back to an option that was there before, where other cells are emptied.
        new_names = now - was - (listed - _ours(column, new))
        (deleted if len(new_names) < len(lost) else renamed)[name] = value
    return deleted, renamed


def emptied(source: Source, base: Patch, changed: Patch) -> Values:
    """The changes that leave a cell with fewer options than it had, which no renaming does."""
    return {
        name: value
        for name, value in changed.items()
        for column in source.by_field.get(name, ())
        if column.type in _CHOICES and len(_members(value)) < len(_members(base.get(name)))
    }


def _members(value: Value) -> set[str]:
    return set(value if isinstance(value, list) else [value]) - {None}


def _ours(column: Column, options: list[str]) -> set[str]:
    return {column.values.get(option, option) for option in options}
