"""Shared snapshots and backups."""

import pytest

from lore_notion.admin import snapshots
from lore_notion.admin.check import check_vault


def test_a_seeded_machine_reads_only_what_changed_and_keeps_only_what_it_can_list(
    team, here, tmp_path
):
    pages = [team.add("memories", f"Row {n}", f"Body {n}") for n in range(6)]
    team.wait(300)
    here.sync()
    here.do("memory save", title="Private", content="Never shared", scope="host")
    here.update(pages[3], body="Never pushed")
    assert snapshots.share(here.vault, seed := tmp_path / "seed.db") == 6
    assert b"Never" not in seed.read_bytes() and here.token.encode() not in seed.read_bytes()
    team.ada.edit(pages[0], body="Changed")
    team.ada.move(pages[1], team.ada.create_page("Elsewhere"))
    team.wait(300)
    team.notion.log.clear()
    new = team.replica()
    assert snapshots.seed_from(new.vault, seed, lambda: None) == 4
    read = [entry.path.split("/")[-2] for entry in team.notion.log if "markdown" in entry.path]
    assert read == [pages[0]] and new.row(pages[1]) is None
    assert check_vault(new.vault, deep=True, repair=False, progress=lambda rows: None)[0] == []


def test_a_backup_made_beside_the_daemon_brings_private_rows_back(served):
    served.run("memory", "save", "Private", "--content", "Text", "--scope", "host")
    served.run("snapshot", "create", "backup.db", "--full")
    assert "exists" in served.run("snapshot", "create", "backup.db", code=1).stderr
    assert "lore daemon stop" in served.run("snapshot", "restore", "backup.db", code=1).stderr
    served.run("daemon", "stop")
    served.run("memory", "save", "Later", "--content", "Text")
    assert "--force" in served.run("snapshot", "restore", "backup.db", code=1).stderr
    (served.vault_folder / "cache.db").write_bytes(b"damaged" * 999)
    served.run("snapshot", "restore", "backup.db")
    assert sorted(line["fields"]["Title"] for line in served.export()) == ["Later", "Private"]


@pytest.mark.parametrize("kind", ["--shared", "--full"])
def test_a_wrong_file_is_refused_and_changes_nothing(notion, shell, make_shell, kind):
    shell.run("init", notion.page)
    shell.run("memory", "save", "Kept", "--content", "Text")
    shell.run("snapshot", "create", kind, str(whole := shell.project / "whole.db"))
    other = make_shell()
    other.run("init", notion.ada.create_page("Another"))
    assert "vault" in other.run("snapshot", "restore", str(whole), code=1).stderr
    for content, said in ((whole.read_bytes()[:5_000], "damaged"), (b"Title\n", "not a snapshot")):
        (shell.project / "bad.db").write_bytes(content)
        assert said in shell.run("snapshot", "restore", "bad.db", code=1).stderr
    assert (len(shell.export()), other.export()) == (1, [])
