"""Migration files after failed attempts, edits, renames and merges."""

import pytest

from lore_notion import InvalidInput, LoreError
from lore_notion.sandbox import Fault
from tests.migrations.test_files import SWAP, put


def tags(team, page):
    return team.notion.cells(page).get("Tags")


def fail_once(team, here, migrate):
    """An attempt that Notion refuses. The operator mends that, and the rows are pushed."""
    team.notion.inject(Fault.error(400, method="PATCH", path="pages/", times=None))
    with pytest.raises(LoreError, match="does not have"):
        migrate(pending=True, yes=True)
    team.notion.clear_faults()
    here.do("sync retry")


def test_a_file_does_not_run_twice_when_another_arrives_before_the_retry(
    team, here, migrate, projects
):
    put(here, "0001-swap", SWAP)
    page = team.add("memories", "Row", Project=[projects["Billing"]], Tags=["api"])
    fail_once(team, here, migrate)
    put(here, "0002-other", "steps: [{set: {Author: Bo}}]")  # git pull
    migrate(pending=True, yes=True)
    assert tags(team, page) == ["db"]


def test_a_file_that_was_mended_after_a_failed_attempt_runs_before_it_is_recorded(
    team, here, migrate, projects
):
    put(here, "0001-author", "steps: [{set: {Author: Wrong}}]")
    page = team.add("memories", "Row", Project=[projects["Billing"]])
    fail_once(team, here, migrate)
    put(here, "0001-author", "steps: [{set: {Author: Right}}]")
    with pytest.raises(InvalidInput, match="was edited after the run") as refusal:
        migrate(pending=True, yes=True)
    here.do("memory undo", run=refusal.value.hint.split()[3], yes=True)
    migrate(pending=True, yes=True)
    assert team.notion.cells(page)["Author"] == "Right"


def test_a_discarded_attempt_does_not_count_as_having_run(team, here, migrate, projects):
    put(here, "0001-author", "steps: [{set: {Author: Bo}}]")
    page = team.add("memories", "Row", Project=[projects["Billing"]])
    team.notion.inject(Fault.error(400, method="PATCH", path="pages/", times=None))
    with pytest.raises(LoreError, match="does not have"):
        migrate(pending=True, yes=True)
    team.notion.clear_faults()
    here.do("sync discard", ids=[page])
    answer = here.ask("migrate", pending=True, yes=True, projectName="Billing")
    assert team.notion.cells(page).get("Author") == "Bo", answer.text


def test_merged_rows_that_would_have_a_file_twice_are_reported(team, here, migrate, projects):
    put(here, "0001-swap", SWAP)
    put(here, "0002-merge", "projects: Billing\nsteps: [{mergeInto: Web}]")
    page = team.add("memories", "Row", Project=[projects["Billing"]], Tags=["api"])
    migrate(pending=True, yes=True)
    assert tags(team, page) == ["db"]
    assert "a second time" in migrate(pending=True, projectName="Web")["warnings"][0]


@pytest.mark.parametrize("scope", [{}, {"allowUnscoped": True}], ids=["project", "vault"])
def test_a_new_file_for_a_merged_project_is_not_recorded_as_applied(
    team, here, migrate, projects, scope
):
    team.add("memories", "Row", Project=[projects["Billing"]])
    migrate(mergeInto="Web", yes=True)
    put(here, "0001-author", "projects: Billing\nsteps: [{set: {Author: Bo}}]")
    with pytest.raises(InvalidInput, match='which was merged into "Web"'):
        migrate(pending=True, yes=True, **scope)


def test_a_file_for_one_project_leaves_a_trashed_projects_rows(team, here, migrate, projects):
    page = team.add("memories", "A &amp; B", Project=[projects["Web"]])
    team.wait(120)
    here.sync()
    team.ada.trash(projects["Web"])
    put(here, "0001-fix", "projects: Billing\nsteps: [{repair: fix-memory-encoding}]")
    assert migrate(pending=True)["changes"] == []
    migrate(pending=True, allowUnscoped=True, yes=True)
    assert team.notion.cells(page)["Title"] == "A &amp; B"


def test_a_renamed_project_that_has_not_had_a_file_is_not_dropped(team, here, migrate, projects):
    put(here, "0001-author", "projects: [Billing, Web]\nsteps: [{set: {Author: Bo}}]")
    team.add("memories", "Row", Project=[projects["Web"]])
    migrate(pending=True, yes=True)
    team.ada.edit(projects["Web"], {"Name": "Web App"})
    assert migrate(pending=True, allowUnscoped=True)["changes"]
    here.update(projects["Web"], Known_As=None)
    assert 'no project "Web"' in migrate(pending=True, allowUnscoped=True)["warnings"][0]


def test_a_step_sees_a_topic_that_the_step_before_renamed(team, here, migrate, projects):
    billing = [projects["Billing"]]
    topic = team.add("topics", "Hooks", Project=billing)
    page = team.add("memories", "Row", Project=billing, Topic=[topic])
    put(here, "0001-rename", "steps: [{where: Name=Hooks, set: {Name: Callbacks}}]")
    put(here, "0002-tag", "steps: [{where: Topic~Callbacks, add: {Tags: api}}]")
    migrate(pending=True, yes=True)
    assert tags(team, page) == ["api"]


def test_a_file_may_name_the_project_that_an_earlier_file_creates(team, here, migrate, projects):
    here.configure({"projects": [{"name": "Tax", "path": "tax"}]})
    page = team.add("memories", "VAT", Project=[projects["Billing"]])
    put(here, "0001-split", "projects: Billing\nsteps: [{moveTo: Tax}]")
    put(here, "0002-tag", "projects: Tax\nsteps: [{add: {Tags: api}}]")
    migrate(pending=True, yes=True)
    assert team.notion.cells(page)["Project"] != [projects["Billing"]]


def test_a_tag_with_an_equals_sign_is_not_taken_for_another(team, here, migrate, projects):
    put(here, "0001-tag", 'steps: [{renameTag: {"env=prod": production}}]')
    with pytest.raises(InvalidInput, match="more than one ="):
        migrate(pending=True)


def test_a_description_that_looks_like_a_secret_does_not_stop_the_record(
    team, here, migrate, projects
):
    put(here, "0001-swap", SWAP.replace("Swap", f"After the leak of ghp_{'a1' * 18}"))
    page = team.add("memories", "Row", Project=[projects["Billing"]], Tags=["api"])
    migrate(pending=True, yes=True)
    assert tags(team, page) == ["db"] and migrate(status=True)["migrations"][0]["appliedAt"]


@pytest.mark.parametrize("text", ["projects:\nsteps:\n- where: Tags=api", "steps:\n- where:"])
def test_an_empty_where_or_projects_does_not_mean_everything(team, here, migrate, projects, text):
    put(here, "0001-author", f"{text}\n  set: {{Author: Bo}}")
    team.add("memories", "Row", Project=[projects["Web"]], Tags=["api"])
    with pytest.raises(InvalidInput):
        migrate(pending=True, allowUnscoped=True)


def test_a_value_that_fits_no_picked_row_stops_the_file(team, here, migrate, projects):
    put(here, "0001-retire", "steps: [{where: collection=memories, set: {Status: archived}}]")
    team.add("memories", "Row", Project=[projects["Billing"]])
    with pytest.raises(InvalidInput):
        migrate(pending=True, yes=True)
