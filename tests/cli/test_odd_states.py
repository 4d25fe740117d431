"""Commands in states that scripts and old vaults get into."""

import os
import subprocess

import pytest

from lore_notion.sandbox import Fault


@pytest.fixture
def retyped_row(notion, lore):
    """A row whose journal has a list, and then a number, in one column that Lore only reads."""
    memories = notion.db["Memories"]
    notion.ada.add_column(memories, "Size", "multi_select")
    page = notion.ada.add_row(memories, {"Title": "Limits", "Size": ["large"]})
    lore.run("sync")
    notion.ada.retype_column(memories, "Size", "number")
    notion.ada.edit(page, {"Size": 5})
    lore.run("sync", "--full")
    return page


def test_history_shows_a_column_that_changed_its_type(lore, retyped_row):
    assert lore.json("history", retyped_row)["changes"][-1]["after"] == {"Size": 5}


@pytest.mark.skipif(os.name != "posix", reason="needs a closed file descriptor")
@pytest.mark.parametrize("command", [("sync",), ("memory", "save", "Limits", "--content", "Text")])
def test_a_command_works_with_stdout_closed(lore, command):
    process = lore.spawn(*command, stdout=subprocess.DEVNULL, preexec_fn=lambda: os.close(1))
    assert (process.communicate()[1], process.returncode) == ("", 0)


def test_a_blank_id_retries_no_parked_row(notion, lore):
    notion.inject(Fault.error(400, message="Not today", writes=True, times=None))
    lore.run("memory", "save", "Refused", "--content", "Text")
    notion.clear_faults()
    lore.run("sync", "retry", "", code=1)
    assert len(lore.json("sync", "parked")["parked"]) == 1


def test_a_blank_run_file_stops_a_migration(lore):
    asked = ("migrate", "--fix-memory-encoding", "--allow-unscoped", "--yes")
    assert "Cannot write" in lore.run(*asked, "--run-file", "", code=1).stderr


def test_a_failed_import_still_gives_its_warnings(lore):
    folder = lore.project / "notes"
    folder.mkdir()
    (folder / "logo.png").write_bytes(b"\x89PNG")
    (folder / "keys.md").write_text(f"# Keys\n\nntn_{'a1B2c3D4e5' * 5}\n")
    assert "will not be imported" in lore.run("import", "notes", code=1).stderr


@pytest.mark.skipif(os.name != "posix", reason="needs a closed pipe")
def test_a_partial_export_says_so_when_its_reader_stops_early(notion, lore, make_shell):
    lore.run("memory", "save", "Limits", "--content", "Text")
    other = make_shell()
    (other.project / ".lore.yaml").write_text((lore.project / ".lore.yaml").read_text())
    assert "yet to be read" in other.run("export", "--format", "csv").stderr
    reading, writing = os.pipe()
    os.close(reading)
    process = other.spawn("export", "--format", "csv", stdout=writing)
    os.close(writing)
    assert "yet to be read" in process.communicate()[1]
