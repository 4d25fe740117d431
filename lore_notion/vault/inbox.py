"""The rows that wait for somebody's review."""

from dataclasses import replace

from lore_notion.model import labels
from lore_notion.model.fields import Field
from lore_notion.model.row import Row
from lore_notion.vault.curation import awaits_review, similar_memories
from lore_notion.vault.projects import Project
from lore_notion.vault.scopes import SHARED
from lore_notion.vault.searching import search_memories
from lore_notion.vault.session import Session
from lore_notion.vault.visibility import is_for_reader, recallable, visible

_WORDS_COMPARED, _FEWEST_WORDS = 6, 2


def proposals(session: Session, project: Project | None, *, for_anyone: bool) -> list[Row]:
    """Proposed memories and decisions, oldest first.

    `for_anyone` adds those in shared scopes other than the reader's, which a reviewer must see.
    """
    wanted = visible(session, project, "memories", "decisions")
    found = session.cache.listings.find(replace(wanted, labels=[labels.PROPOSED], reader=None))
    rows = [
        row
        for row in found
        if is_for_reader(session, row) or (for_anyone and row.get(Field.SCOPE_KIND) in SHARED)
    ]
    return sorted(rows, key=lambda row: (row.created_at, row.key))


def awaiting_review(session: Session, project: Project | None) -> list[Row]:
    found = proposals(session, project, for_anyone=True)
    return [row for row in found if awaits_review(session, row)]


def likest_memory(session: Session, proposal: Row) -> Row | None:
    """What autosave found it to resemble, or else a memory in force that has its title's words."""
    if similar := similar_memories(session, proposal):
        return similar[0]
    wanted = recallable(session, None)

    def search() -> Row | None:
        if (
            len(words := session.cache.keywords.rarest(proposal.title, _WORDS_COMPARED))
            < _FEWEST_WORDS
        ):
            return None
        hits = search_memories(session, " ".join(words), wanted, 1, "keyword")
        return next((hit.row for hit in hits if hit.evidence.is_relevant), None)

    return session.cache.reuse(("likest", proposal.key, wanted), search)
