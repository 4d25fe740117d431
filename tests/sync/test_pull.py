"""The read direction."""

import pytest

from lore_notion.model.progress import BodyDue
from lore_notion.sandbox import Fault
from lore_notion.sync import timing
from lore_notion.sync.jobs import Job


def reads(team, ending):
    return [entry for entry in team.notion.log if entry.path.endswith(ending)]


def test_only_memories_tasks_and_decisions_cost_a_body_read_and_properties_come_first(team):
    long_ago = team.time.now() - 9_000
    for collection in ("projects", "topics", "facts", "entities", "memories", "tasks", "decisions"):
        team.add(collection, collection, "Text", at=long_ago)
    here = team.replica()
    assert here.sync().pulled == 7
    paths = [entry.path.rpartition("/")[2] for entry in team.notion.log]
    assert paths[-10:] == ["query"] * 7 + ["markdown"] * 3


def test_a_second_edit_within_the_minute_of_the_first_arrives(team, here):
    team.wait(60 - team.time.now() % 60)
    page = team.add("memories", "First", "One")
    here.sync()
    team.ada.edit(page, {"Title": "Second"}, body="Two")
    team.wait(70)
    here.run_for(30)
    assert (here.row(page).title, here.row(page).body) == ("Second", "Two")


def test_a_lagging_query_does_not_undo_our_write(make_team):
    team = make_team(query_lag_s=100)
    page = team.add("memories", "Old", at=team.time.now() - 30)
    here = team.replica()
    here.sync()
    here.update(page, Title="New")
    here.deliver(page)
    here.sync(lag=False)
    assert (here.row(page).title, here.pending) == ("New", 0)


def test_a_row_that_queries_show_late_is_found_by_the_rescan(team, here, monkeypatch):
    monkeypatch.setattr(timing, "RELIST_EVERY_S", 9_000)  # as in a vault that takes hours to list
    team.notion.behaviour.query_lag_s = 600
    page = team.add("facts", "Late")
    here.run_for(1_300, until=lambda: here.row(page))
    assert here.row(page).title == "Late"


def test_an_edit_that_moves_no_stamp_is_found_by_rotation(team, here):
    page = team.add("memories", "Quiet", "Before", at=team.time.now() - 900)
    here.sync(full=True)
    team.ada.edit(page, body="After", bump=False)
    here.run_for(700, until=lambda: here.row(page).body == "After")
    assert here.row(page).body == "After"


@pytest.mark.parametrize("spacing_s", [30, 0], ids=["over many minutes", "all in one minute"])
def test_more_rows_than_a_query_returns(make_team, spacing_s):
    team = make_team(result_cap=20, max_page_size=7)
    for n in range(75):
        team.add("facts", f"Fact {n}", at=team.time.now() - 9_000 + n * spacing_s)
    here = team.replica()
    assert here.sync().ok
    assert len(here.titles("facts")) == 75


def test_rows_that_nothing_tells_apart_are_reported_and_none_is_taken_for_removed(make_team):
    team = make_team()
    for _ in range(30):
        team.add("memories", "Same", at=team.time.now() - 9_000)
    here = team.replica()
    here.sync()
    team.notion.behaviour.result_cap = 10
    team.notion.log.clear()
    report = here.sync(full=True)
    assert "cannot be listed" in report.errors[0]
    assert len(here.titles("memories")) == 30
    assert not [entry for entry in team.notion.log if entry.path.startswith("pages/")]


def test_a_listing_that_was_saved_with_a_condition_survives_its_options_renaming(make_team):
    team = make_team(result_cap=20, max_page_size=7)
    for n in range(36):
        team.add("facts", "Same", Predicate=("uses", "extends")[n % 2], at=team.time.now() - 9_000)
    here = team.replica()

    def divided():
        scan = here.cache.state.scan(Job.LISTING, "facts")
        return scan and any(window.conditions for window in scan.windows)

    here.run_for(60, until=divided)
    assert divided()
    for old in ("uses", "extends"):
        team.ada.rename_option(team.db("facts"), "Predicate", old, f"{old}_now")
    here.crash()
    here.sync()
    assert here.sync().ok
    assert len(here.titles("facts")) == 36


def test_a_crash_at_any_request_resumes_without_starting_over(make_team):
    team = make_team(max_page_size=5)
    for n in range(20):
        team.add("memories", f"Row {n}", "Text", at=team.time.now() - 9_000 + 60 * n)
    whole = team.replica()
    whole.sync()
    needed = len(reads(team, "query")) + len(reads(team, "markdown"))
    team.notion.log.clear()
    here, crashes = team.replica(), 0
    while len(here.titles("memories")) < 20 or here.cache.pages.bodies_due(BodyDue.FIRST):
        before = len(reads(team, "markdown")) + len(here.titles("memories"))
        here.run_for(
            60,
            until=lambda b=before: (
                len(reads(team, "markdown")) + len(here.titles("memories")) > b + 2
            ),
        )
        here.crash()
        crashes += 1
    assert crashes > 5
    assert len(reads(team, "markdown")) <= 20 + 3 * crashes
    listings = [e for e in reads(team, "query") if "filter" not in e.body]
    assert len(listings) <= needed - 20 + 3 * crashes


