"""Migrations and the debt scan in awkward states: races, retries, hidden pages, bad files."""

import json
from pathlib import Path

import pytest

from lore_notion.sandbox import Fault
from lore_notion.store import plans

ENCODING = ("migrate", "--fix-memory-encoding")
WIDGET = ("-p", "Widget", "--yes")


def another(make_shell, notion):
    other = make_shell()
    (other.project / ".lore.yaml").write_text(f"vault:\n  pageId: {notion.page}\n")
    return other


def before_first_push(notion, pages, act):
    """After the plan, and before any of it reaches these pages."""

    def hook(entry):
        if entry.method == "GET" and entry.path in [f"pages/{page}" for page in pages]:
            notion.before_request = None
            act()

    notion.before_request = hook


def add(notion, collection, cells, body="", **how):
    return notion.ada.add_row(notion.made[collection], cells, body, **how)


def test_a_retry_with_more_to_do_keeps_the_first_attempt_in_the_run_file(
    notion, legacy, make_shell, tmp_path
):
    legacy.run("migrate")
    made, path = notion.made, str(tmp_path / "run.json")
    command = (*ENCODING, *WIDGET, "--run-file", path)
    old = notion.cells(made["m-enc"])["Title"]
    notion.inject(Fault.error(400, method="PATCH", path=made["m-both"], times=None))
    assert "Run the same command again" in legacy.run(*command, code=1).stderr
    notion.clear_faults()
    another(make_shell, notion).run(*command)  # CI's retry, with no disk but the run file
    another(make_shell, notion).run("undo", path, "--yes")
    assert notion.cells(made["m-enc"])["Title"] == old


def test_a_run_that_was_stopped_while_applying_is_in_the_next_runs_file(
    notion, legacy, tmp_path, monkeypatch
):
    legacy.run("migrate")
    path = tmp_path / "run.json"
    command = (*ENCODING, *WIDGET, "--run-file", str(path))

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(plans, "_apply", interrupt)
        legacy.run(*command, code=None)
    said = legacy.run(*command).stdout
    assert notion.cells(notion.made["m-enc"])["Title"] == "Search & replace in templates"
    assert json.loads(path.read_text())["effects"], said


def test_a_row_whose_expiry_is_extended_meanwhile_is_not_trashed(notion, legacy):
    legacy.run("migrate")
    page = notion.made["m-expired"]
    before_first_push(notion, [page], lambda: notion.ada.edit(page, {"Expires At": "2099-01-01"}))
    legacy.run("migrate", "--archive-expired", *WIDGET)
    assert notion.cells(page)["Expires At"] == "2099-01-01"
    assert not notion.in_trash(page)


def test_a_fact_survives_when_somebody_removes_the_kept_duplicate_meanwhile(notion, legacy):
    legacy.run("migrate")
    loser, kept = notion.made["f-dup1"], notion.made["f-dup2"]
    before_first_push(notion, [loser, kept], lambda: notion.ada.trash(kept))
    legacy.run("migrate", "--dedup-keys", "--merge", *WIDGET)
    assert notion.in_trash(kept)
    assert notion.cells(loser).get("Valid Until") is None


@pytest.mark.parametrize("how", ["unshare", "trash"])
def test_rows_of_a_project_whose_page_is_out_of_sight_are_not_unscoped(notion, legacy, how):
    legacy.run("migrate")
    page = notion.made["m-enc-g"]
    getattr(notion.ada, how)(notion.made["gadget"])
    legacy.run("sync")
    legacy.run(*ENCODING, *WIDGET)
    assert notion.cells(page)["Title"] == "Terms &amp; conditions"


def test_tags_are_not_removed_when_keywords_cannot_reach_notion(notion, legacy):
    notion.ada.retype_column(notion.made["memories"], "Keywords", "number")
    result = legacy.run("migrate", "--tags", *WIDGET, code=None)
    assert "PR-482" in json.dumps(notion.cells(notion.made["m-tags"])), result.output


def test_exit_0_means_that_notion_has_the_synopses(notion, legacy):
    notion.ada.retype_column(notion.made["memories"], "Synopsis", "number")
    result = legacy.run("migrate", "--backfill-synopses", *WIDGET, "--json", code=None)
    assert result.exit_code or not json.loads(result.stdout)["changed"]


