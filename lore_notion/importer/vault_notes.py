"""The rows of files that were imported earlier, to which the files of this import may refer."""

import os
import posixpath
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from lore_notion.files.text_file import read_bytes
from lore_notion.importer.cited_files import imported_rows, is_mined, own_citations
from lore_notion.importer.folder import MOST_NOTE_BYTES, NOTES
from lore_notion.importer.notes import read_note
from lore_notion.importer.records import page_id_in
from lore_notion.importer.row_ids import note_ids, path_sources, rows_with_id
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.row import Row
from lore_notion.vault.projects import Project
from lore_notion.vault.session import Session


class VaultNotes:
    """Paths start from `folder`, as those of the imported files do."""

    def __init__(self, session: Session, folder: Path, project: Project | None) -> None:
        self._session, self._folder, self._project = session, folder.absolute(), project
        self._rows: dict[str, Row | None] = {}

    @cached_property
    def cited(self) -> dict[str, Row]:
        """The live rows that stand for a whole note of this checkout."""
        session, found = self._session, dict[str, Row]()
        if (top := session.checkout.name_of(self._folder)) is None:
            return found
        for row in imported_rows(session):
            notes = (c for c in own_citations(session, row) if c.path.lower().endswith(NOTES))
            own = next(notes, None)
            if row.live and own and not own.lines and not is_mined(row, own.path):
                found.setdefault(posixpath.relpath(f"/{own.path}", f"/{top}"), row)
        return found

    def paths_in(self, folder: str) -> list[str]:
        """Of the notes that are in this folder or in one directly below it, and may have rows."""
        top = self._folder / folder
        files = (file for pattern in ("*", "*/*") for file in top.glob(pattern))
        paths = (posixpath.join(folder, file.relative_to(top).as_posix()) for file in files)
        return sorted({*self.cited, *(path for path in paths if path.lower().endswith(NOTES))})

    def row_of(self, path: str) -> Row | None:
        if path not in self._rows:
            self._rows[path] = self.cited.get(path) or self._uncited(path)
        return self._rows[path]

    def _uncited(self, path: str) -> Row | None:
        """It is from Notion's export, from outside the checkout, or from an older Lore."""
        if page_id := page_id_in(path):
            sources, title = [page_id], ""
        else:
            file = Path(os.path.normpath(self._folder / path))
            sources, title = path_sources(file.as_posix()), _title_of(file)
            if not title:
                return None
        for collection in ("memories", "projects"):
            ids = (
                row_id
                for source in sources
                for project in (self._project, None)
                for row_id in note_ids(collection, source, title, project)
            )
            for row in rows_with_id(self._session.store, collection, *ids):
                if row.live and (page_id or Field.CITATIONS not in row.local):
                    return row
        return None


def _title_of(file: Path) -> str:
    """Empty if it is no note that can be read."""
    with suppress(InvalidInput, OSError, ValueError):
        if file.suffix.lower() in (".md", ".markdown") and file.is_file():
            text = read_bytes(file, limit_bytes=MOST_NOTE_BYTES).decode("utf-8-sig")
            return read_note(file.name, text.replace("\r\n", "\n")).title
    return ""
