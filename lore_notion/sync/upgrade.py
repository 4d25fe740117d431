"""Adds what an older vault lacks: columns, options, and the Entities database. It only adds."""

from collections.abc import Mapping
from dataclasses import dataclass

from lore_notion.model.binding import Binding, Source
from lore_notion.notion import databases as api
from lore_notion.notion.calls import Task
from lore_notion.settings.profiles import LISTS, Vocabulary
from lore_notion.settings.schema import DatabaseChoice
from lore_notion.sync import setup
from lore_notion.sync.setup import Additions

_MOST_OPTIONS = 100  # in one request, which must also resend those that are there


@dataclass(frozen=True, slots=True)
class Upgrade:
    additions: Additions
    options: dict[str, dict[str, list[str]]]  # by database, then column name

    def __bool__(self) -> bool:
        return bool(self.additions.databases or self.additions.columns or self.options)


def plan_upgrade(
    binding: Binding,
    choices: Mapping[str, DatabaseChoice],
    *,
    vocabulary: Vocabulary,
    entities_only: bool,
) -> Upgrade:
    """The options that a profile decides are those of `vocabulary`, which may have none."""
    sources = binding.sources
    coming = ["entities"] if entities_only and sources and "entities" not in sources else []
    columns = setup.missing_columns(binding, coming, choices, everything=True)
    additions = Additions(binding.layout, coming, columns, everything=True)
    if entities_only:
        return Upgrade(additions, {})
    options = {db_name: _missing_options(source, vocabulary) for db_name, source in sources.items()}
    return Upgrade(additions, {db_name: found for db_name, found in options.items() if found})


def apply(
    page_id: str, binding: Binding, upgrade: Upgrade, choices: Mapping[str, DatabaseChoice]
) -> Task[Binding]:
    for db_name, options in upgrade.options.items():
        yield from api.add_options(binding.sources[db_name].data_source_id, options)
    return (
        yield from setup.add(page_id, binding, upgrade.additions, choices, reread=upgrade.options)
    )


def _missing_options(source: Source, vocabulary: Vocabulary) -> dict[str, list[str]]:
    """A column that a team renamed, or whose options are mapped to ours, gets no new ones."""
    found = {}
    for name, (column, *_) in source.by_field.items():
        place = (source.record.name, name)
        wanted = vocabulary.get(
            place, () if place in LISTS.values() else source.record.fields[name].options
        )
        ours = column.name == name and all(a.lower() == b for a, b in column.values.items())
        if ours and column.type.endswith("select") and source.can_write(name):
            held = {option.lower() for option in column.options}
            missing = [o for o in wanted if o.lower() not in held]
            if missing and len(column.options) + len(missing) <= _MOST_OPTIONS:
                found[column.name] = missing
    return found
