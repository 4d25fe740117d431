"""Importing again, after the files or the vault have changed."""

import json

import pytest

from lore_notion.importer.export_line import Line
from lore_notion.importer.plan import plan_import
from lore_notion.model.resources import resource_path
from lore_notion.sync.engine import PassLimits
from tests.hosts.test_install import write

QUEUE = "# Queue\n\nStatus: {}\n\nRetry while `tries {} 3`.\n\n* `List<String>` and <b>bold</b>\n"
SUCCESSOR = "# B\n\nStatus: {}\n\nSupersedes ADR-0001"


def import_files(lore, files, *flags, path="adr"):
    write(lore.project / path, files)
    done = lore.json("import", path, "--yes", *flags)
    assert lore.json("import", path, "--yes", *flags)["changes"] == []
    return done


def page_of(lore, title):
    (line,) = (x for x in lore.export("--include-archived") if x["fields"].get("Title") == title)
    return line["id"]


def test_an_edited_record_is_named_then_updated_and_that_can_be_undone(notion, lore):
    import_files(lore, {"0001-queue.md": QUEUE.format("proposed", "<")})
    page = page_of(lore, "Queue")
    notion.ada.edit(page, {"Synopsis": "Ada's"})
    lore.run("sync")
    (left,) = import_files(lore, {"0001-queue.md": QUEUE.format("accepted", "<")})["skipped"]
    assert "--update" in left["reason"] and notion.cells(page)["Status"] == "proposed"
    run = import_files(lore, {}, "--update")["runId"]
    assert [notion.cells(page)[name] for name in ("Status", "Synopsis")] == ["accepted", "Ada's"]
    lore.run("undo", run, "--yes")
    assert notion.cells(page)["Status"] == "proposed"


def test_a_changed_operator_is_an_edit_and_notions_reformatting_is_not(notion, lore, make_shell):
    import_files(lore, {"0001-queue.md": QUEUE.format("accepted", "<")})
    edited = {"0001-queue.md": QUEUE.format("accepted", ">")}
    assert import_files(lore, edited, "--update")["changed"] == 1
    assert "tries > 3" in notion.body(page_of(lore, "Queue"))
    other = make_shell()
    other.run("init", notion.page)
    other.run("sync")
    assert import_files(other, edited, "--update")["changes"] == []


def test_what_a_file_does_not_state_is_kept(notion, lore):
    files = {"0001-a.md": "# A\n\nOld", "tasks.csv": "ID,Task,Due,Project\n1,Ship,2027-01-05,Web\n"}
    import_files(lore, files)
    decision, task = page_of(lore, "A"), page_of(lore, "Ship")
    lore.run("decision", "update", decision, "--status", "deprecated")
    lore.run("tasks", "close", task)
    files = {"0001-a.md": "# A\n\nNew", "tasks.csv": "ID,Task,Due,Project\n1,Ship,,App\n"}
    write(lore.project / "adr", files)
    assert 'Project: +"App" (' in lore.run("import", "adr", "--update").stdout
    import_files(lore, {}, "--update")
    assert (notion.cells(decision)["Status"], notion.body(decision)) == ("deprecated", "New")
    held = lore.json("tasks", "get", task)
    assert (held["taskState"], held["reviewBy"], len(held["projectIds"])) == (
        "done",
        "2027-01-05",
        2,
    )
    assert 'Project: +"App" (' in lore.run("history", task).stdout


def test_a_decision_that_has_a_successor_stays_superseded(notion, lore):
    import_files(lore, {"0001-queue.md": QUEUE.format("accepted", "<")})
    page = page_of(lore, "Queue")
    lore.run("decision", "create", "Streams", "--rationale", "Why", "--supersedes", page)
    assert import_files(lore, {}, "--update")["changes"] == []


