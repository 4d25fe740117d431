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
from lore_notion.model.change import Action
from lore_notion.model.diffs import field_diffs, text_diff
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.registry import BODY, Direction
from lore_notion.model.reviews import IN_FORCE, REVIEWED
from lore_notion.model.row import Row
from lore_notion.model.text import shortened
from lore_notion.model.time import floor_minute, from_iso
from lore_notion.model.values import Values, difference, patched, picked, same
from lore_notion.vault.curation import agent_name, awaits_review
from lore_notion.vault.in_words import titled
from lore_notion.vault.scopes import is_host
from lore_notion.vault.session import Session
from lore_notion.vault.succession import replacing, successors

_EDIT_OF = "An edit of"
_NAMING = (Field.TITLE, Field.TOPIC_KEY)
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
    own: Values = {
        BODY: row.body,
        Field.KIND: row.kind,
        Field.STATUS: "proposed",
        Field.SUPERSEDES: [row.id],
        Field.AUTHOR: session.caller.user or None,
        Field.AGENT: agent_name(session),
        Field.SESSION: session.settings.env.session_id,
    }
    return patched({}, cells.copied(row.local, _copied_fields(row)) | own)


def is_edit_of(proposal: Row, old: Row) -> bool:
    """As against a new row that replaces it. A vault may lack the column that says so."""
    alike = (proposal.get(name) and proposal.get(name) == old.get(name) for name in _NAMING)
    return proposal.text(Field.PROPOSED_CHANGE).startswith(_EDIT_OF) or any(alike)


def rivals(session: Session, proposal: Row) -> list[Row]:
    """What is in force in place of the row that this one edits, oldest first."""
    found: dict[int, Row] = {}
    edited = [old for old in predecessors(session, proposal) if is_edit_of(proposal, old)]
    waiting = [] if _is_a_copy(session, proposal) else edited
    while waiting:
        for other in replacing(session.cache, waiting.pop()):
            if other.key not in (proposal.key, *found) and not _is_a_copy(session, other):
                found[other.key] = other
                waiting.append(other)
    in_force = (row for row in found.values() if row.local.get(Field.STATUS) in IN_FORCE)
    return sorted(in_force, key=lambda row: (row.created_at, row.id))


def _is_a_copy(session: Session, row: Row) -> bool:
    """Notion's Duplicate button copies the Lore ID, and Supersedes with it."""
    lore_id = row.text(Field.LORE_ID)
    return bool(lore_id) and any(
        o.key != row.key for o in session.cache.rows.with_lore_id(lore_id)[:1]
    )


def keep_later_filing(session: Session, proposal: Row, old: Row) -> None:
    """Cells that were changed on the original while its copy waited, and not on the copy."""
    since, copied = floor_minute(from_iso(proposal.created_at)), Values()
    for change in session.cache.journal.of_row(old.key):
        if change.cause.at >= since and change.action is Action.UPDATE:
            copied = change.before | copied
    names = [
        name
        for name in (copied.keys() & _copied_fields(old)) - set(REVIEWED)
        if same(copied[name], proposal.local.get(name))
    ]
    session.writer.for_held_values().update(proposal.id, cells.copied(old.local, sorted(names)))


def _copied_fields(row: Row) -> list[str]:
    return [
        name
        for name, field in row.record.fields.items()
        if field.direction is Direction.TWO_WAY and name not in _NOT_COPIED
    ]


def predecessors(session: Session, row: Row) -> list[Row]:
    found = map(session.cache.rows.get, row.members(Field.SUPERSEDES))
    return [old for old in found if old and old.live]


def would_replace(session: Session, proposal: Row) -> list[Row]:
    return rivals(session, proposal)[-1:] or predecessors(session, proposal)


def changed_cells(old: Row, proposal: Row) -> tuple[Values, Values]:
    """Before and after."""
    names = [name for name in _copied_fields(old) if not old.record.field(name).bookkeeping]
    was, now = ({name: row.get(name) for name in names} for row in (old, proposal))
    changed = difference(patched({}, was), patched({}, now))
    return picked(was, changed), changed


def change_of(session: Session, proposal: Row, *, is_edit: bool = False) -> list[str]:
    """How a proposal differs from each row that it would take out of force, as lines."""

    def title_of(row_id: str) -> str | None:
        other = session.cache.rows.get(row_id)
        return other.title if other and not is_host(other.local) else None

    lines: list[str] = []
    is_edit = is_edit or proposal.text(Field.PROPOSED_CHANGE).startswith(_EDIT_OF)
    for old in would_replace(session, proposal):
        lines.append(f"{_EDIT_OF if is_edit else 'It replaces'} {titled(old)}.")
        if is_host(old.local) > is_host(proposal.local):
            continue
        lines += field_diffs(*changed_cells(old, proposal), title_of)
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
