"""Decides which database is which collection, and which column is which field. No I/O.

The same page gives the same binding on every machine. Once bound, a column is known by its id.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache

from lore_notion.model.binding import Binding, Column, Source
from lore_notion.model.errors import SettingsError, nearest
from lore_notion.model.fields import Field
from lore_notion.model.registry import (
    COLLECTIONS,
    Direction,
    FieldSpec,
    Kind,
    Layout,
    link_columns,
)
from lore_notion.notion.databases import FALLBACK_SUFFIX, Database
from lore_notion.settings.schema import DatabaseChoice

# The column types that can hold each kind of field. The first is the one that we create.
COLUMN_TYPES = {
    Kind.TITLE: ("title",),
    Kind.TEXT: ("rich_text", "url", "email", "phone_number", "select", "people", "created_by"),
    Kind.SELECT: ("select", "status", "rich_text", "checkbox"),
    Kind.MULTI_SELECT: ("multi_select",),
    Kind.NUMBER: ("number",),
    Kind.DATE: ("date",),
    Kind.CHECKBOX: ("checkbox",),
    Kind.RELATION: ("relation",),
    Kind.PEOPLE: ("people",),
}
_TASK_STATE = Field.TASK_STATE
_STATE_OF_GROUP = {"todo": "open", "inprogress": "in-progress", "complete": "done"}
_NO_CHOICE = DatabaseChoice()


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    """A name without its case, spacing, punctuation or emoji."""
    return re.sub(r"[\W_]+", "", name.lower())


def database_by_title(title: str) -> tuple[str, int] | None:
    """The collection that a title names, and a confidence from 3 (exact) to 1 (one word of it)."""
    title_words = {_plain(word) for word in title.split()}
    mentioned = []
    for db_name, collection in COLLECTIONS.items():
        names = {_plain(name) for name in (collection.title, collection.noun, *collection.aka)}
        if title == collection.title:
            return db_name, 3
        if _plain(title) in names:
            return db_name, 2
        if names & title_words:
            mentioned.append(db_name)
    # "Project tasks" holds tasks: only a plural, or the sole mention, says what the rows are.
    plural = [db_name for db_name in mentioned if db_name in title_words]
    return (found[0], 1) if len(found := plural or mentioned) == 1 else None


def assign_databases(databases: list[Database], wanted: Iterable[str]) -> dict[str, Database]:
    """By title, where a later duplicate wins as in classic; then by classic's column signatures."""
    wanted = list(wanted)
    titled = [(guess, db) for db in databases if (guess := database_by_title(db.title))]
    db_names: dict[str, Database] = {}

    def by_title(confidence: int) -> None:
        for db_name in wanted:
            matches = [db for guess, db in titled if guess == (db_name, confidence)]
            matches = [db for db in matches if db not in db_names.values()]
            # A linked view shares its database's title, but cannot be read.
            matches = [db for db in matches if db.data_source_id] or matches
            if db_name not in db_names and matches and (confidence > 1 or len(matches) == 1):
                db_names[db_name] = matches[-1]

    by_title(3)
    by_title(2)
    for database in databases:
        sources = database.data_sources or [database]
        fitting = [
            db_name for db_name in COLLECTIONS if any(has_signature(s, db_name) for s in sources)
        ]
        # Entities has every column of Topics, and a classic Memories those of Tasks.
        db_name = max(fitting, key=lambda name: len(COLLECTIONS[name].signature), default=None)
        if db_name in wanted and db_name not in db_names and database not in db_names.values():
            db_names[db_name] = database
    by_title(1)
    return db_names


def own_source(db_name: str, database: Database) -> Database:
    """Of several data sources, the only one with the columns that Lore makes. Raises if unclear."""
    if not database.data_sources:
        return database
    names = [
        n
        for n, f in COLLECTIONS[db_name].record.fields.items()
        if db_name in f.databases[Layout.SPLIT]
    ]
    fitting = [
        source
        for source in database.data_sources
        if has_signature(source, db_name)
        or sum(column.name in names for column in source.columns) * 2 > len(names)
    ]
    if len(fitting) == 1:
        return database.only(fitting[0])
    listed = ", ".join(f'"{s.source_title}" ({s.data_source_id})' for s in database.data_sources)
    raise SettingsError(
        f'"{database.title}" has several data sources, and their columns do not show which holds '
        f"the vault's {db_name}: {listed}.",
        hint=f"Set vault.databases.{db_name} in .lore.yaml to the id of the right one.",
    )


def has_signature(database: Database, db_name: str) -> bool:
    collection = COLLECTIONS[db_name]
    types = {column.name: column.type for column in database.columns}
    fields = collection.record.fields
    return all(types.get(n) == COLUMN_TYPES[fields[n].kind][0] for n in collection.signature)


