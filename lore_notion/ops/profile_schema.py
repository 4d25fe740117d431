"""What a profile adds to Notion's databases: its words, its columns, and classic's steps."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from lore_notion.migrations import run
from lore_notion.model.binding import Binding, Column
from lore_notion.model.errors import InvalidInput
from lore_notion.model.registry import COLLECTIONS, FieldSpec, Layout
from lore_notion.notion import databases
from lore_notion.notion.databases import NewColumn
from lore_notion.runtime.connect import connect
from lore_notion.runtime.vault import OpenVault
from lore_notion.settings.profile_columns import KINDS, ProfileColumn
from lore_notion.settings.profile_model import LISTS, Profile, Vocabulary
from lore_notion.settings.profile_reading import MOST_OPTIONS
from lore_notion.settings.profile_steps import AddColumn, AddOptions, Step
from lore_notion.sync import setup
from lore_notion.sync.schema_refresh import adopt
from lore_notion.sync.upgrade import Upgrade


@dataclass(frozen=True, slots=True)
class Gains:
    upgrade: Upgrade  # Lore's own columns, and options for the columns that are there
    columns: list[ProfileColumn]  # the profile's columns that are not there yet
    warnings: list[str]


def refusal(step: Step, reason: str) -> InvalidInput:
    return InvalidInput(
        f'{step.place}: Lore cannot run the step "{step.id}" ({step.kind}), as {reason}.',
        hint=f"Nothing was changed. Do it in Notion, and add --skip-step {step.id}.",
    )


def plan_gains(
    vault: OpenVault, profile: Profile, columns: Sequence[ProfileColumn], steps: Sequence[Step] = ()
) -> Gains:
    """Raises for a step that cannot be done. Anything else that cannot is a warning."""
    binding = vault.cache.state.binding()
    words = {place: [*options] for place, options in profile.options.items()}
    wanted = {(column.database, column.name.lower()): column for column in columns}
    for step in (step for step in steps if isinstance(step, AddColumn | AddOptions)):
        column, key = step.column, (step.column.database, step.column.name.lower())
        place = (COLLECTIONS[column.database].record.name, column.name)
        if isinstance(step, AddOptions) and place in words:
            words[place] += _without(column.options, words[place])
            continue
        if reason := _obstacle(binding, column):
            raise refusal(step, reason)
        earlier = wanted.get(key)
        if earlier and earlier.type != column.type:
            raise refusal(step, f"the profile also has {earlier.label}")
        if isinstance(step, AddOptions) and not (earlier or _held(binding, column)):
            raise refusal(step, f"there is no column {column.label}")
        before = earlier.options if earlier else ()
        wanted[key] = replace(column, options=[*before, *_without(column.options, before)])
        if reason := _obstacle(binding, wanted[key]):
            raise refusal(step, reason)
    upgrade, new = run.plan_schema(vault, vocabulary=words), []
    warnings = _words_left_out(binding, words, upgrade)
    for column in wanted.values():
        if reason := _obstacle(binding, column):
            warnings.append(f"{column.label} is left out, as {reason}.")
        elif (held := _held(binding, column)) is None:
            new.append(column)
        elif missing := _without(column.options, held.options):
            upgrade.options.setdefault(column.database, {})[held.name] = missing
    return Gains(upgrade, new, warnings)


def _without(words: Sequence[str], others: Sequence[str]) -> list[str]:
    known = {word.lower() for word in others}
    return [word for word in words if word.lower() not in known]


def _held(binding: Binding, column: ProfileColumn) -> Column | None:
    source = binding.sources.get(column.database)
    held = source.columns if source else ()
    return next((each for each in held if each.name.lower() == column.name.lower()), None)


def _obstacle(binding: Binding, column: ProfileColumn) -> str:
    """Why Notion cannot be given this column with these options, if it cannot."""
    collection, held = COLLECTIONS[column.database], _held(binding, column)
    every = setup.columns_of(column.database, dict.fromkeys(COLLECTIONS, ""), Layout.SPLIT)
    ours = [*collection.record.fields, *(each.name for each in every)]
    if column.database not in binding.sources:
        return f"the vault has no {collection.title} database in Notion"
    if (held and held.holds) or not _without([column.name], ours):
        return f"{column.name} is one of Lore's own columns"
    if held and held.type != column.type:
        return f"{held.name} is a {held.type} column in Notion"
    if not held and KINDS[column.type] is None:
        return f"{column.type} columns must be added by hand"
    options = held.options if held else []
    if (more := _without(column.options, options)) and len(options) + len(more) > MOST_OPTIONS:
        return f"{column.name} would have over {MOST_OPTIONS} options"
    return ""


def _words_left_out(binding: Binding, words: Vocabulary, upgrade: Upgrade) -> list[str]:
    warnings = []
    for source in binding.sources.values():
        for record, field in LISTS.values():
            columns = source.by_field.get(field, ()) if source.record.name == record else ()
            for column in (column for column in columns[:1] if column.type.endswith("select")):
                coming = upgrade.options.get(source.database, {}).get(column.name, ())
                held = [*column.options, *column.values.values(), *coming]
                if missing := _without(words[record, field], held):
                    warnings.append(
                        f"{column.name} in {source.title} is your team's own column, or would have "
                        f"over {MOST_OPTIONS} options, so it does not get {', '.join(missing)}."
                    )
    return warnings


def add_columns(vault: OpenVault, columns: Sequence[ProfileColumn]) -> None:
    by_database: dict[str, list[NewColumn]] = {}
    for column in columns:
        kind = KINDS[column.type]
        assert kind
        holds = FieldSpec(column.name, kind, options=tuple(column.options))
        by_database.setdefault(column.database, []).append(NewColumn(column.name, holds))
    if not by_database:
        return
    settings, binding = vault.settings, vault.cache.state.binding()
    runner = connect(settings, clock=vault.clock, transport=vault.transport)
    with closing(runner.gateway):
        for database, new in by_database.items():
            runner.run(databases.add_columns(binding.sources[database].data_source_id, new))
        page_id, choices = settings.vault.page_id or "", settings.vault.databases
        nothing = setup.Additions(binding.layout, [], {})
        adopt(vault.store, runner.run(setup.add(page_id, binding, nothing, choices, by_database)))