def test_any_machine_undoes_the_body_of_a_row_that_the_run_also_trashed(
    notion, legacy, make_shell, tmp_path
):
    cells = {"Title": "Freeze", "Expires At": "2020-01-01"}
    page, path = add(notion, "memories", cells, "Salt &amp; pepper."), str(tmp_path / "run.json")
    legacy.run(*ENCODING, "--archive-expired", *WIDGET, "--run-file", path)
    said = another(make_shell, notion).run("undo", path, "--yes").stdout
    assert (notion.in_trash(page), notion.body(page)) == (False, "Salt &amp; pepper."), said


def test_undo_from_a_file_names_a_row_that_was_edited_meanwhile(notion, legacy, tmp_path):
    path = str(tmp_path / "run.json")

    def edit(entry):
        if entry.is_write:  # the undo has been planned
            notion.before_request = None
            notion.ada.edit(last, {"Title": "Theirs"})

    for n in range(30):
        add(notion, "memories", {"Title": f"A &amp; {n}"})
    legacy.run(*ENCODING, *WIDGET, "--run-file", path)
    last = json.loads(Path(path).read_text())["effects"][0]["row_id"]
    notion.before_request = edit
    done = legacy.json("undo", path, "--yes")
    assert notion.cells(last)["Title"] == "Theirs"
    assert last in [skip["rowId"] for skip in done["skipped"]]


def test_code_is_left_alone_after_a_lone_backtick(notion, legacy):
    page = add(notion, "memories", {"Title": "Keys"}, "Press the \\` key.\nWrite `&amp;` in HTML.")
    before = notion.body(page)
    legacy.run(*ENCODING, *WIDGET)
    assert notion.body(page) == before


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("Use &lt;br&gt; for a break.", "br"),
        ("Wrap it in &lt;span underline=&quot;true&quot;&gt;x&lt;/span&gt; tags.", "span"),
        ("&lt;empty-block/&gt;", "empty-block"),
    ],
)
def test_a_decoded_character_stays_text_and_does_not_become_markup(notion, legacy, text, word):
    page = add(notion, "memories", {"Title": "HTML"}, text)
    legacy.run(*ENCODING, *WIDGET)
    assert f"\\<{word}" in notion.body(page)  # as Notion writes a literal <


@pytest.mark.parametrize("names", [("State", "Stats"), ("Plan", "Plane"), ("C++", "C#")])
def test_topics_that_are_different_words_are_not_merged(notion, legacy, names):
    pages = [add(notion, "topics", {"Name": n, "Project": [notion.made["widget"]]}) for n in names]
    legacy.run("migrate", "--merge-similar-topics", *WIDGET)
    assert not any(map(notion.in_trash, pages))


def test_a_topic_with_no_project_stays_everyones_after_a_merge(notion, legacy):
    shared = add(notion, "topics", {"Name": "Deploys"}, at=1_600_000_000)
    notion.ada.edit(notion.made["m-nobody"], {"Topic": [shared]})  # a row of Gadget's
    legacy.run("migrate", "--merge-duplicate-topics", *WIDGET)
    projects = notion.cells(shared).get("Project")
    assert not projects or notion.made["gadget"] in projects


def test_a_second_run_of_the_diary_and_autosave_repairs_is_empty(notion, legacy):
    cells = {"Source": "agent_diary", "Kind": "note", "Confidence": "likely", "Session": "s-1"}
    add(notion, "memories", {"Title": "Diary note"} | cells)
    command = ("migrate", "--backfill-autosave-learning-source", "--migrate-agent-diary", *WIDGET)
    legacy.run(*command)
    assert legacy.json(*command)["changes"] == []


def test_a_source_is_not_a_memory_that_the_same_run_trashes(notion, legacy):
    good = add(notion, "memories", {"Title": "Mailer design"}, at=1_600_000_000)
    add(notion, "memories", {"Title": "Mailer is down", "Expires At": "2020-01-01"})
    command = ("migrate", "--backfill-fact-sources", "--archive-expired", *WIDGET)
    legacy.run(*command)
    assert legacy.json(*command)["changes"] == []
    assert notion.cells(notion.made["f-lost"])["Source"] == [good]


