"""Which of an agent's writes need a review."""

from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.registry import collection_of
from lore_notion.model.reviews import IN_FORCE, RETIRED, REVIEWED
from lore_notion.model.row import Row
from lore_notion.model.values import Patch, Values, patched
from lore_notion.vault.scopes import HIDDEN_FROM_CLASSIC, LAYERS, SHARED, is_host
from lore_notion.vault.session import Session

# These help to find a row, and change neither what it says nor who is given it.
_FILING = frozenset(
    {Field.TAGS, Field.KEYWORDS, Field.TOPIC, Field.CATEGORY, Field.REVIEW_BY, Field.AFFECTS}
    | {Field.CITATIONS}
)


def is_curated(session: Session) -> bool:
    settings = session.settings.curation
    return (settings.propose_shared or settings.propose_unscoped) and session.caller.is_agent


def agent_name(session: Session) -> str:
    return session.caller.agent or "An agent"


def _is_private(values: Patch) -> bool:
    return values.get(Field.SCOPE_KIND) not in (None, *SHARED)


def _reaches_team(session: Session, values: Patch) -> bool:
    if (scope := values.get(Field.SCOPE_KIND)) is not None:
        return scope in SHARED
    is_advice = values.get(Field.KIND) not in ("task", "operational")
    return bool(
        values.get(Field.PINNED) or (session.settings.curation.propose_unscoped and is_advice)
    )


def curated(session: Session, patch: Values, row: Row | None = None) -> Values:
    """Return `patch`, with Status set to proposed if this caller's write needs a review."""
    held = row.local if row else {}
    after = held | patch | ({Field.KIND: row.kind} if row and Field.KIND not in patch else {})
    _warn_about_scope(session, patch)
    if is_curated(session) and not (row or patch.get(Field.AGENT)):
        patch = patch | {Field.AGENT: agent_name(session)}
    if not is_curated(session) or after.get(Field.STATUS) not in IN_FORCE:
        return patch
    private = _is_private(after)
    if row and held.get(Field.STATUS) in ("proposed", "rejected") and not private:
        raise InvalidInput(
            f"The {row.label} is {held[Field.STATUS]}, and an agent "
            "cannot change that by an update.",
            hint="Somebody else can approve it with `lore inbox approve`.",
        )
    rewrites = any(patch[n] != held.get(n) for n in patch.keys() & REVIEWED)
    accepts = after.get(Field.STATUS) == "accepted" != held.get(Field.STATUS)
    revives = held.get(Field.STATUS) in RETIRED
    # A new decision is accepted without review, unless it reaches the team.
    is_decision = after.get(Field.KIND) == "decision"
    if (_reaches_team(session, after) and (rewrites or accepts or revives)) or (
        accepts and not private and not is_decision
    ):
        session.warn("It is proposed, and out of recall until somebody else approves it.")
        return patch | {Field.STATUS: "proposed"}
    return patch


def needs_proposal(session: Session, row: Row, changes: Patch) -> bool:
    """Whether these changes must wait in a row of their own, while `row` stays in force."""
    if not _is_guarded(session, row):
        return False
    if _retires(session, patched(row.local, changes)):
        refuse_retiring(session, row)
        return False
    is_shared = changes.get(Field.PINNED) or _reaches_team(session, row.local)
    return bool(is_shared and changes.keys() - _FILING)


def refuse_retiring(session: Session, row: Row) -> None:
    """What somebody has accepted or pinned is not for an agent to take out of force."""
    vouched = row.get(Field.STATUS) == "accepted" or row.get(Field.PINNED)
    if session.settings.curation.propose_unscoped and vouched and _is_guarded(session, row):
        raise InvalidInput(
            f"The {row.label} is accepted or pinned, so an agent cannot retire it.",
            hint="Propose what should replace it, with new content, or ask a person to retire it.",
        )


def _is_guarded(session: Session, row: Row) -> bool:
    in_force = row.local.get(Field.STATUS) in IN_FORCE and row.collection != "tasks"
    return is_curated(session) and in_force and not _is_private(row.local)


def _retires(session: Session, after: Patch) -> bool:
    expired = after.get(Field.EXPIRES_AT, session.local_day) < session.local_day
    is_task = collection_of("memories", after.get(Field.KIND)) == "tasks"
    return after.get(Field.STATUS) in RETIRED or _is_private(after) or expired or is_task


def awaits_review(session: Session, row: Row) -> bool:
    """Whether the row is in the inbox.

    A proposed decision is the team's open question, unless curation would have proposed it.
    """
    if row.get(Field.STATUS) != "proposed":
        return False
    if row.collection != "decisions" or row.get(Field.SCOPE_KIND) in SHARED:
        return True
    unscoped = session.settings.curation.propose_unscoped and not _is_private(row.local)
    return bool(
        (unscoped and row.get(Field.AGENT))
        or row.get(Field.PINNED)
        or row.get(Field.PROPOSED_CHANGE)
    )


def similar_memories(session: Session, row: Row) -> list[Row]:
    """The memories that autosave found similar to this learning, for a reviewer to compare."""
    links = row.members(Field.AFFECTS) if row.get(Field.SOURCE) == "autosave_learning" else []
    return [other for other in map(session.cache.rows.get, links) if other and other.live]


def _warn_about_scope(session: Session, patch: Values) -> None:
    binding, kind = session.cache.state.binding(), patch.get(Field.SCOPE_KIND)
    if is_host(patch):
        session.warn("It has the host scope, so it stays on this machine.")
    elif kind in HIDDEN_FROM_CLASSIC and binding.sources and binding.layout == "classic":
        session.warn(f"Teammates on classic Lore cannot see the {LAYERS[kind]} scope.")