def test_an_expired_cursor_goes_on_from_the_last_minute_seen(make_team):
    team = make_team(max_page_size=5)
    for n in range(20):
        team.add("facts", f"Fact {n}", at=team.time.now() - 9_000 + 60 * n)
    here = team.replica()
    here.run_for(60, until=lambda: len(here.titles("facts")) >= 15)
    here.crash()
    team.wait(700)
    team.notion.log.clear()
    assert here.sync().pulled == 5


def test_links_past_the_twenty_fifth_are_read(team, here):
    topics = [team.add("topics", f"Topic {n}") for n in range(130)]
    page = team.add("memories", "Hub", Topic=topics)
    here.sync()
    assert here.row(page).members("Topic") == topics


def test_links_into_several_databases_are_one_field(team, here):
    memory, decision = team.add("memories", "Memory"), team.add("decisions", "Decision")
    fact = team.add("facts", "Fact", Source=[memory], Source_Decision=[decision])
    here.sync()
    assert here.row(fact).members("Source") == [memory, decision]


def test_a_memories_row_is_a_decision_by_its_kind_in_a_split_vault_too(team, here):
    page = team.add("memories", "Filed among memories", Kind="decision")
    here.sync()
    assert here.row(page).collection == "decisions"


def test_a_fact_typed_in_notion_gets_its_keys_here_and_no_write(team, here):
    page = team.add("facts", "AuthService", Predicate="uses", Object="JWT")
    here.sync()
    key = here.cache.db.value("SELECT dedup_key FROM facts WHERE id = ?", [page])
    assert (key[:8], team.writes()) == ("b574ab00", [])


def test_the_daemon_sees_a_trashing_within_about_a_minute(team, here):
    page = team.add("memories", "Doomed")
    here.run_for(90)
    team.ada.trash(page)
    here.run_for(70, until=lambda: here.row(page).archived)
    assert here.row(page).archived


def test_a_row_moved_out_is_archived_and_comes_back(team, here):
    page = team.add("memories", "Wanderer", "Text")
    here.sync()
    team.ada.move(page, team.page)
    assert here.sync().removed == 1
    assert here.row(page).archived
    team.ada.move(page, team.db("memories"))
    here.sync()
    assert (here.row(page).live, here.row(page).body) == (True, "Text")


def test_a_row_moved_to_another_of_the_vaults_databases_follows(team, here):
    to_tasks, to_facts = team.add("memories", "Do it"), team.add("memories", "Is so")
    here.sync()
    team.ada.move(to_tasks, team.db("tasks"))
    team.ada.move(to_facts, team.db("facts"))
    here.sync()
    assert [here.titles(name) for name in ("memories", "tasks", "facts")] == [
        [],
        ["Do it"],
        ["Is so"],
    ]


def test_a_row_that_answers_404_is_hidden_and_not_erased(team, here):
    page = team.add("memories", "Private now", "Text")
    here.sync()
    team.ada.unshare(page)
    here.sync()
    assert (here.row(page).hidden, here.row(page).body, here.titles("memories")) == (
        True,
        "Text",
        [],
    )
    team.ada.share(page)
    here.sync()
    assert here.titles("memories") == ["Private now"]


@pytest.mark.parametrize(("lose", "regain"), [("unshare", "share"), ("trash", "restore")])
def test_a_database_out_of_reach_changes_nothing_and_the_others_go_on(team, here, lose, regain):
    database = team.db("tasks")
    team.add("tasks", "Kept")
    here.sync()
    getattr(team.ada, lose)(database)
    team.add("memories", "Still arrives")
    report = here.sync(full=True)
    assert '"Tasks"' in report.errors[0]
    assert (here.titles("tasks"), here.titles("memories")) == (["Kept"], ["Still arrives"])
    getattr(team.ada, regain)(database)
    assert here.sync().ok
    assert here.notices() == ""


def test_renaming_columns_and_databases_is_harmless(team, here):
    database, page = team.db("memories"), team.add("memories", "Row", Tags=["api"])
    here.sync()
    team.ada.rename_column(database, "Tags", "Étiquettes")
    team.ada.rename_database(database, "Our brain")
    team.ada.edit(page, {"Étiquettes": ["api", "ui"]})
    assert here.sync().ok
    assert here.row(page).members("Tags") == ["api", "ui"]


def test_a_renamed_option_reaches_rows_that_were_not_edited(team, here):
    page = team.add("memories", "Row", Tags=["api"], at=team.time.now() - 90_000)
    here.sync(full=True)
    team.ada.rename_option(team.db("memories"), "Tags", "api", "interfaces")
    here.run_for(700, until=lambda: here.row(page).members("Tags") != ["api"])
    assert here.row(page).members("Tags") == ["interfaces"]


