"""The views and the guide page."""

import pytest

from lore_notion.sandbox import Fault
from tests.support.teamwork import client_of

GUIDE = "How to use this vault"


def tabs(team):
    found = team.notion.databases(team.page).items()
    return {title: [view["name"] for view in team.notion.views(db)] for title, db in found}


def view(team, collection, name):
    return next(each for each in team.notion.views(team.db(collection)) if each["name"] == name)


def shown_in(team, collection, name):
    """The titles that a person would see there."""
    held = view(team, collection, name)
    asked = {key: held[key] for key in ("filter", "sorts") if held[key]}
    team.wait(5)
    answer = client_of(team).post(f"data_sources/{held['data_source_id']}/query", json=asked)
    cells = (team.notion.cells(page["id"]) for page in answer.raise_for_status().json()["results"])
    return [each.get("Title") or each.get("Subject") or each["Name"] for each in cells]


def guide(team):
    (page,) = [b for b in team.notion.blocks(team.page) if b["type"] == "child_page"]
    return page["id"]


@pytest.mark.parametrize("layout", ["split", "classic"])
def test_each_view_shows_the_rows_that_its_name_promises(make_team, layout):
    team = make_team(layout)
    team.add("memories", "Plain")
    team.add("memories", "Due", Status="accepted", Review_By="2026-09-01")
    team.add("memories", "Proposal", Status="proposed", Review_By="2026-01-01")
    team.add("memories", "Retired", Status="deprecated")
    team.add("memories", "Expired", Expires_At="2026-08-31")
    team.add("memories", "Bookkeeping", Kind="operational")
    team.add("tasks", "Task", Review_By="2026-01-01")
    for title, day in (("Newer", "2026-02-01"), ("Older", "2026-01-01")):
        team.add("decisions", title, Status="superseded", Decided_At=day)
    team.add("facts", "Holds")
    team.add("facts", "Ended", Valid_Until="2026-01-01")
    team.replica().do("vault add-views", yes=True)
    assert sorted(shown_in(team, "memories", "In force")) == ["Due", "Plain"]
    assert shown_in(team, "memories", "Needs review") == ["Proposal"]
    assert shown_in(team, "memories", "Due for review") == ["Due"]
    assert shown_in(team, "decisions", "Decision log") == ["Newer", "Older"]
    assert shown_in(team, "tasks", "Task board") == ["Task"]
    assert shown_in(team, "facts", "Live facts") == ["Holds"]
    assert tabs(team)["Memories"][:3] == ["In force", "Needs review", "Due for review"]
    assert len(view(team, "memories", "In force")["configuration"]["properties"]) < 9


def test_it_plans_first_and_then_leaves_peoples_views_and_changes_alone(team, here):
    team.ada.add_view(team.db("tasks"), "task board", "list")
    planned = here.do("vault add-views")
    assert (len(planned["views"]), planned["guide"], team.writes()) == (7, True, [])
    assert here.do("vault add-views", yes=True)["views"] == planned["views"]
    team.ada.edit_view(view(team, "memories", "In force")["id"], "Current", filter=None)
    team.ada.delete_view(view(team, "facts", "Live facts")["id"])
    team.ada.edit(guide(team), {"title": "Read me"})
    team.ada.describe_column(team.db("memories"), "Status", None)
    team.notion.log.clear()
    assert team.replica().ask("vault add-views", yes=True).headline == "Nothing is missing."
    assert team.writes() == []
    kept = [line for line in team.notion.body(guide(team)).split("\n") if "Live facts" not in line]
    team.ada.edit(guide(team), body="\n".join(kept))
    again = here.do("vault add-views", yes=True)["views"]
    assert again == [{"database": "Facts", "name": "Live facts"}]
    assert "Live facts" in team.notion.body(guide(team))


def test_a_renamed_view_is_known_without_the_guide(team, here):
    here.do("vault add-views", yes=True)
    team.ada.trash(guide(team))
    team.ada.edit_view(view(team, "tasks", "Task board")["id"], "Sprint")
    assert here.do("vault add-views", yes=True)["views"] == []


def test_a_run_that_is_cut_short_is_finished_by_the_next(team, here):
    team.notion.inject(Fault.lost_reply(method="POST", path="views", skip=2))
    with pytest.raises(Exception, match="Cannot reach Notion"):
        here.do("vault add-views", yes=True)
    here.do("vault add-views", yes=True)
    assert sum(map(len, tabs(team).values())) == 7 + 8


def test_an_older_vault_gets_descriptions_and_columns_and_keeps_its_own(team):
    memories, facts = team.db("memories"), team.db("facts")
    team.ada.delete_column(facts, "Statement")
    team.ada.delete_column(team.db("tasks"), "Assignee")
    team.ada.describe_column(memories, "Synopsis", None)
    team.ada.describe_column(memories, "Status", "Ask Ada")
    team.ada.describe_column(memories, "Status", None, option="proposed")
    row = team.add("memories", "Row", Status="proposed")
    here = team.replica()
    here.sync()
    here.do("decision create", decision="Use JWT", rationale="Why", affects=["Auth"])
    here.sync()
    here.do("vault add-views", yes=True)
    here.sync()
    status = team.notion.column_json(memories, "Status")
    assert status["description"] == "Ask Ada" and team.notion.cells(row)["Status"] == "proposed"
    assert all(option["description"] for option in status["select"]["options"])
    assert team.notion.column_json(memories, "Synopsis")["description"]
    assert team.notion.columns(team.db("tasks"))["Assignee"] == "people"
    (fact,) = team.notion.rows(facts)
    assert team.notion.cells(fact)["Statement"] == 'Auth is governed by "Use JWT"'


def test_a_teams_own_database_gets_the_views_that_its_columns_allow(make_team):
    team = make_team(None)
    columns = {"Name": "title", "Status": ("status", ["Not started", "Done"])}
    team.ada.create_database(team.page, "Tasks", columns)
    team.ada.create_database(team.page, "Decisions", {"Name": "title"})
    added = team.replica().do("vault add-views", yes=True)["views"]
    assert added == [{"database": "Tasks", "name": "Task board"}]


def test_init_makes_a_vault_that_a_person_can_read(notion, shell):
    assert f'Added 8 views and the page "{GUIDE}".' in shell.run("init", notion.page).output
    assert "proposeUnscoped: true" in (shell.project / ".lore.yaml").read_text()
    for db in notion.databases(notion.page).values():
        own = [name for name in notion.columns(db) if not name.startswith("Related to")]
        assert all(notion.column_json(db, name)["description"] for name in own)
    assert "Nothing is missing." in shell.run("vault", "add-views").output


def test_if_notion_refuses_views_the_vault_works_and_lore_says_so(notion, shell):
    notion.inject(Fault.error(400, method="POST", path="views", times=None))
    said = shell.run("init", notion.page).output
    assert 'The view "Tasks › Task board" could not be added' in said and "add-views" in said
    shell.run("memory", "save", "Works", "--content", "Text")
    assert "The vault works as before" in shell.run("vault", "add-views", "--yes", code=1).output
    notion.clear_faults()
    assert "Tasks: the view Task board" in shell.run("vault", "add-views", "--yes").output
