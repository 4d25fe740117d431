"""What must always be true of documents. `sync.invariants` registers these."""

from collections.abc import Iterator

from lore_notion.cache.file import Cache
from lore_notion.cache.state_keys import StateKey
from lore_notion.model.documents import Need, passages_of
from lore_notion.model.progress import BodyDue

Found = Iterator[tuple[str | None, str]]


def documents_have_a_root(cache: Cache) -> Found:
    for document_id in cache.documents.strays():
        yield document_id, "This document is not in the tree of the source that it names."


def documents_are_indexed(cache: Cache) -> Found:
    for document in cache.documents.each():
        if cache.passages.of_document(document.key).keys() != set(passages_of(document)):
            yield document.id, "The search index does not match this document."


def documents_are_read_after_edits(cache: Cache) -> Found:
    for document in cache.documents.each():
        is_owed = document.spec.fetched and not (document.is_settled or document.problem)
        if is_owed and (document.need is Need.NOTHING or not document.due):
            yield document.id, "This document was not read after its last edit, and is not due."


def repair_documents(cache: Cache, document_ids: list[str]) -> None:
    """Notion has them all, so a damaged tree is simply read again."""
    for document_id in cache.documents.strays():
        cache.documents.drop(document_id)
        cache.state.set(StateKey.SOURCE_SEARCH, None)  # the next pass then reconciles
    cache.documents.reindex()
    cache.document_queue.ask(document_ids, Need.BOTH, BodyDue.CHANGED)
