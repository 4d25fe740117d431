"""`lore migrate`, as an operator or a CI job runs it."""

import json
import os
import re
import shlex

import pytest

from lore_notion.migrations import run
from lore_notion.model.errors import SyncError
from lore_notion.sandbox import Fault
from tests.reference import ROOT

ENCODING = ("migrate", "--fix-memory-encoding")


def writes(notion):
    return [entry for entry in notion.log if entry.is_write]


def cells(notion, name):
    return notion.cells(notion.made[name])


def test_the_runbook_takes_the_legacy_vault_to_a_clean_scan(notion, legacy):
    manual = (ROOT / "docs/migrations.md").read_text(encoding="utf-8")
    assert all(
        legacy.run("sync")
        and list(legacy.json("debt", "scan")["summary"]["byCategory"].values())[:8]
    )
    *steps, last = re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)
    for line in "".join(steps).replace("\\\n", "").splitlines():
        legacy.run(*shlex.split(line)[1:])
    for _ in range(2):  # a fix can uncover the next thing
        for item in legacy.json("debt", "scan")["items"]:
            legacy.run(*shlex.split(item["command"])[1:])
    for line in last.splitlines():
        legacy.run(*shlex.split(line)[1:])
    left = legacy.json("migrate", "--allow-unscoped")["migrations"]
    # The command for a log-shaped synopsis clears it.
    assert {each["name"]: each["rows"] for each in left if each["rows"]} == {"backfill-synopses": 1}


def test_what_each_repair_writes(notion, legacy):
    legacy.run("vault", "ensure-entities")
    assert "SubjectEntity" in notion.columns(notion.made["facts"])
    flags = """--fix-topic-encoding --merge-duplicate-topics --upgrade-decision-tags --tags
        --dedup-keys --merge --backfill-fact-sources --fix-fact-encoding --fix-memory-encoding
        --normalize-agents --build-entities --merge-similar-topics --backfill-synopses
        --backfill-autosave-learning-source
        --build-fact-confidence-scores --backfill-fact-observed-at --report-orphan-rate"""
    done = legacy.json("migrate", *flags.split(), "--allow-unscoped", "--yes")
    legacy.run("vault", "migrate-agent-diary", "--allow-unscoped", "--apply")
    made = notion.made
    expected = {
        "rd": {"Name": "R&D"},
        "deploys": {"Description": "How releases go out."},
        "m-dec": {"Kind": "decision", "Tags": ["backend"], "Topic": [made["deploys"]]},
        "m-tags": {
            "Tags": ["Bug"],
            "Keywords": "fork PR-482 WID-17 pool.py ConnectionPool deadbeef01",
        },
        "m-enc": {"Title": "Search & replace in templates", "Agent": "Claude Code"},
        "m-enc-g": {
            "Agent": "Claude Code",
            "Synopsis": "Terms & conditions live in the legal repository.",
        },
        "m-enc-u": {"Agent": "Claude", "Tags": ["Onboarding", "someday"]},
        "m-auto": {"Source": "autosave_learning"},
        "m-auto-g": {"Topic": [made["helm"], made["alerts"]]},
        "m-diary": {"Status": "rejected"},
        "m-diary-note": {"Source": "conversation"},
        "f-orphan": {"Source": [made["m-tags"]], "Confidence Score": round(0.6 * 0.99**40, 4)},
        "f-lost": {"Source": None},
        "f-dup2": {"Valid Until": None, "SubjectKey": "flagstore"},
        "f-enc": {"Subject": "R&D", "Object": "Café team"},
    }
    for name, wanted in expected.items():
        assert {key: cells(notion, name).get(key) for key in wanted} == wanted, name
    url = "https://example.org/?a=1&copy=2"
    body = f"Search & replace breaks on [{url}]({url}) and on `&amp;` in code."
    assert notion.body(made["m-enc"]) == body
    assert cells(notion, "f-dup1")["Valid Until"] and notion.in_trash(made["deploys2"])
    assert cells(notion, "f-ended")["Invalidated At"] == cells(notion, "f-ended")["Valid Until"]
    assert notion.cells(cells(notion, "f-enc")["SubjectEntity"][0])["Name"] == "R&D"
    assert "rename the option" in json.dumps(done["skipped"])
    assert set(done["orphanRate"]) == {"pre-pass", "post-pass"}
    legacy.run("sync")
    legacy.run("check", "--deep")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--tags", "`lore migrate --tags --project NAME`.*`lore migrate --tags --allow-unscoped`"),
        ("--tags --yes -p Widgit", "Did you mean Widget"),
        ("--tags --yes -p Relic", "--include-archived"),
        ("--tags -p Widget --allow-unscoped", "not both"),
        ("--tags --allow-unscoped --include-archived", "needs --project"),
        ("--merge --allow-unscoped", "needs --dedup-keys"),
        ("--report-orphan-rate", "needs --build-entities"),
        ("--yes", "need a migration"),
        ("--build-entities -p Widget --yes", "ensure-entities"),
        ("--tags -p Widget --yes --run-file nowhere/run.json", "Cannot write"),
        ("--backfill-synopses -p Widget --synopsis-backend model", "No language model"),
    ],
)
def test_a_refusal_comes_before_any_write(notion, legacy, words, said):
    with (legacy.project / ".lore.yaml").open("a") as config:
        config.write("projects: [{name: Widget, path: .}]\n")
    assert re.search(said, legacy.run("migrate", *words.split(), code=1).stderr)
    assert writes(notion) == []


