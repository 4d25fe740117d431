"""`.lore.md`, both ways."""

import re

import pytest

from lore_notion.lore_md.file_format import with_pointer
from lore_notion.model.errors import InvalidInput
from tests.support.shell import eventually

MARKER = "019f3a10-7c2e-7b41-9d05-3e8a61c4f7b2"
START = "<!-- This section is auto-maintained by lore (https://github.com/BYK/opencode-lore) -->"
END = "<!-- End lore-managed section -->"
THEIRS = f"""<!-- Managed by lore (https://github.com/BYK/loreai) -->

## Long-term Knowledge

### Gotcha

<!-- lore:{MARKER} -->
* **Café totals**: Round once in \\`close\\_bill()\\`, never per line.
"""


@pytest.fixture
def file(here):
    return here.project / ".lore.md"


def unstamped(path):
    return re.sub(r"<!-- as .*\n", "", path.read_text(encoding="utf-8"))


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


@pytest.mark.parametrize(
    "data",
    [
        THEIRS.encode(),
        THEIRS.replace("\n", "\r\n").encode("utf-8-sig"),
        THEIRS.encode("utf-16"),
        THEIRS.encode("cp1252"),
        THEIRS.replace("\n* ", "\n\n- ").replace(", never", ",\n  never").encode(),
    ],
)
def test_a_file_however_saved_is_imported_once_and_keeps_its_marker(team, here, file, data):
    file.write_bytes(data)
    assert [here.do("lore-md import")["created"] for _ in range(2)] == [1, 0]
    row = here.row(MARKER)
    assert (row.title, row.get("Category")) == ("Café totals", "gotcha")
    assert row.body == "Round once in `close_bill()`, never per line."
    here.sync()
    here.do("lore-md export")
    assert file.read_bytes() == data
    other = team.replica()
    other.sync()
    other.do("lore-md export")
    assert unstamped(other.project / ".lore.md").endswith(THEIRS.partition("\n")[2])


def test_only_active_and_shared_entries_go_out_within_the_budget(here, file):
    here.configure({"scopes.repo": "acme/web", "loreMd.maxBytes": 600})
    kinds = {"Plain": {}, "Ours": {"scope": "repo"}, "Theirs": {"scope": "repo:acme/api"}}
    kinds |= {
        "Mine": {"scope": "host"},
        "Role": {"scope": "role:qa"},
        "Idea": {"status": "proposed"},
    }
    for title, more in kinds.items():
        here.do("memory save", title=title, content="Text", **more)
    here.do("lore-md export")
    assert [title for title in kinds if f"**{title}**" in file.read_text()] == ["Plain", "Ours"]
    for number in range(9):
        here.do("memory save", title=f"More {number}", content="Text")
    assert here.do("lore-md export")["leftOut"] and file.stat().st_size <= 600
    assert "**Plain**" in file.read_text() and here.do("lore-md export")["written"] == []


def test_an_edit_merges_a_stale_file_does_not_and_a_clash_is_kept(team, here, file):
    page = team.add("memories", "Deploys", "- Drain the queue\n- Restart at noon")
    here.sync()
    here.do("lore-md export")
    first = file.read_text()
    edit(file, "at noon", "at night")
    assert here.do("lore-md import")["updated"] == 1
    here.sync()
    assert team.notion.body(page) == "- Drain the queue\n- Restart at night"
    here.do("lore-md export")
    file.write_text(first)  # an old branch
    assert "older" in here.do("lore-md export")["skipped"][0] and "at night" in file.read_text()
    team.ada.edit(page, body="Never restart.")
    here.sync()
    edit(file, "at night", "at dawn")
    here.do("lore-md export")
    assert "at dawn" in here.conflicts()[0][1] and "Never restart." in file.read_text()


def test_a_machine_with_no_record_of_the_file_keeps_the_vaults_version(team, here, file):
    page = team.add("memories", "Café totals", "Newer knowledge.")
    here.sync()
    file.write_text(THEIRS, encoding="utf-8")
    assert here.do("lore-md export")["conflicts"] == 1 and here.row(page).body == "Newer knowledge."
    assert f"{MARKER} -->\n* **Café totals**: Newer" in unstamped(file)


def test_nothing_is_deleted_matched_by_likeness_revived_or_lost(here, file):
    kept = here.do("memory save", title="Round the invoice total only once", content="Ours")["id"]
    gone = here.do("memory save", title="Gone", content="Text")["id"]
    here.do("lore-md export")
    here.do("memory archive", memoryId=gone)
    edit(file, f"<!-- lore:{kept} -->\n", "A note of mine.\n\n")
    edit(file, "only once**: Ours", "only twice**: Theirs")
    here.do("lore-md export")
    assert here.titles("memories") == [
        f"Round the invoice total only {n}" for n in ("once", "twice")
    ]
    assert "A note of mine." in file.read_text() and "Gone" not in file.read_text()


@pytest.mark.parametrize(
    ("line", "said"),
    [("<<<<<<< HEAD", "Line 9 of .lore.md"), (f"* **Key**: AKIA{'A1B2' * 4}", "AWS access key")],
)
def test_a_file_that_cannot_be_imported_is_not_overwritten(here, file, line, said):
    file.write_text(THEIRS + line, encoding="utf-8")
    here.do("memory save", title="New", content="Text")
    with pytest.raises(InvalidInput, match=said):
        here.do("lore-md export")
    assert file.read_text(encoding="utf-8") == THEIRS + line


@pytest.mark.parametrize(
    "text",
    ["Mine", f"Mine\n{START}\nMine too", f"{START}\nMine\n{END}\nMine too\n{START}\n{END}\n"],
)
def test_the_pointer_leaves_all_other_text(text):
    once = with_pointer(text, [])
    assert (once.count("Mine"), once.count(END)) == (text.count("Mine"), 1)
    assert with_pointer(once, []) == once


def test_entries_move_out_of_agents_md_which_keeps_its_encoding(here, file):
    agents = here.project / "AGENTS.md"
    agents.write_bytes(f"# Café\r\n\r\n{START}\r\n* **Old**: Entry\r\n{END}\r\n".encode("cp1252"))
    here.do("lore-md export")
    assert "**Old**" in file.read_text() and b"Old" not in agents.read_bytes()
    assert agents.read_bytes().startswith(b"# Caf\xe9\r\n\r\n<!--")


def test_the_daemon_syncs_an_enabled_file(shell):
    shell.run("init")
    with (shell.project / ".lore.yaml").open("a") as config:
        config.write("loreMd: {enabled: true}\n")
    shell.spawn("daemon")
    saved, file = (
        shell.json("memory", "save", "Deploys", "--content", "At noon")["id"],
        shell.project / ".lore.md",
    )
    eventually(lambda: file.exists() and "At noon" in file.read_text())
    edit(file, "At noon", "At night")
    eventually(lambda: shell.json("memory", "get", saved)["content"] == "At night")
