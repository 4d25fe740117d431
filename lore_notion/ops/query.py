"""Listing and searching memories."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NotRequired, TypedDict

from lore_notion.cache.listings import place_of
from lore_notion.model import labels
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.row import Row
from lore_notion.model.text import count_of, one_line
from lore_notion.ops import inputs, render_documents, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.inputs import PagingInput, ProjectInput
from lore_notion.ops.json_types import MemoryJson, MemorySummaryJson
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.ops.render_documents import DocumentHitJson
from lore_notion.recall.hits import Hit
from lore_notion.recall.passages import excerpt
from lore_notion.vault.pins import pin_rank
from lore_notion.vault.projects import Project, project_in_view
from lore_notion.vault.scopes import Scope
from lore_notion.vault.searching import MODES, search_layers, search_memories
from lore_notion.vault.session import Session
from lore_notion.vault.sources import search_documents
from lore_notion.vault.usage import log_query
from lore_notion.vault.visibility import RecallOptions, recallable

_PASSAGE_WIDTH = 240
_DOCUMENTS = 5


@dataclass(frozen=True, kw_only=True)
class FilterInput(ProjectInput):
    topic_name: str | None = p.text("Only this topic.", cli="--topic")
    tags: list[str] | None = p.texts("With any of these tags.", cli="-t --tags")
    source: str | None = p.text("Only this source.", choices=inputs.SOURCES)
    kind: str | None = p.text("Only this kind.", choices=inputs.KINDS)
    status: str | None = p.text("Only this status.", choices=inputs.STATUSES)
    category: str | None = p.text("Only this category.", choices=inputs.CATEGORIES)
    scope: Scope | None = p.scope("Only this kind of scope, and this key if one is given.")
    review_before: str | None = p.day("Due for review by then.")
    include_expired: bool = p.flag("Include expired memories.")
    include_content: bool = p.flag("Show bodies.", cli="--content")


def _project_and_filter(session: Session, given: FilterInput) -> tuple[Project | None, Filter]:
    project = project_in_view(session, given.project_name)
    options = RecallOptions(
        kind=given.kind,
        status=given.status,
        source=given.source,
        category=given.category,
        tags=given.tags,
        topic=given.topic_name,
        scope=given.scope,
        review_before=given.review_before,
        include_expired=given.include_expired,
    )
    return project, recallable(session, project, options)


@dataclass(frozen=True, kw_only=True)
class RecallInput(FilterInput, PagingInput):
    limit: int = inputs.limit(10)


class OptionalContent(TypedDict):
    content: NotRequired[str]  # with includeContent


class RecalledMemoryJson(MemorySummaryJson, OptionalContent):
    pass


class RecallResult(Result):
    projectId: str | None
    memories: list[RecalledMemoryJson]
    nextCursor: str | None


@operation("query recall", "recall", "memory list", example={"kind": "runbook"})
def recall(session: Session, given: RecallInput) -> Answer[RecallResult]:
    """List memories: pinned ones first, then the most recently edited."""
    project, wanted = _project_and_filter(session, given)
    rows, cursor = page_of(session, wanted, given.limit, given.start_cursor)
    session.shown(rows)
    data: RecallResult = {
        "projectId": project.id if project else None,
        "memories": [_recalled_json(session, row, given.include_content) for row in rows],
        "nextCursor": cursor,
    }
    text = "\n".join(
        render_text.memory_line(
            session, row, synopsis=given.include_synopsis, content=given.include_content
        )
        for row in rows
    )
    headline = f"{count_of(len(rows), 'memory', 'memories')}.{next_page_hint(cursor)}"
    return Answer(headline, data, text)


def _recalled_json(session: Session, row: Row, with_content: bool) -> RecalledMemoryJson:
    content: OptionalContent = {"content": row.body} if with_content else {}
    return {**render_json.memory_summary_json(session, row), **content}


def page_of(
    session: Session, wanted: Filter, limit: int, cursor: str | None
) -> tuple[list[Row], str | None]:
    """One page of rows, pins first, and the cursor for the next page if there is one.

    A cursor holds how many pins were shown, and the edit time and key of the last unpinned row.
    """
    listings = session.cache.listings
    pins_shown, edited_at, key = inputs.decode_cursor(cursor, int, str, int) or (0, "", 0)
    pins = sorted(
        listings.find(replace(wanted, labels=[labels.PINNED])), key=pin_rank, reverse=True
    )
    unpinned = replace(wanted, none_of={**wanted.none_of, Field.PINNED: [True]})
    others = listings.find(unpinned, limit + 1, after=(edited_at, key) if key else None)
    remaining = others if key else [*pins[pins_shown:], *others]
    rows = remaining[:limit]
    if len(remaining) <= limit:
        return rows, None
    position = ("", 0) if rows[-1].get(Field.PINNED) else place_of(rows[-1])
    return rows, inputs.encode_cursor([pins_shown + len(rows), *position])


def next_page_hint(cursor: str | None) -> str:
    return f" There are more: pass startCursor (--cursor) {cursor}" if cursor else ""


@dataclass(frozen=True, kw_only=True)
class SearchInput(FilterInput):
    query: str = p.text("What you want to know.", required=True, blank=True, cli=p.POSITIONAL)
    limit: int = inputs.limit(10)
    mode: str = p.text("semantic and hybrid weigh meaning and words.", "semantic", choices=MODES)
    intent: str | None = p.text("Context that disambiguates the query.")
    strategy: str = p.text("No effect.", "planned", choices=("planned", "direct"), cli=None)
    layered: bool = p.flag("Group by scope, widest first; the limit is per group.")
    explain: bool = p.flag("Say why each hit ranks where it does.")
    include_synopsis: bool = p.flag("Show synopses.", True, cli="--synopses")
    document_limit: int | None = p.integer(
        "How many documents. Default: up to 5.", between=(0, 1_000), cli="--documents"
    )


class ScorePartsJson(TypedDict):
    keyword: float
    meaning: float | None  # None if the row has no vector
    cosine: float | None


class OptionalScoreParts(TypedDict):
    explain: NotRequired[ScorePartsJson]  # with explain


class HitJson(MemoryJson, OptionalScoreParts):
    score: float
    passage: str


class SearchResult(Result):
    query: str
    projectId: str | None
    tags: list[str]
    capped: bool  # there are more hits than the limit
    results: list[HitJson]
    documents: list[DocumentHitJson]


@operation(
    "query search", "search", uses_model=True, example={"query": "invoice sync fails under load"}
)
def search(session: Session, given: SearchInput) -> Answer[SearchResult]:
    """Find memories, decisions and documents by meaning and by words.

    The mode `contains` looks for the text itself in titles, keywords and synopses. The mode
    `keyword` ranks by words alone, without the embedding model. A document has no kind, status, tag
    or scope, so asking for one of those leaves documents out.
    """
    project, wanted = _project_and_filter(session, given)
    mode = "semantic" if session.settings.features.force_semantic_search else given.mode
    query = given.query if mode == "contains" else f"{given.query} {given.intent or ''}"
    # Asking for one more than the limit shows whether there are more.
    if given.layered:
        groups = search_layers(session, query, wanted, given.limit + 1, mode)
    else:
        groups = {"": search_memories(session, query, wanted, given.limit + 1, mode)}
    capped = any(len(hits) > given.limit for hits in groups.values())
    groups = {name: hits[: given.limit] for name, hits in groups.items()}
    hits = [hit for group in groups.values() for hit in group]
    session.shown(hit.row for hit in hits)
    if given.query.strip():
        log_query(session, given.query, project.name if project else "", [hit.row for hit in hits])
    data: SearchResult = {
        "query": given.query,
        "projectId": project.id if project else None,
        "tags": given.tags or [],
        "capped": capped,
        "results": [_hit_json(session, hit, given.explain) for hit in hits],
        "documents": [
            render_documents.hit_json(session, *found)
            for found in search_documents(session, query, project, _document_limit(given), mode)
        ],
    }
    sections = []
    for name, group in groups.items():
        lines = [_hit_line(session, hit, given) for hit in group]
        sections.append(render_text.section(name.capitalize(), lines) if name else "\n".join(lines))
    lines = [render_documents.hit_lines(session, each, given.query) for each in data["documents"]]
    sections.append(render_text.section(render_documents.HEADING, lines))
    if given.explain:
        sections.append(render_text.section("Score trace", _score_lines(session, hits)))
    found = count_of(len(hits), "memory", "memories")
    found += f" and {count_of(len(lines), 'document')}" if lines else ""
    return Answer(f"{found} found.", data, render_text.joined(*sections))


def _document_limit(given: SearchInput) -> int:
    if given.document_limit is not None:
        return given.document_limit
    filters = (given.topic_name, given.tags, given.source, given.kind, given.status, given.category)
    is_filtered = any(filters) or given.scope or given.review_before
    return 0 if is_filtered else min(given.limit, _DOCUMENTS)


def _hit_json(session: Session, hit: Hit, explain: bool) -> HitJson:
    parts: OptionalScoreParts = {}
    if explain:
        parts["explain"] = {
            "keyword": round(hit.keyword, 4),
            "meaning": None if hit.meaning is None else round(hit.meaning, 4),
            "cosine": None if hit.cosine is None else round(hit.cosine, 4),
        }
    return {
        **render_json.memory_json(session, hit.row),
        "score": round(hit.score, 4),
        "passage": hit.passage,
        **parts,
    }


def _hit_line(session: Session, hit: Hit, given: SearchInput) -> str:
    line = render_text.memory_line(
        session, hit.row, synopsis=given.include_synopsis, content=given.include_content
    )
    if given.include_content or not given.include_synopsis:
        return line
    synopsis, passage = hit.row.text(Field.SYNOPSIS), hit.passage.strip()
    # The synopsis already summarises the start of the body, so only a later passage is added.
    if not passage or (synopsis and hit.passage.startswith(synopsis)):
        return line
    return f"{line}\n  {one_line(excerpt(passage, given.query, _PASSAGE_WIDTH), _PASSAGE_WIDTH)}"


def _score_lines(session: Session, hits: Sequence[Hit]) -> list[str]:
    weight = session.settings.recall.keyword_weight
    lines = []
    for rank, hit in enumerate(hits, 1):
        words = f"keywords {hit.keyword:.2f}"
        if hit.meaning is None:
            why = f"{words}, with no vector" if hit.keyword else "last edited first"
        else:
            meaning = f"meaning {hit.meaning:.2f} (cosine {hit.cosine:.2f})"
            why = f"{weight:g} × {words} + {1 - weight:g} × {meaning}"
        if hit.row.get(Field.PINNED):
            why += "; pinned"
        lines.append(f"{rank}. {hit.row.id} {hit.score:.3f}: {why}")
    return lines