def bind(
    databases: Mapping[str, Database], previous: Binding, choices: Mapping[str, DatabaseChoice]
) -> Binding:
    database_at = {database.data_source_id: db_name for db_name, database in databases.items()}
    sources = {
        db_name: _bind_source(
            db_name, databases[db_name], database_at, previous, choices.get(db_name, _NO_CHOICE)
        )
        for db_name in COLLECTIONS
        if db_name in databases
    }
    sources = {db_name: _without_back_links(source, sources) for db_name, source in sources.items()}
    return Binding(sources, _layout(sources, choices))


def without_bound_types(binding: Binding) -> Binding:
    """`binding`, with no memory of the type that a column had, so a retyped one is judged anew."""
    sources = {
        db_name: replace(source, columns=[replace(c, bound_type="") for c in source.columns])
        for db_name, source in binding.sources.items()
    }
    return replace(binding, sources=sources)


def _layout(sources: Mapping[str, Source], choices: Mapping[str, DatabaseChoice]) -> Layout:
    """A team's own Tasks database beside a classic vault is mirrored, but does not split it."""
    own = [sources[db_name] for db_name in ("tasks", "decisions") if db_name in sources]
    memories = sources.get("memories")
    if memories is None or any(s.made_by_lore or s.database in choices for s in own):
        return Layout.SPLIT
    is_classic = memories.made_by_lore and _TASK_STATE in memories.by_field
    return Layout.CLASSIC if is_classic or not own else Layout.SPLIT


def _without_back_links(source: Source, sources: Mapping[str, Source]) -> Source:
    """Drops the reverse columns of two-way relations: they add nothing, and move no stamp."""
    bound = {(s.data_source_id, c.id) for s in sources.values() for c in s.columns if c.holds}
    kept = [c for c in source.columns if c.holds or (c.points_at, c.partner) not in bound]
    return replace(source, columns=kept)


def _bind_source(
    db_name: str,
    database: Database,
    database_at: Mapping[str, str],
    previous: Binding,
    choice: DatabaseChoice,
) -> Source:
    fields = {
        name: field
        for name, field in COLLECTIONS[db_name].record.fields.items()
        if field.direction is not Direction.LOCAL_ONLY
        and not (name == Field.KIND and COLLECTIONS[db_name].kind)
    }
    free = {column.id: column for column in database.columns}
    bound: dict[str, Column] = {}
    earlier = previous.sources.get(db_name)
    kept = earlier.columns if earlier and earlier.data_source_id == database.data_source_id else []

    def fits(field: FieldSpec, column: Column) -> bool:
        if column.type == "checkbox" and field.kind is Kind.SELECT:
            return field.name == _TASK_STATE
        if column.type == "relation" and database_at.get(column.points_at) not in field.targets:
            return False
        return column.type in COLUMN_TYPES[field.kind]

    def take(field: FieldSpec, column: Column) -> None:
        if column.id not in free or not fits(field, column):
            return
        target = database_at.get(column.points_at, "")
        if not any(c.holds == field.name and c.target == target for c in bound.values()):
            was = next((c for c in kept if (c.id, c.holds) == (column.id, field.name)), None)
            values = _option_map(field, column, choice.values.get(field.name, {}), was)
            bound[column.id] = replace(
                free.pop(column.id),
                holds=field.name,
                target=target,
                values=values,
                bound_type=column.type,
            )

    for name in [*choice.columns, *choice.values]:
        if name not in fields:
            likely = "".join(f' Did you mean "{n}"?' for n in nearest(name, fields, 1))
            raise SettingsError(
                f'vault.databases.{db_name} names "{name}", which is not a field.{likely}',
                hint="Correct it in .lore.yaml; docs/schema.md lists the fields.",
            )
    for name, wanted in choice.columns.items():
        if wanted is not None:
            column = _chosen_column(db_name, name, wanted, database, kept)
            if column and not fits(fields[name], column) and not _was_bound(name, column, kept):
                raise SettingsError(
                    f'"{column.name}" in {database.title} is a {column.type} column, which cannot '
                    f"hold {name}.",
                    hint=f"Change vault.databases.{db_name}.columns in .lore.yaml.",
                )
            if column:
                take(fields[name], column)
    for old in kept:
        if old.holds in fields and old.id in free and choice.columns.get(old.holds, True):
            now = free[old.id]
            alike = {now.type, old.bound_type} == {"select", "status"}
            if alike or old.bound_type in (now.type, ""):
                take(fields[old.holds], now)
            else:  # suspended until somebody changes it back or runs `lore init`
                bound[old.id] = replace(old, name=now.name, type=free.pop(old.id).type)
    open_fields = [field for name, field in fields.items() if name not in choice.columns]
    for field, column in _candidates(
        db_name, open_fields, database.columns, list(database_at.values())
    ):
        take(field, column)
    columns = [bound.get(column.id, column) for column in database.columns]
    return Source(db_name, database.id, database.data_source_id, database.title, columns)


