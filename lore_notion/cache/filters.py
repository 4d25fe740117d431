"""A `Filter` as SQL over `rows`. Only registry names reach the text; values are parameters."""

from collections.abc import Collection
from typing import Any

from lore_notion.cache.views import cell_sql
from lore_notion.model.filter import SHARED_SCOPES, Filter
from lore_notion.model.registry import COLLECTIONS, Field, Kind


def where(wanted: Filter) -> tuple[str, list[Any]]:
    fields = COLLECTIONS[next(iter(wanted.collections))].record.fields
    parameters: list[Any] = []

    def among(values: Collection[str]) -> str:
        parameters.extend(values)
        return f"IN ({', '.join('?' * len(values))})"

    def matches(field: Field, values: Collection[str]) -> str:
        if field.kind in (Kind.MULTI_SELECT, Kind.RELATION):
            return (
                f"EXISTS (SELECT 1 FROM json_each({cell_sql(field)}) WHERE value {among(values)})"
            )
        return f"coalesce({cell_sql(field)}, '') {among(values)}"

    parts = [f"collection {among(wanted.collections)}"]
    parts.append("state != 'hidden'" if wanted.include_archived else "state = 'live'")
    parts += [matches(fields[name], values) for name, values in wanted.any_of.items()]
    parts += [f"NOT {matches(fields[name], values)}" for name, values in wanted.none_of.items()]
    if wanted.project_id:
        project = fields["Project"]
        parts.append(f"({cell_sql(project)} IS NULL OR {matches(project, [wanted.project_id])})")
    if wanted.unexpired_on:
        parts.append(f"coalesce({cell_sql(fields['Expires At'])}, '9999') >= ?")
        parameters.append(wanted.unexpired_on)
    if wanted.reader is not None:
        kind, key = fields["Scope Kind"], fields["Scope Key"]
        scopes = [matches(kind, ["", *SHARED_SCOPES])]
        scopes += [
            f"({matches(kind, [scope])} AND {matches(key, keys)})"
            for scope, keys in wanted.reader.items()
        ]
        parts.append(f"({' OR '.join(scopes)})")
    return " AND ".join(parts), parameters
