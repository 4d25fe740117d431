"""Which ids lead to a note's row, and which id a new note gets.

A note's id has only its title and its path below PATH, which files in other folders and other
repositories share. So a row that an id leads to is checked against the file that it cites.
"""

import posixpath
from collections.abc import Iterator
from itertools import count

from lore_notion.importer.cited_files import ImportedFiles
from lore_notion.importer.export_line import BY_PATH, Line
from lore_notion.importer.matching import ALIKE, similarity
from lore_notion.importer.notes import name_of
from lore_notion.importer.row_ids import (
    belongs_to_project,
    derived_row_id,
    id_of_project,
    is_known_by_path,
    note_ids,
    path_sources,
    rows_with_id,
)
from lore_notion.model.fields import Field
from lore_notion.model.ids import as_id
from lore_notion.model.row import Row
from lore_notion.store.ordering import derived_id
from lore_notion.store.store import Store
from lore_notion.vault.projects import Project


class NoteIdentity:
    def __init__(self, store: Store, project: Project | None, files: ImportedFiles | None) -> None:
        self._store, self._project, self._files = store, project, files

    def own_id(self, line: Line) -> str:
        return derived_row_id(line, line.values, self._project)

    def rows(self, line: Line) -> Iterator[Row]:
        """Those that the line's path and title, or its page's id, lead to."""
        if as_id(line.id or ""):
            yield from rows_with_id(self._store, line.collection, line.id)
        for project in self._projects():
            ids = [*note_ids(line.collection, line.id or "", line.title, project)]
            ids += self._qualified_ids(line, project)[:-1] if is_known_by_path(line) else []
            yield from self._rows(line, ids, project)

    def possible_rows(self, line: Line) -> Iterator[Row]:
        """Those that it would have had under another PATH, or with its file's name as its title."""
        if not is_known_by_path(line):
            return
        path = self._files.path_of(line.page_file) if self._files else line.page_file
        for project in self._projects():
            ids = [
                row_id
                for source in path_sources(path, _section(line))
                for title in dict.fromkeys([line.title, name_of(line.page_file)])
                for row_id in note_ids(line.collection, source, title, project)
            ]
            yield from self._rows(line, ids, project)

    def has_path(self, line: Line, row: Row) -> bool:
        """Whether the row came from a file at the line's path, under the title that it has."""
        ids = note_ids(row.collection, line.id or "", row.title, self._project)
        return next(ids) == row.text(Field.LORE_ID)

    def whole_file_row(self, line: Line) -> Row | None:
        """An older Lore made one row of a file of instructions, and not one for each section."""
        if not self._files:
            return None
        title = self._files.whole_title(line.file)
        ids = (
            row_id
            for source in path_sources(self._files.path_of(line.file))
            for project in self._projects()
            for row_id in note_ids(line.collection, source, title, project)
        )
        rows = rows_with_id(self._store, line.collection, *ids)
        return next((row for row in rows if row.live), None)

    def new_id(self, line: Line) -> str:
        """Empty if the line's own id will do.

        In a repository it never does: another may import the same path before the two have synced.
        """
        if not is_known_by_path(line):
            return ""
        ids = (derived_row_id(line, line.values, project) for project in self._projects())
        in_repository = self._files and self._files.repository and self._files.name_of(line)
        if in_repository or any(rows_with_id(self._store, line.collection, *ids)):
            return self._qualified_ids(line, self._project)[-1]
        return ""

    def _projects(self) -> list[Project | None]:
        return [self._project, None] if self._project else [None]

    def _qualified_ids(self, line: Line, project: Project | None) -> list[str]:
        """With the repository and the path in it. Each has a row, but for the last."""
        name = self._files.name_of(line) if self._files else ""
        is_own_file = name and line.file == line.page_file
        place = name + _section(line) if is_own_file else f"{name} {line.id}"
        repository = self._files.repository if self._files and name else ""
        parts = (repository, place, line.title, project.name if project else "")
        ids = []
        for number in count():
            ids.append(derived_id("import", *parts, str(number)))
            if not any(rows_with_id(self._store, line.collection, ids[-1])):
                break
        return ids

    def _rows(self, line: Line, ids: list[str], project: Project | None) -> Iterator[Row]:
        rows = rows_with_id(self._store, line.collection, *ids)
        if not is_known_by_path(line):
            return rows
        project_id = None if project else id_of_project(self._project)
        return (
            row
            for row in rows
            if not self._is_from_elsewhere(row, line)
            if not project_id or belongs_to_project(row, line.values, project_id)
        )

    def _is_from_elsewhere(self, row: Row, line: Line) -> bool:
        others = self._files.other_sources(row, line) if self._files else []
        if not (self._files and others):
            return False
        file_names = {posixpath.basename(path) for path in others}
        if self._files.name_of(line) and posixpath.basename(line.file) in file_names:
            return True
        # Somebody may have added that citation, or the line may be from a copy of that file.
        return row.title != line.title or similarity(line, row) < ALIKE


def _section(line: Line) -> str:
    """What follows the path in the line's id."""
    return (line.id or "").removeprefix(BY_PATH + line.page_file)
