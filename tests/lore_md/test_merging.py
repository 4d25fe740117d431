"""No edit is lost between .lore.md and the vault, whichever branch or clone the file is from."""

from contextlib import suppress

import pytest

from lore_notion.model.errors import InvalidInput
from tests.lore_md.test_lore_md import edit


@pytest.fixture
def file(here):
    return here.project / ".lore.md"


def exported(machine):
    machine.sync()
    machine.do("lore-md export")
    return (machine.project / ".lore.md").read_text(encoding="utf-8")


def everything_kept(machine):
    bodies = [row.body for row in machine.cache.rows.each("memories")]
    return f"{(machine.project / '.lore.md').read_text()} {bodies} {machine.conflicts()}"


def test_a_teammates_old_branch_does_not_overwrite_newer_knowledge(team, here, file):
    page = team.add("memories", "Deploys", "Restart at noon.")
    old_branch = exported(here)
    team.wait(120)
    team.ada.edit(page, body="Never restart.")
    newcomer = team.replica()
    assert "Never restart." in exported(newcomer)
    (newcomer.project / ".lore.md").write_text(old_branch, encoding="utf-8")
    exported(newcomer)
    newcomer.sync()
    assert team.notion.body(page) == "Never restart."


def test_an_edit_in_the_file_does_not_undo_a_change_of_sign_in_the_vault(team, here, file):
    page = team.add("memories", "Clock", "Set the offset to +5 before noon.")
    exported(here)
    team.wait(120)
    team.ada.edit(page, body="Set the offset to -5 before noon.")
    here.sync()
    edit(file, "noon", "night")
    here.do("lore-md import")
    assert "-5" in here.row(page).body


def test_backslashes_in_code_reach_the_file(here):
    here.do("memory save", title="Versions", content=r"Match them with `^\d+\.\d+$` only.")
    assert r"\." in exported(here)


def test_backslashes_typed_in_code_reach_the_vault(here, file):
    file.write_text(r"* **Share**: Builds are in `\\files\builds\_old`." + "\n")
    here.do("lore-md import")
    assert r"`\\files\builds\_old`" in next(iter(here.cache.rows.each("memories"))).body


def test_new_text_under_an_archived_memorys_title_is_not_lost(here, file):
    file.write_text("* **Deploys**: Restart at noon.\n")
    exported(here)
    here.do("memory archive", memoryId=next(iter(here.cache.rows.each("memories"))).id)
    file.write_text(exported(here) + "* **Deploys**: Use the blue pool first.\n")
    with suppress(InvalidInput):
        here.do("lore-md export")
    assert "blue pool" in everything_kept(here)


def test_a_code_block_in_the_file_survives_a_rewrite(here, file):
    block = "```python\ndef close():\n    pass\n\n### step two\nclose()\n```"
    file.write_text(f"### Gotcha\n\n* **Closing**: Do it like this.\n\n{block}\n\n* **B**: Text\n")
    assert block in exported(here)


def test_an_edit_in_a_fresh_clone_is_merged(team, here):
    page = team.add("memories", "Deploys", "Restart at noon.")
    text, clone = exported(here), team.replica()
    (clone.project / ".lore.md").write_text(text.replace("Deploys", "Releases"))
    for word in ("night", "dawn"):
        edit(clone.project / ".lore.md", "at ", f"at {word} or ")
        exported(clone)
    row = clone.row(page)
    assert (row.title, row.body) == ("Releases", "Restart at dawn or night or noon.")


def test_an_edit_of_an_archived_memorys_entry_is_not_overwritten(here, file):
    row_id = here.do("memory save", title="Deploys", content="Restart at noon.")["id"]
    exported(here)
    here.do("memory archive", memoryId=row_id)
    edit(file, "noon", "night")
    with pytest.raises(InvalidInput, match="archived"):
        here.do("lore-md export")


def test_an_unedited_outdated_entry_gives_no_warning(here, file):
    row = here.do("memory save", title="Deploys", content="Restart at noon.")["id"]
    exported(here)
    here.update(row, body="Never restart.")
    assert here.do("lore-md export")["skipped"] == [] and "Never restart." in file.read_text()


def test_an_outdated_entry_in_a_fresh_clone_gives_no_warning(team, here, file):
    row = here.do("memory save", title="Deploys", content="Restart at noon.")["id"]
    committed = exported(here)
    here.update(row, body="Never restart.")
    here.sync()
    newcomer = team.replica()
    newcomer.sync()
    (newcomer.project / ".lore.md").write_text(committed, encoding="utf-8")
    assert newcomer.do("lore-md export")["skipped"] == []


def test_an_operator_that_is_changed_back_is_not_silently_ignored(here, file):
    here.do("memory save", title="Retries", content="Retry while tries<3.")
    exported(here)
    edit(file, "tries<3", "tries>3")
    exported(here)
    edit(file, "tries>3", "tries<3")
    assert "older" in here.do("lore-md export")["skipped"][0]
