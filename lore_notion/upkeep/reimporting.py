"""What a file says differently from the row that an earlier import made of it."""

from lore_notion.formats.export_line import Line
from lore_notion.model.change import Origin
from lore_notion.model.derived import natural_key
from lore_notion.model.ids import as_id
from lore_notion.model.markdown import same_blocks, words
from lore_notion.model.plan import Skip, Step
from lore_notion.model.registry import ARCHIVED, BODY, KIND, Direction
from lore_notion.model.row import Row
from lore_notion.model.values import Values, picked, same
from lore_notion.store.store import Store
from lore_notion.vault.pins import is_read_only

_HELD = "it is in the vault already"


def revisit(store: Store, held: Row, line: Line, values: Values, *, update: bool) -> Step | Skip:
    """`values` are the line's, with this vault's ids."""
    changes = _changes(store, held, line, values)
    if not changes:
        return Skip(held.id, held.title, _HELD)
    if hindrance := _hindrance(store, held, line, update):
        names = ", ".join("text" if name == BODY else name for name in changes)
        return Skip(held.id, held.title, f"{_HELD}, with another {names}; {hindrance}")
    return Step(held.id, held.collection, held.title, changes, picked(held.local, changes))


def _hindrance(store: Store, held: Row, line: Line, update: bool) -> str | None:
    hindrances = {
        "it is archived or gone": not held.live,
        "it is of another kind now": held.collection != line.collection,
        "it is a read-only pin": "Pinned" in held.local and is_read_only(held),
        "its text has yet to be synced": store.cache.pages.awaits_first_body(held.key),
        "--update takes the file's": not update,
    }
    return next((said for said, holds in hindrances.items() if holds), None)


def _changes(store: Store, held: Row, line: Line, values: Values) -> Values:
    if held.purged or not line.id:
        return {}
    kept = {ARCHIVED, KIND, *line.assumed}
    if not as_id(line.id) or natural_key(held):
        kept.add(held.record.title)  # it was found by that, or by a key that ignores its spelling
    if held.local.get("Status") == "superseded" and any(
        row.live for row in store.cache.rows.linking_to(held.id, "Supersedes")
    ):
        kept.add("Status")
    changes: Values = {}
    for name in (name for name in values if name not in kept):
        value, current = values[name], held.local.get(name)
        if name in held.record.links and name != "Topic":
            value = list(dict.fromkeys([*held.members(name), *value]))
        if held.record.field(name).direction is Direction.PULL_ONLY or same(value, current):
            continue
        if name != BODY or not _has_text(store, held, value):
            changes[name] = value
    return changes


def _has_text(store: Store, held: Row, text: str) -> bool:
    """Notion respells Markdown, so this goes by the text as it was sent, or else by its words."""
    history = store.cache.journal.of_row(held.key)
    edits = [c for c in history if BODY in c.after and c.cause.origin is not Origin.SYNC]
    if edits and edits[-1].cause.origin is Origin.LOCAL:
        return same_blocks(edits[-1].after[BODY] or "", text) or same_blocks(held.body, text)
    return words(held.body) == words(text)
