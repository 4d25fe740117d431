"""Finds a vault's databases by the relations between them, which outlast a move or a copy."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from lore_notion.model.registry import COLLECTIONS, link_columns
from lore_notion.notion import databases as api
from lore_notion.notion.calls import Task
from lore_notion.notion.databases import Database
from lore_notion.notion.errors import Refused
from lore_notion.sync.binder import has_signature


def linked_databases(
    found: Mapping[str, Database], wanted: Collection[str]
) -> Task[dict[str, Database]]:
    """Those of `wanted` that the page lacks, or has only a copy of."""
    linked: dict[str, Database] = {}
    for db_name in wanted:
        known = {**found, **linked}
        targets = _targets_of_links(known, db_name)
        if len(targets) == 1 and targets.isdisjoint(db.data_source_id for db in known.values()):
            linked |= yield from _if_it_holds(db_name, *targets)
    known = {**found, **linked}
    # Nothing links to Facts, so it is known by its own links.
    if "facts" in wanted and "facts" not in known and "memories" in known:
        with suppress(Refused):
            ids = yield from api.sources_linking_to(known["memories"].data_source_id, "Facts")
            linked |= (yield from _if_it_holds("facts", *ids)) if len(ids) == 1 else {}
    return linked


def _targets_of_links(found: Mapping[str, Database], db_name: str) -> set[str]:
    """Of the columns, in databases that Lore made, that it made to point at this one."""
    return {
        column.points_at
        for other, database in found.items()
        if other != db_name and has_signature(database, other)
        for field in COLLECTIONS[other].record.fields.values()
        if not field.own_database_first
        for name, target in link_columns(field, other, list(COLLECTIONS)).items()
        for column in database.columns
        if (target, name) == (db_name, column.name) and column.points_at
    }


def _if_it_holds(db_name: str, source_id: str) -> Task[dict[str, Database]]:
    try:
        whole = yield from api.get_database((yield from api.database_of(source_id)))
    except Refused:
        return {}
    database = whole.with_source(source_id)
    return {db_name: database} if database and has_signature(database, db_name) else {}
