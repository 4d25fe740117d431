"""Pins: memories that are shown first to every reader in their audience."""

from dataclasses import replace

from lore_notion.model import labels
from lore_notion.model.bodies import pin_line
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.row import Row
from lore_notion.model.values import Values
from lore_notion.vault.curation import is_curated, needs_proposal
from lore_notion.vault.projects import Project
from lore_notion.vault.proposed_edits import propose_edit, show_changes_around
from lore_notion.vault.read_only import is_read_only, refuse_read_only
from lore_notion.vault.session import Session
from lore_notion.vault.visibility import INACTIVE, visible

MOST_PINS = 200
_ANYONE = frozenset({"all", "*", "everyone", "agents"})


def pin(session: Session, row: Row, settings: Values, reason: str | None) -> Row:
    refuse_read_only(row)
    if not row.get(Field.PINNED) and count_pins(session) >= MOST_PINS:
        raise InvalidInput(f"The vault has {MOST_PINS} pins, its limit.", hint="Unpin one first.")
    defaults = (
        {} if row.get(Field.PINNED) else {Field.PINNED_PRIORITY: 0, Field.MUTABILITY: "mutable"}
    )
    patch = defaults | settings | {Field.PINNED: True, Field.VERIFIED_AT: session.today}
    return _change(session, row, patch, Field.PINNED, reason)


def unpin(session: Session, row: Row, reason: str | None) -> Row:
    refuse_read_only(row)
    cleared: Values = dict.fromkeys((Field.PINNED, Field.PINNED_PRIORITY, Field.MUTABILITY))
    return _change(session, row, cleared, "Unpinned", reason) if row.get(Field.PINNED) else row


def update_pin(
    session: Session, row: Row, patch: Values, reason: str | None, *, force: bool
) -> Row:
    if not row.get(Field.PINNED):
        raise InvalidInput(f"The {row.label} is not pinned.", hint="Pin it first.")
    if is_curated(session):
        refuse_read_only(row)
    if is_read_only(row) and not force:
        raise InvalidInput(f"The {row.label} is a read-only pin.", hint="Pass force to change it.")
    verb = "Forced read-only update" if is_read_only(row) else "Pinned block updated"
    return _change(session, row, patch, verb, reason)


def count_pins(session: Session) -> int:
    wanted = Filter(["memories", "decisions"], labels=[labels.PINNED])
    return session.cache.listings.count(replace(wanted, none_of={Field.STATUS: INACTIVE}))


def pins_for(
    session: Session,
    project: Project | None,
    audience: str | None = None,
    *,
    everyone: bool = False,
) -> list[Row]:
    """Highest priority first, then newest."""
    wanted = visible(session, project, "memories", "decisions")
    wanted = replace(wanted, labels=[labels.PINNED], none_of={Field.STATUS: INACTIVE})
    own = [key for kind in ("user", "agent", "role") for key in session.reader.get(kind, ())]
    names = _tokens(audience) if audience else {name.lower() for name in own}

    def is_in_audience(row: Row) -> bool:
        addressed = _tokens(row.text(Field.AUDIENCE))
        return everyone or not addressed or bool(addressed & (names | _ANYONE))

    found = filter(is_in_audience, session.cache.listings.find(wanted))
    return sorted(found, key=pin_rank, reverse=True)


def pin_rank(row: Row) -> tuple[float, str]:
    return row.get(Field.PINNED_PRIORITY) or 0, row.created_at


def _change(session: Session, row: Row, patch: Values, verb: str, reason: str | None) -> Row:
    changes = session.writer.effect(row, patch)
    changes.pop(Field.VERIFIED_AT, None)
    if needs_proposal(session, row, changes):
        return propose_edit(session, row, lambda copy: _change(session, copy, patch, verb, reason))
    changed = session.writer.update(row.id, patch)
    if not changes:
        return changed
    name = session.caller.user or session.caller.agent
    changed = session.writer.append(row.id, pin_line(verb, session.today, name, reason))
    return show_changes_around(session, changed)


def _tokens(audience: str) -> set[str]:
    return {token.strip().lower() for token in audience.split(",")} - {""}
