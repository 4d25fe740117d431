"""One search over memories, decisions, facts, tasks and documents, which says what it left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NotRequired, TypedDict

from lore_notion.model.fields import Field
from lore_notion.model.row import Row
from lore_notion.model.text import count_of, one_line
from lore_notion.ops import inputs, render_documents, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.json_types import BriefJson, FactJson, MemoryJson, TaskJson
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.ops.query import FilterInput, project_and_filter
from lore_notion.ops.render_documents import DocumentHitJson
from lore_notion.recall.hits import Hit
from lore_notion.recall.passages import excerpt
from lore_notion.vault import left_out, searching
from lore_notion.vault.fact_search import search_facts
from lore_notion.vault.searching import MODES
from lore_notion.vault.session import Session
from lore_notion.vault.sources import search_documents
from lore_notion.vault.usage import log_query

_PASSAGE_WIDTH = 240
_BESIDE_MEMORIES = 5  # documents, facts and tasks: of each
_NEAREST_SHOWN = 3
_NO_ANSWER = "Nothing in the vault seems to answer this."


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
    coverage: float  # this and `closeness` are what `relevant` is judged by
    closeness: float | None


class OptionalScoreParts(TypedDict):
    explain: NotRequired[ScorePartsJson]  # with explain


class HitJson(MemoryJson, OptionalScoreParts):
    score: float  # relative to the other hits
    relevant: bool  # by evidence that is not
    passage: str


class SupersededJson(BriefJson):
    replacedBy: list[BriefJson]


class SearchResult(Result):
    query: str
    projectId: str | None
    tags: list[str]
    capped: bool  # there are more hits than the limit
    confident: bool  # False if nothing that was found is likely to answer
    results: list[HitJson]
    facts: list[FactJson]
    tasks: list[TaskJson]
    documents: list[DocumentHitJson]
    hidden: dict[str, int]  # the best matches that were left out, by reason
    superseded: list[SupersededJson]


@operation(
    "query search", "search", uses_model=True, example={"query": "invoice sync fails under load"}
)
def search(session: Session, given: SearchInput) -> Answer[SearchResult]:
    """Find memories, decisions, facts, tasks and documents by meaning and by words.

    It says when nothing seems to answer, and what it left out. The mode `contains` looks for the
    text itself in titles, keywords and synopses. The mode `keyword` ranks by words alone, without
    the embedding model. Asking for a kind, status, tag or scope gives only memories.
    """
    project, wanted = project_and_filter(session, given)
    mode = "semantic" if session.settings.features.force_semantic_search else given.mode
    query = given.query if mode == "contains" else f"{given.query} {given.intent or ''}"
    # Asking for one more than the limit shows whether there are more.
    parts = {"": (wanted, given.limit + 1)}
    parts = searching.layers(session, wanted, given.limit + 1) if given.layered else parts
    found = searching.search(
        session, query, wanted, parts, mode, lambda k: left_out.worth_judging(session, project, k)
    )
    groups = {name: hits[: given.limit] for name, hits in found.groups.items()}
    hits = [hit for group in groups.values() for hit in group]
    outside = left_out.sort_out(session, found.outside, project, wanted)
    room = 0 if _is_filtered(given) else min(given.limit, _BESIDE_MEMORIES)
    facts = search_facts(session, query, project)[:room] if room and mode != "contains" else []
    tasks = outside.tasks[:room]
    most = room if given.document_limit is None else given.document_limit
    documents = search_documents(session, query, project, most, mode)
    evidence = [hit.evidence for hit in hits] + [hit.evidence for hit, _ in documents]
    is_answered = tasks or any(fact.answers for fact in facts) or not given.query.strip()
    session.shown([*(hit.row for hit in hits), *(each.fact for each in facts), *tasks])
    if given.query.strip():
        log_query(session, given.query, project.name if project else "", [hit.row for hit in hits])
    data: SearchResult = {
        "query": given.query,
        "projectId": project.id if project else None,
        "tags": given.tags or [],
        "capped": len(found.hits) > len(hits),
        "confident": bool(is_answered or any(each.is_relevant for each in evidence)),
        "results": [_hit_json(session, hit, given.explain) for hit in hits],
        "facts": [render_json.fact_json(session, each.fact) for each in facts],
        "tasks": [render_json.task_json(task) for task in tasks],
        "documents": [render_documents.hit_json(session, *each) for each in documents],
        "hidden": outside.hidden,
        "superseded": [
            {"id": old.id, "title": old.title, "replacedBy": [*map(render_json.brief_json, new)]}
            for old, new in outside.superseded
        ],
    }
    quoted = [each for at, each in enumerate(data["documents"]) if each["relevant"] or not at]
    text = render_text.joined(
        *_memory_sections(session, groups, given, data["confident"]),
        render_text.section("Facts", (render_text.fact_line(session, each.fact) for each in facts)),
        render_text.section("Tasks", (render_text.task_line(session, task) for task in tasks)),
        render_text.section(
            render_documents.HEADING,
            (render_documents.hit_lines(session, each, given.query) for each in quoted),
        ),
        render_text.section("Superseded", _superseded_lines(session, outside)),
        render_text.section("Score trace", _score_lines(session, hits) if given.explain else ()),
    )
    headline = _headline(data, len(quoted)) if data["confident"] else _NO_ANSWER
    return Answer(headline, data, text, left_out_text(outside.hidden, session.caller.over_mcp))


def _is_filtered(given: SearchInput) -> bool:
    filters = (given.topic_name, given.tags, given.source, given.kind, given.status, given.category)
    return bool(any(filters) or given.scope or given.review_before)


def _headline(data: SearchResult, documents: int) -> str:
    others = {"fact": len(data["facts"]), "task": len(data["tasks"]), "document": documents}
    counts = [count_of(count, noun) for noun, count in others.items() if count]
    *first, last = [count_of(len(data["results"]), "memory", "memories"), *counts]
    return f"{', '.join(first)} and {last} found." if first else f"{last} found."


def left_out_text(hidden: dict[str, int], over_mcp: bool = False) -> str:
    parts = []
    for reason, count in hidden.items():
        what, flag, argument = left_out.REASONS[reason]
        parts.append(f"{count} {what} ({argument if over_mcp else flag})")
    return f"Also matching, but left out: {', '.join(parts)}." if parts else ""


def _memory_sections(
    session: Session, groups: dict[str, list[Hit]], given: SearchInput, is_confident: bool
) -> list[str]:
    def lines(hits: list[Hit]) -> list[str]:
        return [_hit_line(session, hit, given) for hit in hits]

    if not is_confident:
        nearest = sorted((h for hits in groups.values() for h in hits), key=lambda h: -h.score)
        return [
            render_text.section("Nearest, and probably unrelated", lines(nearest[:_NEAREST_SHOWN]))
        ]
    if given.layered:
        return [
            render_text.section(name.capitalize(), lines(hits)) for name, hits in groups.items()
        ]
    hits = groups[""]
    strong = [at for at, hit in enumerate(hits, 1) if hit.evidence.is_relevant]
    end = max(strong, default=0) if given.query.strip() else len(hits)
    return ["\n".join(lines(hits[:end])), render_text.section("Weaker matches", lines(hits[end:]))]


def _superseded_lines(session: Session, outside: left_out.LeftOut) -> list[str]:
    def named(row: Row) -> str:
        return f"{render_text.quoted(row.title)} {render_text.listed_id(session, row)}"

    return [
        f"- {named(old)} is replaced by {' and '.join(map(named, new)) or 'nothing in force'}"
        for old, new in outside.superseded
    ]


def _hit_json(session: Session, hit: Hit, explain: bool) -> HitJson:
    parts: OptionalScoreParts = {}
    if explain:
        closeness = hit.evidence.closeness
        parts["explain"] = {
            "keyword": round(hit.keyword, 4),
            "meaning": None if hit.meaning is None else round(hit.meaning, 4),
            "cosine": None if hit.cosine is None else round(hit.cosine, 4),
            "coverage": round(hit.evidence.coverage, 4),
            "closeness": None if closeness is None else round(closeness, 2),
        }
    return {
        **render_json.memory_json(session, hit.row),
        "score": round(hit.score, 4),
        "relevant": hit.evidence.is_relevant,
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
        why += f"; {hit.note}" if hit.note else ""
        lines.append(f"{rank}. {hit.row.id} {hit.score:.3f}: {why}")
    return lines
