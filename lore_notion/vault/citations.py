"""What a row cites, files and pages alike: citing them, checking them, and taking them afresh."""

import posixpath
from collections.abc import Collection, Iterator
from dataclasses import replace

from lore_notion.model import labels
from lore_notion.model.change import Origin
from lore_notion.model.citations import (
    Citation,
    CitationState,
    as_cell,
    citations_of,
    with_citations,
)
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.ids import may_be_id, page_url
from lore_notion.model.registry import BODY
from lore_notion.model.row import Row
from lore_notion.model.values import Values
from lore_notion.vault.file_citations import Checked, check_file, cite_file, files_named_in, taken
from lore_notion.vault.session import Session
from lore_notion.vault.sources import find_document, require_document

_TEXTS = (Field.TITLE, Field.SYNOPSIS, BODY, Field.CONSEQUENCES)


def cited_values(
    session: Session, references: list[str] | None, values: Values, row: Row | None = None
) -> Values:
    """The Citations cell for a write: what was asked for, or else the files that its text names."""
    if references is not None:
        return {Field.CITATIONS: as_cell(_cite(session, each) for each in references)}
    if row and row.collection == "tasks":
        return {}
    named = files_named_in(session, "\n".join(values.get(name) or "" for name in _TEXTS))
    # A text that names a file whose lines are cited already adds nothing.
    held = {each.path for each in citations_of(row) if each.lines} if row else set()
    cell = as_cell(each for each in named if each.lines or each.path not in held)
    return {Field.CITATIONS: with_citations(row, cell) if row else cell} if cell else {}


def _cite(session: Session, reference: str) -> Citation:
    if not may_be_id(reference) or session.checkout.file_status(reference):
        return cite_file(session, reference)
    document, _ = require_document(session, reference)
    if not (document.spec.searched and document.has_been_read):
        raise InvalidInput(
            f"{page_url(document.id)} has no text to cite.",
            hint="Cite one of a database's rows, or run `lore sync` if it is a new page.",
        )
    return Citation(page_url(document.id), fingerprint=document.fingerprint)


def checked(session: Session, row: Row) -> list[Checked]:
    """Each is checked once in a call, however often the row is shown."""
    found = []
    for citation in citations_of(row) if Field.CITATIONS in row.local else ():
        if citation not in session.checked_citations:
            session.checked_citations[citation] = _check(session, citation, row)
        found.append(session.checked_citations[citation])
    # Two machines that each verified one place leave a fingerprint each, and either will do.
    fresh = {each.citation.place for each in found if each.state is CitationState.UNCHANGED}
    return [each for each in found if not (each.is_stale and each.citation.place in fresh)]


def _check(session: Session, citation: Citation, row: Row) -> Checked:
    if citation.page_id:
        return _check_page(session, citation)
    found = check_file(session, citation)
    is_missing = found.state is CitationState.MISSING and citation.commit
    if is_missing and not session.checkout.last_change(citation.path):
        history = session.cache.journal.of_row(row.key)
        if not any(c.cause.origin is Origin.LOCAL and Field.CITATIONS in c.after for c in history):
            return Checked(citation, CitationState.UNKNOWN)  # its author has yet to commit it
    return found


def renewed(session: Session, row: Row) -> Values:
    """The cell with new fingerprints. What cannot be read here stays as it is, with a warning."""
    found = []
    for each in checked(session, row):
        try:
            found.append(_renewed(session, each))
        except InvalidInput:
            found.append(each.citation)
            session.warn(
                f"{each.citation.place} cannot be read here, so that citation is as it was. "
                "`lore memory update --cites` replaces a memory's citations."
            )
    return {Field.CITATIONS: as_cell(found)} if found else {}


def _renewed(session: Session, each: Checked) -> Citation:
    citation = each.citation
    if citation.page_id:
        return _cite(session, citation.path)
    if is_foreign(session, citation):
        raise InvalidInput("It is in another repository.")
    is_in_history = not citation.commit or session.checkout.has_commit(citation.commit)
    if each.state is CitationState.UNCHANGED and each.lines == citation.lines and is_in_history:
        return citation
    if citation.lines and not each.lines:
        session.warn(f"It cites {citation.place} as that is now. If its lines moved, use --cites.")
    path, lines = each.moved_to or citation.path, each.lines or citation.lines
    return taken(session, Citation(path, lines))


def rows_citing(session: Session, wanted: Filter, names: Collection[str]) -> Iterator[Row]:
    """Those that cite one of these files, by any name it has had, or a file in these folders."""
    folders = tuple("" if name == "." else f"{name}/" for name in names)
    for row in session.cache.listings.newest(replace(wanted, labels=[labels.CITES])):
        for citation in citations_of(row):
            path = posixpath.normpath(citation.path)
            if citation.page_id:
                continue
            if path not in names and not path.startswith(folders):
                is_gone = citation.fingerprint and not (session.checkout.root / path).exists()
                if not (is_gone and check_file(session, citation).moved_to in names):
                    continue
            if not is_foreign(session, citation):
                yield row
                break


def is_foreign(session: Session, citation: Citation) -> bool:
    """A fork has another name and the same commits."""
    is_other = citation.repository and session.repository not in ("", citation.repository)
    return bool(is_other) and not (citation.commit and session.checkout.has_commit(citation.commit))


def _check_page(session: Session, citation: Citation) -> Checked:
    page_id, documents = citation.page_id or "", session.cache.documents
    if held := find_document(session, page_id):
        document = held[0]
        if not (citation.fingerprint and document.has_been_read):
            return Checked(citation, CitationState.UNKNOWN, document.title)
        is_same = document.fingerprint == citation.fingerprint
        state = CitationState.UNCHANGED if is_same else CitationState.CHANGED
        return Checked(citation, state, document.title)
    is_gone = documents.was_dropped(page_id) and not documents.get(page_id)
    return Checked(citation, CitationState.MISSING if is_gone else CitationState.UNKNOWN)
