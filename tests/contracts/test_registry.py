"""Every collection and field of the registry, in both layouts. A new one is checked unasked."""

import json
import sqlite3

import pytest

from lore_notion.cache.views import column_name
from lore_notion.importer.export_line import export_line
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.registry import COLLECTIONS, Direction, Kind, Layout, Rule
from lore_notion.model.values import same
from tests.reference import shared

EACH = pytest.mark.parametrize(
    ("layout", "collection"), [(layout.value, name) for layout in Layout for name in COLLECTIONS]
)


def own_fields(layout, collection):
    spec = COLLECTIONS[collection]
    return [
        field
        for field in spec.record.fields.values()
        if spec.databases[layout] in field.databases[layout]
        and field.direction is Direction.TWO_WAY
        and field.name != Field.LORE_ID
        and not field.derived
        and not (field.name == Field.KIND and spec.record.has_body)
    ]


def sample(field, n, team, layout):
    """The nth of some values that differ from each other, and from the field's default."""
    match field.kind:
        case Kind.TITLE | Kind.TEXT:
            return f"{field.name.replace(' ', '')}-é{n}"
        case Kind.SELECT:
            return [*(o for o in field.options if o != field.default), "other", "another"][n]
        case Kind.MULTI_SELECT:
            return [field.options[n]]
        case Kind.PEOPLE:
            return [team.notion.person(f"Person {n}").id]
        case Kind.NUMBER:
            return n + 2
        case Kind.DATE:
            return f"2030-01-0{n + 1}"
        case Kind.CHECKBOX:
            return True
        case Kind.RELATION:
            own = field.own_database_first and team.collection in field.targets
            return [
                team.add(team.collection if own else field.targets[0], f"Target {field.name} {n}")
            ]


@pytest.fixture
def rig(make_team, layout, collection):
    team = make_team(layout, query_lag_s=0)
    team.collection = collection
    fields = own_fields(layout, collection)
    versions = [{field.name: sample(field, n, team, layout) for field in fields} for n in range(3)]
    here = team.replica()
    here.sync()
    return team, here, fields, versions


def typed(team, collection, cells):
    title = COLLECTIONS[collection].record.title
    return team.add(collection, cells[title], **{k: v for k, v in cells.items() if k != title})


def shown(values, fields):
    return {field.name: values.get(field.name) or None for field in fields}


@EACH
def test_a_pulled_row_arrives_whole_and_queues_nothing(rig, collection):
    team, here, fields, (cells, *_) = rig
    page = typed(team, collection, cells)
    team.notion.log.clear()
    assert here.sync().ok
    row = here.row(page)
    assert (row.collection, shown(row.local, fields)) == (collection, cells)
    assert (here.pending, team.writes()) == (0, [])
    line = export_line(row, here.cache.state.binding(), synced=True)
    assert cells.items() <= line["fields"].items()


@EACH
def test_a_row_with_only_a_title_is_a_good_row(rig, collection):
    team, here, *_ = rig
    page = team.add(collection, "Bare")
    assert here.sync().ok
    title = column_name(COLLECTIONS[collection].record.title)
    with sqlite3.connect(here.cache.db.path) as db:
        assert db.execute(f"SELECT {title} FROM {collection} WHERE id = ?", [page]).fetchall() == [
            ("Bare",)
        ]
        with pytest.raises(sqlite3.OperationalError, match="view"):
            db.execute(f"DELETE FROM {collection}")


@EACH
def test_every_field_is_created_changed_and_cleared_in_notion(rig, collection):
    team, here, fields, (first, second, _) = rig
    title = COLLECTIONS[collection].record.title
    with here.vault.writing("test") as writer:
        row_id = writer.create(collection, first).id
    for wanted in (first, second, dict.fromkeys(second) | {title: second[title]}):
        with here.vault.writing("test") as writer:
            writer.update(row_id, wanted)
        assert here.sync().ok
        assert shown(team.notion.cells(here.row(row_id).id), fields) == wanted
    team.notion.log.clear()
    team.wait(90)
    here.sync()
    assert (team.writes(), here.conflicts()) == ([], [])


@EACH
def test_when_both_sides_change_a_field_its_rule_decides(rig, collection):
    team, here, fields, (base, ours, theirs) = rig
    page = typed(team, collection, base)
    here.sync()
    with here.vault.writing("test") as writer:
        writer.update(page, ours)
    team.ada.edit(page, theirs)
    assert here.sync().ok
    cells, lost = team.notion.cells(page), {field: value for field, value, _ in here.conflicts()}
    for field in fields:
        name, held = field.name, cells[field.name]
        if field.merge is Rule.SET:
            both = [
                value if isinstance(value, list) else [value]
                for value in (theirs[name], ours[name])
            ]
            members = held if isinstance(held, list) else held.split(field.separator)
            former_name = [base.get("Name")] * (name in ("Known As", "Aliases"))
            assert same(members, [*both[0], *both[1], *former_name]), name
        elif field.merge is Rule.COUNTER:
            assert held == theirs[name] + ours[name] - base[name]
        elif field.merge is Rule.LATEST:
            assert held == max(ours[name], theirs[name])
        else:
            assert held == theirs[name]
            assert lost.get(name, theirs[name]) == ours[name] or field.bookkeeping


@EACH
def test_the_door_refuses_a_value_of_the_wrong_type_and_names_the_field(rig, collection):
    _, here, fields, (cells, *_) = rig
    for field in fields:
        with pytest.raises(InvalidInput, match=field.name), here.vault.writing("test") as writer:
            writer.create(collection, cells | {field.name: {"not": "this"}})
    assert here.pending == 0


@EACH
def test_trash_and_restore_travel_both_ways(rig, collection):
    team, here, *_ = rig
    page = team.add(collection, "Comes and goes")
    here.sync()
    for act, archived in ((team.ada.trash, True), (team.ada.restore, False)):
        act(page)
        here.sync()
        assert here.row(page).archived is archived
    for archived in (True, False):
        here.update(page, archived=archived)
        here.sync()
        assert team.notion.in_trash(page) is archived


def test_a_classic_vault_has_every_column_that_classic_makes(make_team):
    classic = json.loads(shared("vault/classic-schema.json").read_text(encoding="utf-8"))
    team = make_team("classic")
    made = {
        title: team.notion.columns(db) for title, db in team.notion.databases(team.page).items()
    }
    for title, spec in classic.items():
        wanted = {
            name: column["type"]
            for name, column in spec["properties"].items()
            if not column.get("legacy")
        }
        assert wanted.items() <= made[title].items()


def test_each_field_that_code_names_is_in_the_registry():
    assert set(Field) <= {name for c in COLLECTIONS.values() for name in c.record.fields}
