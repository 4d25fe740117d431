"""Links, mentions, marks and date ranges outlive whatever Lore does to their cells."""

import json
from dataclasses import replace

import pytest

from lore_notion.importer.export_line import export_line
from lore_notion.migrations.run_file import encoded_run, read_run
from lore_notion.model.diffs import field_diffs
from lore_notion.model.errors import InvalidInput
from lore_notion.model.plan import Plan, SavedRun, Step
from lore_notion.model.progress import DETAILS_UNREAD
from lore_notion.model.registry import COLLECTIONS, DETAIL, Kind
from lore_notion.notion.details import written_date
from lore_notion.store import conflicts, parked
from lore_notion.store.plans import apply_plan
from lore_notion.store.restore import plan_restore_since
from lore_notion.store.undo import effects_of, plan_undo
from tests.contracts.test_registry import own_fields

URL = "https://example.com/docs"
RANGE = ["2031-01-05", "2031-01-20"]


def text(content, link=None, **marks):
    return {"text": {"content": content, "link": link and {"url": link}}, "annotations": marks}


def rich(team, first="Old"):
    return [
        text(f"{first} "),
        text("docs", URL),
        text(" "),
        {"mention": {"user": {"id": team.ada.id}}},
        text(" "),
        {"mention": {"page": {"id": team.page}}},
        text(" "),
        {"equation": {"expression": "x^2"}},
        text(" "),
        text("now", bold=True, color="red"),
    ]


def styled(team, page, column="Title"):
    """The words of each item that is more than plain."""
    return [
        item["plain_text"]
        for item in team.notion.cell_json(page, column)
        if item["href"] or item["type"] != "text" or True in item["annotations"].values()
    ]


STYLED = ["docs", "@Ada", "Team vault", "x^2", "now"]


def run(here, page, after):
    row = here.row(page)
    step = Step(page, row.collection, row.title, after, {n: row.local.get(n) for n in after})
    outcome = apply_plan(here.store, Plan("test", "Test", [step]), "test")
    assert outcome.skipped == []
    return here.cache.runs.get(outcome.run_id)


def undo(here, done):
    outcome = apply_plan(here.store, plan_undo(here.store, done), "test")
    assert here.sync().ok
    return [skip.reason for skip in outcome.skipped]


def reworded(here, page, name="Title"):
    return here.row(page).text(name).replace("Old", "New")


@pytest.fixture
def page(team, here):
    page = team.add("tasks", rich(team), Review_By=RANGE)
    here.sync()
    return page


@pytest.mark.parametrize("collection", COLLECTIONS)
def test_every_cell_keeps_its_detail_through_an_edit_and_an_undo_elsewhere(team, here, collection):
    given = {Kind.TITLE: rich(team), Kind.TEXT: rich(team), Kind.DATE: RANGE}
    fields = [field for field in own_fields("split", collection) if field.kind in given]
    page = team.ada.add_row(team.db(collection), {f.name: given[f.kind] for f in fields})
    here.sync()
    before = {field.name: team.notion.cell_json(page, field.name) for field in fields}
    edit = {
        f.name: "2031-01-07" if f.kind is Kind.DATE else reworded(here, page, f.name)
        for f in fields
    }
    done = run(here, page, edit)
    assert here.sync().ok
    for field in fields:
        now = team.notion.cell_json(page, field.name)
        if field.kind is Kind.DATE:
            assert [now["start"], now["end"]] == ["2031-01-07", RANGE[1]]
        else:
            assert (now[0]["plain_text"], now[1:]) == ("New ", before[field.name][1:])
    saved = SavedRun(None, done.id, "test", "Test", effects_of(here.store, done))
    there = team.replica()
    there.sync()
    assert undo(there, read_run(encoded_run(saved).decode(), "run.json")) == []
    assert {name: team.notion.cell_json(page, name) for name in before} == before


def test_an_undo_brings_back_what_an_edit_removed(team, here, page):
    done = run(here, page, {"Title": "Plain", "Review By": None})
    here.sync()
    assert team.notion.cell_json(page, "Review By") is None
    assert undo(here, done) == []
    assert styled(team, page) == STYLED
    assert team.notion.cell_json(page, "Review By")["end"] == RANGE[1]


def test_their_formatting_and_our_words_both_land(team, here):
    page = team.add("tasks", "Old docs", Review_By=RANGE[0])
    here.sync()
    here.update(page, Title="New docs", Review_By="2031-01-07")
    team.ada.edit(page, {"Title": [text("Old "), text("docs", URL)], "Review By": RANGE})
    here.sync()
    assert (here.conflicts(), here.row(page).title, styled(team, page)) == (
        [],
        "New docs",
        ["docs"],
    )
    assert team.notion.cell_json(page, "Review By")["end"] == RANGE[1]


def test_two_changes_to_a_set_keep_its_formatting(team, here):
    aliases = [text("gate", URL), text(", "), text("gw", code=True)]
    page = team.add("entities", "Gateway", Aliases=aliases)
    here.sync()
    here.update(page, Aliases="gate, gw, front-door")
    team.ada.edit(page, {"Aliases": [*aliases, text(", "), text("edge", bold=True)]})
    here.sync()
    assert team.notion.cells(page)["Aliases"] == "gate, gw, edge, front-door"
    assert styled(team, page, "Aliases") == ["gate", "gw", "edge"]


