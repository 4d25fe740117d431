"""Reads the vault page and its databases' columns, and works out the binding from them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from lore_notion.model.binding import Binding, Source
from lore_notion.model.errors import SettingsError, VaultUnreachable
from lore_notion.model.ids import as_id, page_url
from lore_notion.model.registry import COLLECTIONS
from lore_notion.notion import databases as api
from lore_notion.notion.calls import Task
from lore_notion.notion.databases import Database
from lore_notion.notion.errors import Refused
from lore_notion.settings.schema import DatabaseChoice
from lore_notion.sync.binder import assign_databases, bind, own_source
from lore_notion.sync.context import SHARE_HINT
from lore_notion.sync.moved_databases import linked_databases


@dataclass(frozen=True, slots=True)
class Discovery:
    binding: Binding
    unreachable: dict[str, str]  # the name and title of each database that cannot be read
    unused: list[Database]  # on the page, but none of ours
    remarks: list[str]


def discover(
    page_id: str,
    previous: Binding,
    choices: Mapping[str, DatabaseChoice],
    *,
    thorough: bool,
    known_unused: Collection[str] = (),
    counts_sources: bool = False,
) -> Task[Discovery]:
    """A bound database stays bound. Unless `thorough`, only new ones directly on it are read."""
    found: dict[str, Database] = {}
    unreachable: dict[str, str] = {}
    on_page = yield from _databases_on(page_id, nested=thorough)
    titles = {database.id: database.title for database in on_page}

    for db_name in COLLECTIONS:
        choice, source = choices.get(db_name), previous.sources.get(db_name)
        if choice and choice.ignored:
            continue
        chosen = choice and choice.database and _chosen(db_name, choice.database, on_page, source)
        if source and (not chosen or chosen.id in (source.database_id, source.data_source_id)):
            found[db_name] = as_database(source, titles.get(source.database_id))
            try:
                columns = yield from api.get_columns(source.data_source_id)
                found[db_name] = replace(found[db_name], columns=columns)
                if counts_sources:
                    whole = yield from _read(found[db_name])
                    found[db_name] = whole.with_source(source.data_source_id) or found[db_name]
            except Refused:
                unreachable[db_name] = source.title
        elif chosen:
            found[db_name] = yield from _read_chosen(db_name, chosen)

    wanted = [
        h for h in COLLECTIONS if h not in found and not (h in choices and choices[h].ignored)
    ]
    taken = {database.id for database in found.values()}
    others = []
    for database in on_page:
        if database.id not in taken:
            skip = not wanted or (not thorough and database.id in known_unused)
            others.append(replace(database, title="") if skip else (yield from _read(database)))
    unclear = []
    for db_name, database in assign_databases(others, wanted).items():
        try:
            found[db_name] = own_source(db_name, database)
        except SettingsError as error:
            if thorough:
                raise
            unclear.append(str(error))  # the databases that are bound go on syncing

    if thorough:
        found |= yield from linked_databases(found, wanted)

    unreachable |= {db_name: db.title for db_name, db in found.items() if not db.data_source_id}
    readable = {db_name: database for db_name, database in found.items() if database.data_source_id}
    binding = bind(readable, previous, choices)
    held = {db_name: previous.sources[db_name] for db_name in unreachable if db_name in readable}
    used = {database.id for database in found.values()}
    unused = [database for database in others if database.id not in used]
    binding = replace(binding, sources=binding.sources | held)
    remarks = [database.remark for database in found.values() if database.remark]
    return Discovery(binding, unreachable, unused, [*unclear, *remarks])


def as_database(source: Source, title: str | None = None) -> Database:
    """A bound source, in the shape that it was read in."""
    columns = [replace(c, holds="", target="", values={}, bound_type="") for c in source.columns]
    return Database(source.database_id, title or source.title, source.data_source_id, columns)


def _databases_on(page_id: str, *, nested: bool) -> Task[list[Database]]:
    try:
        found = yield from api.databases_on(page_id, nested=nested)
    except Refused as error:
        yield from _refuse_a_database(page_id)
        raise VaultUnreachable(
            f"Notion cannot find the vault page {page_url(page_id)}: it is not shared with this "
            "token, or is gone.",
            hint=f"{SHARE_HINT}.",
        ) from error
    if not found and nested:
        yield from _refuse_a_database(page_id)
    return found


def _refuse_a_database(page_id: str) -> Task[None]:
    try:
        parent = yield from api.parent_page_of(page_id)
    except Refused:
        return
    raise VaultUnreachable(
        "That link is to a database, not to the page that holds the vault's databases.",
        hint=f"Run `lore init {page_url(parent)}`." if parent else "Use that page's link instead.",
    )


def _chosen(db_name: str, wanted: str, on_page: list[Database], bound: Source | None) -> Database:
    if database_id := as_id(wanted):
        return Database(database_id, wanted)
    for database in reversed(on_page):
        if database.title.strip().lower() == wanted.strip().lower():
            return database
    if bound:  # renamed or moved since it was chosen
        return Database(bound.database_id, bound.title)
    titles = ", ".join(database.title for database in on_page) or "none"
    raise SettingsError(
        f'vault.databases.{db_name} names "{wanted}", which is not on the vault page '
        f"(it has: {titles}).",
        hint="Correct the title in .lore.yaml, or give the database's link.",
    )


def _read_chosen(db_name: str, chosen: Database) -> Task[Database]:
    """Its id may be a database's, or that of one of a database's data sources."""
    database = yield from _read(chosen)
    if database.data_source_id:
        return own_source(db_name, database)
    try:
        whole = yield from api.get_database((yield from api.database_of(chosen.id)))
    except Refused:
        return database
    return whole.with_source(chosen.id) or database


def _read(database: Database) -> Task[Database]:
    try:
        return (yield from api.get_database(database.id))
    except Refused:
        return database
