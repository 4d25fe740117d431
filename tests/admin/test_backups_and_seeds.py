"""Backups, seeds and other vaults, in the states that a team gets them into."""

from contextlib import suppress

import pytest

from lore_notion.admin import snapshots
from lore_notion.migrations import run as migration_run
from lore_notion.model.binding import Binding
from lore_notion.model.errors import LoreError
from lore_notion.model.registry import Layout
from lore_notion.runtime.connect import connect
from lore_notion.runtime.linked_vaults import sync_linked_vaults
from lore_notion.sandbox import Fault
from lore_notion.settings.edit import update_config
from lore_notion.settings.paths import linked_vault_folder
from lore_notion.store.erase import purge
from lore_notion.store.parked import parked_rows
from lore_notion.sync import setup
from lore_notion.sync.discovery import discover


def back_up(replica):
    snapshots.back_up(replica.vault, path := replica.team.folder / "backup.db")
    return path


def restore(replica, path):
    """`lore snapshot restore` some minutes later, and then `lore sync`."""
    replica.team.wait(600)
    settings = replica.vault.settings
    replica.close()
    snapshots.restore_backup(settings, path, force=True)
    replica.crash()
    migration_run.refresh(replica.vault, lambda: None)
    replica.sync()


def synced(team, here, body="First.", **cells):
    page = team.add("memories", "Retries", body, **cells)
    team.wait(120)
    here.sync()
    return page


@pytest.fixture
def company(team, here):
    """Another vault's page, which `here` promotes to."""
    page = team.ada.create_page("Company vault")
    runner = connect(here.vault.settings, clock=here.clock, transport=here.transport)
    found = runner.run(discover(page, Binding(), {}, thorough=True))
    additions = setup.plan_additions(found, Layout("split"), {})
    runner.run(setup.add(page, found.binding, additions, {}))
    here.configure({"promotionTargets": [{"name": "Company", "pageId": page}]})
    return page


def memories_in(team, vault):
    return team.notion.rows(team.notion.databases(vault)["Memories"])


def promote(replica, page, **more):
    return replica.ask("memory promote", memoryId=page, targetName="Company", **more)


def promote_refused(team, replica, page, status):
    code = {400: "validation_error", 403: "restricted_resource"}[status]
    team.notion.inject(Fault.error(status, code, writes=True, times=None))
    assert promote(replica, page).data["url"] is None
    team.notion.clear_faults()


def test_a_restored_backup_does_not_redo_an_edit_that_was_taken_back(team, here):
    page = synced(team, here, Synopsis="Three tries")
    here.update(page, Synopsis="Five tries")
    path = back_up(here)
    here.sync()
    team.wait(120)
    team.ada.edit(page, {"Synopsis": "Three tries"})
    restore(here, path)
    assert team.notion.cells(page)["Synopsis"] == "Three tries"


def test_a_restored_backup_does_not_trash_a_row_that_was_taken_out_of_the_trash(team, here):
    page = synced(team, here)
    here.do("memory archive", memoryId=page)
    path = back_up(here)
    here.sync()
    team.wait(120)
    team.ada.restore(page)
    team.ada.edit(page, body="First.\nA week of new work.")
    restore(here, path)
    assert not team.notion.in_trash(page)


def test_a_restored_backup_does_not_append_again_what_was_since_reworded(team, here):
    page = synced(team, here)
    here.append(page, "We retry five times.")
    path = back_up(here)
    here.sync()
    team.wait(120)
    team.ada.edit(page, body="First.\nWe retry six times.")
    restore(here, path)
    assert "five" not in team.notion.body(page)


def test_a_restored_backup_does_not_make_again_a_row_that_was_since_trashed(team, here):
    made = here.create("memories", "A mistake", "Wrong.")
    path = back_up(here)
    here.sync()
    team.ada.trash(here.row(made).id)
    restore(here, path)
    assert memories_in(team, team.page) == []


def test_a_restored_backup_does_not_refill_a_cell_that_was_since_emptied(team, here):
    made = here.create("memories", "Retries", Synopsis="Wrong")
    path = back_up(here)
    here.sync()
    team.wait(120)
    team.ada.edit(page := here.row(made).id, {"Synopsis": ""})
    restore(here, path)
    assert not team.notion.cells(page).get("Synopsis")


def test_a_restored_backup_does_not_count_a_sighting_twice(team, here):
    page = synced(team, here, Seen_Count=1)
    here.update(page, Seen_Count=2)
    path = back_up(here)
    here.sync()
    restore(here, path)
    assert team.notion.cells(page)["Seen Count"] == 2


def test_a_restored_backup_does_not_double_a_row_where_there_is_no_lore_id(team, here):
    team.ada.delete_column(team.db("memories"), "Lore ID")
    here.sync()
    here.create("memories", "Retries", "Five times.")
    path = back_up(here)
    here.sync()
    restore(here, path)
    assert len(memories_in(team, team.page)) == 1


def test_a_create_in_flight_lands_once_when_its_backup_is_on_a_second_machine(team, here):
    made = here.create("memories", "Retries", "Five times.")
    team.notion.inject(Fault.timeout(writes=True, times=None))
    here.deliver(made)
    team.notion.clear_faults()
    assert here.cache.outbox.sends()
    restore(team.replica("laptop"), back_up(here))
    here.sync()
    assert len(memories_in(team, team.page)) == 1