def test_an_ambiguous_or_inaccessible_project_stops_it(notion, legacy):
    legacy.run("sync")
    notion.ada.add_row(notion.made["projects"], {"Name": "widget"})
    notion.ada.unshare(notion.made["gadget"])
    assert "2 projects" in legacy.run(*ENCODING, "-p", "Widget", code=1).stderr
    assert "no project" in legacy.run(*ENCODING, "-p", "Gadget", code=1).stderr


@pytest.mark.parametrize("fault", [Fault.error(429, times=None), Fault.error(503, times=None)])
def test_a_failed_lookup_is_retryable_and_never_suggests_the_whole_vault(team, here, fault):
    team.notion.inject(fault)
    with pytest.raises(SyncError) as refusal:
        run.refresh(here.vault, lambda: None)
    assert "retryable" in str(refusal.value) and "unscoped" not in str(refusal.value)


def test_a_stale_mirror_is_not_planned_from(legacy):
    legacy.run("sync")
    assert legacy.run(*ENCODING, "-p", "Widget", env={"LORE_OFFLINE": "1"}, code=1).stdout == ""


def test_tags_are_lower_cased_where_no_option_stands_in_the_way(shell):
    shell.run("init")
    line = {"collection": "memories", "fields": {"Title": "Old", "Tags": ["Bug", "PR-4"]}}
    shell.run("import", "-", "--yes", input=json.dumps(line))
    shell.run("migrate", "--tags", "--allow-unscoped", "--yes")
    assert [row["fields"]["Tags"] for row in shell.export() if "Tags" in row["fields"]] == [["bug"]]


def test_a_plan_writes_nothing_not_even_columns_and_reads_only_the_bodies_in_scope(notion, legacy):
    plan = legacy.json(*ENCODING, "-p", "Widget", "--yes", "--dry-run")
    assert (plan["counts"], plan["requests"]) == ({"project": 2, "unscoped": 1, "shared": 1}, 9)
    assert (plan["alsoIn"], bool(plan["schema"]["columns"])) == (
        {notion.made["m-both"]: ["Gadget"]},
        True,
    )
    read = {entry.path.split("/")[1] for entry in notion.log if entry.path.endswith("markdown")}
    assert notion.made["m-enc"] in read and notion.made["m-enc-g"] not in read
    legacy.run("memory", "save", "Pending", "--content", "Text", env={"LORE_OFFLINE": "1"})
    shown = legacy.run(*ENCODING, "-p", "Widget").stdout
    assert all(
        s in shown
        for s in ("also in Gadget", "1 unscoped", "9 requests", "+ Search & replace breaks")
    )
    listed = {
        each["name"]: each
        for each in legacy.json("migrate", "-p", "Relic", "--include-archived")["migrations"]
    }
    assert listed["fix-fact-encoding"]["rows"] == 1
    assert listed["tags"]["command"] == "lore migrate --tags --project Relic --include-archived"
    assert writes(notion) == []


def test_the_survey_gives_one_command_for_all_that_is_due(legacy):
    legacy.run("vault", "ensure-entities")
    said = legacy.run("migrate", "-p", "Widget").stdout
    command = said.partition("As one run: lore ")[2].partition("\n")[0]
    assert legacy.json(*shlex.split(command), "--yes")["changed"]
    left = legacy.json("migrate", "-p", "Widget")["migrations"]
    assert [each["name"] for each in left if each["rows"] and each["name"] in command] == []


def test_bare_migrate_only_adds_columns_and_options(notion, legacy):
    memories, before = notion.made["memories"], cells(notion, "m-tags")
    old = notion.columns(memories)
    assert "Would add" in legacy.run("migrate", "--dry-run").stdout and not writes(notion)
    legacy.run("migrate")
    assert old.items() <= notion.columns(memories).items()
    assert {"Lore ID", "Seen Count", "Supersedes", "Scope Kind"} <= notion.columns(memories).keys()
    assert cells(notion, "m-tags") == before
    notion.log.clear()
    assert "lacks nothing" in legacy.run("migrate").stdout and not writes(notion)


