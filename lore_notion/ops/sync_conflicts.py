"""Listing and settling the values of ours that lost to Notion's."""

from dataclasses import dataclass
from typing import TypedDict

from lore_notion.model.diffs import conflict_diff, field_diff
from lore_notion.model.errors import InvalidInput, Misuse
from lore_notion.model.outgoing import Conflict
from lore_notion.model.text import count_of, one_line
from lore_notion.model.time import iso
from lore_notion.model.values import Value, same
from lore_notion.ops import params as p
from lore_notion.ops.inputs import Writes
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.ops.params import NoInput
from lore_notion.runtime.session import VaultSession
from lore_notion.store import conflicts
from lore_notion.store.validate import MAX_BODY_BYTES

_ADVICE = "Settle each with `lore sync resolve ID --keep ours|theirs`, or give a merged `--text`."


class ConflictJson(TypedDict):
    id: str
    rowId: str
    title: str
    field: str
    ours: Value
    theirs: Value  # as it is now, which is what keeping ours would replace
    base: Value
    reason: str
    at: str


class ConflictsResult(Result):
    conflicts: list[ConflictJson]


@operation("sync conflicts", mcp=False, admin=True, example={})
def list_conflicts(session: VaultSession, given: NoInput) -> Answer[ConflictsResult]:
    """List values of ours that lost to Notion's. Each is kept until it is resolved.

    In a body, a conflict is one passage. The rest of both edits is in the page already.
    """
    rows = session.cache.rows
    listed: list[ConflictJson] = []
    text = []
    for conflict in session.cache.conflicts.all():
        if (row := rows.at(conflict.row_key)) is None:
            continue
        theirs = conflicts.current_value(session.store, conflict, row)
        listed.append(
            {
                "id": str(conflict.id),
                "rowId": row.id,
                "title": row.title,
                "field": conflict.field,
                "ours": conflict.ours,
                "theirs": theirs,
                "base": conflict.base,
                "reason": conflict.reason,
                "at": iso(conflict.at),
            }
        )
        diff = conflict_diff(conflict, row.local | {conflict.field: theirs}, rows.title_of)
        text += [
            f"Conflict {conflict.id} in the {one_line(row.label)}: {conflict.reason}.",
            "  Notion's version (theirs) is in use. Your version (ours) differs like this:",
            *(f"    {line}" for line in diff),
        ]
    footer = _ADVICE if listed else "No conflicts."
    return Answer("", {"conflicts": listed}, "\n".join(text), footer)


@dataclass(frozen=True, kw_only=True)
class ResolveInput(Writes):
    ids: list[str] | None = p.texts("Conflicts' numbers, or rows' ids.", cli=p.POSITIONAL)
    all: bool = p.flag("Every conflict.")
    keep: str | None = p.text("Which value.", choices=("ours", "theirs"))
    text: str | None = p.text("A merged text, to take the place of both.")
    file: str | None = p.path("The same from a file, or - for stdin.")


class ResolveResult(Result):
    settled: int
    pending: int  # changed rows that Notion does not have yet


@operation(
    "sync resolve", writes=True, mcp=False, admin=True, example={"ids": ["3"], "keep": "ours"}
)
def resolve(session: VaultSession, given: ResolveInput) -> Answer[ResolveResult]:
    """Settle conflicts by their numbers, or, given a row's id, all of that row's.

    Keeping ours, or giving a text, replaces the cell or the one passage of the body. It also takes
    the row out of the trash.
    """
    if [given.keep, given.text, given.file].count(None) != 2:
        raise Misuse("Give one of --keep, --text and --file.")
    if bool(given.ids) == given.all:
        raise InvalidInput("Give ids, or --all.", hint="`lore sync conflicts` lists them.")
    merged = session.frontend.read_file(given.file, MAX_BODY_BYTES) if given.file else given.text
    store, cause = session.store, session.cause("lore sync resolve")
    named = {c.id for each in given.ids or () for c in conflicts.conflicts_named(store, each)}
    chosen = [c for c in session.cache.conflicts.all() if given.all or c.id in named]
    if merged is not None and len(chosen) != 1:
        raise InvalidInput(
            f"A text settles one conflict, and that names {len(chosen)}.",
            hint="Give its number, from `lore sync conflicts`.",
        )
    replacing = [] if given.keep == "theirs" else chosen
    replaced = [line for conflict in replacing for line in _changed_since(session, conflict)]
    if merged is None:
        changed = conflicts.resolve(store, chosen, cause, keep_ours=given.keep == "ours")
    else:
        changed = conflicts.resolve_with(
            store, chosen[0], merged, cause, allow_secrets=given.allow_secret
        )
    return Answer(
        "",
        {"settled": len(chosen), "pending": session.frontend.push(session.vault, changed)},
        "\n".join(replaced),
        f"Settled {count_of(len(chosen), 'conflict')}, keeping {given.keep or 'your text'}.",
    )


def _changed_since(session: VaultSession, conflict: Conflict) -> list[str]:
    """If Notion's value has changed again since the conflict, warns and returns the diff."""
    row = conflicts.destination(session.store, conflict)
    if row is None or row.purged:
        return []
    current = conflicts.current_value(session.store, conflict, row)
    if same(current, conflict.theirs):
        return []
    session.warn(f"{conflict.field} has changed since. `lore history {row.id}` keeps what goes.")
    return field_diff(conflict.field, current, conflict.ours, session.cache.rows.title_of)
