"""The imported files that are in the caller's checkout, and the citations of them."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lore_notion.importer.agent_files import is_agent_file
from lore_notion.importer.export_line import Line
from lore_notion.importer.folder import NOTES, TABLES
from lore_notion.model import labels
from lore_notion.model.citations import Citation, as_cell, citations_of
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.ids import as_id
from lore_notion.model.plan import Step
from lore_notion.model.row import Row
from lore_notion.vault.citations import is_foreign
from lore_notion.vault.file_citations import taken
from lore_notion.vault.session import Session


class ImportedFiles:
    def __init__(
        self,
        session: Session,
        folder: Path,
        lines: list[Line],
        instructions: Mapping[str, str],
        *,
        whole: bool,
    ) -> None:
        """`folder` is what the lines' paths start from. With `whole`, all of it was read.

        `instructions` has the title of each file of agents' rules, whether or not it gave a line.
        """
        self._session, checkout = session, session.checkout
        self._top, self._instructions = folder.absolute(), instructions
        self._folder = checkout.name_of(self._top) if whole else None
        self.repository = session.repository
        # An exported page only copies one in Notion.
        notes = {x.file for x in lines if x.page_file and not as_id(x.id or "")} | {*instructions}
        names = {
            file: checkout.name_of(self._top / file)
            for file in notes
            if (self._top / file).exists()
        }
        ignored = checkout.ignored([*filter(None, names.values())])  # no teammate has these
        self._names = {file: name for file, name in names.items() if name and name not in ignored}
        self._read = {*self._names.values()}

    def name_of(self, line: Line) -> str:
        return self._names.get(line.file, "")

    def path_of(self, file: str) -> str:
        return Path(os.path.normpath(self._top / file)).as_posix()

    def whole_title(self, file: str) -> str:
        return self._instructions.get(file, "")

    def covers(self, name: str) -> bool:
        return self._folder == "." or name.startswith(f"{self._folder}/") or name in self._read

    def rows(self) -> Iterator[tuple[Row, str]]:
        """Each row that cites one of these files, or one that is gone."""
        for row in imported_rows(self._session) if self._read else ():
            name = self._source_of(row)
            if name and not is_mined(row, name):
                yield row, name

    def rows_of_instructions(self) -> Iterator[Row]:
        """Teams copy one set of instructions to each assistant's file."""
        for row in imported_rows(self._session) if self._read else ():
            if any(is_agent_file(each.path) for each in own_citations(self._session, row)):
                yield row

    def other_sources(self, row: Row, line: Line) -> list[str]:
        """The files that the row cites in place of the line's, and that may still exist."""
        own = own_citations(self._session, row)
        if any(each.path == self.name_of(line) for each in own):
            return []
        return [
            each.path
            for each in citations_of(row)
            if each.path.lower().endswith((*NOTES, *TABLES))
            if each not in own or not self._is_gone(each.path)
        ]

    def cite(self, step: Step, line: Line) -> Step:
        if not (name := self.name_of(line)):
            return step
        row = self._session.cache.rows.get(step.row_id)
        lines = (line.number, line.last_number) if line.last_number else None
        cited = [each.path for each in own_citations(self._session, row)] if row else []
        moved_from = self._source_of(row) if row and name not in cited else ""
        return citing(self._session, step, name, lines, moved_from=moved_from)

    def _is_gone(self, name: str) -> bool:
        return not (self._session.checkout.root / name).exists()

    def _source_of(self, row: Row) -> str:
        own = [each.path for each in own_citations(self._session, row)]
        gone = (name for name in own if name.lower().endswith(NOTES) and self._is_gone(name))
        return next((name for name in own if name in self._read), "") or next(gone, "")


def imported_rows(session: Session) -> Iterator[Row]:
    """Those that cite something, archived or not."""
    wanted = Filter(
        ["memories", "decisions"], labels=[labels.CITES], any_of={Field.SOURCE: ["file"]}
    )
    yield from session.cache.listings.each(wanted)
    for row in session.cache.rows.each_archived(wanted.collections):
        if Field.CITATIONS in row.local and row.local.get(Field.SOURCE) == "file":
            yield row


def is_mined(row: Row, name: str) -> bool:
    """`lore mine` titles a row with its path."""
    return f"/{name}".endswith(f"/{row.title}")


def own_citations(session: Session, row: Row) -> list[Citation]:
    """Of files in this repository."""
    return [c for c in citations_of(row) if not c.page_id and not is_foreign(session, c)]


def citing(
    session: Session,
    step: Step,
    name: str,
    lines: tuple[int, int] | None = None,
    *,
    moved_from: str = "",
) -> Step:
    """With a citation of that file in place of any earlier one, and of the one it moved from."""
    checkout, row = session.checkout, session.cache.rows.get(step.row_id)
    if step.collection not in ("memories", "decisions"):
        return step
    with suppress(InvalidInput):  # it is too large to cite, or is a link that leads outside
        citation = taken(session, Citation(name, lines), checkout.last_commit())
        held = citations_of(row) if row else ()
        if any((each.path, each.fingerprint) == (name, citation.fingerprint) for each in held):
            return step
        kept = [each for each in held if each.path not in (name, moved_from)]
        after = step.after | {Field.CITATIONS: as_cell([*kept, citation])}
        if row and step.before is not None:
            before = step.before | {Field.CITATIONS: row.local.get(Field.CITATIONS)}
            return replace(step, after=after, before=before)
        return replace(step, after=after)
    return step