def test_an_edit_between_plan_and_push_is_kept(notion, legacy):
    legacy.run("migrate")
    page = notion.made["m-both"]

    def edit(entry):
        if (entry.method, entry.path) == ("GET", f"pages/{page}"):
            notion.before_request = None
            notion.ada.edit(page, {"Title": "Theirs"})

    notion.before_request = edit
    assert "edited meanwhile" in legacy.run(*ENCODING, "-p", "Widget", "--yes").stdout
    assert (notion.cells(page)["Title"], legacy.json("status")["conflicts"]) == ("Theirs", 0)


def test_a_topic_that_other_projects_use_is_not_merged_away(notion, legacy):
    notion.ada.edit(notion.made["m-nobody"], {"Topic": [notion.made["deploys2"]]})
    plan = legacy.json("migrate", "--merge-duplicate-topics", "-p", "Widget")
    assert (plan["changes"], "1 row of other projects" in plan["skipped"][0]["reason"]) == (
        [],
        True,
    )


def test_it_exits_1_until_notion_has_everything(notion, legacy):
    legacy.run("migrate")
    notion.inject(Fault.error(400, method="PATCH", path=notion.made["m-both"], times=None))
    assert "does not have 1 row" in legacy.run(*ENCODING, "-p", "Widget", "--yes", code=1).stderr
    legacy.run(*ENCODING, "-p", "Widget", "--yes", code=1)
    notion.clear_faults()
    legacy.run("sync", "retry")
    legacy.run(*ENCODING, "-p", "Widget", "--yes")


def test_any_machine_can_undo_a_run_from_its_file(notion, legacy, make_shell, tmp_path):
    legacy.run("vault", "ensure-entities")
    legacy.run("migrate")
    names = ("m-enc", "m-dec", "f-enc", "deploys2")
    before = [(cells(notion, name), notion.body(notion.made[name])) for name in names]
    path = str(tmp_path / "run.json")
    flags = (
        *ENCODING,
        "--merge-duplicate-topics",
        "--build-entities",
        "-p",
        "Widget",
        "--yes",
        "--run-file",
        path,
    )
    for _ in range(2):  # a second run has nothing to do, and must not overwrite the file
        legacy.run(*flags)
    notion.ada.edit(notion.made["m-both"], {"Title": "Edited since"})
    other = make_shell()
    (other.project / ".lore.yaml").write_text(f"vault:\n  pageId: {notion.page}\n")
    assert "Title changed since" in other.run("undo", path, "--yes").stdout
    assert [(cells(notion, name), notion.body(notion.made[name])) for name in names] == before
    assert notion.rows(notion.databases(notion.page)["Entities"]) == []
    assert not notion.in_trash(notion.made["deploys2"])
    (tmp_path / "run.json").write_text(json.dumps({"format": 1}))
    assert "not a saved run" in other.run("undo", "--run-file", path, code=1).stderr


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("merges:\n- canonical: Kubernetes\n  aliases: [K8S, Helm charts]", None),
        (
            "merges:\n- {canonical: A, aliases: [x]}\n- {canonical: B, aliases: [X]}",
            'lists "X" twice',
        ),
        ("merges: 3", "does not list merges"),
        ("merges: [", "not YAML"),
    ],
)
def test_a_file_of_topic_merges(notion, legacy, text, said):
    (legacy.project / "m.yaml").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    result = legacy.run(
        "migrate", "--merge-topics", "m.yaml", "--allow-unscoped", "--apply", code=bool(said)
    )
    if said:
        assert said in result.stderr
    else:
        (topic,) = cells(notion, "m-auto")["Topic"]
        assert (notion.cells(topic)["Name"], len(notion.cells(topic)["Project"])) == (
            "Kubernetes",
            2,
        )


@pytest.mark.skipif(os.name == "nt", reason="it sends POSIX signals")
def test_a_migration_killed_halfway_finishes_on_the_next_run_and_writes_no_row_twice(
    notion, legacy
):
    legacy.run("migrate")
    pages = [notion.ada.add_row(notion.made["facts"], {"Subject": f"Fact {n}"}) for n in range(150)]
    command = ("migrate", "--dedup-keys", "--allow-unscoped", "--yes")
    real_clock, offset = notion._clock, [0]
    notion._clock = lambda: real_clock() + offset[0]

    def kill(entry):
        if entry.is_write and len(writes(notion)) == 75:
            process.kill()

    notion.log.clear()
    notion.after_request = kill
    process = legacy.spawn(*command)
    process.communicate()
    notion.after_request, offset[0] = None, 300  # past the wait for a write that never left
    assert sum("DedupKey" in notion.cells(page) for page in pages) < 100
    legacy.run(*command)
    written = [entry.path for entry in writes(notion)]
    assert len(written) == len(set(written))
    assert all("DedupKey" in notion.cells(page) for page in pages)


def test_a_blank_run_file_stops_a_migration(shell):
    shell.run("init")
    asked = ("migrate", "--fix-memory-encoding", "--allow-unscoped", "--yes")
    assert "Cannot write" in shell.run(*asked, "--run-file", "", code=1).stderr
