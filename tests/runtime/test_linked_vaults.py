"""Upstream vaults, promotion, and profiles."""

import pytest

from tests.hosts.test_install import write
from tests.support.rich_page import UPLOAD
from tests.sync.test_cells import RANGE, URL, text


@pytest.fixture
def company(notion, shell, make_shell):
    """Another vault, which `shell` inherits from and promotes to."""
    other, page = make_shell(), notion.ada.create_page("Company")
    other.run("init", page)
    other.memories = notion.databases(page)["Memories"]
    settings = f"upstreamVaults: [{{name: Company, pageId: {page}}}]\n"
    settings += f"promotionTargets: [{{name: Company, pageId: {page}, requireReview: true}}]\n"
    write(shell.project, {".lore.yaml": settings})
    shell.run("init", notion.page)
    other.page = page
    return other


def test_an_upstream_vault_is_only_read_and_shows_in_wake_up(notion, shell, company):
    notion.ada.add_row(company.memories, {"Title": "Use UTC"}, "Everywhere.")
    notion.ada.add_row(company.memories, {"Title": "An idea", "Status": "proposed"})
    notion.log.clear()
    shell.run("sync")
    said = shell.run("wake-up").stdout
    assert "Inherited from Company" in said and "Use UTC" in said and "An idea" not in said
    assert shell.export() == [] and not any(entry.is_write for entry in notion.log)
    notion.ada.unshare(company.page)
    shell.run("sync", code=None)
    assert '"Company" could not be synced' in shell.run("status", code=None).output


def test_a_memory_is_promoted_once_from_any_machine(notion, shell, company, make_shell):
    row = shell.json("memory", "save", "Use UTC", "--content", "Everywhere.")["id"]
    command = ("promote", row, "--to", "company")
    assert shell.json(*command, "--dry-run")["outcome"] == "would-create"
    assert notion.rows(company.memories) == []
    copy = shell.json(*command, "--reason", "General")["id"]
    assert notion.cells(copy)["Status"] == "proposed"
    assert all(word in notion.body(copy) for word in ("Promoted from", "General", "Everywhere."))
    second = make_shell()
    write(second.project, {".lore.yaml": (shell.project / ".lore.yaml").read_text()})
    second.run("sync")
    assert [m.json(*command)["outcome"] for m in (shell, second)] == ["already-promoted"] * 2
    private = shell.json("memory", "save", "Mine", "--content", "Text", "--scope", "host")["id"]
    shell.run("promote", private, "--to", "Company", code=1)
    assert "Company" in shell.run("promote", row, "--to", "Compny", code=1).stderr
    assert notion.rows(company.memories) == [copy]


def test_a_promotion_keeps_rich_cells_and_warns_of_what_it_leaves(notion, shell, company):
    private = notion.ada.create_page("Private")
    title = [text("docs", URL), text(" "), {"mention": {"page": {"id": private}}}]
    cells = {"Title": title, "Expires At": RANGE}
    memories = notion.databases(notion.page)["Memories"]
    row = notion.ada.add_row(memories, cells, f"See below.\n![]({UPLOAD})")
    notion.ada.unshare(private)
    shell.run("sync")
    assert "are not copied" in shell.run("promote", row, "--to", "Company").stderr
    (copy,) = notion.rows(company.memories)
    link, _, mention = (item["href"] for item in notion.cell_json(copy, "Title"))
    assert link == URL and private.replace("-", "") in mention
    assert notion.cell_json(copy, "Expires At")["end"] == RANGE[1]
    assert "See below." in notion.body(copy) and "amazonaws" not in notion.body(copy)


def test_a_local_profile_sets_the_teams_words(shell):
    shell.run("init")
    path = ".lore/profiles/legal.yaml"
    write(shell.project, {path: "name: legal\nversion: 1.0.0\ntag: [nda]\n"})
    assert "Did you mean tags?" in shell.run("profile", "validate", path, code=1).stderr
    write(shell.project, {path: "name: legal\nversion: 1.0.0\ntags: [nda]\npredicates: [signs]\n"})
    shell.run("profile", "set", "legal")
    assert shell.json("profile", "list")["active"] == "legal@1.0.0"
    assert shell.json("profile", "show")["tags"] == ["nda"]
    save = ("memory", "save", "Terms", "--content", "Text", "--tags")
    assert "nda" in shell.run(*save, "api", code=1).stderr
    row = shell.json(*save, "nda")["id"]
    shell.run("fact", "create", "Acme", "signs", "Terms", "--source", row)