@pytest.mark.parametrize(
    "text",
    [
        "%YAML 1.3\n---\nmerges: []",
        'merges: [{canonical: "\\UFFFFFFFF", aliases: [k8s]}]',
        'merges: [{canonical: "\\U00110000", aliases: [k8s]}]',
        'merges: [{canonical: "\\ud83d", aliases: [k8s]}]',
        'merges: [{canonical: "A\\0", aliases: [k8s]}]',
    ],
)
def test_a_bad_file_of_merges_is_refused_and_changes_nothing(notion, legacy, text):
    (legacy.project / "m.yaml").write_text(text)
    result = legacy.run("migrate", "--merge-topics", "m.yaml", *WIDGET, code=None)
    assert notion.cells(notion.made["m-auto"]).get("Topic") == [notion.made["k8s"]], result.output
    assert result.exit_code == 1 and "m.yaml" in result.stderr, result.output


@pytest.mark.parametrize(
    "effect",
    [
        {"before": {"Nope": "a"}, "after": {"Nope": "b"}},
        {"before": {"Tags": 5}, "after": {"Tags": 6}},
        {"before": {"body": 5}, "after": {"body": 6}},
        {"row_id": "\ud800"},
    ],
)
def test_a_damaged_run_file_gives_no_traceback(notion, legacy, effect):
    whole = {"row_id": notion.made["m-tags"], "before": {}, "after": {}, "created": False} | effect
    run = {"format": 1, "vault": notion.page, "id": "x", "kind": "migration", "summary": ""}
    (legacy.project / "r.json").write_text(json.dumps(run | {"effects": [whole]}))
    said = legacy.run("undo", "r.json", code=None).output
    assert "is damaged" in said or "is not a saved run" in said


def test_a_scan_of_one_category_finds_what_the_whole_scan_finds(notion, legacy):
    add(notion, "memories", {"Title": "Watching the build", "Kind": "operational"})
    legacy.run("sync")
    whole = [i["id"] for i in legacy.json("debt", "scan")["items"] if i["category"] == "ownerless"]
    assert [i["id"] for i in legacy.json("debt", "scan", "-c", "ownerless")["items"]] == whole


def test_fail_on_does_not_pass_on_a_machine_that_has_never_synced(legacy):
    legacy.run("debt", "scan", "--fail-on", "P1", code=1)


def test_fail_on_does_not_pass_when_notion_could_not_be_read(notion, legacy):
    notion.inject(Fault.error(401, times=None))
    legacy.run("debt", "scan", "--fail-on", "P1", code=1)


def test_an_archived_projects_debt_has_a_command_that_runs(notion, legacy):
    cells = {"Title": "Old", "Expires At": "2020-01-01", "Project": [notion.made["relic"]]}
    add(notion, "memories", cells)
    legacy.run("sync")
    (item,) = legacy.json("debt", "scan", "-p", "Relic", "-c", "scope_anomaly")["items"]
    legacy.run(*item["command"].split()[1:])


def test_a_pair_gets_no_second_task_once_its_rows_have_reached_notion(here):
    for word in ("Webhook", "Database", "Gateway", "Scheduler"):  # five would be a group
        for n in (1, 2):
            here.create("memories", f"{word} {word.lower()}s {n}", Author="Bo")
    assert here.do("debt create-tasks")["created"]
    here.sync()
    here.sync()
    assert [t["title"] for t in here.do("debt create-tasks")["created"]] == []


def test_a_merge_does_not_take_in_the_facts_of_a_project_that_is_out_of_sight(notion, legacy):
    made = notion.made
    triple = {"Subject": "FlagStore", "Predicate": "uses", "Object": "Redis"}
    theirs = add(notion, "facts", triple | {"Project": [made["gadget"]]})
    legacy.run("migrate")
    notion.ada.unshare(made["gadget"])
    legacy.run("migrate", "--dedup-keys", "--merge", *WIDGET)
    notion.ada.share(made["gadget"])
    found = (notion.cells(theirs).get("Valid Until"), notion.cells(made["f-dup2"]).get("Project"))
    assert found == (None, [made["widget"]])
