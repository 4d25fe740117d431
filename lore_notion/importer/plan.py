"""Plans the import of export lines, which every other format is first turned into.

Each new row's provisional id follows from its line, and reaches Notion as its receipt. So a second
import finds the rows of the first, on any machine, and changes nothing.
"""

import json
from collections.abc import Iterable
from dataclasses import replace

from lore_notion.document.compare import says_the_same
from lore_notion.importer.export_line import Line
from lore_notion.importer.planned_rows import PlannedRows
from lore_notion.importer.sheet_ids import sheet_ids
from lore_notion.importer.update import HELD, Match, retirements, revisit
from lore_notion.model.change import Cause, Origin
from lore_notion.model.derived import natural_key
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.ids import as_id
from lore_notion.model.plan import Plan, Skip, Step
from lore_notion.model.registry import ARCHIVED, BODY, COLLECTIONS
from lore_notion.model.row import PURGED, Row
from lore_notion.model.values import Values, patched, picked
from lore_notion.store.ordering import derived_id, in_order, renamed
from lore_notion.store.store import Store
from lore_notion.store.validate import typed_body
from lore_notion.store.writer import Writer
from lore_notion.vault.pins import is_read_only
from lore_notion.vault.projects import Project

_PROBLEMS_SHOWN = 5


def plan_import(
    store: Store,
    lines: Iterable[Line],
    source: str,
    project: Project | None,
    *,
    allow_secrets: bool,
    update: bool = False,
) -> Plan:
    """Rows with no project of their own get `project`. One bad line refuses the whole file."""
    order = list(COLLECTIONS)  # a natural key names only rows of collections earlier in this
    lines = sorted(lines, key=lambda line: order.index(line.collection))
    _check(store, lines, source, allow_secrets)
    vacated: set[str] = set()  # the rows that this import moves off the key that they have now
    stuck: set[str] = set()  # those that cannot move after all, once new rows have their keys
    while True:
        planned, matches, skipped = _placed(store, lines, project, vacated - stuck, update=update)
        planned_rows = PlannedRows(store.cache, planned)
        for step in retirements(planned_rows, matches, planned):
            planned.append(step)
            planned_rows.take(step)
        outcomes = revisit(store, matches, planned_rows, update=update)
        rekeyed = {m.row.id for m in matches if planned_rows.rekeys(m.row)}
        left = {match.row.id for match in matches if match.by_key} & rekeyed
        if left <= vacated and vacated - rekeyed <= stuck:
            break
        stuck |= vacated - rekeyed
        vacated |= left
    planned += [step for step in outcomes if isinstance(step, Step)]
    moved = {step.row_id for step in planned}
    remarks = (skip for skip in outcomes if isinstance(skip, Skip))
    skipped += [skip for skip in remarks if skip.reason != HELD or skip.row_id not in moved]
    return Plan("import", f"Import {source}", planned, skipped, None, True, allow_secrets)


def _placed(
    store: Store, lines: list[Line], project: Project | None, vacated: set[str], *, update: bool
) -> tuple[list[Step], list[Match], list[Skip]]:
    """The steps that give each line a row, and the lines whose rows were here before."""
    new_ids: dict[str, str] = {}
    steps: dict[str, Step] = {}
    revived: list[Step] = []
    placed: list[Step] = []
    matches: list[Match] = []
    skipped: list[Skip] = []
    project_id = (project.id or derived_id("project", project.name)) if project else None
    if project and project_id and not project.id:  # only .lore.yaml names it so far
        steps[project_id] = Step(project_id, "projects", project.name, project.cells)
    numbered = sheet_ids(store, lines, project.name if project else None, update=update)
    unfiled = sheet_ids(store, lines, None, update=update) if project else {}
    for line in lines:
        spec = COLLECTIONS[line.collection]
        values = patched({}, line.values) | ({Field.KIND: spec.kind} if spec.kind else {})
        values.pop(Field.LORE_ID, None)
        for name in spec.record.links:
            if name in values:
                values[name] = [as_id(target) or target for target in values[name]]
        title = str(values.get(spec.record.title, ""))
        place, by_content = (line.file, line.number, line.id), _id_of(line, values, project)
        row_id = numbered.get(place, by_content)
        loose = None
        if project_id and line.file:
            earlier = _held(store, line, _id_of(line, values, None), unfiled.get(place))
            loose = earlier if earlier and _joins(earlier, values, project_id) else None
        stated = dict(values)
        if project_id and Field.PROJECT in spec.record.fields:
            values.setdefault(Field.PROJECT, [project_id])
        if title == PURGED:
            continue
        own = _held(store, line, by_content, row_id) or loose
        move = own and _move(store, own, values, project_id if own is loose else None)
        held = own
        if own is None:
            held = _with_key(store, Row("", line.collection, renamed(values, new_ids)), vacated)
        elif move:
            if update and _in_the_way(store, own, move, vacated):
                move = _with_topic_key(own, move, values)
            held = _in_the_way(store, own, move, vacated) or own
            if held is own:
                (revived if ARCHIVED in move.after else placed).append(move)
        if held:
            matches.append(Match(held, line, stated, by_key=held is not own))
        elif row_id in steps:
            skipped.append(Skip(row_id, title, f"{line.place} repeats an earlier one"))
        else:
            steps[row_id] = Step(row_id, line.collection, title, values, created_at=line.created_at)
        if line.id:
            new_ids[line.id] = held.id if held else row_id
    linked = [_linked(store, step, new_ids, steps, skipped) for step in steps.values()]
    matches = [_with_ids(store, match, new_ids, steps) for match in matches]
    return [*revived, *in_order(linked), *placed], matches, skipped


