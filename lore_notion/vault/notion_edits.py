"""Finishes what people start in Notion: a review by Status, a renaming, an edit of a proposal."""

from dataclasses import replace

from lore_notion.model.bodies import review_count
from lore_notion.model.fields import Field
from lore_notion.model.labels import task_words
from lore_notion.model.progress import BodyDue
from lore_notion.model.reviews import IN_FORCE, review_line_count
from lore_notion.model.row import Row
from lore_notion.sync.follow_ups import FollowUp, Moment, StatusChange
from lore_notion.vault import reviews
from lore_notion.vault.curation import awaits_review
from lore_notion.vault.in_words import restate_facts
from lore_notion.vault.known_as import remember_name
from lore_notion.vault.proposed_edits import show_changes_around
from lore_notion.vault.session import Session

_UNNAMED = "somebody in Notion"


def follow_up(session: Session, row: Row, due: FollowUp, moment: Moment) -> FollowUp | None:
    """Returns what is left for later."""
    session.reason = "after an edit in Notion"
    session.allow_secrets = True  # it repeats only what Notion holds
    with session.writing():
        if row.collection in ("projects", "topics", "entities"):
            for name in due.former_names if row.live else ():
                if task_words(name) != task_words(row.title):
                    remember_name(session, session.store.require(row.id), name)
            return None
        if not moment.may_write:
            return due
        if row.live and due.text_changed:
            show_changes_around(session, row)
        if row.live and due.former_names:
            restate_facts(session, row)
        if due.was_in_force:
            reviews.take_back(session, row)
        left = due.status and _review(session, row, due.status, moment)
        return FollowUp(status=left) if left else None


def _review(
    session: Session, row: Row, change: StatusChange, moment: Moment
) -> StatusChange | None:
    if session.cache.pages.awaits_first_body(row.key):
        return change
    status = row.local.get(Field.STATUS)
    is_verdict = row.live and (status in IN_FORCE or status == "rejected")
    is_verdict = is_verdict and awaits_review(session, row.patched({Field.STATUS: "proposed"}))
    name = session.cache.journal.names().get(change.by, _UNNAMED)
    if not change.took_effect:
        if is_verdict and review_line_count(row.local) > change.lines_before:
            return None  # another machine gave the verdict, or saw it first
        effect = reviews.take_effect(session, row)
        if is_verdict and review_count(row.body) <= change.blocks_before:
            reviews.record_in_cell(session, row, name, change.at, effect)
    if not is_verdict or review_count(row.body) > change.blocks_before:
        return None
    page = session.cache.pages.get(row.key)
    if (page and page.body_due > BodyDue.SAME_MINUTE) or not moment.may_append(row, change):
        return replace(change, took_effect=True)
    reviews.record_on_page(session, row, name, change.at, None)
    return None
