"""Plans the changes to rows that are already in the vault, where the file differs from them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from unicodedata import normalize

from lore_notion.document.read import parse
from lore_notion.document.text import plain_text
from lore_notion.importer import extra_cells, update_base
from lore_notion.importer.cell_values import option_for
from lore_notion.importer.export_line import Line
from lore_notion.importer.planned_rows import PlannedRows
from lore_notion.importer.records import has_sheet_id
from lore_notion.model.cells import field_names
from lore_notion.model.change import Cause, Origin
from lore_notion.model.fields import Field
from lore_notion.model.ids import as_id
from lore_notion.model.labels import CLOSED_STATES
from lore_notion.model.merge import merge_value
from lore_notion.model.plan import Skip, Step
from lore_notion.model.registry import ARCHIVED, BODY, Direction, Kind, Rule
from lore_notion.model.reviews import UNADOPTED
from lore_notion.model.row import Row
from lore_notion.model.text import one_line
from lore_notion.model.time import utc_date
from lore_notion.model.values import Value, Values, picked
from lore_notion.store.store import Store
from lore_notion.store.writer import Writer
from lore_notion.vault.read_only import is_read_only
from lore_notion.vault.scopes import is_host
from lore_notion.vault.succession import successors
from lore_notion.vault.tasks import STATE

ALREADY_IMPORTED = "it is in the vault already"
DIFFERS = f"{ALREADY_IMPORTED}, with a different"
_KEY_TAKEN = "another row has that key"
_SUPERSEDED: Values = {Field.STATUS: "superseded"}


@dataclass(frozen=True, slots=True)
class Pair:
    """A line, and the id of the existing row that it describes. A large file has many."""

    row_id: str
    line: Line
    by_key: bool  # matched only by natural key, so the row may not come from this file
    is_superseded: bool  # the row is
    is_restored: bool = (
        False  # an undo had trashed it, so it takes the file's values like a new row
    )


@dataclass(frozen=True, slots=True)
class Match:
    """A pair, with what it takes to compare the two. Only one is held at a time."""

    row: Row
    line: Line
    values: Values  # the line's values, with this vault's ids
    by_key: bool


MatchOf = Callable[[Pair], Match]


def supersede_steps(
    planned_rows: PlannedRows, pairs: list[Pair], match_of: MatchOf, planned: list[Step]
) -> list[Step]:
    """Marks the rows that a new row supersedes. This happens even without --update."""
    replaced = {old for step in planned for old in step.after.get(Field.SUPERSEDES, ())}
    rows = {
        m.row.id: planned_rows.current(m.row)
        for m in (match_of(pair) for pair in pairs if pair.row_id in replaced)
        if _SUPERSEDED.items() <= m.values.items()
    }
    return [
        Step(row.id, row.collection, row.title, dict(_SUPERSEDED), picked(row.local, _SUPERSEDED))
        for row in rows.values()
        if row.live and not is_superseded(row) and not is_read_only(row)
    ]


def plan_updates(
    store: Store, pairs: list[Pair], match_of: MatchOf, planned_rows: PlannedRows, *, update: bool
) -> list[Step | Skip]:
    """A step or a skip for each pair.

    A row is tried again later if another row's update may free the key that it needs, or reject
    the decision that supersedes it.
    """
    outcomes: list[Step | Skip] = []
    first_pairs: dict[str, Pair] = {}
    for pair in sorted(pairs, key=lambda pair: (pair.by_key, pair.is_superseded)):
        if first_pairs.setdefault(pair.row_id, pair) is not pair:
            reason = f"{pair.line.place} is a duplicate of another line"
            outcomes.append(Skip(pair.row_id, match_of(pair).row.title, reason))
    waiting, may_wait = [*first_pairs.values()], update
    while waiting:
        tried, waiting = waiting, []
        for pair in tried:
            match = match_of(pair)
            found, *remarks = _plan_update(
                store, match, planned_rows, update=update or pair.is_restored
            )
            wants_key = isinstance(found, Skip) and found.reason.endswith(_KEY_TAKEN)
            if may_wait and (wants_key or _stays_superseded(store, match, planned_rows)):
                waiting.append(pair)
                continue
            outcomes += [found, *remarks]
            if isinstance(found, Step):
                planned_rows.apply(found)
        may_wait = len(waiting) < len(tried)
    return outcomes


def _plan_update(
    store: Store, match: Match, planned_rows: PlannedRows, *, update: bool
) -> list[Step | Skip]:
    """The row's step or skip, followed by a skip if its text could not be merged."""
    row, remarks = planned_rows.current(match.row), []
    if row.purged:
        return [Skip(row.id, row.title, ALREADY_IMPORTED)]
    changes = _cell_changes(store, match, planned_rows)
    try:
        changes |= _text_change(store, row, match)
    except update_base.TextConflict as error:
        remarks.append(Skip(row.id, row.title, f"its text was not updated: {error}"))
    if not changes:
        return [*remarks] or [Skip(row.id, row.title, ALREADY_IMPORTED)]
    blockers = {
        "it is archived or gone": not row.live,
        "it is in another collection now": row.collection != match.line.collection,
        "only its topic key matches the file": match.by_key and row.record.has_body,
        "it is a read-only pin": Field.PINNED in row.local and is_read_only(row),
        "it is private to this machine": is_host(row.local) and Field.SCOPE_KIND in changes,
        _KEY_TAKEN: planned_rows.would_duplicate_key(row, changes),
        "its text has yet to be synced": store.cache.pages.awaits_first_body(row.key),
        "add --update to use the file's version": not update,
    }
    if blocker := next((reason for reason, applies in blockers.items() if applies), None):
        names = ", ".join("text" if name == BODY else name for name in field_names(changes))
        return [Skip(row.id, row.title, f"{DIFFERS} {names}; {blocker}")]
    if BODY in changes and Field.SYNOPSIS in match.line.assumed and _has_own_words(row):
        changes |= _actual_changes(store, row, {Field.SYNOPSIS: match.values[Field.SYNOPSIS]})
    if STATE in changes and Field.DONE_AT not in match.values:
        closes = changes[STATE] in CLOSED_STATES
        if closes:
            changes[Field.DONE_AT] = utc_date(store.clock.now())
        elif row.get(Field.DONE_AT):
            changes[Field.DONE_AT] = None
    return [Step(row.id, row.collection, row.title, changes, picked(row.local, changes)), *remarks]