def test_an_update_links_records_that_were_both_here(notion, lore):
    import_files(
        lore, {"0001-a.md": "# A\n\nStatus: accepted", "0002-b.md": "# B\n\nStatus: proposed"}
    )
    import_files(lore, {"0002-b.md": "# B\n\nStatus: accepted\n\nSupersedes ADR-0001"}, "--update")
    old = lore.json("decision", "get", page_of(lore, "A"))
    assert (old["status"], [each["title"] for each in old["supersededBy"]]) == ("superseded", ["B"])


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (["memory", "archive"], "archived or gone"),
        (["pinned", "pin", "--mutability", "read-only"], "read-only pin"),
        (["purge", "--yes"], "in the vault already"),
    ],
)
def test_an_update_skips_archived_read_only_and_purged_rows(lore, command, said):
    import_files(lore, {"a.md": "# A\n\nOld"}, path="notes")
    lore.run(*command, page_of(lore, "A"))
    done = import_files(lore, {"a.md": "# A\n\nNew"}, "--update", path="notes")
    assert done["changes"] == [] and said in done["skipped"][0]["reason"]


def test_export_lines_put_back_the_cells_of_any_collection_and_no_others(lore):
    lore.run("import", str(resource_path("fixtures/demo/vault.jsonl")), "--yes")
    lore.run("sync")
    exported = lore.run("export").stdout
    fact = lore.json("fact", "list")["facts"][0]["id"]
    lore.run("fact", "extend", fact, "--review-by", "2030-01-01")
    dated = lore.run("export").stdout
    lore.run("fact", "extend", fact, "--review-by", "2031-01-01")
    (step,) = lore.json("import", "-", "--update", "--yes", input=dated)["changes"]
    assert (step["rowId"], step["after"]) == (fact, {"Review By": "2030-01-01"})
    assert lore.json("import", "-", "--update", input=exported)["changes"] == []


def import_lines(lore, *lines):
    text = "\n".join(map(json.dumps, lines))
    done = lore.json("import", "-", "--yes", "--update", input=text)
    assert lore.json("import", "-", "--update", input=text)["changes"] == []
    return done


def test_cells_that_fit_no_field_do_not_replace_a_text(notion, lore):
    import_files(lore, {"tasks.csv": "ID,Task,Notes,Effort\n1,Ship,In stages,3\n"})
    import_files(lore, {"tasks.csv": "ID,Task,Notes,Effort\n1,Ship,,3\n"}, "--update")
    assert "In stages" in notion.body(page_of(lore, "Ship"))


@pytest.mark.parametrize("path", ["notes", "elsewhere"])
def test_another_note_with_the_same_key_overwrites_nothing(notion, lore, path):
    note = "---\nTopic Key: runbook/deploy\n---\n# {}\n\n{}"
    import_files(lore, {"b.md": note.format("Deploy", "Drain")}, path="notes")
    done = import_files(lore, {"a.md": note.format("Draft", "Guess")}, "--update", path=path)
    assert (done["changes"], notion.body(page_of(lore, "Deploy"))) == ([], "Drain")


def test_a_row_found_by_its_id_is_renamed_and_one_found_by_its_name_is_not(notion, lore):
    triple = {"Subject": "Auth", "Predicate": "uses", "Object": "Redis"}
    import_lines(lore, {"collection": "facts", "fields": triple})
    (line,) = lore.export()
    line["fields"] |= {"Subject": "Billing", "Object": "Stripe", "DedupKey": "stale"}
    import_lines(lore, line)
    (line,) = lore.export()
    cells = notion.cells(line["id"])
    assert (cells["Subject"], cells["DedupKey"]) == ("Billing", line["derived"]["DedupKey"])
    for cells in ({"Name": "Auth"}, {"Name": "AUTH", "Kind": "system"}):
        done = import_lines(lore, {"collection": "entities", "fields": cells})
    assert [step["after"] for step in done["changes"]] == [{"Kind": "system"}]


