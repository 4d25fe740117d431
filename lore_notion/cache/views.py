"""Read-only views, one per collection, for people who open the cache in sqlite3 or Datasette."""

import re

from lore_notion.cache.database import Database
from lore_notion.model.fields import Field
from lore_notion.model.registry import COLLECTIONS, Collection, FieldSpec, Kind, Layout


def column_name(field: str) -> str:
    """`Review By` is `review_by`, and `DedupKey` is `dedup_key`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])| ", "_", field).lower()


def cell_sql(field: FieldSpec) -> str:
    """The SQL for a field of `rows`, with an empty cell read as its default."""
    cell = f"json_extract({'derived' if field.derived else 'fields'}, '$.\"{field.name}\"')"
    default = 0 if field.kind is Kind.CHECKBOX else field.default
    return cell if default is None else f"coalesce({cell}, {default!r})"


def _view(collection: Collection) -> str:
    # Memories rows can hold any field; a task or a decision shows those that are its own.
    fields = [
        field
        for field in collection.record.fields.values()
        if collection.name in field.databases[Layout.SPLIT] and field.name != Field.LORE_ID
    ]
    columns = [
        "id",
        *(f'{cell_sql(field)} AS "{column_name(field.name)}"' for field in fields),
        *(["body"] if collection.record.has_body else []),
        "created_at",
        "edited_at",
    ]
    return (
        f"CREATE VIEW {collection.name} AS SELECT {', '.join(columns)} FROM rows "
        f"WHERE collection = '{collection.name}' AND state = 'live'"
    )


def refresh_views(db: Database) -> None:
    """Views follow the registry, so a new field needs no cache migration."""
    present = dict(db.all("SELECT name, sql FROM sqlite_master WHERE type = 'view'"))
    wanted = {name: _view(collection) for name, collection in COLLECTIONS.items()}
    if stale := [name for name, sql in wanted.items() if present.get(name) != sql]:
        with db.transaction():
            for name in stale:
                db.run(f"DROP VIEW IF EXISTS {name}")
                db.run(wanted[name])
