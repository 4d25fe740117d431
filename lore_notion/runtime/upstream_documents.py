"""Copies an upstream vault's memories from its mirror into the documents that search covers."""

from dataclasses import replace
from itertools import islice

from lore_notion.cache.state_keys import Notice, StateKey
from lore_notion.model.bodies import current_text
from lore_notion.model.documents import Cell, Document, DocumentKind, Root, RootKind
from lore_notion.model.fields import Field
from lore_notion.model.row import Row
from lore_notion.model.time import from_iso
from lore_notion.runtime.vault import OpenVault
from lore_notion.vault.visibility import recallable

_CELLS = (Field.SYNOPSIS, Field.KEYWORDS, Field.ALTERNATIVES, Field.CONSEQUENCES)
_BATCH = 200


def copy_upstream(vault: OpenVault, upstream: OpenVault) -> None:
    """Only what every reader there is given, as every checkout on this machine shares the copy."""
    cache, documents, session = vault.cache, vault.cache.documents, upstream.session()
    page_id = upstream.settings.vault.page_id or ""
    if Notice.VAULT_UNREADABLE in upstream.cache.state.notices():
        with cache.transaction(durable=False):
            if (root := documents.root(page_id)) and root.kind is RootKind.UPSTREAM:
                documents.drop(page_id)
        return
    mark, key = [upstream.cache.journal.last_id(), session.today], StateKey.UPSTREAM_COPIED
    with cache.transaction(durable=False):
        held = documents.get(page_id)
        if not (held and held.kind is DocumentKind.UPSTREAM_VAULT):
            documents.drop(page_id)  # a source that holds it has read even its private rows
            documents.put(Document(page_id, DocumentKind.UPSTREAM_VAULT, page_id))
            documents.put_root(Root(page_id, RootKind.UPSTREAM, ""))
            cache.state.set(key.of(page_id), None)
    if cache.state.get(key.of(page_id)) == mark:
        return
    gone = set(documents.children(page_id))
    rows = upstream.cache.listings.each(replace(recallable(session, None), reader={}))
    while batch := [*islice(rows, _BATCH)]:
        with cache.transaction(durable=False):
            for row in batch:
                held, copy = documents.get(row.id), _copy(row, page_id)
                if row.base is not None and (held is None or held.root == page_id):
                    gone.discard(row.id)
                    if held is None or replace(held, key=0, fingerprint="") != copy:
                        documents.put(replace(copy, fingerprint=held.fingerprint if held else ""))
    with cache.transaction(durable=False):
        for document_id in gone:
            documents.drop(document_id, is_gone=True)
        cache.state.set(key.of(page_id), mark)


def _copy(row: Row, root: str) -> Document:
    cells = [Cell(field.value, "rich_text", row.text(field)) for field in _CELLS if row.text(field)]
    copy = Document(row.id, DocumentKind.UPSTREAM_MEMORY, root, root, row.title, cells)
    edited_at = from_iso(row.edited_at)
    return replace(copy, body=current_text(row.body), stamp=edited_at, read_at=edited_at)
