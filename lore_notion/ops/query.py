"""Listing and searching memories."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from lore_notion.cache.listings import place_of
from lore_notion.model import labels
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.row import Row
from lore_notion.model.text import count_of, one_line
from lore_notion.ops import inputs, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.inputs import InProject, Paged
from lore_notion.ops.operation import Answer, operation
from lore_notion.recall.hits import Hit
from lore_notion.recall.passages import excerpt
from lore_notion.vault.pins import pin_rank
from lore_notion.vault.projects import Project, project_in_view
from lore_notion.vault.scopes import Scope
from lore_notion.vault.searching import MODES, search_layers, search_memories
from lore_notion.vault.session import Session
from lore_notion.vault.usage import log_query
from lore_notion.vault.visibility import RecallOptions, recallable

_PASSAGE_SHOWN = 240


@dataclass(frozen=True, kw_only=True)
class Filtered(InProject):
    topic_name: str | None = p.text("Only this topic.", cli="--topic")
    tags: list[str] | None = p.texts("Any of these.", cli="-t --tags")
    source: str | None = p.text("Only this source.", choices=inputs.SOURCES)
    kind: str | None = p.text("Only this kind.", choices=inputs.KINDS)
    status: str | None = p.text("Only this status.", choices=inputs.STATUSES)
    category: str | None = p.text("Only this category.", choices=inputs.CATEGORIES)
    scope: Scope | None = p.scope("Only this scope, and anchor.")
    review_before: str | None = p.day("Due for review by then.")
    include_expired: bool = p.flag("Expired memories too.")
    include_content: bool = p.flag("Show bodies.", cli="--content")


def _filter(session: Session, given: Filtered) -> tuple[Project | None, Filter]:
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
class Recall(Filtered, Paged):
    limit: int = inputs.limit(10)


@operation("query recall", "recall", "memory list", example={"kind": "runbook"})
def recall(session: Session, given: Recall) -> Answer[Any]:
    """List memories: pins, then the last edited."""
    project, wanted = _filter(session, given)
    rows, cursor = page_of(session, wanted, given.limit, given.start_cursor)
    session.shown(rows)
    listed = [render_json.memory_json(session, row, content=given.include_content) for row in rows]
    data = {"projectId": project and project.id, "memories": listed, "nextCursor": cursor}
    text = "\n".join(
        render_text.memory_line(
            session, row, synopsis=given.include_synopsis, content=given.include_content
        )
        for row in rows
    )
    return Answer(f"{count_of(len(rows), 'memory', 'memories')}.{more(cursor)}", data, text)


def page_of(
    session: Session, wanted: Filter, limit: int, cursor: str | None
) -> tuple[list[Row], str | None]:
    """A cursor counts the pins that were shown, and holds the place of the last other row."""
    listings = session.cache.listings
    pins_shown, edited_at, key = inputs.place_in(cursor, int, str, int) or (0, "", 0)
    pins = sorted(
        listings.find(replace(wanted, labels=[labels.PINNED])), key=pin_rank, reverse=True
    )
    unpinned = replace(wanted, none_of={**wanted.none_of, Field.PINNED: [True]})
    others = listings.find(unpinned, limit + 1, after=(edited_at, key) if key else None)
    waiting = [*([] if key else pins[pins_shown:]), *others]
    rows = waiting[:limit]
    if len(waiting) <= limit:
        return rows, None
    place = ("", 0) if rows[-1].get(Field.PINNED) else place_of(rows[-1])
    return rows, inputs.cursor_for([pins_shown + len(rows), *place])


def more(cursor: str | None) -> str:
    return f" There are more: pass startCursor (--cursor) {cursor}" if cursor else ""


@dataclass(frozen=True, kw_only=True)
class Search(Filtered):
    query: str = p.text("What you want to know.", required=True, blank=True, cli=p.POSITIONAL)
    limit: int = inputs.limit(10)
    mode: str = p.text("semantic and hybrid weigh meaning and words.", "semantic", choices=MODES)
    intent: str | None = p.text("Context that disambiguates the query.")
    strategy: str = p.text("No effect.", "planned", choices=("planned", "direct"), cli=None)
    layered: bool = p.flag("Group by scope, widest first; the limit is for each.")
    explain: bool = p.flag("Say why each hit ranks where it does.")
    include_synopsis: bool = p.flag("Show synopses.", True, cli="--synopses")


@operation(
    "query search", "search", uses_model=True, example={"query": "invoice sync fails under load"}
)
def search(session: Session, given: Search) -> Answer[Any]:
    """Find memories and decisions by meaning and by words.

    Mode contains looks for the text in titles, keywords and synopses, and keyword uses no model.
    """
    project, wanted = _filter(session, given)
    mode = "semantic" if session.settings.features.force_semantic_search else given.mode
    query = given.query if mode == "contains" else f"{given.query} {given.intent or ''}"
    # One more than the limit tells whether there are more.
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
    data = {
        "query": given.query,
        "projectId": project and project.id,
        "tags": given.tags or [],
        "capped": capped,
        "results": [_hit_json(session, hit, given.explain) for hit in hits],
    }
    listed = {
        name: [_hit_line(session, hit, given) for hit in group] for name, group in groups.items()
    }
    text = render_text.joined(
        *(
            render_text.section(name.capitalize(), each) if name else "\n".join(each)
            for name, each in listed.items()
        ),
        render_text.section("Score trace", _trace(session, hits) if given.explain else []),
    )
    return Answer(f"{count_of(len(hits), 'memory', 'memories')} found.", data, text)


def _hit_json(session: Session, hit: Hit, explain: bool) -> render_json.Json:
    found = render_json.memory_json(session, hit.row) | {
        "score": round(hit.score, 4),
        "passage": hit.passage,
    }
    parts = {"keyword": hit.keyword, "meaning": hit.meaning, "cosine": hit.cosine}
    return found | (
        {"explain": {k: v and round(v, 4) for k, v in parts.items()}} if explain else {}
    )


def _hit_line(session: Session, hit: Hit, given: Search) -> str:
    row, whole = hit.row, given.include_content
    line = render_text.memory_line(session, row, synopsis=given.include_synopsis, content=whole)
    passage = hit.passage.removeprefix(row.text(Field.SYNOPSIS)).strip()
    # A synopsis stands for the start of a body, but not for a passage further down.
    opens = hit.passage.startswith(row.text(Field.SYNOPSIS)) and row.get(Field.SYNOPSIS)
    if whole or opens or not passage or not given.include_synopsis:
        return line
    return f"{line}\n  {one_line(excerpt(passage, given.query, _PASSAGE_SHOWN), _PASSAGE_SHOWN)}"


def _trace(session: Session, hits: Sequence[Hit]) -> list[str]:
    weight = session.settings.recall.keyword_weight

    def why(hit: Hit) -> str:
        words = f"keywords {hit.keyword:.2f}"
        if hit.meaning is None:
            return f"{words}, with no vector" if hit.keyword else "last edited first"
        meaning = f"meaning {hit.meaning:.2f} (cosine {hit.cosine:.2f})"
        return f"{weight:g} × {words} + {1 - weight:g} × {meaning}"

    return [
        f"{rank}. {hit.row.id} {hit.score:.3f}: {why(hit)}"
        + ("; a pin" if hit.row.get(Field.PINNED) else "")
        for rank, hit in enumerate(hits, 1)
    ]