def test_an_update_does_not_publish_a_row_that_was_made_private(notion, lore):
    offline = {"LORE_OFFLINE": "1"}
    lore.run("memory", "save", "A", "--content", "Text", "--scope", "team", env=offline)
    (line,) = lore.export()
    lore.run("memory", "update", line["id"], "--scope", "host", env=offline)
    assert "this machine" in import_lines(lore, line)["skipped"][0]["reason"]
    assert notion.rows(notion.databases(notion.page)["Memories"]) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [("While `n < 3`", "While `n >= 3`"), ("- [ ] ship", "- [x] ship"), ("By 1", "By -1")],
)
def test_a_changed_sign_is_seen_on_another_machine(notion, lore, make_shell, old, new):
    import_files(lore, {"a.md": f"# A\n\n{old}"}, path="notes")
    other = make_shell()
    other.run("init", notion.page)
    other.run("sync")
    assert import_files(other, {"a.md": f"# A\n\n{new}"}, "--update", path="notes")["changed"] == 1


def test_values_are_compared_as_they_are_stored(lore):
    cells = {"Tags": ["API", "x "], "Review By": "2027-01-05T10:00:00Z", "Synopsis": "a\r\nb"}
    line = {"collection": "memories", "id": "1", "fields": {"Title": "A", **cells}}
    assert [import_lines(lore, line)["changed"] for _ in range(2)] == [1, 0]


def test_a_link_to_the_trash_is_not_added_again(notion, lore):
    import_files(lore, {"0001-a.md": "# A", "0002-b.md": "# B\n\nSupersedes ADR-0001"})
    lore.run("memory", "archive", page_of(lore, "A"))
    notion.ada.edit(page_of(lore, "B"), {"Synopsis": "Read again"})
    lore.run("sync")
    assert import_files(lore, {}, "--update")["changes"] == []


def test_a_row_is_updated_as_it_comes_back_or_joins_a_project(notion, lore):
    note = "---\nKind: {}\nPinned: {}\n---\n# A\n\nText"
    run = import_files(lore, {"a.md": note.format("note", "yes")}, path="notes")["runId"]
    lore.run("undo", run, "--yes")
    import_files(lore, {"a.md": note.format("runbook", "yes")}, "--update", path="notes")
    lore.run("project", "save", "Web")
    import_files(
        lore, {"a.md": note.format("runbook", "no")}, "--update", "-p", "Web", path="notes"
    )
    held = lore.json("memory", "get", page_of(lore, "A"))
    assert (held["kind"], held["pinned"], len(held["projectIds"])) == ("runbook", None, 1)


def test_a_read_only_pin_is_not_superseded(notion, lore):
    import_files(lore, {"0001-a.md": "# A"})
    lore.run("pinned", "pin", page := page_of(lore, "A"), "--mutability", "read-only")
    import_files(lore, {"0002-b.md": "# B\n\nSupersedes ADR-0001"})
    assert notion.cells(page)["Status"] == "accepted"


def test_a_task_has_a_closing_date_only_while_it_is_closed(notion, lore):
    for state, dated in (("open", False), ("done", True), ("open", False)):
        import_files(lore, {"tasks.csv": f"ID,Task,State\n1,Ship,{state}\n"}, "--update")
        assert bool(notion.cells(page_of(lore, "Ship")).get("Done At")) == dated


def test_a_row_whose_text_is_unread_is_left(team, here):
    page = team.add("memories", "A", "Theirs")
    here.sync(limits=PassLimits(False, tuple))
    line = Line(1, "memories", page, {"Title": "A", "body": "Ours"}, "", [])
    plan = plan_import(here.store, [line], "file", None, allow_secrets=False, update=True)
    assert plan.steps == [] and "yet to be synced" in plan.skipped[0].reason


