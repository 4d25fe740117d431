"""Searching in each mode and layer by layer, with each hit judged and put in its final place."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from lore_notion.model import labels
from lore_notion.model.citations import CitationState
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.row import Row
from lore_notion.recall.hits import Hit
from lore_notion.recall.relevance import Evidence, evidence_for
from lore_notion.vault import citations
from lore_notion.vault.compare import winners_over
from lore_notion.vault.pins import pin_rank
from lore_notion.vault.scopes import LAYERS
from lore_notion.vault.session import Session

MODES = ("contains", "keyword", "semantic", "hybrid")
OTHERS = "other memories"
# A pin comes first only with this share of the best score, as by meaning every row matches a bit.
_PIN_SHARE = 0.6
_STALE_WEIGHTS = {CitationState.CHANGED: 0.5, CitationState.MISSING: 0.3}
_STALE_NOTE = "what it cites has changed"
_SPARE_HITS = 4  # so that a fresh hit can overtake a stale one even in a list of one
_STEP = 1e-4
_FOUND_AS_TYPED = Evidence(1, 1)

Chooser = Callable[[list[int]], list[int]]


@dataclass(frozen=True, slots=True)
class Found:
    groups: dict[str, list[Hit]]
    outside: list[Row] = field(default_factory=list)  # relevant, but the filter left them out

    @property
    def hits(self) -> list[Hit]:
        return [hit for group in self.groups.values() for hit in group]


def search_memories(
    session: Session, query: str, wanted: Filter, limit: int, mode: str
) -> list[Hit]:
    return search(session, query, wanted, {"": (wanted, limit)}, mode).hits


def layers(
    session: Session, wanted: Filter, limit: int, others: int | None = None
) -> dict[str, tuple[Filter, int]]:
    """Organisation, domain, role, repository and worker, then the rest."""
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
    return parts if others == 0 else parts | {OTHERS: (rest, others or limit)}


def search(
    session: Session,
    query: str,
    wanted: Filter,
    parts: dict[str, tuple[Filter, int]],
    mode: str,
    choose_outside: Chooser = lambda keys: [],
) -> Found:
    """`choose_outside` picks, from the best matches that were left out, those worth judging."""
    cache = session.cache
    if mode == "contains" or not query.strip():
        evidence = _FOUND_AS_TYPED if query.strip() else Evidence()
        groups = {
            name: [
                Hit(row, 0, evidence=evidence)
                for row in cache.listings.find(*part, containing=query.strip())
            ]
            for name, part in parts.items()
        }
        return Found({name: _pins_first(hits) for name, hits in groups.items()})
    asked = [(part, max(limit, _SPARE_HITS)) for part, limit in parts.values()]
    ranking = session.searcher.ranking(query, wanted, asked, meaning=mode != "keyword")
    outside = choose_outside(ranking.outside) if ranking.outside else []
    keys = {*outside, *(hit.row.key for hits in ranking.parts for hit in hits)}
    matches, closeness = cache.keywords.matches(query, keys), ranking.closeness(keys)

    def judged(hit: Hit) -> Hit:
        row = hit.row
        evidence = evidence_for(matches, row.key, closeness.get(row.key), row.title, hit.passages)
        return replace(hit, evidence=evidence)

    groups = {}
    for (name, (part, limit)), hits in zip(parts.items(), ranking.parts, strict=True):
        fresh_first = _stale_lower(session, [*map(judged, hits)])
        groups[name] = _winners_first(session, _pins_first(fresh_first), part)[:limit]
    relevant = (k for k in outside if evidence_for(matches, k, closeness.get(k)).is_relevant)
    return Found(groups, [*cache.rows.each_at([*relevant])])


def _stale_lower(session: Session, hits: list[Hit]) -> list[Hit]:
    """A stale answer still comes before a row that is no answer at all."""
    lowered = []
    for place, hit in enumerate(hits):
        states = (each.state for each in citations.checked(session, hit.row))
        if (weight := min((_STALE_WEIGHTS.get(state, 1) for state in states), default=1)) < 1:
            weak = (h.score for h in hits[place + 1 :] if not h.evidence.is_relevant)
            floor = next(weak, 0) + _STEP if hit.evidence.is_relevant else 0
            hit = replace(
                hit, score=min(hit.score, max(weight * hit.score, floor)), note=_STALE_NOTE
            )
        lowered.append(hit)
    return sorted(lowered, key=lambda hit: -hit.score)


def _pins_first(hits: list[Hit]) -> list[Hit]:
    pins = [
        hit
        for hit in hits
        if hit.row.get(Field.PINNED) and hit.note != _STALE_NOTE
        if hit.keyword or hit.score >= _PIN_SHARE * hits[0].score
    ]
    pins.sort(key=lambda hit: -pin_rank(hit.row)[0])
    return [*pins, *(hit for hit in hits if hit not in pins)]


def _winners_first(session: Session, hits: list[Hit], wanted: Filter) -> list[Hit]:
    """A row that was judged right against a hit goes just above it, even if it was not found."""
    by_key, placed, entered = {hit.row.key: hit for hit in hits}, [], set()

    def place(hit: Hit) -> None:
        entered.add(hit.row.key)
        for winner in winners_over(session, hit.row):
            if winner.key not in entered and session.cache.listings.keys(wanted, [winner.key]):
                own = by_key.get(winner.key) or Hit(winner, 0)
                evidence = max(own.evidence, hit.evidence, key=lambda each: each.strength)
                note = "judged right against the next"
                place(replace(own, score=hit.score + _STEP, evidence=evidence, note=note))
        placed.append(hit)

    for hit in hits:
        if hit.row.key not in entered:
            place(hit)
    return placed
