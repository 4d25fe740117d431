"""Which documents a caller may be shown, and finding them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from lore_notion.cache.file import Cache
from lore_notion.cache.state_keys import StateKey
from lore_notion.model.documents import Document, RootKind
from lore_notion.model.errors import InvalidInput, LoreError, NotFound
from lore_notion.model.filter import Filter
from lore_notion.model.ids import as_short_id, parse_id
from lore_notion.recall.hits import DocumentHit, PassageScore
from lore_notion.recall.searcher import document_hits
from lore_notion.vault.projects import Project, require_project
from lore_notion.vault.session import MEMORY_LIKE, Session
from lore_notion.vault.visibility import recallable

if TYPE_CHECKING:
    from lore_notion.settings.load import Settings
    from lore_notion.settings.schema import KnowledgeSource

THE_VAULT = "Vault"


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a caller is told that a document comes from."""

    name: str
    top: str  # the id at which its path starts


def declare_sources(
    cache: Cache, settings: "Settings", *, forgets_deleted_files: bool = False
) -> None:
    """Checkouts share one cache and one syncer, which mirrors the sources of them all."""
    file, held = str(settings.config_file), cache.state.get(StateKey.SOURCES) or {}
    deleted = [each for each in held if forgets_deleted_files and not Path(each).exists()]
    if held.get(file, {}) == _named(settings) and not deleted:
        return
    from lore_notion.settings.load import load_settings

    try:  # the caller's may be long out of date
        current = load_settings(settings.cwd, settings.environ)
    except LoreError:
        return  # whoever next loads the file is told what is wrong with it

    def declare() -> None:
        files = (cache.state.get(StateKey.SOURCES) or {}) | {file: _named(current)}
        kept = {each: named for each, named in files.items() if named and each not in deleted}
        cache.state.set(StateKey.SOURCES, kept or None)

    if current.vault_folder == settings.vault_folder:
        cache.db.if_unlocked(declare)


def _named(settings: "Settings") -> dict[str, list[str]]:
    sources = {each.notion: [RootKind.SOURCE, each.name] for each in reversed(settings.sources)}
    return sources | {v.page_id: [RootKind.UPSTREAM, v.name] for v in settings.upstream_vaults}


def is_declared(cache: Cache, root_id: str) -> bool:
    return any(root_id in named for named in (cache.state.get(StateKey.SOURCES) or {}).values())


def origins(session: Session, project: Project | None, wanted: Filter) -> dict[str, Origin]:
    """By root. A memory's sub-pages are shown only to those who are shown the memory."""
    documents, settings = session.cache.documents, session.settings
    own = documents.vault_roots(replace(wanted, collections=MEMORY_LIKE))
    own += documents.vault_roots(Filter(["projects"])) if project is None else project.ids
    found = {id_: Origin(THE_VAULT, id_) for id_ in (*own, *documents.vault_databases())}
    roots = documents.roots(RootKind.SOURCE, RootKind.UPSTREAM)
    named = {id_: name for id_, (_, name) in _named(settings).items() if id_ in roots}
    elsewhere = {source.notion for source in settings.sources}
    elsewhere -= {source.notion for source in settings.sources if _is_for(session, source, project)}
    hidden, tops = (
        elsewhere | {root.id for root in roots.values() if root.lost_at},
        {*named, *found},
    )
    for root in roots.values():
        # Another checkout's source may lie inside one of ours, or below a row of the vault.
        above = [root.id] if root.id in named else [id_ for id_, _ in documents.lineage(root.id)]
        top = next((id_ for id_ in above if id_ in tops), None)
        if top and top not in hidden and not root.lost_at:
            found[root.id] = Origin(named.get(top, THE_VAULT), top)
    return found


def _is_for(session: Session, source: "KnowledgeSource", project: Project | None) -> bool:
    if project is None or source.project is None:
        return True
    try:
        own = require_project(session.cache, source.project, session.settings.projects)
    except InvalidInput as error:
        session.warn(f'The source "{source.name}" is left out. {error.message}')
        return False
    return (own.id or own.name) == (project.id or project.name)


def search_documents(
    session: Session, query: str, project: Project | None, limit: int, mode: str
) -> list[tuple[DocumentHit, Origin]]:
    cache = session.cache
    if not (limit and query.strip() and cache.passages.any()):
        return []
    found = origins(session, project, recallable(session, project))
    if mode == "contains":
        ids = cache.passages.titled(query.strip(), found, limit)
        hits = document_hits(cache, query, (PassageScore(id_, 0) for id_ in ids), limit)
    else:
        hits = session.searcher.rank_documents(query, found, limit, meaning=mode != "keyword")
    return [(hit, found[hit.document.root]) for hit in hits if hit.document.root in found]


def find_document(session: Session, reference: str) -> tuple[Document, Origin] | None:
    """By id or link, from any project. As with a memory, its scope does not hide it."""
    documents = session.cache.documents
    short = as_short_id(reference)
    held = documents.with_short_id(short) if short else [documents.get(parse_id(reference))]
    shown = origins(session, None, Filter(MEMORY_LIKE)) if any(held) else {}
    found = [each for each in held if each and each.root in shown]
    if len(found) > 1:
        ids = ", ".join(each.id for each in found)
        raise InvalidInput(f"Several pages end in {short}: {ids}.", hint="Give the whole id.")
    return (found[0], shown[found[0].root]) if found else None


def require_document(session: Session, reference: str) -> tuple[Document, Origin]:
    if found := find_document(session, reference):
        return found
    if row := session.store.find(reference):
        raise InvalidInput(f"That is the {row.label}.", hint="`lore memory get` reads it.")
    raise NotFound(
        f"No source has the page {as_short_id(reference) or parse_id(reference)}.",
        hint="Run `lore sync` if it is new, or `lore sources add` with its link or its parent's.",
    )


def path_of(cache: Cache, document: Document, origin: Origin) -> list[str]:
    """The titles from the top of its source down to itself."""
    titles: list[str] = []
    for document_id, title in cache.documents.lineage(document.id):
        if document_id == origin.top and titles and not title:
            break  # an upstream vault, whose page is never read
        # A database and its only data source have the same title.
        if title not in titles[1:][-1:]:
            titles.append(title or "Untitled")
        if document_id == origin.top:
            break
    return titles[::-1]
