"""Refused writes, purges, restored backups and repeated imports, in awkward states."""

from lore_notion.admin import snapshots
from lore_notion.importer.plan import plan_import
from lore_notion.importer.sources import Choices, read_tree
from lore_notion.runtime.connect import connect
from lore_notion.sandbox import Fault
from lore_notion.store.erase import purge
from lore_notion.store.plans import apply_plan
from lore_notion.sync import upgrade
from lore_notion.vault.projects import require_project


def lock(team, *pages):
    for page in pages:
        refusal = Fault.error(403, "restricted_resource", method="PATCH", path=page, times=None)
        team.notion.inject(refusal)


def restore(replica, path):
    settings = replica.vault.settings
    replica.close()
    snapshots.restore_backup(settings, path, force=True)
    replica.crash()


def notes(folder, text):
    folder.mkdir()
    (folder / "setup.md").write_text(text)
    return folder


def bring_in(replica, folder, project=None):
    named = project and require_project(replica.cache, project, [])
    lines = read_tree(folder, Choices(None, None)).lines
    plan = plan_import(replica.store, lines, folder.name, named, allow_secrets=False)
    apply_plan(replica.store, plan, "test")
    replica.sync()
    return [(step.title, step.after) for step in plan.steps]


def test_a_purge_leaves_no_text_behind_the_sub_pages_that_fill_a_truncated_body(team, here):
    page = team.old_memory("Index")
    for name in ("One", "Two"):
        team.ada.create_page(name, page)
    team.ada.append(page, "hunter2")
    team.notion.behaviour.markdown_block_cap = 2
    here.sync()
    purge(here.store, page, here.vault.cause("test"))
    report = here.sync()
    assert "hunter2" not in team.notion.body(page) or not report.ok or report.warnings


def test_a_purge_empties_a_truncated_page_whose_lines_repeat(team, here):
    page = team.old_memory("hunter2", "hunter2\nretry\n" * 3)
    team.notion.behaviour.markdown_block_cap = 2
    here.sync()
    here.purge(page)
    assert "hunter2" not in team.notion.body(page) + team.notion.cells(page)["Title"]


def test_a_purge_removes_an_upload_beside_an_unshared_sub_page(team, here):
    page = team.old_memory("Leak", "Text")
    team.ada.append_raw_block(page, "![hunter2](https://files.example/a.png?X-Amz-Signature=1)")
    team.ada.unshare(team.ada.create_page("Private", page))
    here.sync()
    assert "hunter2" in here.row(page).body
    here.purge(page)
    assert "hunter2" not in team.notion.body(page)


def test_a_locked_page_is_parked_without_a_daemon(team, here):
    locked, other = team.old_memory("Locked"), team.old_memory("Other")
    here.sync()
    lock(team, locked)
    here.update(locked, Synopsis="New")
    for number in range(3):
        here.update(other, Synopsis=f"Edit {number}")
        report = here.sync()
        assert team.notion.cells(other)["Synopsis"] == f"Edit {number}"
    assert (report.parked, report.errors) == (1, [])


def test_a_write_that_the_firewall_refuses_is_parked_without_a_daemon(team, here):
    page = team.old_memory("Blocked")
    here.sync()
    team.notion.inject(Fault.error(403, html=True, method="PATCH", path=page, times=None))
    here.update(page, Synopsis="New")
    assert [here.sync().parked for _ in range(5)][-1] == 1


def test_the_write_warning_clears_once_the_refused_edit_is_taken_back(team, here):
    locked = team.old_memory("Locked")
    here.sync()
    lock(team, locked)
    here.update(locked, Synopsis="New")
    here.run_for(60)
    here.update(locked, Synopsis=None)
    here.create("memories", "Goes through")
    here.run_for(1800)
    assert (here.pending, here.notices()) == (0, "")


def test_three_locked_pages_do_not_hold_up_a_later_edit(team, here):
    *locked, other = (team.old_memory(f"Row {number}") for number in range(4))
    here.sync()
    lock(team, *locked)
    for page in locked:
        here.update(page, Synopsis="New")
    here.run_for(30)
    here.update(other, Synopsis="New")
    start = team.time.now()
    here.run_for(3000, until=lambda: team.notion.cells(other).get("Synopsis"))
    assert team.time.now() - start < 120


