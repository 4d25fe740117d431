"""Searching in each mode, and layer by layer."""

from dataclasses import replace

from lore_notion.model import labels
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.recall.hits import Hit
from lore_notion.vault.pins import pin_rank
from lore_notion.vault.scopes import LAYERS
from lore_notion.vault.session import Session

MODES = ("contains", "keyword", "semantic", "hybrid")
OTHERS = "other memories"
# A pin comes first only with this share of the best score, as by meaning every row matches a bit.
_PIN_SHARE = 0.6


def search_memories(
    session: Session, query: str, wanted: Filter, limit: int, mode: str
) -> list[Hit]:
    return _search(session, query, wanted, [(wanted, limit)], mode)[0]


def search_layers(
    session: Session, query: str, wanted: Filter, limit: int, mode: str, others: int | None = None
) -> dict[str, list[Hit]]:
    """Organisation, domain, role, repository and worker, then the rest; best first in each."""
    parts = {
        name: (part, limit)
        for kind, name in LAYERS.items()
        if session.cache.listings.any(part := replace(wanted, labels=[labels.scoped(kind)]))
    }
    rest = (
        replace(wanted, none_of={**wanted.none_of, Field.SCOPE_KIND: [*LAYERS]})
        if parts
        else wanted
    )
    if others != 0:
        parts[OTHERS] = (rest, others or limit)
    return dict(zip(parts, _search(session, query, wanted, [*parts.values()], mode), strict=True))


def _search(
    session: Session, query: str, wanted: Filter, parts: list[tuple[Filter, int]], mode: str
) -> list[list[Hit]]:
    if mode == "contains" or not query.strip():
        find, text = session.cache.listings.find, query.strip()
        ranked = [[Hit(row, 0) for row in find(*part, containing=text)] for part in parts]
    else:
        ranked = session.searcher.rank(query, wanted, parts, meaning=mode != "keyword")
    return [_pins_first(hits) for hits in ranked]


def _pins_first(hits: list[Hit]) -> list[Hit]:
    pins = [
        h
        for h in hits
        if h.row.get(Field.PINNED) and (h.keyword or h.score >= _PIN_SHARE * hits[0].score)
    ]
    pins.sort(key=lambda hit: -pin_rank(hit.row)[0])
    return [*pins, *(hit for hit in hits if hit not in pins)]
