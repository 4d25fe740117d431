"""`--where`, `--set`, `--add`, `--remove` and `--rename-tag`."""

import pytest

from lore_notion import InvalidInput, LoreError
from lore_notion.sandbox import Fault


@pytest.fixture
def rows(team, projects):
    ours = [projects["Billing"]]
    team.ada.add_column(team.db("memories"), "Cost", "number")
    topic = team.add("topics", "Gateways, old", Project=ours)
    note = team.add(
        "memories", "Old gateway", "It uses **SOAP**.", Project=ours, Tags=["legacy", "perf"],
        Topic=[topic], Review_By="2026-03-01", Keywords="xml wsdl", Cost=5, Source="file",
    )  # fmt: skip
    return {
        "note": note,
        "plain": team.add("memories", "Rounding", Project=ours, Author="Ada", Status="accepted"),
        "task": team.add("tasks", "Drop it", Project=ours, Tags=["legacy"], Review_By="2027-06-01"),
        "decision": team.add("decisions", "Use REST", Project=[*projects.values()], Tags=["perf"]),
        "fact": team.add("facts", "Gateway", Project=ours, Object="SOAP", Source=[note]),
        "entity": team.add("entities", "Gateway", Project=ours, Aliases="gw"),
        "topic": topic,
        "theirs": team.add("memories", "Web's", Project=[projects["Web"]], Tags=["legacy", "perf"]),
        "unscoped": team.add("memories", "Everyone's", Tags=["legacy", "perf"]),
    }


def changed(plan, rows):
    ids = {change["rowId"] for change in plan["changes"]}
    return " ".join(name for name, page in rows.items() if page in ids)


def test_each_kind_of_condition_picks_its_rows(migrate, rows):
    expected = {
        "Tags=LEGACY": "note task",
        "tags != legacy": "plain decision",
        "Author=": "note task decision",
        "Author!=": "plain",
        "Title~GATE": "note",
        "body~uses soap": "note",
        "Review By<2027-01-01": "note",
        "Review By>=2027-06-01": "task",
        "Status=informational": "note decision",
        "Title~old\u00a0gateway": "note",
        "Task State=open": "task",
        "Kind=task": "task",
        "collection=facts": "fact",
        "Topic=gateways, old": "note",
        "Topic~old": "note",
        f"Source={rows['note']}": "fact",
        "Source=file": "note",
        "Keywords=xml": "note",
        "Aliases=gw": "entity",
        "Cost>4.5": "note",
        f"id={rows['topic']}": "topic",
        "createdAt<2001-01-01": "",
    }
    assert {w: changed(migrate(where=[w], set=["Project="]), rows) for w in expected} == expected


def test_the_scope_is_the_projects_own_rows_unless_more_are_asked_for(migrate, rows, projects):
    rename = {"renameTag": ["perf=performance"]}
    assert changed(migrate(**rename), rows) == "note decision"
    assert changed(migrate(**rename, includeUnscoped=True), rows) == "note decision unscoped"
    assert changed(migrate(**rename, allowUnscoped=True), rows) == "note decision theirs unscoped"
    described = {"set": ["Description=Ours"]}
    assert changed(migrate(**described), rows | projects) == "entity topic"
    assert changed(migrate(**described, where=["collection=projects"]), projects) == "Billing"


def test_all_changes_reach_the_rows_that_the_filter_picked_at_the_start(team, migrate, rows):
    done = migrate(
        where=["Tags=legacy"],
        set=["Review By=", "Status=Deprecated", "Pinned Priority=2", "Pinned=no"],
        add=["Keywords=soap", "Project=web", "Tags=docs, API"],
        remove=["Tags=legacy", "Keywords=xml"],
        renameTag=["perf=performance"],
        yes=True,
    )
    cells = team.notion.cells(rows["note"])
    assert sorted(cells["Tags"]) == ["api", "docs", "performance"]
    assert (cells["Keywords"], cells["Status"], cells["Pinned Priority"]) == (
        "wsdl soap",
        "deprecated",
        2,
    )
    assert len(cells["Project"]) == 2 and "Review By" not in cells
    assert len(done["changes"]) == done["changed"] == 2
    assert {"rowId": "", "title": "1 task"}.items() <= done["skipped"][0].items()


