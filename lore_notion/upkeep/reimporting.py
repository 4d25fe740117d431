"""What a file says differently from a row that is in the vault already."""

from dataclasses import dataclass

from lore_notion.formats import spare_cells
from lore_notion.formats.export_line import Line
from lore_notion.model.change import Cause, Origin
from lore_notion.model.ids import as_id
from lore_notion.model.labels import CLOSED_STATES
from lore_notion.model.markdown import same_blocks, words_and_signs
from lore_notion.model.plan import Skip, Step
from lore_notion.model.registry import ARCHIVED, BODY, Direction, Kind
from lore_notion.model.row import Row
from lore_notion.model.time import utc_date
from lore_notion.model.values import Values, picked
from lore_notion.store.door import Door
from lore_notion.store.store import Store
from lore_notion.upkeep.outlook import Outlook
from lore_notion.vault.pins import is_read_only
from lore_notion.vault.scopes import is_host
from lore_notion.vault.succession import UNADOPTED, successors
from lore_notion.vault.tasks import STATE

HELD = "it is in the vault already"
_KEY_TAKEN = "another row has that key"
_RETIRED: Values = {"Status": "superseded"}


@dataclass(frozen=True, slots=True)
class Match:
    row: Row
    line: Line
    values: Values  # the line's
    by_key: bool  # only a natural key ties the two, so the row may have come from elsewhere


def retirements(outlook: Outlook, matches: list[Match], planned: list[Step]) -> list[Step]:
    """Even with no update, a row that a new one supersedes is marked so."""
    replaced = {old for step in planned for old in step.after.get("Supersedes", ())}
    rows = {m.row.id: outlook.of(m.row) for m in matches if _RETIRED.items() <= m.values.items()}
    return [
        Step(row.id, row.collection, row.title, dict(_RETIRED), picked(row.local, _RETIRED))
        for row in rows.values()
        if row.id in replaced and row.live and not _is_superseded(row) and not is_read_only(row)
    ]


def revisit(
    store: Store, matches: list[Match], outlook: Outlook, *, update: bool
) -> list[Step | Skip]:
    """A row waits while another's change may yet free its key, or withdraw its successor."""
    outcomes: list[Step | Skip] = []
    firsts: dict[int, Match] = {}
    for match in sorted(matches, key=lambda match: (match.by_key, _is_superseded(match.row))):
        if firsts.setdefault(match.row.key, match) is not match:
            reason = f"{match.line.place} repeats another"
            outcomes.append(Skip(match.row.id, match.row.title, reason))
    waiting, may_wait = [*firsts.values()], update
    while waiting:
        tried, waiting = waiting, []
        for match in tried:
            found = _outcome(store, match, outlook, update=update)
            wants_key = isinstance(found, Skip) and found.reason.endswith(_KEY_TAKEN)
            if may_wait and (wants_key or _stays_superseded(store, match, outlook)):
                waiting.append(match)
                continue
            outcomes.append(found)
            if isinstance(found, Step):
                outlook.take(found)
        may_wait = len(waiting) < len(tried)
    return outcomes


def _outcome(store: Store, match: Match, outlook: Outlook, *, update: bool) -> Step | Skip:
    row, changes = outlook.of(match.row), _changes(store, match, outlook)
    if not changes:
        return Skip(row.id, row.title, HELD)
    hindrances = {
        "it is archived or gone": not row.live,
        "it is of another kind now": row.collection != match.line.collection,
        "only its key is the same": match.by_key and row.record.has_body,
        "it is a read-only pin": "Pinned" in row.local and is_read_only(row),
        "it is kept to this machine": is_host(row.local) and "Scope Kind" in changes,
        _KEY_TAKEN: outlook.takes_a_key(row, changes),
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


def _is_superseded(row: Row) -> bool:
    return row.local.get("Status") == "superseded"


def _stays_superseded(store: Store, match: Match, outlook: Outlook) -> bool:
    return _is_superseded(outlook.of(match.row)) and any(
        outlook.of(later).get("Status") not in UNADOPTED
        for later in successors(store.cache, match.row)
    )


def _changes(store: Store, match: Match, outlook: Outlook) -> Values:
    row, line = outlook.of(match.row), match.line
    if row.purged:
        return {}
    kept = {ARCHIVED, *line.assumed}
    if match.by_key or not as_id(line.id or ""):
        kept.add(row.record.title)  # the title is what identifies it
    if _stays_superseded(store, match, outlook):
        kept.add("Status")
    unticked = {name: None for name, value in line.values.items() if value is False}
    wanted = {name: value for name, value in (unticked | match.values).items() if name not in kept}
    if BODY in line.assumed and (cells := match.values.get(BODY)):
        wanted[BODY] = spare_cells.merged_into(row.body, cells)
    for name in wanted.keys() & set(row.record.links):
        # Notion hides a link to a page in the trash, so one would be added for ever.
        targets = ((i, outlook.get(i)) for i in match.values[name])
        named = [i for i, target in targets if target is None or target.live]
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
