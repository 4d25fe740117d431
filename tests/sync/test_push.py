"""The write direction, when Notion answers."""

import pytest

from lore_notion.document.read import parse
from lore_notion.document.stored import from_typed
from lore_notion.document.text import words
from lore_notion.model.errors import InvalidInput
from lore_notion.model.plan import Plan, Step
from lore_notion.sandbox import Fault
from lore_notion.store.plans import apply_plan


def own_requests(team):
    shared = ("data_sources/", "databases/", "search", "users/", "blocks/")
    return [entry for entry in team.notion.log if not entry.path.startswith(shared)]


@pytest.fixture
def page(team, here):
    made = team.add("memories", "Row", "One\nTwo\nThree", at=team.time.now() - 900)
    here.sync(full=True)
    team.notion.log.clear()
    return made


def test_a_provisional_id_resolves_for_ever_and_is_the_receipt(team, here):
    row_id = here.create("memories", "New", "Text")
    here.sync()
    (made,) = team.notion.rows(team.db("memories"))
    assert (here.row(row_id).id, team.notion.cells(made)["Lore ID"]) == (made, row_id)


@pytest.mark.parametrize("body", [None, "Text", "# Heading\nText"])
def test_a_create_takes_at_most_three_requests(team, here, body):
    here.run_for(5)
    team.notion.log.clear()
    here.create("memories", "New", body)
    here.run_for(300)
    assert 1 <= len(own_requests(team)) <= 3


def test_ten_quick_edits_go_as_one_write_in_at_most_three_requests(team, here, page):
    here.run_for(5)
    team.notion.log.clear()
    for n in range(10):
        here.update(page, Title=f"Edit {n}")
        here.run_for(0.3)
    here.run_for(300)
    (write,) = team.writes()
    assert (len(write.body["properties"]), team.notion.cells(page)["Title"]) == (1, "Edit 9")
    assert len(own_requests(team)) <= 3


def test_a_persons_write_overtakes_a_plan(team, here):
    steps = [Step(str(team.new_id()), "memories", "", {"Title": f"Bulk {n}"}) for n in range(300)]
    apply_plan(here.store, Plan("import", "Bulk", steps), "test")
    here.run_for(20)
    row_id = here.create("memories", "Urgent")
    here.run_for(3)
    assert (here.row(row_id).base is not None, here.pending > 200) == (True, True)


@pytest.mark.parametrize(
    "text", ["a" * 1_999 + "😀 and more", "é" * 3_000, "😀" * 2_500, "x\n" * 9_000 + "y"]
)
def test_long_text_goes_whole_both_ways(team, here, page, text):
    team.ada.edit(page, {"Alternatives": text})
    here.sync()
    here.update(page, Alternatives=here.row(page).get("Alternatives") + "!", Consequences=text)
    assert here.sync().ok
    cells = team.notion.cells(page)
    assert (cells["Alternatives"], cells["Consequences"]) == (text + "!", text)


def test_one_link_added_to_forty_makes_forty_one(team, here):
    topics = [team.add("topics", f"Topic {n}") for n in range(41)]
    hub = team.add("memories", "Hub", Topic=topics[:40])
    here.sync()
    here.update(hub, Topic=topics)
    assert here.sync().ok
    assert team.notion.cells(hub)["Topic"] == topics


def test_a_tag_with_a_comma_is_refused_at_the_door_and_the_other_rows_land(team, here):
    here.create("memories", "First")
    with pytest.raises(InvalidInput, match=r"Tags.*comma"):
        here.create("memories", "Second", Tags=["Analysis, Statistics"])
    here.create("memories", "Third")
    assert here.sync().pushed == 2


def test_a_row_that_notion_refuses_is_parked_and_the_rest_go_on(team, here):
    ids = [here.create("memories", title) for title in ("First", "Second", "Third")]
    team.notion.inject(Fault.error(400, message="No thanks", writes=True, skip=1))
    report = here.sync()
    (entry,) = here.cache.outbox.parked()
    assert (report.pushed, report.parked, report.ok, "No thanks" in entry.parked) == (
        2,
        1,
        False,
        True,
    )
    team.notion.log.clear()
    here.sync()
    assert team.writes() == []
    here.update(ids[1], Title="Mended")
    assert here.sync().ok


def test_an_edit_in_the_minute_of_our_push_survives_and_arrives(team, here, page):
    team.wait(70 - team.time.now() % 60)
    here.update(page, Synopsis="Ours")
    here.deliver(page)
    team.wait(30 - team.time.now() % 60)
    team.ada.edit(page, {"Title": "Theirs"}, body="One\nTwo\nThree\nFour")
    here.run_for(120)
    row = here.row(page)
    assert (row.title, row.get("Synopsis"), row.body[-4:], here.conflicts()) == (
        "Theirs",
        "Ours",
        "Four",
        [],
    )


