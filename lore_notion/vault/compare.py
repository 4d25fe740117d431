"""Verdicts on a pair of memories, recorded on both so that scans skip the pair."""

import json
from dataclasses import dataclass
from typing import Any

from lore_notion.model.derived import SCOPE_FIELDS
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.row import Row
from lore_notion.model.text import one_line
from lore_notion.model.time import iso
from lore_notion.model.values import Values
from lore_notion.vault.curation import refuse_retiring
from lore_notion.vault.facts import add_automatic, invalidate
from lore_notion.vault.in_words import titled, with_verdict
from lore_notion.vault.projects import project_set
from lore_notion.vault.scopes import is_host
from lore_notion.vault.session import Session
from lore_notion.vault.succession import CONFLICTS_WITH, conflict_facts, supersede
from lore_notion.vault.visibility import INACTIVE, is_for_reader

DIRECTED = ("conflicts_with", "supersedes")
UNDIRECTED = ("scoped", "related", "compatible", "not_conflict")
# For the row that stands, and for the one that loses.
_IN_WORDS = {
    "conflicts_with": (
        "Contradicts {}, and is judged right",
        "Contradicts {}, and is judged wrong",
    ),
    "supersedes": ("Supersedes {}", "Superseded by {}"),
    "scoped": ("Applies to other cases than {}",),
    "related": ("Related to {}",),
    "compatible": ("Agrees with {}",),
    "not_conflict": ("Does not contradict {}",),
}
_STEP = "compare_notes"


@dataclass(frozen=True, slots=True)
class Verdict:
    name: str
    reason: str
    loser: Row | None
    confidence: float | None
    prompt_version: str


def compare(session: Session, one: Row, other: Row, verdict: Verdict) -> bool:
    """Record the verdict. Returns False if it is already the pair's latest one."""
    _check(session, one, other, verdict)
    loser = verdict.loser
    affected = loser and loser.id
    changed = False
    for row, target in ((one, other), (other, one)):
        entry = {"verdict": verdict.name, "target": target.id, "affected": affected}
        earlier = [note for note in notes_of(row) if note.get("target") == target.id]
        if earlier and entry.items() <= earlier[-1].items():
            continue
        lines = [_dispatch_note(verdict.name, target.id, row.id)] if row.id == affected else []
        when = {"judgedAt": iso(session.now), "promptVersion": verdict.prompt_version}
        lines.append(entry | {"reason": verdict.reason} | when)
        text = "\n".join(json.dumps(n, ensure_ascii=False, separators=(",", ":")) for n in lines)
        patch: Values = {
            Field.COMPARE_NOTES: f"{row.text(Field.COMPARE_NOTES)}\n{text}".lstrip("\n"),
            Field.COMPARED_WITH: [*row.members(Field.COMPARED_WITH), target.id],
        }
        patch |= with_verdict(session, row, _in_words(session, row, target, verdict))
        session.writer.update(row.id, patch)
        changed = True
    for fact in conflict_facts(session.cache, one, other) if changed else ():
        if not (
            verdict.name == CONFLICTS_WITH and loser and loser.id not in fact.members(Field.SOURCE)
        ):
            invalidate(session, fact)  # the verdict that it recorded no longer stands
    if loser and changed:
        _apply_verdict(session, other if loser.key == one.key else one, loser, verdict)
    return changed


def _in_words(session: Session, row: Row, other: Row, verdict: Verdict) -> str:
    loses = verdict.loser is not None and verdict.loser.key == row.key
    said = _IN_WORDS[verdict.name][loses].format(titled(other))
    return one_line(f"{session.today}: {said}: {verdict.reason}")


def notes_of(row: Row) -> list[dict[str, Any]]:
    """The row's Compare Notes. People can edit the cell, so lines that are not JSON are skipped."""
    notes = []
    for line in row.text(Field.COMPARE_NOTES).split("\n"):
        try:
            note = json.loads(line)
        except (ValueError, RecursionError):
            continue
        notes += [note] if isinstance(note, dict) else []
    return notes


def conflicting_rows(session: Session, row: Row) -> list[Row]:
    """The active rows whose latest verdict against this one is conflicts_with."""
    return [other for other, _ in _conflicts(session, row)]


def winners_over(session: Session, row: Row) -> list[Row]:
    """Those of them that were judged right."""
    return [other for other, loser in _conflicts(session, row) if loser and loser.key == row.key]


def _conflicts(session: Session, row: Row) -> list[tuple[Row, Row | None]]:
    if "conflicts_with" not in row.text(Field.COMPARE_NOTES) or not _is_active(row):
        return []
    get = session.cache.rows.get
    last = {o.key: (o, note) for note in notes_of(row) if (o := get(str(note.get("target"))))}
    return [
        (other, get(str(note.get("affected"))))
        for other, note in last.values()
        if note.get("verdict") == "conflicts_with"
        if is_for_reader(session, other) and _is_active(other)
    ]


def _is_active(row: Row) -> bool:
    return row.live and row.local.get(Field.STATUS) not in INACTIVE


def _apply_verdict(session: Session, winner: Row, loser: Row, verdict: Verdict) -> None:
    score = verdict.confidence
    confidence = "likely" if score is None or 0.6 <= score < 0.85 else "speculative"
    confidence = "certain" if score is not None and score >= 0.85 else confidence
    if verdict.name == "supersedes":
        refuse_retiring(session, loser)
        supersede(session, winner, loser, confidence)
    elif all(winner.get(name) == loser.get(name) for name in SCOPE_FIELDS):
        add_automatic(session, winner, (winner.title, verdict.name, loser.title), confidence)
    else:
        session.warn("The two differ in scope, so no conflicts_with fact was written.")


def _dispatch_note(verdict: str, winner_id: str, loser_id: str) -> dict[str, Any]:
    return {
        "entryType": "compare_dispatch",
        "dispatchKey": "\x1f".join(["compare-dispatch", verdict, winner_id, loser_id, _STEP]),
        "step": _STEP,
        "verdict": verdict,
        "source": winner_id,
        "affected": loser_id,
    }


def _check(session: Session, one: Row, other: Row, verdict: Verdict) -> None:
    loser = verdict.loser
    ours, theirs = (project_set(session, row.members(Field.PROJECT)) for row in (one, other))
    if one.key == other.key:
        raise InvalidInput("Those are the same memory.", hint="Give two.")
    if ours and theirs and not ours & theirs:
        raise InvalidInput("The two share no project.", hint="Compare memories within a project.")
    if is_host(one.local) != is_host(other.local):
        raise InvalidInput(
            "One stays on this machine, and a verdict on both would tell Notion of it.",
            hint="Give it a shared scope first.",
        )
    if verdict.name in UNDIRECTED and loser:
        raise InvalidInput(f"{verdict.name} has no direction.", hint="Leave affectedMemoryId out.")
    if verdict.name in DIRECTED and (loser is None or loser.key not in (one.key, other.key)):
        raise InvalidInput(
            f"{verdict.name} needs to know which of the two loses.",
            hint="Give its id as affectedMemoryId (--affected).",
        )
    if verdict.name == "supersedes" and loser and loser.collection != "decisions":
        raise InvalidInput(
            f"The verdict supersedes is for decisions, and that is the {loser.label}.",
            hint="Use `lore memory supersede`, or that action of the tool.",
        )
