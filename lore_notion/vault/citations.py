"""Citing a page, and telling whether it still says what it did."""

from dataclasses import dataclass, replace

from lore_notion.model.citations import Citation, CitationState, as_cell, citations_of
from lore_notion.model.errors import InvalidInput
from lore_notion.model.ids import page_url
from lore_notion.model.row import Row
from lore_notion.vault.session import Session
from lore_notion.vault.sources import find_document, require_document


@dataclass(frozen=True, slots=True)
class Checked:
    citation: Citation
    state: CitationState
    title: str = ""  # of a page that this machine holds

    @property
    def is_stale(self) -> bool:
        return self.state in (CitationState.CHANGED, CitationState.MISSING)


def cite(session: Session, references: list[str]) -> str:
    """The Citations cell for these pages, as they are now."""
    found = []
    for reference in references:
        document, _ = require_document(session, reference)
        if not (document.spec.searched and document.has_been_read):
            raise InvalidInput(
                f"{page_url(document.id)} has no text to cite.",
                hint="Cite one of a database's rows, or run `lore sync` if it is a new page.",
            )
        found.append(Citation(page_url(document.id), document.fingerprint))
    return as_cell(found)


def checked(session: Session, row: Row) -> list[Checked]:
    return [_check(session, citation) for citation in citations_of(row)]


def renewed(session: Session, row: Row) -> str:
    """The cell with new fingerprints. What cannot be read here stays as it is, with a warning."""
    found = []
    for citation in citations_of(row):
        held = find_document(session, citation.page_id) if citation.page_id else None
        if held and held[0].has_been_read:
            found.append(replace(citation, fingerprint=held[0].fingerprint))
        else:
            found.append(citation)
            session.warn(
                f"{citation.path} cannot be read here, so that citation is as it was. "
                "`lore memory update --cites` replaces a memory's citations."
            )
    return as_cell(found)


def _check(session: Session, citation: Citation) -> Checked:
    page_id = citation.page_id
    if page_id and (held := find_document(session, page_id)):
        document = held[0]
        if not (citation.fingerprint and document.has_been_read):
            return Checked(citation, CitationState.UNKNOWN, document.title)
        is_same = document.fingerprint == citation.fingerprint
        state = CitationState.UNCHANGED if is_same else CitationState.CHANGED
        return Checked(citation, state, document.title)
    documents = session.cache.documents
    is_gone = page_id and documents.was_dropped(page_id) and not documents.get(page_id)
    return Checked(citation, CitationState.MISSING if is_gone else CitationState.UNKNOWN)
