"""An agent's edit of a row that is in force: a proposed copy, which supersedes it once approved.

Every release, and a person in Notion, can read and decide such a row like any other proposal.
"""

from collections.abc import Callable

from lore_notion.document.display import displayed
from lore_notion.document.fixed import without_fixed
from lore_notion.document.read import parse
from lore_notion.document.stored import as_text
from lore_notion.model import cells
from lore_notion.model.bodies import current_text
from lore_notion.model.diffs import field_diffs, text_diff
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.registry import BODY, Direction
from lore_notion.model.row import Row
from lore_notion.model.text import one_line, shortened
from lore_notion.model.values import Values, difference, patched, picked
from lore_notion.vault.curation import agent_name, awaits_review
from lore_notion.vault.session import Session
from lore_notion.vault.succession import replacing, successors

_EDIT_OF = "An edit of"
_LONGEST_DIFF = 6_000
# These are about the page itself, and not about what it says.
_NOT_COPIED = frozenset(
    {Field.LORE_ID, Field.STATUS, Field.SUPERSEDES, Field.AUTHOR, Field.AGENT, Field.SESSION}
    | {Field.COMPARE_NOTES, Field.COMPARED_WITH, Field.VERDICTS, Field.PROPOSED_CHANGE}
)


def propose_edit(session: Session, row: Row, edit: Callable[[Row], object]) -> Row:
    """Makes `edit` to the caller's proposal for `row`, which is first copied from it if need be."""
    held = session.writer.for_held_values()
    proposal = _own_proposal(session, row) or held.create("memories", _copy_of(session, row))
    edit(proposal)
    proposal = session.store.require(proposal.id)
    blocks = without_fixed(parse(proposal.body))
    patch: Values = {
        Field.SUPERSEDES: [*proposal.members(Field.SUPERSEDES), row.id],
        BODY: as_text(blocks, proposal.body),
    }
    session.warn(f"That is now a proposal. The {row.label} stays in force until it is approved.")
    return show_change(session, held.update(proposal.id, patch), is_edit=True)


def _own_proposal(session: Session, row: Row) -> Row | None:
    signed = (agent_name(session), session.caller.user)
    return next(
        (
            other
            for other in successors(session.cache, row)
            if other.get(Field.STATUS) == "proposed" and is_edit_of(other, row)
            if (other.text(Field.AGENT), other.text(Field.AUTHOR)) == signed
        ),
        None,
    )


def _copy_of(session: Session, row: Row) -> Values:
    pages = session.cache.pages
    if pages.awaits_first_body(row.key):
        raise InvalidInput(
            f"The text of the {row.label} is not downloaded yet, so no change can be proposed.",
            hint="Run `lore sync`, then try again.",
        )
    if (page := pages.get(row.key)) and page.truncated:
        raise InvalidInput(
            f"Notion gives only a part of the {row.label}, so no change can be proposed.",
            hint="Ask a person to edit it in Notion.",
        )
    names = [
        name
        for name, field in row.record.fields.items()
        if field.direction is Direction.TWO_WAY and name not in _NOT_COPIED
    ]
    own: Values = {
        BODY: row.body,
        Field.KIND: row.kind,
        Field.STATUS: "proposed",
        Field.SUPERSEDES: [row.id],
        Field.AUTHOR: session.caller.user or None,
        Field.AGENT: agent_name(session),
        Field.SESSION: session.settings.env.session_id,
    }
    return patched({}, cells.copied(row.local, names) | own)


def is_edit_of(proposal: Row, old: Row) -> bool:
    """As against a new row that replaces it. A vault may lack the column that says so."""
    return proposal.text(Field.PROPOSED_CHANGE).startswith(_EDIT_OF) or proposal.title == old.title


def other_edits(session: Session, proposal: Row) -> list[Row]:
    """The approved edits, and edits of those, of the row that this one edits. Oldest first."""
    found: dict[int, Row] = {}
    waiting = [old for old in predecessors(session, proposal) if is_edit_of(proposal, old)]
    while waiting:
        old = waiting.pop()
        for other in replacing(session.cache, old):
            if other.key not in (proposal.key, *found) and is_edit_of(other, old):
                found[other.key] = other
                waiting.append(other)
    return sorted(found.values(), key=lambda row: (row.created_at, row.id))


def predecessors(session: Session, row: Row) -> list[Row]:
    found = map(session.cache.rows.get, row.members(Field.SUPERSEDES))
    return [old for old in found if old and old.live]


def change_of(session: Session, proposal: Row, *, is_edit: bool = False) -> list[str]:
    """How a proposal differs from each row that it would take out of force, as lines."""

    def title_of(row_id: str) -> str | None:
        return other.title if (other := session.cache.rows.get(row_id)) else None

    lines: list[str] = []
    is_edit = is_edit or proposal.text(Field.PROPOSED_CHANGE).startswith(_EDIT_OF)
    for old in other_edits(session, proposal)[-1:] or predecessors(session, proposal):
        lines.append(f'{_EDIT_OF if is_edit else "It replaces"} "{one_line(old.title, 160)}".')
        names = [
            name
            for name, field in old.record.fields.items()
            if name not in _NOT_COPIED and not field.bookkeeping
            if field.direction is Direction.TWO_WAY
        ]
        was, now = ({name: row.get(name) for name in names} for row in (old, proposal))
        changed = difference(patched({}, was), patched({}, now))
        lines += field_diffs(picked(was, changed), changed, title_of)
        lines += text_diff(*(displayed(current_text(row.body)) for row in (old, proposal)))
        if any(block.holds_fixed for block in parse(old.body)):
            lines.append("Its uploads, sub-pages and synced blocks stay on the old page.")
    return lines


def show_change(session: Session, proposal: Row, *, is_edit: bool = False) -> Row:
    """Puts the difference where a reviewer in Notion sees it."""
    binding = session.cache.state.binding()
    is_wanted = is_edit or awaits_review(session, proposal)
    if not (is_wanted and binding.has_column(proposal.database, Field.PROPOSED_CHANGE)):
        return proposal
    text = "\n".join(change_of(session, proposal, is_edit=is_edit))
    text = shortened(text, _LONGEST_DIFF, "Open the page for the rest.")
    return session.writer.for_held_values().update(proposal.id, {Field.PROPOSED_CHANGE: text})


def show_changes_around(session: Session, row: Row) -> Row:
    """After an edit of a proposal, or of a row that a proposal would replace."""
    for other in session.cache.rows.linking_to(row.id, Field.SUPERSEDES):
        if other.live:
            show_change(session, other)
    return show_change(session, row) if row.members(Field.SUPERSEDES) else row
