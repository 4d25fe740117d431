"""A split loses no text and no sub-page."""

from lore_notion.sandbox import Fault
from tests.hygiene.test_dream_merges import settle


def test_a_split_does_not_move_a_child_page(team, here, add, script):
    page = add("Refunds and payments", "Refunds replay.\nPayments are signed.")
    child = team.ada.create_page("Payments runbook", page)
    script(Split={"moved": [2, 3], "kept_title": "Refunds", "moved_title": "Payments"})
    team.wait(120)
    here.sync()
    here.do("dream run", allowUnscoped=True)
    settle(team, here)
    assert not team.notion.in_trash(child) and (here.pending, here.conflicts()) == (0, [])


def test_a_split_takes_no_text_out_of_notion_until_its_new_row_is_there(team, here, add, script):
    add("Refunds and payments", "Refunds replay.\nPayments are signed.")
    script(Split={"moved": [2], "kept_title": "Refunds", "moved_title": "Payments"})
    team.wait(120)
    here.sync()
    team.notion.inject(Fault.error(400, method="POST", path="^pages$", times=None))
    here.do("dream run", allowUnscoped=True)
    settle(team, here)
    assert "signed" in " ".join(map(team.notion.body, team.notion.rows(team.db("memories"))))
