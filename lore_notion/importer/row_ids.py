"""The id that an imported row gets, and the ids that earlier imports may have given it.

It is stored in Notion's `Lore ID` column, so a second import finds the row on any machine.
"""

import json
from collections.abc import Iterator
from dataclasses import replace

from lore_notion.document.compare import says_the_same
from lore_notion.importer.export_line import BY_PATH, Line
from lore_notion.importer.extra_cells import text_field
from lore_notion.model.fields import Field
from lore_notion.model.ids import as_id
from lore_notion.model.registry import ARCHIVED, BODY, COLLECTIONS, DETAIL
from lore_notion.model.row import Row
from lore_notion.model.values import Values, patched
from lore_notion.store.ordering import derived_id
from lore_notion.store.store import Store
from lore_notion.store.validate import typed_body
from lore_notion.vault.projects import Project

_sorted_json = json.JSONEncoder(sort_keys=True).encode
_ONLY_FOR_NOTES = (Field.SYNOPSIS, Field.AUTHOR, Field.DECIDED_AT)  # as defaults


def derived_project_id(name: str) -> str:
    """For a project that is in .lore.yaml, and has no row yet."""
    return derived_id("project", name)


def id_of_project(project: Project | None) -> str | None:
    return (project.id or derived_project_id(project.name)) if project else None


def stated_values(line: Line) -> Values:
    """What the line says of its row, with the file's own ids."""
    spec = COLLECTIONS[line.collection]
    values = patched({}, line.values) | ({Field.KIND: spec.kind} if spec.kind else {})
    values.pop(Field.LORE_ID, None)
    if not spec.record.has_body:
        values.pop(BODY, None)  # `fact_texts` gives it to a memory
    for name in spec.record.links:
        if name in values:
            values[name] = [as_id(target) or target for target in values[name]]
    return values


def derived_row_id(line: Line, values: Values, project: Project | None) -> str:
    """A short id, such as 1, is not unique across files, so the title or content is added."""
    spec, unique = COLLECTIONS[line.collection], line.id or ""
    if not as_id(unique):
        # A note, or a sheet row that `sheet_ids` left out, keeps its id when its text changes.
        by_title = line.file and line.id
        plain = {n: v for n, v in values.items() if not (line.file and n.startswith(DETAIL))}
        content = values.get(spec.record.title) if by_title else _sorted_json(plain)
        unique = f"{line.id} {content} {project and project.name}"
    return derived_id("import", line.collection, unique)


def is_known_by_path(line: Line) -> bool:
    return bool(line.page_file and line.id and line.id.startswith(BY_PATH))


def note_ids(collection: str, source: str, title: str, project: Project | None) -> Iterator[str]:
    """For a line with `source` as its id, in each collection that has the same fields."""
    record = COLLECTIONS[collection].record
    for name in sorted(COLLECTIONS, key=lambda name: name != collection):
        if COLLECTIONS[name].record is record:
            line = Line(0, name, source, {}, "", (), source)
            yield derived_row_id(line, {record.title: title}, project)


def path_sources(path: str, section: str = "") -> list[str]:
    """A note's id has its path below PATH, which may have been any of the folders above it."""
    parts = path.split("/")
    return [f"{BY_PATH}{'/'.join(parts[at:])}{section}" for at in range(len(parts))]


def former_ids(line: Line, project: Project | None) -> Iterator[str]:
    """Those of a table's row that was imported with less text: no page, or no time of day."""
    bare = replace(line, id=None)
    values = stated_values(line)
    values = {n: v for n, v in values.items() if not (n in _ONLY_FOR_NOTES and n in line.assumed)}
    for text in line.former_texts:
        yield derived_row_id(bare, patched(values, {text_field(line.collection): text}), project)


def rows_with_id(store: Store, collection: str, *row_ids: str | None) -> Iterator[Row]:
    rows, record = store.cache.rows, COLLECTIONS[collection].record
    for row_id in filter(None, dict.fromkeys(row_ids)):
        for row in (rows.get(row_id), *rows.with_lore_id(row_id)):
            if row and row.record is record:
                yield row


def find_row(store: Store, line: Line, *row_ids: str | None) -> Row | None:
    """The row that the line was exported from, or that an earlier import of it created."""
    exported = store.cache.rows.get(line.id) if line.id else None
    if exported and exported.record is COLLECTIONS[line.collection].record:
        return exported
    return next(rows_with_id(store, line.collection, *row_ids), None)


def belongs_to_project(row: Row, values: Values, project_id: str) -> bool:
    """Whether a row imported without a project is in this one now, or has the line's content."""
    if project_id in row.members(Field.PROJECT):
        return True
    is_same = says_the_same(row.body, typed_body(values.get(BODY, "")))
    is_same &= row.title == values.get(row.record.title)
    return row.live and is_same and not row.members(Field.PROJECT)


def was_undone(store: Store, row: Row) -> bool:
    """Whether an undo trashed the row. An import restores those, but not what a person trashed."""
    history = store.cache.journal.of_row(row.key) if row.archived and not row.hidden else []
    run_id = next((c.cause.run_id for c in reversed(history) if ARCHIVED in c.after), None)
    run = store.cache.runs.get(run_id) if run_id else None
    return run is not None and run.undoes is not None
