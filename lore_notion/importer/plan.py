"""Plans an import. Every file format is first converted to `Line`s.

A second import, on any machine, finds the rows of the first and changes nothing.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from itertools import chain

from lore_notion.importer.cited_files import ImportedFiles
from lore_notion.importer.earlier_rows import EarlierRows
from lore_notion.importer.export_line import Line
from lore_notion.importer.fact_texts import FactTexts, with_fact_texts
from lore_notion.importer.links import link_id
from lore_notion.importer.planned_rows import PlannedRows
from lore_notion.importer.records import NAMED_TARGETS, is_only_a_name
from lore_notion.importer.row_ids import (
    belongs_to_project,
    derived_row_id,
    find_row,
    id_of_project,
    stated_values,
    was_undone,
)
from lore_notion.importer.sheet_ids import sheet_ids
from lore_notion.importer.update import (
    ALREADY_IMPORTED,
    Match,
    MatchOf,
    Pair,
    is_superseded,
    plan_updates,
    supersede_steps,
)
from lore_notion.importer.validation import stored_values
from lore_notion.model.derived import natural_key
from lore_notion.model.fields import Field
from lore_notion.model.plan import Plan, Skip, Step
from lore_notion.model.registry import ARCHIVED, BODY, COLLECTIONS
from lore_notion.model.row import PURGED, Row
from lore_notion.model.values import Values, patched, picked
from lore_notion.store.ordering import in_order, renamed
from lore_notion.store.store import Store
from lore_notion.vault.projects import Project, surviving_project
from lore_notion.vault.read_only import is_read_only

Cite = Callable[[Step, Line], Step]  # adds the line's file to the row's citations


def plan_import(
    store: Store,
    lines: Iterable[Line],
    source: str,
    project: Project | None,
    *,
    allow_secrets: bool,
    update: bool = False,
    files: ImportedFiles | None = None,
    on_add: Callable[[Step, Line], None] = lambda step, line: None,
) -> Plan:
    """For lines that are valid. Rows with no project of their own get `project`.

    `on_add` is told of each row that the plan creates or restores.
    """
    order = list(COLLECTIONS)  # a natural key refers only to rows of earlier collections
    lines = sorted(lines, key=lambda line: order.index(line.collection))
    summary = f"Import {source}"
    earlier = EarlierRows(store, source, project, files)

    def cite(step: Step, line: Line) -> Step:
        if step.before is None or ARCHIVED in step.after:
            on_add(step, line)
        return files.cite(step, line) if files and ARCHIVED not in (step.before or ()) else step

    def row_of(line: Line) -> Row | None:
        values = stated_values(line)
        ids = (derived_row_id(line, values, each) for each in (project, None))
        return find_row(store, line, *ids, in_sheets().get((line.file, line.number, line.id)))

    in_sheets = cache(
        lambda: sheet_ids(store, lines, project.name if project else None, update=update)
    )
    with store.cache.snapshot():  # rows are read more than once, and must not change meanwhile
        lines = earlier.follow(lines, row_of)
        steps, skipped, texts = _plan_lines(store, lines, project, cite, update=update)
        earlier.list_gone_without_body(chain(steps, skipped))
        steps, skipped = with_fact_texts(store, texts, steps, skipped, update=update)
    return Plan("import", summary, steps, [*earlier.remarks, *skipped], None, True, allow_secrets)


def _plan_lines(
    store: Store, lines: list[Line], project: Project | None, cite: Cite, *, update: bool
) -> tuple[list[Step], list[Skip], FactTexts]:
    # An update may change a row's natural key, which frees the old key for another line. Planning
    # repeats until these two sets of row ids stop changing.
    freed_keys: set[str] = set()  # rows whose key this import changes
    kept_keys: set[str] = set()  # those of them whose new key turns out to be taken
    while True:
        planned, pairs, match_of, skipped, texts = _assign_rows(
            store, lines, project, freed_keys - kept_keys, cite, update=update
        )
        if not pairs:
            return planned, skipped, texts
        planned_rows = PlannedRows(store.cache, planned)
        for step in supersede_steps(planned_rows, pairs, match_of, planned):
            planned.append(step)
            planned_rows.apply(step)
        outcomes = plan_updates(store, pairs, match_of, planned_rows, update=update)
        rekeyed = {pair.row_id for pair in pairs if planned_rows.changes_key(pair.row_id)}
        rekeyed_matches = {pair.row_id for pair in pairs if pair.by_key} & rekeyed
        if rekeyed_matches <= freed_keys and freed_keys - rekeyed <= kept_keys:
            break
        kept_keys |= freed_keys - rekeyed
        freed_keys |= rekeyed_matches
    own = {pair.row_id: pair.line for pair in pairs if not pair.by_key}
    restored = {pair.row_id for pair in pairs if pair.is_restored}
    remarks = [skip for skip in outcomes if isinstance(skip, Skip)]
    # A citation is renewed only if the row then says what the file says.
    differing = {skip.row_id for skip in remarks if skip.reason != ALREADY_IMPORTED}
    for outcome in outcomes:
        line = None if outcome.row_id in differing else own.get(outcome.row_id)
        if isinstance(outcome, Step):
            planned.append(cite(outcome, line) if line else outcome)
        elif (
            (update or outcome.row_id in restored)
            and line
            and line.page_file
            and (row := planned_rows.get(outcome.row_id))
        ):
            cited = cite(Step(row.id, row.collection, row.title, {}, {}), line)
            may_change = row.live and not row.purged and cited.after and not is_read_only(row)
            planned += [cited] if may_change else []
    changed = {step.row_id for step in planned}
    skipped += [
        skip for skip in remarks if skip.reason != ALREADY_IMPORTED or skip.row_id not in changed
    ]
    return planned, skipped, texts


def _assign_rows(
    store: Store,
    lines: list[Line],
    project: Project | None,
    freed_keys: set[str],
    cite: Cite,
    *,
    update: bool,
) -> tuple[list[Step], list[Pair], MatchOf, list[Skip], FactTexts]:
    """Returns the steps that create or restore rows, the lines that match a row, and skips."""
    new_ids: dict[str, str] = {}
    defined: dict[str | None, str] = {}  # the ids of projects and topics, by their natural keys
    steps: dict[str, Step] = {}
    restores: list[Step] = []
    project_moves: list[Step] = []
    pairs: list[Pair] = []
    skipped: list[Skip] = []
    texts: FactTexts = {}
    project_id = id_of_project(project)
    if project and project_id and not project.id:  # it is in .lore.yaml, but has no row yet
        steps[project_id] = Step(project_id, "projects", project.name, project.cells)
    ids_from_sheet = sheet_ids(store, lines, project.name if project else None, update=update)
    ids_without_project = sheet_ids(store, lines, None, update=update) if project else {}
    for line in lines:
        spec = COLLECTIONS[line.collection]
        values = stated_values(line)
        title = str(values.get(spec.record.title, ""))
        place = (line.file, line.number, line.id)
        if line.collection in NAMED_TARGETS and _is_defined_above(line, defined, new_ids):
            continue
        by_content = line.known_as or derived_row_id(line, values, project)
        row_id = line.known_as or ids_from_sheet.get(place, by_content)
        without_project = None
        if project_id and line.known_as:
            without_project = find_row(store, line, row_id)
        elif project_id and line.file:
            earlier = find_row(
                store, line, derived_row_id(line, values, None), ids_without_project.get(place)
            )
            if earlier and belongs_to_project(earlier, values, project_id):
                without_project = earlier
        if project_id and Field.PROJECT in spec.record.fields:
            values.setdefault(Field.PROJECT, [project_id])
        if title == PURGED:
            continue
        known = without_project if line.known_as else None
        same_row = known or find_row(store, line, by_content, row_id) or without_project
        move = same_row and _restore_or_move(
            store, same_row, values, project_id if same_row is without_project else None
        )
        existing, is_restored = same_row, False
        if same_row is None:
            existing = _row_with_key(
                store, Row("", line.collection, renamed(values, new_ids)), freed_keys
            )
        elif move:
            if update and _key_conflict(store, same_row, move, freed_keys):
                move = _with_topic_key(same_row, move, values)
            existing = _key_conflict(store, same_row, move, freed_keys) or same_row
            if existing is same_row:
                is_restored = ARCHIVED in move.after
                (restores if is_restored else project_moves).append(
                    cite(move, line) if is_restored else move
                )
        if existing:
            by_key = existing is not same_row
            pairs.append(Pair(existing.id, line, by_key, is_superseded(existing), is_restored))
        elif row_id in steps:
            skipped.append(Skip(row_id, title, f"{line.place} is a duplicate of an earlier line"))
        else:
            values = stored_values(line, values)
            step = Step(row_id, line.collection, title, values, created_at=line.created_at)
            steps[row_id] = cite(step, line)
        if line.collection == "facts" and line.values.get(BODY):
            texts.setdefault(existing.id if existing else row_id, []).append(line)
        if existing and existing.collection == "projects":
            existing = surviving_project(store.cache, existing)
        if line.collection in NAMED_TARGETS:
            defined.setdefault(_name_key(line), existing.id if existing else row_id)
        if line.id:
            new_ids[line.id] = existing.id if existing else row_id
            new_ids |= {link_id(line): new_ids[line.id]} if line.page_file else {}
    for row_id, step in steps.items():
        steps[row_id] = _resolve_links(store, step, new_ids, steps, skipped)
    planned = [*restores, *in_order([*steps.values()]), *project_moves]
    for own in texts.values():
        own[:] = [replace(x, values=renamed(x.values, new_ids)) for x in own]
    return planned, pairs, partial(_match, store, new_ids, steps), skipped, texts


def _name_key(line: Line) -> str | None:
    return natural_key(Row("", line.collection, line.values))


def _is_defined_above(line: Line, defined: dict[str | None, str], new_ids: dict[str, str]) -> bool:
    """Whether it only names a project or topic that has a line of its own. Links go there."""
    if not (line.id and is_only_a_name(line)):
        return False
    if row_id := defined.get(_name_key(line)):
        new_ids[line.id] = row_id
    return bool(row_id)


def _restore_or_move(store: Store, row: Row, values: Values, project_id: str | None) -> Step | None:
    """The step that restores a row that an undo trashed, or else gives it the project."""
    if not values.get(ARCHIVED) and was_undone(store, row):
        return Step(row.id, row.collection, row.title, {ARCHIVED: None}, {ARCHIVED: True})
    if project_id and values.get(Field.PROJECT) == [project_id] and not row.members(Field.PROJECT):
        return Step(
            row.id, row.collection, row.title, {Field.PROJECT: [project_id]}, {Field.PROJECT: None}
        )
    return None


def _key_conflict(store: Store, row: Row, move: Step, freed_keys: set[str]) -> Row | None:
    """The other row that has the natural key which `move` would give this one."""
    changed = row.patched(move.after)
    return (
        _row_with_key(store, changed, freed_keys)
        if natural_key(changed) != natural_key(row)
        else None
    )


def _with_topic_key(row: Row, move: Step, values: Values) -> Step:
    """Adds the file's topic key to `move`, so that two rows never have the same key."""
    if Field.TOPIC_KEY not in values or is_read_only(row):
        return move
    after = move.after | {Field.TOPIC_KEY: values[Field.TOPIC_KEY]}
    return replace(move, after=after, before=picked(row.local, after))


def _match(store: Store, new_ids: dict[str, str], steps: dict[str, Step], pair: Pair) -> Match:
    row = store.cache.rows.get(pair.row_id)
    assert row
    step = Step(row.id, pair.line.collection, row.title, stated_values(pair.line))
    values = store.current_ids(_resolve_links(store, step, new_ids, steps, []).after)
    return Match(row, pair.line, values, pair.by_key)


def _row_with_key(store: Store, row: Row, freed_keys: set[str]) -> Row | None:
    holders = store.cache.rows.with_natural_key(key) if (key := natural_key(row)) else []
    return next((holder for holder in holders if holder.id not in freed_keys), None)


def _resolve_links(
    store: Store, step: Step, new_ids: dict[str, str], steps: dict[str, Step], skipped: list[Skip]
) -> Step:
    """`step` with this vault's ids. A link to a missing row is dropped and added to `skipped`."""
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
