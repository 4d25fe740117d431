"""`--move-to` and `--merge-into`, and the runbook that uses them."""

import json
import re
import shlex

import pytest

from lore_notion import InvalidInput
from lore_notion.model.time import DAY_S, utc_date
from tests.reference import ROOT


def test_a_move_takes_along_shares_or_relinks_and_says_which(team, migrate, projects):
    billing, web = [projects["Billing"]], [projects["Web"]]
    other = team.add("projects", "Other")
    own, both, twin = (team.add("topics", n, Project=billing) for n in ("Own", "Both", "Deploy"))
    theirs = team.add("topics", "Deploys", Project=web)
    note = team.add(
        "memories", "Goes", Project=[*billing, other], Tags=["ui"], Topic=[own, both, twin]
    )
    stays = team.add("tasks", "Stays", Project=billing, Topic=[both])
    entity, everyones = team.add("entities", "Cart", Project=billing), team.add("entities", "Redis")
    links = {"SubjectEntity": [entity], "ObjectEntity": [everyones]}
    fact = team.add("facts", "Cart", Project=billing, Source=[note], **links)
    done = migrate(where=["Tags=ui"], moveTo="web", yes=True)
    expected = {
        note: ({*web, other}, "its Topic is relinked"),
        fact: ({*web}, "taken along with its source"),
        own: ({*web}, "taken along with the rows that use it"),
        entity: ({*web}, "taken along with the rows that use it"),
        both: ({*billing, *web}, "shared, as it also belongs with 1 row in Billing"),
        twin: ({*billing}, "replaced by Web's of the same name"),
        stays: ({*billing}, None),
        everyones: (set(), None),
    }
    cells = team.notion.cells
    found = {row: ({*cells(row).get("Project", ())}, done["reasons"].get(row)) for row in expected}
    assert found == expected
    assert {*cells(note)["Topic"]} == {own, both, theirs} and team.notion.in_trash(twin)


def test_a_row_stays_if_sync_would_merge_it_with_one_in_the_other_project(here, migrate, projects):
    here.sync()
    for project in projects.values():
        here.create("memories", "Auth", "Text", Topic_Key="auth", Project=[project])
    here.sync()
    plan = migrate(moveTo="Web")
    assert plan["changes"] == [] and "would become a duplicate" in plan["skipped"][0]["reason"]


def test_a_project_that_only_the_settings_name_is_created_and_undone(team, here, migrate, projects):
    here.configure({"projects": [{"name": "Tax", "path": "tax"}]})
    page = team.add("memories", "VAT", Project=[projects["Billing"]])
    run = migrate(moveTo="Tax", yes=True)["runId"]
    assert team.notion.cells(*team.notion.cells(page)["Project"])["Path"] == "tax"
    assert here.do("memory undo", run=run, yes=True)["changed"] == 2


def test_a_move_that_makes_no_sense_is_refused(team, migrate, projects):
    team.add("projects", "Relic", Status="archived")
    for arguments, said in [
        ({"moveTo": "Billing"}, "already"),
        ({"moveTo": "Wbe"}, "Did you mean Web"),
        ({"moveTo": "Relic"}, "is archived"),
        ({"moveTo": "Web", "allowUnscoped": True}, "--project"),
        ({"moveTo": "Web", "mergeInto": "Web"}, "not both"),
        ({"mergeInto": "Web", "where": ["Tags=db"]}, "use --move-to"),
    ]:
        with pytest.raises(InvalidInput, match=said):
            migrate(**arguments)


def test_a_merged_projects_name_and_path_lead_on_from_any_machine(team, here, migrate, projects):
    billing, web = projects.values()
    team.add("memories", "Rounding", Project=[billing])
    team.add("memories", "Pin", Project=[billing], Pinned=True, Mutability="read-only")
    run = migrate(mergeInto="Web", yes=True)["runId"]
    entries = {"projects": [{"name": "Billing", "path": "."}], "sweeps.projects": ["Billing"]}
    other = team.replica(settings=entries)
    other.sync()
    (other.project / "more.csv").write_text("Title,Project\nImported,Billing\n")
    other.do("import", path=str(other.project / "more.csv"), yes=True)
    other.do("memory save", title="By folder", content="One")
    other.do("memory save", title="By name", content="Two", projectName="billing")
    new = [row for row in other.cache.rows.each("memories") if row.base is None]
    assert [row.members("Project") for row in new] == [[web]] * 3
    assert other.do("query search", query="Pin", projectName="Web")["results"][0]["title"] == "Pin"
    assert other.do("dream run", dryRun=True)["scope"] == "Web"
    with pytest.raises(InvalidInput, match='merged into "Web"'):
        migrate(set=["Author=Bo"])
    late = team.add("memories", "From an older release", Project=[billing])
    assert [change["rowId"] for change in migrate(mergeInto="Web")["changes"]] == [late]
    here.do("memory undo", run=run, yes=True)
    assert here.do("project get", name="Billing")["id"] == billing


