"""What a file says differently from a row that is in the vault already."""

from dataclasses import dataclass, replace

from lore_notion.formats.export_line import Line
from lore_notion.model.change import Cause, Origin
from lore_notion.model.derived import natural_key
from lore_notion.model.ids import as_id
from lore_notion.model.labels import CLOSED_STATES
from lore_notion.model.markdown import same_blocks, words, words_and_signs
from lore_notion.model.plan import Skip, Step
from lore_notion.model.registry import ARCHIVED, BODY, Direction, Kind
from lore_notion.model.row import Row
from lore_notion.model.time import utc_date
from lore_notion.model.values import Values, patched, picked
from lore_notion.store.door import Door
from lore_notion.store.store import Store
from lore_notion.vault.pins import is_read_only
from lore_notion.vault.scopes import is_host
from lore_notion.vault.succession import replacing
from lore_notion.vault.tasks import STATE

HELD = "it is in the vault already"


@dataclass(frozen=True, slots=True)
class Match:
    row: Row
    line: Line
    values: Values  # the line's
    by_key: bool  # only a natural key ties the two, so the row may have come from elsewhere


@dataclass(frozen=True, slots=True)
class Alongside:
    """What the same import does to other rows."""

    revived: set[str]  # ids that come out of the trash
    withdrawn: set[str]  # ids that get a status in which they supersede nothing
    keys: set[str | None]  # the natural keys given out so far


def revisit(store: Store, match: Match, alongside: Alongside, *, update: bool) -> Step | Skip:
    row, changes = match.row, _changes(store, match, alongside)
    if not changes:
        return Skip(row.id, row.title, HELD)
    hindrances = {
        "it is archived or gone": not row.live,
        "it is of another kind now": row.collection != match.line.collection,
        "only its key is the same": match.by_key and row.record.has_body,
        "it is a read-only pin": "Pinned" in row.local and is_read_only(row),
        "it is kept to this machine": is_host(row.local) and "Scope Kind" in changes,
        "another row has that key": _takes_a_key(store, row, changes, alongside),
        "its text has yet to be synced": store.cache.pages.awaits_first_body(row.key),
        "--update takes the file's": not update,
    }
    if hindrance := next((said for said, holds in hindrances.items() if holds), None):
        names = ", ".join("text" if name == BODY else name for name in changes)
        return Skip(row.id, row.title, f"{HELD}, with another {names}; {hindrance}")
    if STATE in changes and "Done At" not in match.values:
        closes = changes[STATE] in CLOSED_STATES
        changes |= {"Done At": utc_date(store.clock.now())} if closes else {}
        changes |= {"Done At": None} if row.get("Done At") and not closes else {}
    return Step(row.id, row.collection, row.title, changes, picked(row.local, changes))


def key_after(row: Row, changes: Values) -> str | None:
    return natural_key(replace(row, local=patched(row.local, changes)))


def _takes_a_key(store: Store, row: Row, changes: Values, alongside: Alongside) -> bool:
    key = key_after(row, changes)
    if key is None or key == natural_key(row):
        return False
    return key in alongside.keys or bool(store.cache.rows.with_natural_key(key))


def _changes(store: Store, match: Match, alongside: Alongside) -> Values:
    row, line, rows, revived = match.row, match.line, store.cache.rows, alongside.revived
    if row.purged:
        return {}
    kept = {ARCHIVED, *line.assumed}
    if BODY in kept and _labels(row.body) <= _labels(match.values.get(BODY, "")):
        kept.remove(BODY)  # all its text is cells that fit no field
    if match.by_key or not as_id(line.id or ""):
        kept.add(row.record.title)  # the title is what identifies it
    if row.local.get("Status") == "superseded" and any(
        later.id not in alongside.withdrawn for later in replacing(store.cache, row)
    ):
        kept.add("Status")
    unticked = {name: None for name, value in line.values.items() if value is False}
    wanted = {name: value for name, value in (unticked | match.values).items() if name not in kept}
    for name in wanted.keys() & set(row.record.links):
        # Notion hides a link to a page in the trash, so one would be added for ever.
        targets = ((i, rows.get(i)) for i in match.values[name])
        named = [i for i, target in targets if target is None or target.live or i in revived]
        held = [] if name == "Topic" and named else row.members(name)
        wanted[name] = list(dict.fromkeys([*held, *named]))
    door = Door(store, Cause(Origin.LOCAL, 0), allow_secrets=True, lenient=True)
    return {
        name: value
        for name, value in door.effect(row, wanted).items()
        if not (field := row.record.field(name)).derived
        if field.direction is not Direction.PULL_ONLY
        if field.kind is not Kind.MULTI_SELECT or _folded(value) != _folded(row.local.get(name))
        if name != BODY or not _has_text(store, row, value or "")
    }


def _labels(body: str) -> set[str]:
    return {" ".join(words(line.partition(":")[0])) for line in body.splitlines() if line.strip()}


def _folded(tags: list[str] | None) -> set[str]:
    """Notion gives a tag the case of the option that it has already."""
    return {tag.casefold() for tag in tags or ()}


def _has_text(store: Store, row: Row, text: str) -> bool:
    """Notion respells Markdown, so go by the text as it was sent, or else by what it says."""
    history = store.cache.journal.of_row(row.key)
    edits = [c for c in history if BODY in c.after and c.cause.origin is not Origin.SYNC]
    if edits and edits[-1].cause.origin is Origin.LOCAL:
        return same_blocks(edits[-1].after[BODY] or "", text) or same_blocks(row.body, text)
    return words_and_signs(row.body) == words_and_signs(text)
