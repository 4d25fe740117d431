"""Topic keys: one row for a subject that evolves, with each later save appended as a revision."""

import re

from lore_notion.model import keys, labels
from lore_notion.model.bodies import is_no_edit, revision_block, revisions
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.registry import BODY
from lore_notion.model.reviews import RETIRED
from lore_notion.model.row import Row
from lore_notion.model.values import Values
from lore_notion.model.words import STOP_WORDS
from lore_notion.vault.curation import curated, needs_proposal
from lore_notion.vault.projects import project_set
from lore_notion.vault.proposed_edits import propose_edit, show_changes_around
from lore_notion.vault.read_only import refuse_read_only
from lore_notion.vault.session import Session

KEYED_KINDS = ("decision", "incident", "runbook", "postmortem", "policy")
_TOPIC_KEY = re.compile(r"[a-z0-9]+(?:/[a-z0-9-]+)+")
_REVISED = (Field.TITLE, Field.SYNOPSIS, Field.KEYWORDS, Field.SOURCE, Field.AUTHOR)
_ADVISE_AT_REVISIONS = 5
_ADVISE_AT_BYTES = 5_000
_SUGGESTED_LENGTH = 48


def checked_key(key: str, kind: str) -> str:
    if not _TOPIC_KEY.fullmatch(key):
        raise InvalidInput(
            f'"{key}" is not a topic key.',
            hint="Write it like runbook/database-migration: lower case, in two or more parts.",
        )
    if kind not in KEYED_KINDS and (kind, key.partition("/")[0]) != ("procedure", "procedure"):
        raise InvalidInput(
            f"A memory of the kind {kind} takes no topic key.",
            hint=f"Use one of {', '.join(KEYED_KINDS)}; for a state, give subject and replace.",
        )
    return key


def suggest_key(title: str, kind: str) -> str | None:
    if kind not in (*KEYED_KINDS, "state", "procedure"):
        return None
    significant = " ".join(word for word in title.split() if word.lower() not in STOP_WORDS)
    name = keys.slug(significant or title, _SUGGESTED_LENGTH)
    return f"{kind}/{name}" if name else None


def rows_keyed(session: Session, key: str) -> list[Row]:
    """The rows with this topic key, the one with most revisions first."""
    wanted = Filter(["memories", "decisions"], labels=[labels.keyed(key)])
    found = [row for row in session.cache.listings.find(wanted) if row.get(Field.TOPIC_KEY) == key]
    return sorted(
        found,
        key=lambda row: (row.get(Field.REVISION_COUNT), row.text(Field.LAST_REFERENCED_AT)),
        reverse=True,
    )


def chain_for(session: Session, values: Values) -> Row | None:
    """The row that holds this key in the same projects and scope: a proposal only if no other."""
    if Field.TOPIC_KEY not in values:
        return None
    new = Row("", "memories", values)
    projects = project_set(session, new.members(Field.PROJECT))
    keyed = rows_keyed(session, new.text(Field.TOPIC_KEY))
    for row in sorted(keyed, key=lambda row: row.get(Field.STATUS) == "proposed"):
        same_scope = all(
            row.get(name) == new.get(name) for name in (Field.SCOPE_KIND, Field.SCOPE_KEY)
        )
        current = row.get(Field.STATUS) not in RETIRED
        if current and same_scope and project_set(session, row.members(Field.PROJECT)) == projects:
            return row
    return None


def revise(session: Session, row: Row, values: Values) -> Row:
    """Append a revision. A save that equals the latest revision adds none."""
    if values.get(Field.KIND) != row.get(Field.KIND):
        raise InvalidInput(
            f"The key {values[Field.TOPIC_KEY]} belongs to the {row.get(Field.KIND)} {row.label}.",
            hint="Use that kind, or another key.",
        )
    if session.caller.over_mcp:
        refuse_read_only(row)
    if session.cache.pages.awaits_first_body(row.key):
        session.warn("Its earlier revisions have yet to be synced, so this one may be a repeat.")
    cells = {name: values.get(name, row.local.get(name)) for name in _REVISED}
    parts = {name.lower(): value or "" for name, value in cells.items()}
    fingerprint = keys.revision_hash(kind=row.text(Field.KIND), content=values[BODY], **parts)
    last = revisions(row.body)[-1]
    same_cells = all(row.local.get(name) == value for name, value in cells.items())
    if last.fingerprint == fingerprint or (same_cells and is_no_edit(last.text, values[BODY])):
        # Classic writes the body first, and may have stopped before the cells.
        behind = last.number > row.get(Field.REVISION_COUNT)
        return (
            session.writer.update(row.id, cells | {Field.REVISION_COUNT: last.number})
            if behind
            else row
        )
    number = max(last.number, int(row.get(Field.REVISION_COUNT))) + 1
    block = revision_block(number, session.today, fingerprint, values[Field.TITLE], values[BODY])
    if needs_proposal(session, row, {BODY: block}):
        return propose_edit(session, row, lambda copy: revise(session, copy, values))
    patch = curated(session, cells | {Field.REVISION_COUNT: number, BODY: block}, row)
    session.writer.append(row.id, patch.pop(BODY))
    return show_changes_around(session, session.writer.update(row.id, patch))


def check_rekey(session: Session, row: Row, changes: Values) -> None:
    kind = row.text(Field.KIND)
    if kind == "procedure":
        raise InvalidInput(
            "A procedure keeps its key.", hint="Propose a new one that supersedes it."
        )
    checked_key(changes[Field.TOPIC_KEY], kind)
    if other := chain_for(session, row.local | changes):
        raise InvalidInput(
            f"The key {changes[Field.TOPIC_KEY]} is taken by the {other.label}.",
            hint="Save under that key to add a revision there, or choose another.",
        )


def promotion_advisory(row: Row) -> str | None:
    count, size = int(row.get(Field.REVISION_COUNT)), len(row.body.encode())
    if not row.get(Field.TOPIC_KEY) or count < 2:
        return None
    if count < _ADVISE_AT_REVISIONS and size < _ADVISE_AT_BYTES:
        return None
    advice = (
        "Promote its synthesis into a fresh decision that supersedes it."
        if row.collection == "decisions"
        else "Split it into narrower keys, or archive it and start a more specific one."
    )
    return f"Promotion advisory: this chain has {count} revisions in {size:,} bytes. {advice}"
