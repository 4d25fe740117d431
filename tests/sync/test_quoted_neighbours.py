"""Notion reads a block again if an edit quotes any line of it, and returns `_` unescaped."""

import pytest

KEPT = "\\_\\_init\\_\\_"
PAGES = {
    "a cell": f"<table>\n<tr>\n<td>{KEPT}</td>\n<td>Old</td>\n</tr>\n</table>\nOld",
    "a toggle below": f"Old\n<details>\n<summary>{KEPT}</summary>\n\tOld\n</details>",
    "a toggle above": f"<details>\n<summary>{KEPT}</summary>\n\tIn\n</details>\nOld\nOld",
    "a callout below": f'Old\n<callout icon="💡">\n\t{KEPT}\n\tOld\n</callout>',
}


@pytest.mark.parametrize("version", ["2026-03-11", "2026-12-01"])
@pytest.mark.parametrize("neighbour", PAGES)
def test_an_edit_leaves_the_underscores_of_its_neighbour(team, neighbour, version):
    page = team.old_memory("Row")
    team.ada.edit(page, body=PAGES[neighbour])
    machine = team.replica(settings={"notion.apiVersion": version})
    machine.sync()
    before = team.notion.body(page)
    machine.update(page, body=machine.row(page).body.replace("Old", "New", 1))
    machine.sync()
    assert "__init__" in before
    assert team.notion.body(page) == before.replace("Old", "New", 1)


@pytest.mark.parametrize("version", ["2026-03-11", "2026-12-01"])
def test_an_insertion_leaves_the_underscores_of_an_empty_toggle_above_it(team, version):
    page = team.old_memory("Row")
    toggle = f"- List\n\t<details>\n\t<summary>{KEPT}</summary>\n\t</details>"
    team.ada.edit(page, body=f"{toggle}\nEnd")
    machine = team.replica(settings={"notion.apiVersion": version})
    machine.sync()
    before = team.notion.body(page)
    machine.update(page, body=machine.row(page).body.replace("\nEnd", "\n\tNew\nEnd"))
    machine.sync()
    assert "__init__" in before
    assert team.notion.body(page) == before.replace("\nEnd", "\n\tNew\nEnd")