def _has_own_words(row: Row) -> bool:
    """Whether its synopsis only repeats part of its text, so that nobody's wording is lost."""
    synopsis = row.text(Field.SYNOPSIS).replace("`", "").removesuffix("…")
    return synopsis in one_line(plain_text(parse(row.body))).replace("`", "")


def is_superseded(row: Row) -> bool:
    return row.local.get(Field.STATUS) == "superseded"


def _stays_superseded(store: Store, match: Match, planned_rows: PlannedRows) -> bool:
    return is_superseded(planned_rows.current(match.row)) and any(
        planned_rows.current(later).get(Field.STATUS) not in UNADOPTED
        for later in successors(store.cache, match.row)
    )


def _cell_changes(store: Store, match: Match, planned_rows: PlannedRows) -> Values:
    """The cells that the file has changed since its last import, and that the row lacks."""
    row, line = planned_rows.current(match.row), match.line
    unchanged = {ARCHIVED, BODY, *line.assumed}
    history, is_export = store.cache.journal.of_row(row.key), _is_own_export(store, line)
    base = None if is_export else update_base.imported_cells(store, row, history)
    has_id = as_id(line.id or "") or has_sheet_id(line) or line.known_as
    if match.by_key or not (has_id or (line.page_file and base is not None)):
        unchanged.add(row.record.title)  # the title is what identifies it
    if _stays_superseded(store, match, planned_rows):
        unchanged.add(Field.STATUS)
    unticked = {name: None for name, value in line.values.items() if value is False}
    wanted = {
        name: value
        for name, value in (unticked | match.values).items()
        if name not in unchanged and not (line.file and _round_trips_to(row, name, value))
    }
    if Field.DESCRIPTION in line.assumed:  # it has only cells that fit no field
        cells = match.values[Field.DESCRIPTION]
        imported = (base or {}).get(Field.DESCRIPTION, "")
        if extra_cells.merged_into_description(imported, cells) != imported:
            text = extra_cells.merged_into_description(row.text(Field.DESCRIPTION), cells)
            wanted[Field.DESCRIPTION] = text
    if base is not None:
        edited = _actual_changes(store, replace(row, local=base), wanted)
        wanted = {name: value for name, value in wanted.items() if name in edited}
    for name, value in wanted.items():
        field = row.record.field(name)
        if name in row.record.links:
            # Notion hides a link to a page in the trash, so one would be added for ever.
            targets = ((i, planned_rows.get(i)) for i in match.values[name])
            live_targets = [i for i, target in targets if target is None or target.live]
            current = row.members(name)
            if name == Field.TOPIC and live_targets:
                current = [i for i in current if i in line.values[name]]
            wanted[name] = list(dict.fromkeys([*current, *live_targets]))
        elif field.kind is Kind.SELECT and line.is_exact and line.file:
            # Somebody who edits an export may type another name for an option.
            option = option_for(field, str(value)) if value != row.local.get(name) else None
            wanted[name] = option if option in field.options else value
        elif field.merge is Rule.SET and base is not None:
            wanted[name] = merge_value(field, base.get(name), value, row.local.get(name))
    return _actual_changes(store, row, wanted)


