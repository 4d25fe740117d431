"""The imported files that are in the caller's checkout, and the citations of them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lore_notion.importer.export_line import Line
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
    def __init__(self, session: Session, folder: Path, lines: list[Line], *, whole: bool) -> None:
        """`folder` is what the lines' paths start from. With `whole`, all of it was read."""
        self._session, checkout = session, session.checkout
        self._folder = checkout.name_of(folder.absolute()) if whole else None
        # An exported page only copies one in Notion.
        notes = {x.file for x in lines if x.page_file and not as_id(x.id or "")}
        names = {file: checkout.name_of(folder.absolute() / file) for file in notes}
        ignored = checkout.ignored([*filter(None, names.values())])  # no teammate has these
        self._names = {file: name for file, name in names.items() if name and name not in ignored}

    def name_of(self, line: Line) -> str:
        return self._names.get(line.file, "")

    def is_gone(self, name: str) -> bool:
        return not (self._session.checkout.root / name).exists()

    def covers(self, name: str) -> bool:
        in_folder = self._folder == "." or name.startswith(f"{self._folder}/")
        return in_folder or name in self._names.values()

    def rows(self) -> Iterator[tuple[Row, str]]:
        names, session = set(self._names.values()), self._session
        wanted = Filter(
            ["memories", "decisions"], labels=[labels.CITES], any_of={Field.SOURCE: ["file"]}
        )
        for row in session.cache.listings.each(wanted) if names else ():
            own = [
                c.path for c in citations_of(row) if not c.page_id and not is_foreign(session, c)
            ]
            name = next((n for n in own if n in names), "") or next(filter(self.is_gone, own), "")
            if name and not name.endswith(row.title):  # `lore mine` titles a row with its path
                yield row, name

    def cite(self, step: Step, line: Line) -> Step:
        name = self.name_of(line)
        lines = (line.number, line.last_number) if line.last_number else None
        return (
            citing(self._session, step, name, lines, renamed=bool(line.known_as)) if name else step
        )


def citing(
    session: Session,
    step: Step,
    name: str,
    lines: tuple[int, int] | None = None,
    *,
    renamed: bool = False,
) -> Step:
    """With a citation of that file in place of any earlier one, or of one that is gone."""
    checkout, row = session.checkout, session.cache.rows.get(step.row_id)
    if step.collection not in ("memories", "decisions"):
        return step
    with suppress(InvalidInput):  # it is too large to cite, or is a link that leads outside
        citation = taken(session, Citation(name, lines), checkout.last_commit())
        held = citations_of(row) if row else ()
        if any((each.path, each.fingerprint) == (name, citation.fingerprint) for each in held):
            return step
        kept = [
            each
            for each in held
            if each.path != name
            if each.page_id or not renamed or (checkout.root / each.path).exists()
        ]
        after = step.after | {Field.CITATIONS: as_cell([*kept, citation])}
        if row and step.before is not None:
            before = step.before | {Field.CITATIONS: row.local.get(Field.CITATIONS)}
            return replace(step, after=after, before=before)
        return replace(step, after=after)
    return step
