"""Review: which of an agent's writes start as proposals, and approving or rejecting them."""

from lore_notion.model.bodies import review_block
from lore_notion.model.change import Origin
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.row import Row
from lore_notion.model.time import iso
from lore_notion.model.values import Values
from lore_notion.vault.scopes import HIDDEN_FROM_CLASSIC, LAYERS, SHARED, is_host
from lore_notion.vault.session import Session
from lore_notion.vault.succession import supersede

_ACTIVE = (None, "informational", "accepted")
_CONTENT_FIELDS = frozenset(
    {Field.TITLE, "body", Field.SYNOPSIS, Field.SCOPE_KIND, Field.SCOPE_KEY}
)


def is_curated(session: Session) -> bool:
    return session.settings.curation.propose_shared and session.caller.is_agent


def curated(session: Session, patch: Values, row: Row | None = None) -> Values:
    """Return `patch`, with Status set to proposed if this caller's write needs a review."""
    held = row.local if row else {}
    after = held | patch
    _warn_about_scope(session, patch)
    if not is_curated(session) or after.get(Field.STATUS) not in _ACTIVE:
        return patch
    scope = after.get(Field.SCOPE_KIND)
    private = scope is not None and scope not in SHARED
    if row and held.get(Field.STATUS) in ("proposed", "rejected") and not private:
        raise InvalidInput(
            f"The {row.label} is {held[Field.STATUS]}, and an agent "
            "cannot change that by an update.",
            hint="Somebody else can approve it with `lore inbox approve`.",
        )
    rewrites = any(patch[name] != held.get(name) for name in _CONTENT_FIELDS & patch.keys())
    accepts = after.get(Field.STATUS) == "accepted" != held.get(Field.STATUS)
    # A new decision is accepted without review, unless it has a shared scope.
    is_decision = after.get(Field.KIND) == "decision"
    if (scope in SHARED and (rewrites or accepts)) or (accepts and not private and not is_decision):
        session.warn("It is proposed, and out of recall until somebody else approves it.")
        return patch | {Field.STATUS: "proposed"}
    return patch


def awaits_review(row: Row) -> bool:
    """Whether the row is in the inbox.

    A proposed decision is the team's open question, and is only listed if it has a shared scope.
    """
    scoped = row.get(Field.SCOPE_KIND) in SHARED
    return row.get(Field.STATUS) == "proposed" and (row.collection != "decisions" or scoped)


def similar_memories(session: Session, row: Row) -> list[Row]:
    """The memories that autosave found similar to this learning, for a reviewer to compare."""
    links = row.members(Field.AFFECTS) if row.get(Field.SOURCE) == "autosave_learning" else []
    return [other for other in map(session.cache.rows.get, links) if other and other.live]


def review(
    session: Session, row: Row, *, approve: bool, reviewer: str | None, reason: str | None
) -> Row:
    require_proposed(row)
    if approve and is_curated(session) and _is_own(session, row):
        raise InvalidInput(
            f"An agent cannot approve its own proposal, the {row.label}.",
            hint="Ask a person to run `lore inbox approve`, or another agent to review it.",
        )
    caller = session.caller
    name = (reviewer or "").strip() or caller.user or caller.agent
    if not name:
        raise InvalidInput("A review needs a reviewer.", hint="Name one, or set LORE_USER_NAME.")
    if is_curated(session):  # an agent may not sign as a person alone
        name = f"{caller.agent or 'An agent'} for {name}" if name != caller.agent else name
    verdict = "approved" if approve else "rejected"
    session.writer.update(row.id, {Field.STATUS: "accepted" if approve else "rejected"})
    row = session.writer.append(row.id, review_block(iso(session.now), verdict, name, reason))
    # A procedure's predecessor is deprecated separately, by `procedures.deprecate`.
    for old_id in (
        row.members(Field.SUPERSEDES) if approve and row.get(Field.KIND) != "procedure" else ()
    ):
        if (old := session.cache.rows.get(old_id)) and old.live:
            supersede(session, row, old)
    return row


def require_proposed(row: Row) -> None:
    if row.get(Field.STATUS) != "proposed":
        raise InvalidInput(
            f"The {row.label} is {row.get(Field.STATUS)}, not proposed.",
            hint="`lore inbox list` shows what awaits review.",
        )
    if not awaits_review(row):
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
        and change.after.keys() & {*_CONTENT_FIELDS, Field.STATUS}
        for change in session.cache.journal.of_row(row.key)
    )
    signed = (row.text(Field.AGENT), row.text(Field.AUTHOR)) == (caller.agent, caller.user)
    return wrote or (signed and bool(caller.agent))


def _warn_about_scope(session: Session, patch: Values) -> None:
    binding, kind = session.cache.state.binding(), patch.get(Field.SCOPE_KIND)
    if is_host(patch):
        session.warn("It has the host scope, so it stays on this machine.")
    elif kind in HIDDEN_FROM_CLASSIC and binding.sources and binding.layout == "classic":
        session.warn(f"Teammates on classic Lore cannot see the {LAYERS[kind]} scope.")