def _actual_changes(store: Store, row: Row, wanted: Values) -> Values:
    writer = Writer(store, Cause(Origin.LOCAL, 0), allow_secrets=True, lenient=True)
    return {
        name: value
        for name, value in writer.effect(row, wanted).items()
        if not (field := row.record.field(name)).derived
        if field.direction is not Direction.PULL_ONLY
        if field.kind is not Kind.MULTI_SELECT or _folded(value) != _folded(row.local.get(name))
    }


def _folded(tags: list[str] | None) -> set[str]:
    """Notion gives a tag the case of the option that it has already."""
    return {tag.casefold() for tag in tags or ()}


def _round_trips_to(row: Row, name: str, value: Value) -> bool:
    """Whether the row's own value, saved in a table or a note, would be read as `value`."""
    field, current = row.record.field(name), row.local.get(name)
    if not (isinstance(current, str) and isinstance(value, str)):
        return False
    if field.kind is Kind.SELECT:
        return value in field.options and option_for(field, current) == value
    current = current.replace("\r\n", "\n").replace("\r", "\n")
    return normalize("NFC", current.strip()) == normalize("NFC", value.strip())


def _is_own_export(store: Store, line: Line) -> bool:
    return bool(line.id and store.cache.rows.get(line.id))


def _text_change(store: Store, row: Row, match: Match) -> Values:
    """Raises `TextConflict` rather than lose what was written in the vault."""
    line, text = match.line, match.values.get(BODY)
    if not text or (line.file and _round_trips_to(row, BODY, text)):
        return {}
    history, is_export = store.cache.journal.of_row(row.key), _is_own_export(store, line)
    if is_export and not line.file:
        return _actual_changes(
            store, row, {BODY: text}
        )  # export lines are a backup, to be put back
    base = None if is_export else update_base.imported_text(store, history)
    if BODY in line.assumed:
        text = extra_cells.merged_into(base.sent if base else row.body, text)
    if base is None:
        find = update_base.nearest_text if is_export else update_base.guessed_text
        base = find(row, [] if BODY in line.assumed else history, text)
    return _actual_changes(store, row, {BODY: update_base.updated_text(base, text, row.body)})