def test_an_edit_to_a_trashed_row_is_kept_as_a_conflict_and_the_others_land(team, here):
    pages = [team.add("memories", f"Row {n}") for n in range(3)]
    here.sync()
    for each in pages:
        here.update(each, Synopsis="Ours")
    team.ada.trash(pages[1])
    here.deliver(*pages)
    assert [team.notion.cells(each).get("Synopsis") for each in pages] == ["Ours", None, "Ours"]
    assert (team.notion.in_trash(pages[1]), here.conflicts()) == (
        True,
        [("Synopsis", "Ours", None)],
    )


@pytest.mark.parametrize(("how", "said"), [("delete", "gone from Notion"), ("move", "moved out")])
def test_an_edit_to_a_page_that_has_left_is_not_lost(team, here, page, how, said):
    here.update(page, Synopsis="Ours")
    team.ada.delete_forever(page) if how == "delete" else team.ada.move(page, team.page)
    why = here.deliver(page).why
    assert said in why or here.conflicts() == [("Synopsis", "Ours", None)]
    assert team.writes() == []


def test_a_column_renamed_while_a_write_is_queued(team, here, page):
    here.update(page, Synopsis="Ours")
    team.ada.rename_column(team.db("memories"), "Synopsis", "Gist")
    assert here.deliver(page).pending == 0
    assert team.notion.cells(page)["Gist"] == "Ours"


def test_a_column_deleted_while_writes_are_queued_keeps_the_value_here(team, here, page):
    here.update(page, Synopsis="Ours", Title="Edited")
    new = here.create("memories", "New", Synopsis="Also ours")
    team.ada.delete_column(team.db("memories"), "Synopsis")
    assert here.deliver(page, new).pending == 0
    assert (team.notion.cells(page)["Title"], here.row(new).get("Synopsis")) == (
        "Edited",
        "Also ours",
    )
    assert "stays on this machine" in here.notices()
    team.ada.add_column(team.db("memories"), "Synopsis", "rich_text")
    here.sync()
    here.sync()
    assert team.notion.cells(page)["Synopsis"] == "Ours"


@pytest.mark.parametrize(
    "body",
    [
        "# Heading\n\nText under it",
        "Use List<String> and $x$ here\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n"
        "```py\nif a<b:\n    go()\n```",
        "\n\n".join(f"Paragraph {n}" for n in range(2_500)),
        "- one\n  - nested\n- two\n\n3. three\n4. four\n\n> quoted *text*",
    ],
    ids=["heading", "markup", "long", "lists"],
)
def test_a_body_keeps_its_words_and_notions_rendering_is_no_edit(team, here, body):
    row_id = here.create("memories", "New", body)
    assert here.sync().ok
    row = here.row(row_id)
    assert (row.body, words(parse(row.body)), here.conflicts()) == (
        team.notion.body(row.id),
        words(parse(from_typed(body))),
        [],
    )
    team.notion.log.clear()
    here.update(row_id, body=row.body)
    team.wait(120)
    here.sync()
    assert team.writes() == []


def test_changing_one_line_leaves_a_mention_and_an_unknown_block_untouched(team, here, page):
    team.ada.append_raw_block(page, f'Ask <mention-user url="user://{team.ada.id}"/> first')
    team.ada.append_raw_block(page, '<unknown url="https://www.notion.so/x" alt="button"/>')
    here.sync()
    before = team.notion.block_ids(page)
    here.update(page, body=here.row(page).body.replace("Two", "2"))
    assert here.sync().ok
    after = team.notion.block_ids(page)
    assert (after[:1], after[2:], team.notion.body(page).split("\n")[1]) == (
        before[:1],
        before[2:],
        "2",
    )


def test_replacing_a_body_keeps_blocks_that_markdown_cannot_express(team, here, page):
    team.ada.create_page("Sub-page", page)
    here.sync()
    here.update(page, body="All new")
    assert here.sync().ok
    assert [line[:6] for line in team.notion.body(page).split("\n")] == ["All ne", "<page "]


def test_a_truncated_body_takes_an_append_and_no_rewrite(team, here, page):
    team.notion.behaviour.markdown_block_cap = 2
    here.sync(bodies=True)
    here.update(page, body=here.row(page).body.replace("One", "1"))
    here.sync()
    team.notion.behaviour.markdown_block_cap = 100
    assert (team.notion.body(page), here.conflicts()[0][0]) == ("One\nTwo\nThree", "body")


def test_words_that_notion_drops_are_kept_as_a_conflict(team, here, page):
    def drop(answer):
        answer["markdown"] = answer["markdown"].replace(" precious", "")

    here.append(page, "Some precious words")
    team.notion.inject(Fault.rewrite(drop, method="PATCH", path="markdown"))
    here.deliver(page)
    assert "precious" in here.conflicts()[0][1]


@pytest.mark.parametrize(
    ("ours", "theirs", "merged", "conflicts"),
    [
        ("One\nTwo\nThree\nOurs", "One\nTwo\nThree\nTheirs", "One\nTwo\nThree\nTheirs\nOurs", 0),
        ("1\nTwo\nThree", "One\n2\nThree", "1\n2\nThree", 0),
        ("One\nOurs\nThree", "One\nTheirs\nThree", "One\nTheirs\nThree", 1),
    ],
)
def test_bodies_merge_by_line(team, here, page, ours, theirs, merged, conflicts):
    here.update(page, body=ours)
    team.ada.edit(page, body=theirs)
    here.deliver(page)
    assert (team.notion.body(page), here.row(page).body) == (merged, merged)
    assert len(here.conflicts()) == conflicts


