"""The review inbox."""

from dataclasses import dataclass, replace
from typing import Any

from lore_notion.model import labels
from lore_notion.model.fields import Field
from lore_notion.model.row import Row
from lore_notion.model.text import count_of
from lore_notion.ops import inputs, render_json, render_text
from lore_notion.ops import params as p
from lore_notion.ops.inputs import AN_ID, InProject, Writes
from lore_notion.ops.operation import Answer, operation
from lore_notion.vault import curation, memories
from lore_notion.vault.projects import Project, project_in_view
from lore_notion.vault.scopes import SHARED
from lore_notion.vault.session import Session
from lore_notion.vault.visibility import is_for_reader, visible


def proposals(session: Session, project: Project | None, *, for_anyone: bool) -> list[Row]:
    """Oldest first. A reviewer also sees those for shared scopes that are not their own."""
    wanted = visible(session, project, "memories", "decisions")
    found = session.cache.listings.find(replace(wanted, labels=[labels.PROPOSED], reader=None))
    rows = [
        row
        for row in found
        if is_for_reader(session, row) or (for_anyone and row.get(Field.SCOPE_KIND) in SHARED)
    ]
    return sorted(rows, key=lambda row: (row.created_at, row.key))


@dataclass(frozen=True, kw_only=True)
class Listing(InProject):
    limit: int = inputs.limit(50)


@operation("inbox list", mcp=False, example={"limit": 10})
def list_inbox(session: Session, given: Listing) -> Answer[Any]:
    """List the memories that await review, oldest first."""
    project = project_in_view(session, given.project_name)
    rows = list(filter(curation.awaits_review, proposals(session, project, for_anyone=True)))
    shown = rows[: given.limit]
    listed = [
        render_json.memory_json(session, row)
        | {"resembles": [*map(render_json.brief_json, curation.similar_memories(session, row))]}
        for row in shown
    ]
    data = {"total": len(rows), "memories": listed}
    headline = f"{count_of(len(rows), 'proposed memory', 'proposed memories')} to review."
    return Answer(headline, data, "\n".join(_line(session, row) for row in shown))


def _line(session: Session, row: Row) -> str:
    alike = (
        f"  Resembles {render_text.named(other)}"
        for other in curation.similar_memories(session, row)
    )
    return "\n".join([render_text.memory_line(session, row), *alike])


@dataclass(frozen=True, kw_only=True)
class Review(Writes):
    memory_id: str = inputs.row_id("The memory's id or link.")
    reviewer: str | None = p.text("Default: the user.", longest=200)
    reason: str | None = p.text("Why.", longest=500)


@operation("memory approve", "inbox approve", writes=True, example={"memoryId": AN_ID})
def approve(session: Session, given: Review) -> Answer[Any]:
    """Accept a proposed memory into recall, recording who and when."""
    return _review(session, given, approve=True)


@operation("memory reject", "inbox reject", writes=True, example={"memoryId": AN_ID})
def reject(session: Session, given: Review) -> Answer[Any]:
    """Decline a proposed memory. It is kept as a record."""
    return _review(session, given, approve=False)


def _review(session: Session, given: Review, *, approve: bool) -> Answer[Any]:
    with session.writing():
        row = session.require(given.memory_id, "memories", "decisions")
        row = curation.review(
            session, row, approve=approve, reviewer=given.reviewer, reason=given.reason
        )
    data = {
        "id": row.id,
        "status": row.get(Field.STATUS),
        "memory": render_json.memory_json(session, row),
    }
    return Answer(f"{'Approved' if approve else 'Rejected'} memory: {render_text.named(row)}", data)


@dataclass(frozen=True, kw_only=True)
class Archive:
    memory_id: str = inputs.row_id("The memory's id or link.")


@operation("inbox archive", writes=True, mcp=False, example={"memoryId": AN_ID})
def archive(session: Session, given: Archive) -> Answer[Any]:
    """Move a proposed memory to the trash, with no verdict."""
    with session.writing():
        row = session.require(given.memory_id, "memories", "decisions")
        curation.require_proposed(row)
        memories.archive(session, row)
    return Answer(f"Archived memory: {render_text.named(row)}", render_json.brief_json(row))