def _was_bound(name: str, column: Column, kept: list[Column]) -> bool:
    return any(old.id == column.id and old.holds == name for old in kept)


def _chosen_column(
    db_name: str, name: str, wanted: str, database: Database, kept: list[Column]
) -> Column | None:
    """None when it was there and has since been deleted, which must not stop the rest."""
    for column in database.columns:
        if wanted in (column.id, column.name) or wanted.lower() == column.name.lower():
            return column
    if kept:
        return next((c for c in database.columns if _was_bound(name, c, kept)), None)
    names = ", ".join(column.name for column in database.columns)
    raise SettingsError(
        f'{database.title} has no column "{wanted}". Its columns are: {names}.',
        hint=f"Change vault.databases.{db_name}.columns in .lore.yaml.",
    )


def _candidates(
    db_name: str, fields: list[FieldSpec], columns: list[Column], available: list[str]
) -> Iterable[tuple[FieldSpec, Column]]:
    """Every plausible pairing, the surest first."""
    own = [field for field in fields if db_name in field.databases[Layout.SPLIT]]
    others = [field for field in fields if db_name not in field.databases[Layout.SPLIT]]
    by_name: dict[str, list[Column]] = {}
    for column in columns:
        by_name.setdefault(_plain(column.name), []).append(column)

    def named(field: FieldSpec, names: Iterable[str]) -> list[tuple[FieldSpec, Column]]:
        return [(field, column) for name in names for column in by_name.get(_plain(name), ())]

    def usual_names(field: FieldSpec) -> list[str]:
        if field.kind is not Kind.RELATION:
            return [field.name]
        extra = [f"{field.name} {COLLECTIONS[target].noun}" for target in field.targets]
        own = [field.name, *link_columns(field, db_name, available)]
        return [*own, *(name + FALLBACK_SUFFIX for name in own), *extra, f"{field.name}s"]

    yield from ((f, c) for f in own for c in columns if f.kind is Kind.TITLE)
    yield from ((f, c) for f in own for c in columns if c.name == f.name)
    yield from (pair for f in own for pair in named(f, usual_names(f)))
    yield from (pair for f in own for pair in named(f, f.aka) if _alias_fits(*pair))
    yield from (pair for f in others for pair in named(f, usual_names(f)))
    # A column renamed before this machine joined still has its options, or its target.
    for field in fields:
        if field.kind is Kind.RELATION:
            alike = [c for c in columns if len(field.targets) == 1 and c.type == "relation"]
            alike = alike if field.name in (Field.PROJECT, Field.TOPIC) else []
        else:
            alike = [c for c in columns if _shares_options(field, c)]
        yield from ((field, column) for column in alike)


def _alias_fits(field: FieldSpec, column: Column) -> bool:
    """A "Type" column is a Kind only if it holds kinds."""
    return field.name != Field.KIND or any(
        _plain(option) in field.options for option in column.options
    )


def _shares_options(field: FieldSpec, column: Column) -> bool:
    shared = set(field.options) & set(column.options) if field.options and column.options else ()
    return len(shared) >= 2 and len(shared) * 4 >= len(field.options) * 3


def _option_map(
    field: FieldSpec, column: Column, chosen: Mapping[str, str], was: Column | None
) -> dict[str, str]:
    """Their option names that mean one of ours. Any other is mirrored as it is written."""
    if column.type == "checkbox" and field.kind is Kind.SELECT:
        return {"true": "done", "false": "open", **chosen}
    if field.kind is not Kind.SELECT:
        return dict(chosen)
    meanings = {_plain(alias): ours for ours, aka in field.option_aka.items() for alias in aka}
    meanings |= {_plain(option): option for option in field.options}
    found = {o: meanings[_plain(o)] for o in column.options if _plain(o) in meanings}
    if field.keeps_meaning:
        found |= _renamed_options(field, column, was)
    if field.name == _TASK_STATE:
        for option, group in column.groups.items():
            if _plain(group) in _STATE_OF_GROUP:
                found.setdefault(option, _STATE_OF_GROUP[_plain(group)])
    # If several of theirs mean one of ours, a write picks the first: the chosen, then the closest.
    ranked = sorted(found.items(), key=lambda pair: _plain(pair[0]) != _plain(pair[1]))
    return {**chosen, **{k: v for k, v in ranked if k != v and k not in chosen}}


def _renamed_options(field: FieldSpec, column: Column, was: Column | None) -> dict[str, str]:
    """What options meant before: by their ids here, and on a new machine by their descriptions."""
    by_id = {i: was.values.get(name, name) for i, name in was.option_ids.items()} if was else {}
    meant = {name: by_id[i] for i, name in column.option_ids.items() if i in by_id}
    return {
        name: ours
        for name, ours in (meant | column.meanings).items()
        if ours in field.options and _plain(name) not in map(_plain, field.options)
    }
