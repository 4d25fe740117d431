"""A `Filter` as SQL over `rows`. Only registry names reach the text; values are parameters."""

from collections.abc import Collection
from typing import Any

from lore_notion.cache.database import dumps
from lore_notion.cache.views import cell_sql
from lore_notion.model.fields import Field
from lore_notion.model.filter import SEEN_BY_ALL, Filter
from lore_notion.model.registry import COLLECTIONS, FieldSpec
from lore_notion.model.row import PURGED

_ORPHAN = "__lore-cleanup-orphan"  # classic's keyword on what a failed create left behind
_FEW = 20


def where(wanted: Filter, *, by_key: bool = False) -> tuple[str, list[Any]]:
    """Pass `by_key` if the statement looks rows up by key, so that no other index is chosen."""
    fields = COLLECTIONS[next(iter(wanted.collections))].record.fields
    parameters: list[Any] = []

    def among(values: Collection[str]) -> str:
        if len(values) > _FEW:
            parameters.append(dumps([*values]))
            return "IN (SELECT value FROM json_each(?))"
        parameters.extend(values)
        return f"IN ({', '.join('?' * len(values))})"

    def matches(field: FieldSpec, values: Collection[str]) -> str:
        if field.is_list:
            each = f"json_each({cell_sql(field)})"
            return f"EXISTS (SELECT 1 FROM {each} WHERE value COLLATE NOCASE {among(values)})"
        return f"coalesce({cell_sql(field)}, '') {among(values)}"

    def compared(left: str, operator: str, value: str) -> str:
        parameters.append(value)
        return f"{left} {operator} ?"

    is_narrow = (wanted.labels, wanted.keys, wanted.links_to) != (None, None, None)
    unindexed = "+" if by_key or is_narrow else ""
    parts = [f"{unindexed}collection {among(wanted.collections)}", "state = 'live'"]
    parts += [compared("rows.title", "!=", PURGED), f"NOT instr(fields, '{_ORPHAN}')"]
    if wanted.labels is not None:
        parts.append(f"key IN (SELECT row_key FROM labels WHERE label {among(wanted.labels)})")
    if wanted.links_to is not None:
        parts.append(f"key IN (SELECT row_key FROM links WHERE target {among(wanted.links_to)})")
    if wanted.keys is not None:
        parts.append("key IN (SELECT value FROM json_each(?))")
        parameters.append(dumps([*wanted.keys]))
    parts += [matches(fields[name], values) for name, values in wanted.any_of.items()]
    parts += [f"NOT {matches(fields[name], values)}" for name, values in wanted.none_of.items()]
    if wanted.project_ids is not None:
        project = fields[Field.PROJECT]
        parts.append(f"({cell_sql(project)} IS NULL OR {matches(project, wanted.project_ids)})")
    if wanted.review_by:
        day = f"substr({cell_sql(fields[Field.REVIEW_BY])}, 1, 10)"
        parts.append(compared(day, "<=", wanted.review_by))
    if wanted.unexpired_on:
        day = f"coalesce({cell_sql(fields[Field.EXPIRES_AT])}, '9999')"
        parts.append(compared(day, ">=", wanted.unexpired_on))
    if wanted.edited_since:
        parts.append(compared("edited_at", ">=", wanted.edited_since))
    if wanted.reader is not None:
        kind, key = fields[Field.SCOPE_KIND], fields[Field.SCOPE_KEY]
        scopes = [matches(kind, ["", *SEEN_BY_ALL])]
        scopes += [
            f"({matches(kind, [scope])} AND {matches(key, keys)})"
            for scope, keys in wanted.reader.items()
        ]
        parts.append(f"({' OR '.join(scopes)})")
    return " AND ".join(parts), parameters