def test_a_conflict_keeps_our_whole_cell(team, here, page):
    here.update(page, Title=(ours := reworded(here, page)))
    team.ada.edit(page, {"Title": "Theirs"})
    here.sync()
    assert here.conflicts() == [("Title", ours, "Theirs")]
    conflicts.resolve(
        here.store, here.cache.conflicts.all(), here.vault.cause("test"), keep_ours=True
    )
    here.sync()
    assert styled(team, page) == STYLED


def test_a_renamed_page_that_is_mentioned_is_no_conflict_and_stops_no_undo(team, here, page):
    done = run(here, page, {"Title": reworded(here, page)})
    team.ada.edit(team.page, {"title": "Our brain"})
    here.sync()
    assert (here.conflicts(), here.row(page).title) == ([], "New docs @Ada Our brain x^2 now")
    assert undo(here, done) == []
    assert here.row(page).title == "Old docs @Ada Our brain x^2 now"
    assert "Our brain" in styled(team, page)


def test_formatting_alone_is_an_edit(team, here):
    step = Step(here.store.new_id(), "tasks", "Ship it", {"Title": "Ship it"})
    made = apply_plan(here.store, Plan("test", "Test", [step]), "test")
    here.sync()
    row = here.row(step.row_id)
    team.ada.edit(row.id, {"Title": [text("Ship", bold=True), text(" it")]})
    here.sync()
    last = here.cache.journal.of_row(row.key)[-1]
    assert field_diffs(last.before, last.after, str) == ["Title formatting: \"'Ship' bold\""]
    assert undo(here, here.cache.runs.get(made.run_id)) == ["its Title changed since"]
    apply_plan(here.store, plan_restore_since(here.store, 0, bool, "Restore"), "test")
    here.sync()
    assert styled(team, row.id) == []


def imported(here, line):
    (here.project / "rows.jsonl").write_text(json.dumps(line))
    here.do("import", path=str(here.project / "rows.jsonl"), yes=True)
    assert here.sync().ok


def test_an_export_is_imported_whole(team, here, page):
    line = export_line(here.row(page), here.cache.state.binding(), synced=True)
    imported(here, line | {"id": "copy"})
    (copy,) = set(team.notion.rows(team.db("tasks"))) - {page}
    for column in ("Title", "Review By"):
        assert team.notion.cell_json(copy, column) == team.notion.cell_json(page, column)


@pytest.mark.parametrize(
    "details",
    [[1], {"Title": 1}, {"Title": {"spans": [{}]}}, {"Review By": {"start": "x"}}, {"Tags": {}}],
)
def test_damaged_details_are_refused(here, details):
    with pytest.raises(InvalidInput, match="detail"):
        imported(here, {"collection": "tasks", "title": "Row", "details": details})


def test_a_cell_too_rich_to_write_is_refused_and_left_alone(team, here):
    page = team.add("tasks", [text(f"w{n} ", bold=n % 2 == 0) for n in range(120)])
    here.sync()
    with pytest.raises(InvalidInput, match="at most 100"):
        here.update(page, Title=here.row(page).title + "more")
    here.update(page, Synopsis="Another cell")
    assert here.sync().ok
    assert len(styled(team, page)) == 60


def test_a_mention_that_notion_refuses_parks_the_row_and_is_named(team, here):
    private = team.ada.create_page("Private")
    page = team.add("tasks", [text("Old "), {"mention": {"page": {"id": private}}}])
    team.ada.unshare(private)
    here.sync()
    here.update(page, Title=reworded(here, page))
    assert not here.sync().ok
    ((row, reason),) = parked.parked_rows(here.store)
    assert row.live and "a mention in Title" in reason
    here.update(page, Title="New")
    assert here.sync().ok
    assert team.notion.cells(page)["Title"] == "New"


def test_a_purge_erases_details(here, page):
    here.purge(page)
    assert URL not in repr([here.row(page), here.cache.journal.of_row(here.row(page).key)])


def test_a_zone_is_written_with_times_that_have_no_offset():
    date = {"start": "2031-07-01T17:00:00.000+00:00", "time_zone": "Europe/London"}
    assert written_date(date) == date | {"start": "2031-07-01T18:00:00"}


@pytest.mark.parametrize("pushed_first", [False, True])
def test_a_cache_with_no_details_learns_them_as_no_edit(team, here, page, pushed_first):
    row = here.row(page)
    plain = {name: value for name, value in row.local.items() if not name.startswith(DETAIL)}
    with here.cache.transaction():
        here.cache.rows.put(replace(row, local=plain, base=plain), row)
        here.cache.journal.erase(row.key)
        here.cache.pages.put(replace(here.cache.pages.get(row.key), fetched_at=DETAILS_UNREAD))
    done = run(here, page, {"Title": reworded(here, page), "Review By": "2031-01-07"})
    if pushed_first:
        here.deliver(page)
    here.sync()
    assert (here.conflicts(), styled(team, page)) == ([], STYLED)
    assert plan_restore_since(here.store, 0, bool, "Restore").steps == []
    assert undo(here, done) == []
    assert here.row(page).local == row.local
