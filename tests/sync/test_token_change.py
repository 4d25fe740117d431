import pytest

from lore_notion.sandbox import Fault


@pytest.mark.parametrize("has_receipts", [False, True])
def test_a_lost_create_is_found_after_a_change_of_token(make_team, has_receipts):
    team = make_team("classic")
    if not has_receipts:
        team.ada.delete_column(team.db("memories"), "Lore ID")
    here = team.replica()
    here.sync()
    here.env["NOTION_API_TOKEN"] = team.notion.add_token("another")
    here.configure({})
    team.notion.inject(Fault.lost_reply(writes=True))
    here.deliver(here.create("memories", "Once"))
    team.wait(600)
    assert here.sync().ok
    assert len(team.notion.rows(team.db("memories"), include_trashed=True)) == 1