def test_an_update_that_was_undone_is_made_again_whole(lore):
    import_files(lore, {"a.md": "# A\n\nText"}, path="notes")
    run = import_files(
        lore, {"a.md": "---\nTopic: Two\n---\n# A\n\nText"}, "--update", path="notes"
    )
    lore.run("undo", run["runId"], "--yes")
    lore.run("import", "notes", "--update", "--yes")
    lore.run("sync")  # Notion hides the link until the topic is out of the trash
    assert "Topic: Two" in lore.run("memory", "get", page_of(lore, "A")).stdout


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("- [x] staging\n- [ ] production", "- [ ] staging\n- [x] production"),
        ("While `n<3`", "While `n>3`"),
        ("If `a && b`", "If `a || b`"),
        ("Set `limit` < 3", "Set `limit` > 3"),
        ("If `code === 503`", "If `code !== 503`"),
        ("Then `n += 1`", "Then `n -= 1`"),
        ("```\n>=3.9\n```", "```\n=3.9\n```"),
        ("_Note_ - at `n<3`", "_Note_ - at `n>3`"),
    ],
)
def test_a_teammate_can_import_an_edit_that_changes_no_word(notion, lore, make_shell, old, new):
    import_files(lore, {"a.md": f"# A\n\n{old}"}, path="notes")
    other = make_shell()
    other.run("init", notion.page)
    other.run("sync")
    assert import_files(other, {"a.md": f"# A\n\n{old}"}, "--update", path="notes")["changed"] == 0
    assert import_files(other, {"a.md": f"# A\n\n{new}"}, "--update", path="notes")["changed"] == 1


def test_a_successor_that_only_classics_fact_names_keeps_a_record_superseded(notion, lore):
    import_files(lore, {"0001-queue.md": QUEUE.format("accepted", "<")})
    page = page_of(lore, "Queue")
    lore.run("decision", "create", "Streams", "--rationale", "Why", "--supersedes", page)
    notion.ada.edit(page_of(lore, "Streams"), {"Supersedes": []})
    lore.run("sync")
    import_files(lore, {}, "--update")
    assert notion.cells(page)["Status"] == "superseded"


def test_a_record_is_accepted_again_when_its_successor_is_rejected(notion, lore):
    import_files(
        lore, {"0001-a.md": "# A\n\nStatus: accepted", "0002-b.md": SUCCESSOR.format("accepted")}
    )
    assert notion.cells(page_of(lore, "A"))["Status"] == "superseded"
    import_files(lore, {"0002-b.md": SUCCESSOR.format("rejected")}, "--update")
    assert notion.cells(page_of(lore, "A"))["Status"] == "accepted"


def test_a_successor_that_is_left_accepted_keeps_a_record_superseded(notion, lore):
    import_files(
        lore, {"0001-a.md": "# A\n\nStatus: accepted", "0002-b.md": SUCCESSOR.format("accepted")}
    )
    lore.run("pinned", "pin", page_of(lore, "B"), "--mutability", "read-only")
    import_files(lore, {"0002-b.md": SUCCESSOR.format("rejected")}, "--update")
    assert [notion.cells(page_of(lore, t))["Status"] for t in "AB"] == ["superseded", "accepted"]


def test_a_successor_that_the_import_accepts_keeps_a_record_superseded(notion, lore):
    import_files(
        lore, {"0001-a.md": "# A\n\nStatus: accepted", "0002-b.md": "# B\n\nStatus: proposed"}
    )
    a, b = page_of(lore, "A"), page_of(lore, "B")
    notion.ada.edit(b, {"Supersedes": [a]})
    notion.ada.edit(a, {"Status": "superseded"})
    lore.run("sync")
    import_files(lore, {"0002-b.md": "# B\n\nStatus: accepted"}, "--update")
    assert [notion.cells(page)["Status"] for page in (a, b)] == ["superseded", "accepted"]


def test_a_teammate_sees_no_edit_where_notion_read_a_sign_as_a_quote(notion, lore, make_shell):
    note = {"a.md": "# A\n\n>=3.9 is needed"}
    import_files(lore, note, path="notes")
    (other := make_shell()).run("init", notion.page)
    other.run("sync")
    assert import_files(other, note, "--update", path="notes")["changes"] == []
