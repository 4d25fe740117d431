"""Approving and rejecting proposals, through Lore or by setting Status in Notion."""

from lore_notion.cache.state_keys import StateKey
from lore_notion.model.bodies import review_block
from lore_notion.model.change import Origin
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.reviews import IN_FORCE, REVIEWED, UNADOPTED, review_line
from lore_notion.model.row import Row
from lore_notion.model.text import one_line
from lore_notion.model.time import iso
from lore_notion.vault.curation import awaits_review, is_curated
from lore_notion.vault.in_words import titled, with_verdict
from lore_notion.vault.mentions import record_mentions
from lore_notion.vault.proposed_edits import (
    is_edit_of,
    keep_later_filing,
    predecessors,
    rivals,
    show_changes_around,
)
from lore_notion.vault.session import Session
from lore_notion.vault.succession import reinstate, supersede


def review(
    session: Session, row: Row, *, approve: bool, reviewer: str | None, reason: str | None
) -> Row:
    require_proposed(session, row)
    if approve and is_curated(session) and _is_own(session, row):
        raise InvalidInput(
            f"An agent cannot approve its own proposal, the {row.label}.",
            hint="Ask a person to run `lore inbox approve`, or another agent to review it.",
        )
    if approve and (newer := _newer_edit(session, row)):
        raise InvalidInput(
            f"A later version of the same row is in force: the {newer.label}.",
            hint="Reject this one, and make its change there if it is still wanted.",
        )
    caller = session.caller
    user = caller.user if caller.is_agent else person_name(session)
    name = (reviewer or "").strip() or user or caller.agent
    if not name:
        raise InvalidInput("A review needs a reviewer.", hint="Name one, or set LORE_USER_NAME.")
    if is_curated(session):  # an agent may not sign as a person alone
        name = f"{caller.agent or 'An agent'} for {name}" if name != caller.agent else name
    row = session.writer.update(row.id, {Field.STATUS: "accepted" if approve else "rejected"})
    record_on_page(session, row, name, session.now, reason)
    record_in_cell(session, row, name, session.now, take_effect(session, row))
    return session.store.require(row.id)


def person_name(session: Session) -> str:
    """Who is at the keyboard. An integration's token has the integration's name, not theirs."""
    identity, user = session.cache.state.get(StateKey.IDENTITY) or {}, session.caller.user
    is_integration = user == identity.get("name") and not identity.get("person_id")
    if user and (session.settings.env.user_name or not is_integration):
        return user
    env = session.settings.environ
    return session.checkout.user_name() or env.get("USER") or env.get("USERNAME") or user


def take_effect(session: Session, row: Row) -> str:
    """Does what follows if the row is in force, and says what. Repeating it changes nothing."""
    if not row.live or row.local.get(Field.STATUS) not in IN_FORCE:
        return ""
    replaced = predecessors(session, row)
    # A procedure's predecessor is deprecated separately, by `procedures.deprecate`.
    if row.get(Field.KIND) == "procedure":
        replaced = [old for old in replaced if is_edit_of(row, old)]
    # Of two edits the later wins, so that machines agree in whichever order they see them.
    newer = _newer_edit(session, row)
    earlier = [] if newer else rivals(session, row)
    edited = [old for old in replaced if is_edit_of(row, old) and row.get(Field.PROPOSED_CHANGE)]
    for old in edited[:1]:
        keep_later_filing(session, row, old)
    for old in (*replaced, *earlier):
        supersede(session, row, old)
    if newer:
        supersede(session, newer, row)
        return f"A later version, {titled(newer)}, is in force instead."
    if row.collection == "memories" and any(is_edit_of(row, old) for old in replaced):
        record_mentions(session, row)
    for old in replaced:
        show_changes_around(session, old)
    return f"It replaces {' and '.join(map(titled, replaced))}." if replaced else ""


def take_back(session: Session, row: Row) -> None:
    """For a row that was in force, here at least, and is not to be."""
    if not row.live or row.get(Field.STATUS) in UNADOPTED:
        for old in predecessors(session, row):
            reinstate(session, old, row)


def record_on_page(session: Session, row: Row, name: str, at: float, reason: str | None) -> None:
    session.writer.append(row.id, review_block(iso(at), _verdict(row), name, reason))


def record_in_cell(session: Session, row: Row, name: str, at: float, effect: str) -> None:
    line = review_line(iso(at)[:10], _verdict(row), one_line(name))
    patch = with_verdict(session, row, f"{line} {effect}".strip())
    session.writer.for_held_values().update(row.id, patch)


def _verdict(row: Row) -> str:
    return "rejected" if row.get(Field.STATUS) == "rejected" else "approved"


def _newer_edit(session: Session, row: Row) -> Row | None:
    last = rivals(session, row)[-1:]
    return next((o for o in last if (o.created_at, o.id) > (row.created_at, row.id)), None)


def require_proposed(session: Session, row: Row) -> None:
    if row.get(Field.STATUS) != "proposed":
        raise InvalidInput(
            f"The {row.label} is {row.get(Field.STATUS)}, not proposed.",
            hint="`lore inbox list` shows what awaits review.",
        )
    if not awaits_review(session, row):
        raise InvalidInput(
            f"The {row.label} is not reviewed through the inbox.",
            hint=f"Set its status: `lore memory update {row.id} --status accepted`.",
        )


def _is_own(session: Session, row: Row) -> bool:
    """Whether the caller wrote the row. It checks the journal, as the Agent cell can be forged."""
    caller = session.caller
    # The user's name can come and go, as a first sync learns it, so only the agent's is compared.
    agent = caller.actor.partition(" for ")[0]
    wrote = any(
        change.cause.origin is Origin.LOCAL
        and change.cause.actor.partition(" for ")[0] == agent
        and change.after.keys() & {*REVIEWED, Field.STATUS}
        for change in session.cache.journal.of_row(row.key)
    )
    signed = (row.text(Field.AGENT), row.text(Field.AUTHOR)) == (caller.agent, caller.user)
    return wrote or (signed and bool(caller.agent))