def test_the_runbook_reorganises_a_vault_that_a_person_is_editing_and_undoes_it(notion, shell):
    shell.run("init", notion.page)
    shell.run("import", str(ROOT / "fixtures/demo/vault.jsonl"), "--yes")
    shell.run("sync")
    manual = (ROOT / "docs/reorganising.md").read_text(encoding="utf-8").replace("\\\n", "")
    *doing, undoing = re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)

    def follow(*blocks):
        for line in "".join(blocks).splitlines():
            shell.run(*shlex.split(line)[1:])
        return contents()

    def contents():
        rows = {row["id"]: row["fields"] for row in shell.export()}
        return {
            page: {k: sorted(v) if isinstance(v, list) else v for k, v in fields.items()}
            for page, fields in rows.items()
        }

    before, edited = contents(), {}
    named = {fields.get("Name"): page for page, fields in before.items()}

    def edit_just_before_lore_reads(entry):
        page = entry.path.removeprefix("pages/")
        if entry.method == "GET" and "Tags" in before.get(page, ()) and page not in edited:
            edited[page] = {"Synopsis": "By Ada", "Tags": sorted({*before[page]["Tags"], "ios"})}
            notion.ada.edit(page, edited[page])

    notion.before_request = edit_just_before_lore_reads
    after = follow(*doing)
    notion.before_request = None
    (integrations,) = after.keys() - before.keys()
    unpinned = [f for f in after.values() if f.get("Mutability") != "read-only"]
    moved = [f for f in unpinned if named["Webhooks"] in f.get("Topic", ())]
    assert moved and all(integrations in fields["Project"] for fields in moved)
    assert named["Web App"] not in json.dumps(unpinned) and '"db"' not in json.dumps(unpinned)
    assert len(edited) > 20 and all("ios" in after[page]["Tags"] for page in edited)
    undone = follow(undoing)
    assert undone.pop(integrations)["Status"] == "archived"
    assert undone == {page: fields | edited.get(page, {}) for page, fields in before.items()}
    assert shell.json("status")["conflicts"] == 0
    shell.run("check", "--deep")


def test_a_merge_into_a_new_project_leads_on(team, here, migrate, projects):
    here.configure({"projects": [{"name": "Tax", "path": "tax"}]})
    page = team.add("memories", "VAT", Project=[projects["Billing"]])
    migrate(mergeInto="Tax", yes=True)
    other = team.replica()
    team.wait(120)
    other.sync()
    saved = other.do("memory save", title="Late", content="Text", projectName="Billing")
    assert other.row(saved["id"]).members("Project") == team.notion.cells(page)["Project"]


def test_a_merge_in_a_local_vault_leads_on_after_the_upload(notion, shell):
    shell.run("init")
    for name in ("Billing", "Web"):
        shell.run("project", "save", name)
    shell.run("migrate", "-p", "Billing", "--merge-into", "Web", "--yes")
    shell.run("init", notion.page)
    shell.run("sync")
    said = shell.run("migrate", "-p", "Billing", "--set", "Author=Bo", code=None).output
    assert "was merged into" in said


def test_a_topic_that_the_filter_picks_is_shared_with_rows_that_stay(team, migrate, projects):
    billing = [projects["Billing"]]
    topic = team.add("topics", "Refunds", Project=billing)
    team.add("memories", "Old", Project=billing, Topic=[topic])
    team.wait(3 * DAY_S)
    team.add("memories", "New", Project=billing, Topic=[topic])
    migrate(where=[f"createdAt<{utc_date(team.time.now())}"], moveTo="Web", yes=True)
    assert {*team.notion.cells(topic)["Project"]} == {*projects.values()}


def test_undoing_a_move_elsewhere_keeps_a_link_if_the_old_topic_is_gone(
    team, migrate, projects, tmp_path
):
    billing, web = [projects["Billing"]], [projects["Web"]]
    ours, _ = (team.add("topics", "Deploy", Project=home) for home in (billing, web))
    page = team.add("memories", "Row", Project=billing, Topic=[ours])
    migrate(moveTo="Web", yes=True, runFile=str(tmp_path / "run.json"))
    team.ada.delete_forever(ours)
    team.wait(120)
    done = team.replica().do("memory undo", run=str(tmp_path / "run.json"), yes=True)
    cells = team.notion.cells(page)
    assert cells["Project"] == billing and cells.get("Topic"), done


def test_a_merged_project_is_not_merged_into_a_second(team, here, migrate, projects):
    team.add("projects", "Other")
    team.add("memories", "Row", Project=[projects["Billing"]])
    migrate(mergeInto="Web", yes=True)
    with pytest.raises(InvalidInput, match="merged into"):
        migrate(mergeInto="Other", yes=True)


def test_a_redirection_can_be_ended_for_good(team, here, migrate, projects):
    migrate(mergeInto="Web", yes=True)
    here.do("project save", name="Billing", status="active")
    assert here.do("project get", name="Billing")["id"] == projects["Billing"]
    here.do("project save", name="Billing", status="archived")
    assert here.do("project get", name="Billing")["id"] == projects["Billing"]


def test_a_new_description_does_not_end_the_redirection(team, here, migrate, projects):
    migrate(mergeInto="Web", yes=True)
    here.do("project save", name="Billing", description="Invoices and refunds")
    assert here.do("project get", name="Billing")["id"] == projects["Web"]
