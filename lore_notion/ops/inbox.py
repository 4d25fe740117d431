"""The review inbox: memories that were proposed, and that wait for approval."""

from dataclasses import dataclass

from lore_notion.model.fields import Field
from lore_notion.model.text import count_of, one_line
from lore_notion.ops import inputs, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.inputs import AN_ID, MemoryIdInput, ProjectInput, Writes
from lore_notion.ops.json_types import BriefJson, MemoryJson
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.ops.render_text import title_and_id
from lore_notion.vault import curation, memories, reviews
from lore_notion.vault.inbox import awaiting_review
from lore_notion.vault.projects import project_in_view
from lore_notion.vault.proposed_edits import change_of
from lore_notion.vault.session import Session

_CHANGE_LINES = 40


@dataclass(frozen=True, kw_only=True)
class ListInboxInput(ProjectInput):
    limit: int = inputs.limit(50)


class ProposalJson(MemoryJson):
    resembles: list[BriefJson]
    change: list[str]  # the lines of its difference from what it would replace


class ListInboxResult(Result):
    total: int
    memories: list[ProposalJson]


@operation("inbox list", mcp=False, example={"limit": 10})
def list_inbox(session: Session, given: ListInboxInput) -> Answer[ListInboxResult]:
    """List the memories that await review, oldest first."""
    project = project_in_view(session, given.project_name)
    rows = awaiting_review(session, project)
    listed: list[ProposalJson] = []
    lines = []
    for row in rows[: given.limit]:
        similar = curation.similar_memories(session, row)
        resembles = [render_json.brief_json(other) for other in similar]
        change = change_of(session, row)
        memory = render_json.memory_json(session, row)
        listed.append({**memory, "resembles": resembles, "change": change})
        lines.append(render_text.memory_line(session, row))
        lines += [f"  Resembles {title_and_id(other)}" for other in similar]
        if change:
            by = " for ".join(filter(None, [row.text(Field.AGENT), row.text(Field.AUTHOR)]))
            lines += [f"  Proposed by {one_line(by, 200)}."] * bool(by)
            lines += [f"  {line}" for line in change[:_CHANGE_LINES]]
            more = count_of(len(change) - _CHANGE_LINES, "more line")
            lines += [f"  … and {more}, which --json gives"] * (len(change) > _CHANGE_LINES)
    headline = f"{count_of(len(rows), 'proposed memory', 'proposed memories')} to review."
    return Answer(headline, {"total": len(rows), "memories": listed}, "\n".join(lines))


@dataclass(frozen=True, kw_only=True)
class ReviewInput(MemoryIdInput, Writes):
    reviewer: str | None = p.text("Default: the user.", longest=200)
    reason: str | None = p.text("Why.", longest=500)


class ReviewResult(Result):
    id: str
    status: str
    memory: MemoryJson


@operation("memory approve", "inbox approve", writes=True, example={"memoryId": AN_ID})
def approve(session: Session, given: ReviewInput) -> Answer[ReviewResult]:
    """Accept a proposed memory, so that it is recalled. Records who and when."""
    return _review(session, given, approve=True)


@operation("memory reject", "inbox reject", writes=True, example={"memoryId": AN_ID})
def reject(session: Session, given: ReviewInput) -> Answer[ReviewResult]:
    """Decline a proposed memory. It is kept as a record."""
    return _review(session, given, approve=False)


def _review(session: Session, given: ReviewInput, *, approve: bool) -> Answer[ReviewResult]:
    with session.writing():
        row = session.require(given.memory_id, "memories", "decisions")
        row = reviews.review(
            session, row, approve=approve, reviewer=given.reviewer, reason=given.reason
        )
    data: ReviewResult = {
        "id": row.id,
        "status": row.text(Field.STATUS),
        "memory": render_json.memory_json(session, row),
    }
    return Answer(f"{'Approved' if approve else 'Rejected'} memory: {title_and_id(row)}", data)


class ArchiveProposalResult(Result, BriefJson):
    pass


@operation("inbox archive", writes=True, mcp=False, example={"memoryId": AN_ID})
def archive(session: Session, given: MemoryIdInput) -> Answer[ArchiveProposalResult]:
    """Move a proposed memory to the trash, without approving or rejecting it."""
    with session.writing():
        row = session.require(given.memory_id, "memories", "decisions")
        reviews.require_proposed(session, row)
        memories.archive(session, row)
    return Answer(f"Archived memory: {title_and_id(row)}", {"id": row.id, "title": row.title})
