"""What `lore init` does in Notion: creates the missing databases, and adds missing columns.

It only ever adds, and an interrupted run is finished by running it again.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from lore_notion.model.binding import Binding, Source
from lore_notion.model.errors import SyncError, VaultUnreachable
from lore_notion.model.registry import (
    COLLECTIONS,
    FieldSpec,
    Kind,
    Layout,
    databases_of,
    link_columns,
)
from lore_notion.notion import databases as api
from lore_notion.notion.calls import T, Task
from lore_notion.notion.databases import Database, NewColumn
from lore_notion.notion.errors import Unclear
from lore_notion.settings.schema import DatabaseChoice
from lore_notion.sync.binder import bind
from lore_notion.sync.context import SHARE_HINT
from lore_notion.sync.discovery import Discovery, as_database


@dataclass(frozen=True, slots=True)
class Additions:
    layout: Layout
    databases: list[str]  # those to create
    columns: dict[str, list[str]]  # the names of the columns to add to each existing database
    everything: bool = False  # all of Lore's columns, and not just those that it cannot do without


class Unconfirmed(SyncError):
    """A step got no clear answer. Repeating it at once could make a duplicate."""

    def __init__(self, cause: Unclear, db_name: str, *, creating: bool) -> None:
        super().__init__(
            f"The set-up stopped at {COLLECTIONS[db_name].title}. {cause.message}",
            hint="Run the same command again in three minutes, when Notion has either saved that "
            "step or dropped it.",
        )
        self.database = db_name
        self.creating = creating  # the database, rather than more columns for it


def plan_additions(
    found: Discovery, layout: Layout | None, choices: Mapping[str, DatabaseChoice]
) -> Additions:
    if found.unreachable:
        title = next(iter(found.unreachable.values()))
        raise VaultUnreachable(
            f'The database "{title}" is on the vault page, but this token cannot read it.',
            hint=f"{SHARE_HINT}; for a linked view, name its original in vault.databases.",
        )
    sources = found.binding.sources
    adopted = "memories" in sources
    # An adopted vault is never split: with no database of their own, tasks stay among the memories.
    own = "tasks" in sources or "decisions" in sources
    layout = found.binding.layout if adopted or own else layout or Layout.SPLIT
    missing = [
        db_name
        for db_name in databases_of(Layout.CLASSIC if adopted else layout)
        if db_name not in sources and not (db_name in choices and choices[db_name].ignored)
    ]
    binding = replace(found.binding, layout=layout)
    return Additions(layout, missing, missing_columns(binding, missing, choices, everything=False))


def missing_columns(
    binding: Binding, coming: list[str], choices: Mapping[str, DatabaseChoice], *, everything: bool
) -> dict[str, list[str]]:
    """The missing columns of each database, assuming that those in `coming` get created."""
    places = dict.fromkeys(coming, "") | _places(binding)
    columns = {
        db_name: [
            c.name
            for c in _missing(source, places, binding.layout, choices.get(db_name), everything)
        ]
        for db_name, source in binding.sources.items()
    }
    return {db_name: names for db_name, names in columns.items() if names}


def add(
    page_id: str,
    binding: Binding,
    plan: Additions,
    choices: Mapping[str, DatabaseChoice],
    reread: Collection[str] = (),
) -> Task[Binding]:
    """`reread` names the databases whose columns have changed since `binding` was made."""
    databases = {db_name: as_database(source) for db_name, source in binding.sources.items()}
    for db_name in reread:
        databases[db_name] = yield from _reread(databases[db_name])
    places = dict.fromkeys(plan.databases, "") | _places(binding)
    for db_name in plan.databases:
        # A link into a database that does not exist yet, or into itself, is added afterwards.
        columns = [
            column
            for column in columns_of(db_name, places, plan.layout)
            if column.holds.kind is not Kind.RELATION or column.points_at
        ]
        create = api.create_database(page_id, COLLECTIONS[db_name], columns)
        made = yield from _step(create, db_name, creating=True)
        places[db_name] = made.data_source_id
        databases[db_name] = yield from api.get_database(made.id)
    binding = bind(databases, binding, choices)
    for db_name, source in binding.sources.items():
        if columns := _missing(source, places, plan.layout, choices.get(db_name), plan.everything):
            adding = _add_columns(source, columns, is_new=db_name in plan.databases)
            yield from _step(adding, db_name, creating=False)
            databases[db_name] = yield from _reread(databases[db_name])
    return bind(databases, binding, choices)


def _reread(database: Database) -> Task[Database]:
    return replace(database, columns=(yield from api.get_columns(database.data_source_id)))


def _add_columns(source: Source, columns: list[NewColumn], *, is_new: bool) -> Task[None]:
    links = [column for column in columns if column.points_at and not is_new]
    if others := [column for column in columns if column not in links]:
        yield from api.add_columns(source.data_source_id, others)
    for column in links:
        yield from api.add_link_column(source.data_source_id, column)


def _step(write: Task[T], db_name: str, *, creating: bool) -> Task[T]:
    try:
        return (yield from write)
    except Unclear as error:
        raise Unconfirmed(error, db_name, creating=creating) from error


def columns_of(db_name: str, places: Mapping[str, str], layout: Layout) -> list[NewColumn]:
    """Every column that a database should have. `places` has each database's data source id."""
    # Memories also holds the columns of any collection that has no database of its own.
    served = [
        name
        for name, collection in COLLECTIONS.items()
        if name == db_name
        or (name not in places and collection.databases[Layout.CLASSIC] == db_name)
    ]
    columns = []
    for field in COLLECTIONS[db_name].record.fields.values():
        if db_name in field.databases[layout] or any(
            name in field.databases[Layout.SPLIT] for name in served
        ):
            if field.kind is not Kind.RELATION:
                columns.append(NewColumn(field.name, field))
            for name, target in link_columns(field, db_name, _linkable(places, layout)).items():
                columns.append(NewColumn(name, field, places[target], target))
    return columns


def _linkable(places: Mapping[str, str], layout: Layout) -> list[str]:
    return [db_name for db_name in databases_of(layout) if db_name in places]


def _places(binding: Binding) -> dict[str, str]:
    return {db_name: source.data_source_id for db_name, source in binding.sources.items()}


def _missing(
    source: Source,
    places: Mapping[str, str],
    layout: Layout,
    choice: DatabaseChoice | None,
    everything: bool,
) -> list[NewColumn]:
    """What init adds to a database that is there or, with `everything`, what migrate does."""

    def needed(field: FieldSpec) -> bool:
        ours = field.origin == "lore" or field.kind is Kind.RELATION
        return everything or field.essential or (ours and source.made_by_lore)

    held = {(column.holds, column.target) for column in source.columns}
    names = {column.name.lower() for column in source.columns}
    return [
        column
        for column in columns_of(source.database, places, layout)
        if needed(column.holds)
        and (column.holds.name, column.target) not in held
        and column.name.lower() not in names
        and not (choice and column.holds.name in choice.columns)
    ]
