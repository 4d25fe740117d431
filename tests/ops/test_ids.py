"""Every form of an id names its row, on any machine, and a stray MCP argument is named."""

import pytest

from lore_notion import InvalidInput, NotFound


def test_a_listed_or_provisional_id_works_on_another_machine(team, here):
    note = here.do("memory save", title="Limits", content="Text")["id"]
    task = here.do("task create", subject="Rotate keys")["id"]
    entity = here.create("entities", "Redis")
    listed = here.ask("task list").vault_text.split()[-1]
    assert listed == task[-8:] and task in here.ask("task list", mcp=True).vault_text
    here.sync()
    page, other = here.row(note).id, team.replica()
    team.wait(120)
    team.ada.duplicate(page)
    other.sync()
    for form in (note, note[-8:], page[-8:].upper(), f"`{page[-8:]}`"):
        assert other.do("memory get", memoryId=form)["memory"]["id"] == page
    assert "Rotate keys" in other.ask("task get", taskId=listed, mcp=True).vault_text
    other.do("fact create", subject="A", predicate="uses", object="B", sourceMemoryId=note[-8:])
    other.do("memory update", memoryId=note, expiresOn=f"task-closed:{listed}")
    other.do("entities alias", entity=entity[-8:], aliases=["cache"])
    assert other.do("query history", id=listed)["changes"]
    assert other.row(page).text("Expires On") == f"task-closed:{here.row(task).id}"


def test_a_short_id_that_fits_two_rows_or_none_is_not_guessed(here):
    with here.vault.writing("test") as writer:
        for start in "12":
            row_id = f"{start * 8}-0000-4000-8000-0000deadbeef"
            writer.create("memories", {"Title": f"Row {start}"}, row_id=row_id)
    with pytest.raises(InvalidInput, match=r'"Row 1".* or the memory "Row 2"'):
        here.do("memory archive", memoryId="deadbeef")
    with pytest.raises(NotFound, match="no memory with the id 0000beef"):
        here.do("memory get", memoryId="0000beef")


def test_an_unknown_mcp_argument_is_accepted_and_named_with_the_nearest_real_one(here):
    saved = here.ask(
        "memory save", mcp=True, action="save", title="A", content="B", project="X", zzz=1
    )
    project, other = saved.warnings
    assert project.endswith('"project", so that was ignored. Did you mean projectName?')
    assert "It takes title, content" in other
    with pytest.raises(InvalidInput, match=r'required.*"body".*Did you mean content'):
        here.ask("memory save", mcp=True, title="A", body="B")