def test_the_block_limit_parks_nothing_when_a_smaller_write_fits(team, here):
    team.notion.behaviour.block_limit = team.notion.blocks_used + 3
    here.create("memories", "Long", "\n".join(f"Line {n}" for n in range(10)))
    here.run_for(30)
    here.create("memories", "Short")
    here.run_for(120)
    assert here.cache.outbox.parked() == []


def test_a_cell_edit_on_a_restored_row_does_not_send_the_backups_old_work(team, here, tmp_path):
    page = team.old_memory("Runbook", "One")
    here.sync()
    here.append(page, "Wrong advice")
    snapshots.back_up(here.vault, backup := tmp_path / "backup.db")
    here.sync()
    team.ada.edit(page, body="One")
    team.wait(3 * 86400)
    restore(here, backup)
    assert here.sync().parked == 1
    here.update(page, Last_Referenced_At="2026-09-04")
    here.sync()
    assert team.notion.body(page) == "One"


def test_a_backup_caught_during_a_write_settles_and_follows_notion(team, here, tmp_path):
    page = team.old_memory("Runbook")
    here.sync()
    here.update(page, Synopsis="Ours")
    made = []

    def back_up(*_):
        if here.cache.outbox.sends() and not made:
            made.append(snapshots.back_up(here.vault, tmp_path / "backup.db"))

    here.sync(tick=back_up)
    assert made and team.notion.cells(page)["Synopsis"] == "Ours"
    team.wait(600)
    team.ada.edit(page, {"Title": "Renamed"})
    restore(here, tmp_path / "backup.db")
    here.sync()
    report = here.sync(full=True)
    assert (here.row(page).title, report.parked, report.unclear) == ("Renamed", 0, 0)


def test_another_folders_note_of_the_same_name_is_imported(team, here, tmp_path):
    team.add("projects", "Web")
    here.sync()
    bring_in(here, notes(tmp_path / "general", "# Setup\nAsk IT for a laptop."))
    bring_in(here, notes(tmp_path / "web", "# Setup\nRun npm install."), "Web")
    found = {row.body: bool(row.members("Project")) for row in here.cache.rows.each("memories")}
    assert found == {"Ask IT for a laptop.": False, "Run npm install.": True}


def placed_note(team, here, tmp_path):
    web = team.add("projects", "Web")
    here.sync()
    bring_in(here, folder := notes(tmp_path / "notes", "# Setup\nRun it."))
    bring_in(here, folder, "Web")
    (row,) = here.cache.rows.each("memories")
    assert row.members("Project") == [web]
    return folder, row.id, web


def test_a_repeated_import_does_not_copy_a_note_that_joined_a_second_project(team, here, tmp_path):
    folder, page, web = placed_note(team, here, tmp_path)
    team.ada.edit(page, {"Project": [web, team.add("projects", "Api")]})
    here.sync()
    assert bring_in(here, folder, "Web") == []


def test_a_repeated_import_leaves_a_trashed_note_in_the_trash(team, here, tmp_path):
    folder, page, _ = placed_note(team, here, tmp_path)
    team.ada.trash(page)
    here.sync(full=True)
    assert not here.row(page).live
    assert bring_in(here, folder, "Web") == []


def test_two_upgrades_planned_together_add_a_link_column_once(team, here):
    team.ada.delete_column(team.db("memories"), "Topic")
    here.sync()
    binding = here.cache.state.binding()
    plan = upgrade.plan_upgrade(binding, {}, vocabulary={}, entities_only=False)
    for replica in (here, team.replica()):
        runner = connect(replica.vault.settings, clock=replica.clock, transport=replica.transport)
        runner.run(upgrade.apply(team.page, binding, plan, {}))
    assert [n for n in team.notion.columns(team.db("memories")) if "(Lore)" in n] == []


def test_a_long_retry_after_binds_the_next_command(team, here):
    team.notion.inject(Fault.error(429, "rate_limited", retry_after=900, duration_s=900))
    here.deliver(here.create("memories", "One"))
    team.notion.log.clear()
    here.deliver(here.create("memories", "Two"))
    assert len(team.notion.log) == 0
