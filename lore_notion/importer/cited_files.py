"""Has the row that an import makes from a file cite that file, if the file is in the checkout."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lore_notion.model.citations import Citation, as_cell, citations_of, with_citations
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.plan import Step
from lore_notion.vault.file_citations import taken
from lore_notion.vault.session import Session


def citing(session: Session, step: Step, file: Path) -> Step:
    """Only a row that has a step is cited, so a second import still changes nothing."""
    checkout, row = session.checkout, session.cache.rows.get(step.row_id)
    name = checkout.name_of(file.absolute())
    if not name or step.collection not in ("memories", "decisions"):
        return step
    with suppress(InvalidInput):  # it is too large to cite, or is a link that leads outside
        citation = taken(session, Citation(name), checkout.last_commit())
        held = citations_of(row) if row else ()
        if any((each.path, each.fingerprint) == (name, citation.fingerprint) for each in held):
            return step
        cell = with_citations(row, as_cell([citation])) if row else as_cell([citation])
        after = step.after | {Field.CITATIONS: cell}
        if row and step.before is not None:
            before = step.before | {Field.CITATIONS: row.local.get(Field.CITATIONS)}
            return replace(step, after=after, before=before)
        return replace(step, after=after)
    return step