def test_a_mistake_stops_it_and_names_the_nearest_right_thing(team, migrate, rows):
    team.ada.rename_column(team.db("tasks"), "Review By", "Target day")
    team.notion.log.clear()
    for flag, text, said in [
        ("where", "Stauts=accepted", "Did you mean Status"),
        ("where", "Target day=", "Did you mean Review By"),
        ("where", "Status=acepted", "Did you mean accepted"),
        ("where", "collection=task s", "Did you mean tasks"),
        ("where", "Topic=Gateway, old", "Did you mean Gateways, old"),
        ("where", "Review By<soon", "a date such as"),
        ("where", "Title<b", "neither a date nor a number"),
        ("where", "legacy", "not a condition"),
        ("set", "Status=depricated", "Did you mean deprecated"),
        ("set", "Seen Count=nan", "a finite number"),
        ("set", "Pinned=maybe", "true or false"),
        ("set", "Title=", "cannot be blank"),
        ("set", "Lore ID=x", "read-only"),
        ("set", "Cost=1", "only reads"),
        ("set", "Scope Kind=host", "Known: team"),
        ("set", f"Synopsis=ghp_{'a1' * 18}", "everyone who can open"),
        ("add", "Author=Ada", "not a list"),
        ("add", "Project=Wbe", "Did you mean Web"),
        ("renameTag", "perf", "not OLD=NEW"),
        ("renameTag", "perf=Perf", "rename the option"),
        ("renameTag", "perf=a,b", "no comma"),
    ]:
        with pytest.raises(InvalidInput, match=said):
            migrate(**{"remove": ["Tags=legacy"], flag: [text]}, yes=True)
    assert team.writes() == []


def test_a_filter_or_a_tag_that_matches_nothing_says_so(migrate, rows):
    def said(**arguments):
        (remark,) = migrate(**arguments)["skipped"]
        return remark["reason"]

    assert "no rows in scope. Did you mean legacy?" in said(where=["Tags=legacyy"], add=["Tags=db"])
    assert "--include-unscoped" in said(where=["Title~everyone"], add=["Tags=db"])
    assert "no row in scope has this tag. Did you mean perf?" in said(renameTag=["perff=db"])
    assert "Did you mean security?" in migrate(add=["Tags=securty"])["warnings"][0]


def test_a_filter_narrows_a_repair(team, migrate, projects):
    for title, tag in (("A &amp; B", "api"), ("C &amp; D", "db")):
        team.add("memories", title, Project=[projects["Billing"]], Tags=[tag])
    plan = migrate(fixMemoryEncoding=True, where=["Tags=db"])
    assert [change["after"] for change in plan["changes"]] == [{"Title": "C & D"}]


@pytest.mark.parametrize("asked", [{"set": ["Author=Bo"]}, {"fixMemoryEncoding": True}])
def test_a_read_only_pin_is_listed_and_left(team, migrate, projects, asked):
    locked = {"Project": [projects["Billing"]], "Pinned": True, "Mutability": "read-only"}
    pin = team.add("memories", "R&amp;D", **locked)
    plan = migrate(**asked)
    assert plan["changes"] == []
    assert [(s["rowId"], s["reason"]) for s in plan["skipped"]] == [(pin, "it is a read-only pin")]


def test_running_it_again_after_a_failure_changes_no_row_twice(team, here, migrate, rows):
    swap = {"renameTag": ["perf=db", "db=perf"], "yes": True}
    team.notion.inject(Fault.error(400, method="PATCH", path=rows["note"], times=None))
    with pytest.raises(LoreError, match="does not have 1 row"):
        migrate(**swap)
    team.notion.clear_faults()
    here.do("sync retry")
    migrate(**swap)
    assert all("db" in team.notion.cells(rows[name])["Tags"] for name in ("note", "decision"))


@pytest.fixture
def large(team, here, projects):
    """More memories than one request lists, nearly all of them Web's."""
    for number in range(210):
        team.add("facts", f"Fact {number}", Project=[projects["Web"]])
    source = team.add("memories", "Source", Project=[projects["Web"]])
    made = [team.add("facts", n, Project=[projects["Billing"]], Source=[source]) for n in "abc"]
    team.wait(900)
    here.sync()
    team.notion.log.clear()
    return made


def test_one_project_is_listed_alone_and_its_removals_are_found(team, here, migrate, large):
    deleted, edited, kept = large
    team.ada.delete_forever(deleted)
    team.ada.edit(edited, {"Object": "New"})
    plan = migrate(set=["Object=Set"])
    assert {c["rowId"]: c["before"]["Object"] for c in plan["changes"]} == {
        edited: "New",
        kept: None,
    }
    queries = [entry for entry in team.notion.log if entry.path.endswith("query")]
    assert len(queries) == len(here.cache.state.binding().sources) + 1


def test_the_whole_vault_is_listed_if_notion_refuses_to_list_one_project(team, migrate, large):
    team.ada.delete_forever(large[0])
    team.notion.inject(Fault.error(400, method="POST", path="query"))
    assert len(migrate(set=["Object=Set"])["changes"]) == 2


@pytest.mark.parametrize("name", ["Team", "Type", "Description"])
def test_a_condition_on_a_teams_own_column(team, migrate, projects, name):
    team.ada.add_column(team.db("memories"), name, "rich_text")
    page = team.add("memories", "Row", Project=[projects["Billing"]], **{name: "howto"})
    assert [c["rowId"] for c in migrate(where=[f"{name}=howto"], set=["Author=Bo"])["changes"]] == [
        page
    ]
