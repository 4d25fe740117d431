"""Finds pairs of memories that may contradict each other. These are not sync conflicts."""

import heapq
from collections import Counter
from dataclasses import dataclass
from typing import NotRequired, TypedDict

from lore_notion.hygiene import pairs
from lore_notion.model.fields import Field
from lore_notion.model.row import Row
from lore_notion.model.text import count_of
from lore_notion.model.time import iso
from lore_notion.ops import inputs, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.debt import ScanScopeInput, project_to_scan
from lore_notion.ops.json_types import BriefJson
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.vault.compare import DIRECTED, UNDIRECTED
from lore_notion.vault.session import Session

_VERDICTS = {
    "conflicts_with": "They make incompatible claims in the same scope.",
    "supersedes": "One is a later decision that replaces the other.",
    "scoped": "They differ, and project, time or environment explains it.",
    "related": "They share a subject, and make separate claims.",
    "compatible": "They say nearly the same.",
    "not_conflict": "They are about unrelated subjects.",
}


@dataclass(frozen=True, kw_only=True)
class ConflictScanInput(ScanScopeInput):
    limit: int = inputs.limit(50, 1_000_000)
    raw_limit: int | None = p.integer("No effect: every row is looked at.", between=(1, 1e9))
    exhaustive: bool = p.flag("Compare each row with twenty times as many similar rows.")
    include_bodies: bool = p.flag("Show bodies.")


class ScanStatsJson(TypedDict):
    # Classic prints these three. Here there is no such limit.
    rawCandidateLimit: None
    rawCandidateLimitReached: bool
    rawCandidateLimitReachedProjects: list[str]
    rawCandidates: int
    dedupedCandidates: int
    alreadyJudgedCandidates: int
    survivingCandidates: int


class VerdictNamesJson(TypedDict):
    asymmetric: list[str]
    symmetric: list[str]


class CompareContractJson(TypedDict):
    """Tells an agent how to record its verdict on a pair."""

    tool: str
    action: str
    verdicts: VerdictNamesJson
    directionRules: list[str]
    verdictDefinitions: dict[str, str]


class PairedMemoryJson(BriefJson):
    project: str | None
    kind: str
    synopsis: str
    keywords: list[str]
    body: NotRequired[str]  # with includeBodies


class PairJson(TypedDict):
    memoryA: PairedMemoryJson
    memoryB: PairedMemoryJson
    similarity: float
    signals: list[str]


class ConflictScanResult(Result):
    scanId: str
    scannedAt: str
    promptVersion: str
    stats: ScanStatsJson
    compareContract: CompareContractJson
    pairs: list[PairJson]


@operation("conflicts scan", mcp=False, example={"limit": 10})
def conflicts_scan(session: Session, given: ConflictScanInput) -> Answer[ConflictScanResult]:
    """List pairs of similar memories that have no verdict yet from `lore memory compare`."""
    neighbours = pairs.NEIGHBOURS * (20 if given.exhaustive else 1)
    counts: Counter[str] = Counter()

    def needs_verdict(match: pairs.Match) -> bool:
        is_judged = match.is_judged
        counts["judged" if is_judged else "open"] += 1
        return not is_judged

    if unresolved := session.cache.conflicts.count():
        edits = count_of(unresolved, "conflicting edit")
        session.warn(f"`lore sync conflicts` has {edits} to resolve.")
    matches = pairs.find_matches(session, project_to_scan(session, given), neighbours)
    closest = heapq.nlargest(
        given.limit,
        filter(needs_verdict, matches),
        key=lambda match: (match.similarity, match.shared_tags),
    )
    best = [*pairs.read_pairs(session, closest)]
    data: ConflictScanResult = {
        "scanId": session.store.new_id(),
        "scannedAt": iso(session.now),
        "promptVersion": "1",
        "stats": {
            "rawCandidateLimit": None,
            "rawCandidateLimitReached": False,
            "rawCandidateLimitReachedProjects": [],
            "rawCandidates": counts.total(),
            "dedupedCandidates": counts.total(),
            "alreadyJudgedCandidates": counts["judged"],
            "survivingCandidates": counts["open"],
        },
        "compareContract": {
            "tool": "lore-memory",
            "action": "compare",
            "verdicts": {"asymmetric": [*DIRECTED], "symmetric": [*UNDIRECTED]},
            "directionRules": ["For an asymmetric verdict, affectedMemoryId is the loser."],
            "verdictDefinitions": dict(_VERDICTS),
        },
        "pairs": [
            {
                "memoryA": _paired_memory_json(session, pair.one, given.include_bodies),
                "memoryB": _paired_memory_json(session, pair.other, given.include_bodies),
                "similarity": round(pair.similarity, 3),
                "signals": _signals(pair),
            }
            for pair in best
        ],
    }
    text = render_text.joined(*(_pair_text(session, pair, given.include_bodies) for pair in best))
    return Answer(f"{len(best):,} of {count_of(counts['open'], 'pair')} to judge.", data, text)


def _signals(pair: pairs.Pair) -> list[str]:
    """What the two have in common, and how much, from 0 to 1."""
    shares = {"title and keywords": pair.similarity, "tags": pair.shared_tags}
    return [f"{name} {share:.2f}" for name, share in shares.items() if share]


def _pair_text(session: Session, pair: pairs.Pair, with_bodies: bool) -> str:
    rows = (pair.one, pair.other)
    lines = (render_text.memory_line(session, row, content=with_bodies) for row in rows)
    return render_text.section(", ".join(_signals(pair)), lines)


def _paired_memory_json(session: Session, row: Row, with_body: bool) -> PairedMemoryJson:
    data: PairedMemoryJson = {
        "id": row.id,
        "title": row.title,
        "project": render_json.linked_titles(session, row, Field.PROJECT),
        "kind": row.kind,
        "synopsis": row.text(Field.SYNOPSIS),
        "keywords": row.text(Field.KEYWORDS).split(),
    }
    if with_body:
        data["body"] = row.body
    return data