def test_a_seed_that_lacks_its_last_bytes_gives_no_wrong_text(team, here):
    page = synced(team, here, "\n".join(f"Paragraph {n} of the runbook." for n in range(600)))
    snapshots.share(here.vault, path := team.folder / "seed.db")
    path.write_bytes(path.read_bytes()[:-2000])
    new = team.replica("new")
    with suppress(LoreError):
        snapshots.seed_from(new.vault, path, lambda: None)
    new.sync()
    assert new.row(page).body[-40:] == here.row(page).body[-40:]


def test_a_snapshot_is_not_written_over_the_cache(shell, notion):
    shell.run("init", notion.page)
    shell.run("snapshot", "create", str(shell.vault_folder / "cache.db"), "--force", code=1)
    shell.run("check")


def test_the_cache_that_a_restore_set_aside_can_be_put_back(shell, tmp_path):
    shell.run("init")
    shell.run("snapshot", "create", path := str(tmp_path / "backup.db"))
    shell.run("memory", "save", "Later", "--content", "Text")
    kept = shell.json("snapshot", "restore", path, "--force")["replaced"]
    shell.run("snapshot", "restore", kept, "--force")
    assert len(shell.export()) == 1


def test_a_backups_work_that_never_left_is_parked_and_can_be_sent(team, here):
    made = here.create("memories", "Retries", "Five times.")
    restore(here, back_up(here))
    ((row, reason),) = parked_rows(here.store)
    with here.cache.transaction():
        here.store.park(row, None)
    here.sync()
    assert "backup" in reason and team.notion.body(here.row(made).id) == "Five times."


def test_forget_refuses_while_a_promotion_is_pending(shell, make_shell, notion):
    make_shell().run("init", company := notion.ada.create_page("Company vault"))
    shell.run("init", notion.page)
    targets = [{"name": "Company", "pageId": company}]
    update_config(shell.project / ".lore.yaml", {"promotionTargets": targets})
    page = notion.ada.add_row(notion.databases(notion.page)["Memories"], {"Title": "Retries"}, "5.")
    shell.run("sync")
    notion.inject(Fault.error(403, "restricted_resource", writes=True, times=None))
    assert "saved on this machine" in shell.run("promote", page, "--to", "Company").output
    shell.run("forget", code=1)


def test_a_purged_memory_is_not_promoted_afterwards(team, here, company):
    page = synced(team, here, "The password is swordfish.")
    promote_refused(team, here, page, 403)
    purge(here.store, page, here.vault.cause("lore purge"))
    here.sync()
    sync_linked_vaults(here.vault)
    assert not any("swordfish" in team.notion.body(p) for p in memories_in(team, company))


def test_a_promotion_that_notion_refused_can_be_made_later(team, here, company):
    page = synced(team, here)
    promote_refused(team, here, page, 400)
    team.wait(3600)
    promote(here, page)
    sync_linked_vaults(here.vault)
    assert len(memories_in(team, company)) == 1


def test_a_dry_run_of_a_promotion_writes_nothing(team, here, company):
    page = synced(team, here)
    promote_refused(team, here, page, 403)
    promote(here, page, dryRun=True)
    assert memories_in(team, company) == []


def test_two_machines_promote_once_to_a_vault_without_lores_columns(team, here, company):
    for column in ("Lore ID", "Promotion Source Key"):
        team.ada.delete_column(team.notion.databases(company)["Memories"], column)
    page = synced(team, here)
    there = team.replica(settings={"promotionTargets": [{"name": "Company", "pageId": company}]})
    for machine in (here, there):
        team.wait(120)
        machine.sync()
        with suppress(LoreError):
            promote(machine, page)
    assert len(memories_in(team, company)) <= 1


def test_an_expired_memory_is_not_promoted_for_ever(team, here, company):
    page = synced(team, here, Expires_At="2020-01-01")
    with suppress(LoreError):
        promote(here, page)
    assert all(team.notion.cells(p).get("Expires At") for p in memories_in(team, company))


def test_an_upstream_vault_that_is_no_longer_shared_leaves_the_wake_up(team, here, company):
    here.configure({"upstreamVaults": [{"name": "Company", "pageId": company}]})
    team.ada.add_row(team.notion.databases(company)["Memories"], {"Title": "Merger plans"}, "Hush.")
    team.wait(120)
    sync_linked_vaults(here.vault)
    team.ada.unshare(company)
    team.wait(30 * 86400)
    assert sync_linked_vaults(here.vault)
    assert "Merger plans" not in str(here.ask("context wake-up"))


def test_a_damaged_mirror_of_an_upstream_vault_does_not_fail_the_sync(team, here, company):
    here.configure({"upstreamVaults": [{"name": "Company", "pageId": company}]})
    sync_linked_vaults(here.vault)
    (linked_vault_folder(here.vault.folder, company) / "cache.db").write_bytes(b"junk" * 2000)
    assert "Delete" in sync_linked_vaults(here.vault)[0]
