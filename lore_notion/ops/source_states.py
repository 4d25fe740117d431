"""How far each of the caller's sources has been read."""

from typing import TYPE_CHECKING, Literal, TypedDict

from lore_notion.cache.state_keys import Notice
from lore_notion.model.documents import RootKind
from lore_notion.model.ids import page_url
from lore_notion.model.text import count_of
from lore_notion.vault.session import Session

if TYPE_CHECKING:
    from lore_notion.settings.schema import KnowledgeSource

State = Literal["unread", "reading", "ready", "too large", "unreachable", "in the vault"]


class SourceJson(TypedDict):
    id: str
    name: str
    url: str
    project: str | None
    state: State
    pages: int
    toRead: int
    incomplete: int  # pages that Notion refused, or gave only in part


def source_states(session: Session) -> list[SourceJson]:
    return [_source_json(session, source) for source in session.settings.sources]


def _source_json(session: Session, source: "KnowledgeSource") -> SourceJson:
    cache = session.cache
    root, top = cache.documents.root(source.notion), cache.documents.get(source.notion)
    pages, unread, flawed = cache.documents.counts(source.notion)
    state: State = "reading" if unread else "ready"
    row = cache.rows.get(source.notion)
    if (row and row.live) or (root and root.kind is RootKind.VAULT):
        state = "in the vault"
    elif root and root.lost_at:
        state, pages, unread, flawed = "unreachable", 0, 0, 0
    elif not (root and top and top.read_at):
        state, pages = "unread", 0
    elif Notice.SOURCE_TOO_LARGE.of(root.id) in cache.state.notices():
        state = "too large"
    return {
        "id": source.notion,
        "name": source.name,
        "url": page_url(source.notion),
        "project": source.project,
        "state": state,
        "pages": pages,
        "toRead": unread,
        "incomplete": flawed,
    }


def state_text(source: SourceJson) -> str:
    pages = count_of(source["pages"], "page")
    return {
        "unread": "not read yet",
        "reading": f"{pages} found, {source['toRead']:,} to read",
        "ready": pages,
        "in the vault": "part of the vault, so searched already",
        "too large": f"too large: only {pages}",
        "unreachable": "not shared, or in the trash",
    }[source["state"]]