def test_an_edit_made_while_our_write_is_in_flight_survives(team, here, page):
    here.update(page, Title="First")
    here.run_for(30, until=team.writes)
    here.update(page, Title="Second")
    here.run_for(30)
    assert (team.notion.cells(page)["Title"], here.conflicts()) == ("Second", [])


def test_links_and_ids_in_text_wait_for_page_ids_even_in_a_ring(team, here):
    one = here.create("memories", "One")
    two = here.create(
        "memories", "Two", f"See {one}", Affects=[one], Expires_On=f"task-closed:{one}"
    )
    here.update(one, Affects=[two], Title=f"Before {two}")
    assert here.sync().ok
    first, second = here.row(one).id, here.row(two).id
    assert team.notion.cells(first)["Affects"] == [second]
    assert team.notion.cells(first)["Title"] == f"Before {second}"
    assert (team.notion.body(second), team.notion.cells(second)["Expires On"][-36:]) == (
        f"See {first}",
        first,
    )


def test_a_row_that_links_to_a_parked_one_goes_without_the_link_until_then(team, here):
    target = here.create("memories", "Refused")
    linker = here.create("memories", "Linker", Affects=[target])
    team.notion.inject(Fault.error(400, writes=True))
    here.sync()
    assert "Affects" not in team.notion.cells(here.row(linker).id)
    here.store.park(here.row(target), None)
    assert here.sync().ok
    assert team.notion.cells(here.row(linker).id)["Affects"] == [here.row(target).id]


def test_what_is_undone_before_it_is_sent_costs_no_write(team, here, page):
    here.update(here.create("memories", "Never mind"), archived=True)
    here.update(page, Title="Oops")
    here.update(page, Title="Row")
    here.sync()
    assert team.writes() == []


def test_a_change_that_notion_has_already_costs_no_write(team, here, page):
    here.update(page, Title="Both")
    team.ada.edit(page, {"Title": "Both"})
    here.deliver(page)
    assert (team.writes(), here.pending, here.conflicts()) == ([], 0, [])


def test_a_host_scoped_row_never_leaves(team, here, page):
    secret = here.create("memories", "Only here", Scope_Kind="host")
    here.update(page, Affects=[secret])
    assert here.sync().ok
    assert (team.writes(), here.pending) == ([], 0)
    with pytest.raises(InvalidInput, match="in Notion already"):
        here.update(page, Scope_Kind="host")


def test_a_read_only_machine_writes_nothing_and_keeps_what_it_has(team, page):
    reader = team.replica(settings={"sync.readOnly": True})
    reader.sync()
    reader.update(page, Title="Mine")
    assert "readOnly" in reader.deliver(page).why
    reader.sync()
    reader.run_for(60)
    assert (team.writes(), reader.pending) == ([], 1)


def test_a_token_that_may_not_write_is_reported_once_and_parks_nothing(team):
    here = team.replica(token=team.notion.add_token("reader", can_write=False))
    here.sync()
    for n in range(20):
        here.create("memories", f"Row {n}")
    report = here.sync()
    assert (len(report.errors), report.warnings, report.parked, report.pending) == (1, [], 0, 20)
    assert len(team.writes()) <= 5  # three refusals, and two more were on their way


def test_the_free_plans_block_limit_holds_writes_until_there_is_room(team, here):
    team.notion.behaviour.block_limit = team.notion.blocks_used
    here.create("memories", "New", "Text")
    assert "block limit" in here.sync().errors[0]
    team.notion.behaviour.block_limit = None
    assert (here.sync().pushed, here.notices()) == (1, "")


def test_writes_to_a_database_out_of_reach_wait_without_being_parked(team, here):
    database = team.db("tasks")
    team.ada.unshare(database)
    here.sync()
    here.create("tasks", "Waits")
    assert (here.sync().parked, team.writes()) == (0, [])
    team.ada.share(database)
    assert here.sync().pushed == 1


@pytest.mark.parametrize("body", ["New words", "One\nTwo\nThree\nNew words"])
def test_replacing_a_body_keeps_an_uploaded_file(team, here, page, body):
    team.ada.append_raw_block(page, "![](https://files.example/a.png?X-Amz-Signature=1)")
    team.ada.append(page, "After it")
    here.sync()
    here.update(page, body=body)
    assert here.sync().ok
    assert [
        line for line in team.notion.body(page).split("\n") if "a.png" not in line
    ] == body.split("\n")
    assert "a.png" in team.notion.body(page)


def test_a_write_made_before_the_first_survey_goes_as_soon_as_the_vault_is_known(team):
    newcomer = team.replica("newcomer")
    newcomer.create("memories", "Early")
    newcomer.run_for(20)
    assert newcomer.pending == 0
    assert len(team.notion.rows(team.db("memories"))) == 1
