"""Tasks that are assigned to people."""

import pytest

from lore_notion.model.errors import InvalidInput


def mine(replica, **given):
    return [task["title"] for task in replica.do("task list", **given or {"mine": True})["active"]]


@pytest.mark.parametrize("layout", ["split", "classic"])
@pytest.mark.parametrize("personal", [True, False])
def test_a_task_is_mine_whether_it_was_assigned_in_notion_or_here(make_team, layout, personal):
    team = make_team(layout)
    sam = team.notion.person("Sam Lee")
    team.add("tasks", "Sam's", Assignee=[sam.id])
    team.add("tasks", "Ada's", Assignee=[team.ada.id])
    team.add("tasks", "Nobody's")
    here = team.replica(token=team.notion.add_token("Sam Lee" if personal else "Bot", personal))
    here.acting_as(USER_NAME=None if personal else "sam lee").sync()
    made = here.do("task create", subject="Shared", assignees=["me", "Ada"])["id"]
    assert (mine(here), mine(here, assignee="ada")) == (["Sam's", "Shared"], ["Ada's", "Shared"])
    assert "for Sam Lee and Ada" in here.ask("task list", mine=True).vault_text
    here.sync()
    assert team.notion.cells(here.row(made).id)["Assignee"] == [sam.id, team.ada.id]
    here.do("task update", taskId=made, assignees=[])
    here.sync()
    assert "Assignee" not in team.notion.cells(here.row(made).id)


def test_somebody_who_has_no_task_yet_is_looked_up_and_a_name_is_never_guessed(team, here):
    kim = team.notion.person("Kim Park")
    assert here.do("task create", subject="A", assignees=["Kim Park"])["assigneeIds"] == [kim.id]
    with pytest.raises(InvalidInput, match="Kim Park"):
        here.do("task create", subject="B", assignees=["Kim Prak"])
    with pytest.raises(InvalidInput, match="LORE_USER_NAME"):
        mine(here.acting_as(USER_NAME=None))


def test_a_vault_without_the_column_says_how_to_get_it(team):
    team.ada.delete_column(team.db("tasks"), "Assignee")
    here = team.replica()
    here.sync()
    with pytest.raises(InvalidInput, match="no Assignee column"):
        here.do("task create", subject="A", assignees=["Ada"])
