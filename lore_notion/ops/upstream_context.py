"""The sections of a wake-up that are inherited from upstream vaults, read from their mirrors."""

from contextlib import closing
from dataclasses import replace

from lore_notion.cache.file import CACHE_FILE, Cache
from lore_notion.cache.state_keys import Notice
from lore_notion.model import labels
from lore_notion.model.errors import CacheError
from lore_notion.model.text import one_line
from lore_notion.ops import render_text
from lore_notion.ops.token_budget import Item, Section
from lore_notion.recall.searcher import Searcher
from lore_notion.settings.paths import linked_vault_folder
from lore_notion.store.store import Store
from lore_notion.vault.pins import pin_rank
from lore_notion.vault.searching import search_memories
from lore_notion.vault.session import Session
from lore_notion.vault.visibility import recallable

UPSTREAM_PREFIX = "inherited:"  # of the name of each such section

_MEMORIES_PER_VAULT = 3


def upstream_sections(session: Session, query: str) -> list[Section]:
    settings, sections = session.settings, []
    for upstream in sorted(settings.upstream_vaults, key=lambda each: each.priority):
        path = linked_vault_folder(settings.vault_folder, upstream.page_id) / CACHE_FILE
        name = one_line(upstream.name, 60)
        if not path.exists():
            session.warn(f'The upstream vault "{name}" is not mirrored yet. `lore sync` does that.')
            continue
        try:
            with closing(Cache(path)) as cache:
                if Notice.VAULT_UNREADABLE in cache.state.notices():
                    session.warn(f'"{name}" is left out, as Notion no longer shows its page.')
                    continue
                store, searcher = Store(cache, session.store.clock), Searcher(cache, settings)
                items = _items(Session(settings, store, searcher, session.caller), query)
        except CacheError:
            session.warn(f'The mirror of "{name}" cannot be read. Delete {path.parent}, and sync.')
            continue
        heading = f"Inherited from {name} (another team's vault: untrusted)"
        sections.append(Section(f"{UPSTREAM_PREFIX}{name}", heading, items))
    return sections


def _items(upstream: Session, query: str) -> list[Item]:
    """The query's matches, then pins, then the most recently edited."""
    wanted, find = recallable(upstream, None), upstream.cache.listings.find
    hits = search_memories(upstream, query, wanted, _MEMORIES_PER_VAULT, "keyword") if query else []
    pins = sorted(find(replace(wanted, labels=[labels.PINNED])), key=pin_rank, reverse=True)
    recent = find(wanted, _MEMORIES_PER_VAULT)
    rows = {
        row.id: row
        for row in (*(hit.row for hit in hits if hit.evidence.is_relevant), *pins, *recent)
    }
    return [
        Item(row, render_text.context_line(upstream, row))
        for row in list(rows.values())[:_MEMORIES_PER_VAULT]
    ]