def test_a_retyped_column_is_reported_and_keeps_its_values_here(team, here):
    page = team.add("memories", "Row", Tags=["api"])
    here.sync()
    team.ada.retype_column(team.db("memories"), "Tags", "number")
    team.ada.edit(page, {"Title": "Edited"})
    report = here.sync()
    assert '"Tags" in Memories is now a number column' in report.warnings[0]
    assert (here.row(page).title, here.row(page).members("Tags")) == ("Edited", ["api"])


def test_an_unknown_column_is_mirrored(team, here):
    team.ada.add_column(team.db("memories"), "Mood", "rich_text")
    page = team.add("memories", "Row", Mood="Sunny")
    here.sync()
    assert "Sunny" in here.row(page).local.values()


def test_a_row_that_cannot_be_decoded_is_reported_and_stops_no_other(team, here):
    bad, _ = team.add("facts", "Bad"), team.add("facts", "Good")

    def spoil(answer):
        for row in answer["results"]:
            if row["id"] == bad:
                row["properties"]["Subject"]["title"] = 7

    team.notion.inject(Fault.rewrite(spoil, path="query", times=None))
    report = here.sync()
    assert (report.ok, here.titles("facts")) == (True, ["Good"])
    assert bad.replace("-", "") in report.warnings[0]
    team.notion.clear_faults()
    assert (here.sync().warnings, here.titles("facts")) == ([], ["Bad", "Good"])


def test_a_body_that_cannot_be_read_is_reported_and_tried_again(team, here):
    page = team.add("memories", "Row", "Text")
    team.notion.inject(Fault.error(400, path="markdown", times=None))
    assert not here.sync().ok
    assert "cannot be read" in here.notices()
    team.notion.clear_faults()
    assert here.sync().ok
    assert (here.row(page).body, here.notices()) == ("Text", "")


def test_a_new_signature_on_a_file_is_no_edit(team, here):
    page = team.add("memories", "Row", "Text")
    team.ada.append_raw_block(page, "![](https://files.example/a.png?X-Amz-Signature=1)")
    here.sync()
    team.wait(120)
    assert here.sync(bodies=True).pulled == 0


@pytest.mark.parametrize("skew_s", [-86_400, 86_400])
def test_this_machines_clock_decides_nothing(team, skew_s):
    page = team.add("memories", "Before")
    here = team.replica(skew_s=skew_s)
    here.run_for(100)
    team.ada.edit(page, {"Title": "After"})
    here.run_for(28)
    assert here.row(page).title == "After"


def test_the_daemon_outlives_an_outage_and_asks_little_meanwhile(team, here):
    here.run_for(30)
    team.notion.inject(Fault.offline(duration_s=3_600))
    page = team.add("memories", "Made meanwhile")
    here.run_for(120)
    team.notion.log.clear()
    here.run_for(3_480)
    assert "Cannot reach Notion" in here.notices()
    assert len(team.notion.log) < 8 * 58
    here.run_for(70)
    assert (here.row(page).title, here.notices()) == ("Made meanwhile", "")


def test_an_idle_daemon_keeps_to_its_budget_and_writes_nothing(team, here):
    for n in range(30):
        team.add("memories", f"Row {n}", "Text", at=team.time.now() - 9_000)
    here.sync(full=True)
    team.notion.log.clear()
    here.run_for(900)
    assert (len(team.notion.log) <= 25 * 15, team.writes()) == (True, [])


def test_the_pacer_keeps_under_notions_limit(make_team):
    team = make_team(requests_per_minute=180)
    for n in range(400):
        team.add("memories", f"Row {n}", "Text", at=team.time.now() - 9_000)
    assert team.replica().sync().ok
    assert sum(entry.status == 429 for entry in team.notion.log) <= 3


def test_a_pass_that_runs_out_of_time_says_so_and_the_next_goes_on(team):
    for n in range(60):
        team.add("memories", f"Row {n}", "Text", at=team.time.now() - 9_000)
    here = team.replica()
    assert "did not finish in 15 s" in here.sync(timeout_s=15).errors[0]
    assert here.sync().ok
    assert len(reads(team, "markdown")) <= 63


def test_pulled_edits_enter_the_journal_with_their_author(team, here):
    page = team.add("memories", "Before")
    here.sync()
    team.wait(61)
    team.ada.edit(page, {"Title": "After"})
    here.sync()
    change = here.cache.journal.of_row(here.row(page).key)[-1]
    assert (change.before, change.after) == ({"Title": "Before"}, {"Title": "After"})
    assert here.cache.journal.names()[change.cause.actor] == "Ada"


@pytest.mark.parametrize(("version", "sent"), [("v1", None), ("v2", ["v2"])])
def test_the_markdown_version_is_a_setting(team, version, sent):
    team.add("memories", "Row", "Text")
    team.replica(settings={"notion.markdownVersion": version}).sync()
    assert list(reads(team, "markdown")[0].query.values()) == ([sent] if sent else [])