def _move(store: Store, row: Row, values: Values, project_id: str | None) -> Step | None:
    """Out of the trash, or else into the project."""
    if not values.get(ARCHIVED) and _was_undone(store, row):
        return Step(row.id, row.collection, row.title, {ARCHIVED: None}, {ARCHIVED: True})
    if project_id and values.get(Field.PROJECT) == [project_id] and not row.members(Field.PROJECT):
        return Step(
            row.id, row.collection, row.title, {Field.PROJECT: [project_id]}, {Field.PROJECT: None}
        )
    return None


def _in_the_way(store: Store, row: Row, move: Step, vacated: set[str]) -> Row | None:
    moved = row.patched(move.after)
    return _with_key(store, moved, vacated) if natural_key(moved) != natural_key(row) else None


def _with_topic_key(row: Row, move: Step, values: Values) -> Step:
    """The file's key in the same step, so that the row never shares its old one."""
    if Field.TOPIC_KEY not in values or is_read_only(row):
        return move
    after = move.after | {Field.TOPIC_KEY: values[Field.TOPIC_KEY]}
    return replace(move, after=after, before=picked(row.local, after))


def _with_ids(store: Store, match: Match, new_ids: dict[str, str], steps: dict[str, Step]) -> Match:
    said = Step(match.row.id, match.line.collection, match.row.title, match.values)
    return replace(match, values=store.current_ids(_linked(store, said, new_ids, steps, []).after))


def _id_of(line: Line, values: Values, project: Project | None) -> str:
    """A short id, such as 1, may mean another row in another file."""
    spec, unique = COLLECTIONS[line.collection], line.id or ""
    if not as_id(unique):
        # A note stays the same one whatever it says, as does a row that `sheet_ids` did not name.
        by_title = line.file and line.id
        said = values.get(spec.record.title) if by_title else json.dumps(values, sort_keys=True)
        unique = f"{line.id} {said} {project and project.name}"
    return derived_id("import", line.collection, unique)


def _joins(row: Row, values: Values, project_id: str) -> bool:
    """A row imported with no project is the line's if it has joined since, or says the same."""
    if project_id in row.members(Field.PROJECT):
        return True
    is_alike = says_the_same(row.body, typed_body(values.get(BODY, "")))
    is_alike &= row.title == values.get(row.record.title)
    return row.live and is_alike and not row.members(Field.PROJECT)


def _with_key(store: Store, row: Row, vacated: set[str]) -> Row | None:
    holders = store.cache.rows.with_natural_key(key) if (key := natural_key(row)) else []
    return next((holder for holder in holders if holder.id not in vacated), None)


def _held(store: Store, line: Line, *row_ids: str | None) -> Row | None:
    """The row that this line is: itself, or an earlier import of it."""
    rows = store.cache.rows
    candidates = [
        rows.get(line.id) if line.id else None,
        *(row for i in row_ids if i for row in (rows.get(i), *rows.with_lore_id(i))),
    ]
    record = COLLECTIONS[line.collection].record
    return next((row for row in candidates if row and row.record is record), None)


def _was_undone(store: Store, row: Row) -> bool:
    """What an undo trashed is wanted again. What a person trashed stays there."""
    history = store.cache.journal.of_row(row.key) if row.archived and not row.hidden else []
    run_id = next((c.cause.run_id for c in reversed(history) if ARCHIVED in c.after), None)
    run = store.cache.runs.get(run_id) if run_id else None
    return run is not None and run.undoes is not None


def _linked(
    store: Store, step: Step, new_ids: dict[str, str], steps: dict[str, Step], skipped: list[Skip]
) -> Step:
    """`step` with this vault's ids, less any link to a row that is nowhere."""
    record = COLLECTIONS[step.collection].record
    values = renamed(step.after, new_ids)
    for name in (name for name in record.links if name in values):
        wanted, kept = COLLECTIONS[record.fields[name].targets[0]].record, []
        for target in (new_ids.get(target, target) for target in step.after[name]):
            row = None if target in steps else store.cache.rows.get(target)
            found = COLLECTIONS[steps[target].collection].record if target in steps else None
            if wanted is (row.record if row and not row.hidden else found):
                kept.append(target)
            else:
                reason = f"its {name} link to {target} is left out: there is no such row"
                skipped.append(Skip(step.row_id, step.title, reason))
        values[name] = kept
    return replace(step, after=patched({}, values))


def _check(store: Store, lines: list[Line], source: str, allow_secrets: bool) -> None:
    writer = Writer(store, Cause(Origin.LOCAL, 0), allow_secrets=allow_secrets, lenient=True)
    problems: list[tuple[str, int, str]] = []
    for line in lines:
        spec = COLLECTIONS[line.collection]
        try:
            # An exported row may be untitled, as it was in Notion.
            if not (line.id or str(line.values.get(spec.record.title) or "").strip()):
                raise InvalidInput(f"It needs a {spec.record.title}.", hint="Put it in `fields`.")
            if line.values.get(spec.record.title) != PURGED:
                given = {n: v for n, v in line.values.items() if n not in (Field.LORE_ID, ARCHIVED)}
                writer.check(line.collection, given)
        except InvalidInput as error:
            problems.append((line.file, line.number, f"{line.place}: {error}"))
    if problems:
        shown = [said for *_, said in sorted(problems)[:_PROBLEMS_SHOWN]]
        more = len(problems) - len(shown)
        raise InvalidInput(
            f"Nothing was imported from {source}. {' '.join(shown)}",
            hint=f"{more:,} more lines have problems." if more else "",
        )
