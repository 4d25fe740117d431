"""A cell that a merge or a split moves to another row arrives whole."""

from lore_notion.store.plans import apply_plan
from lore_notion.store.undo import plan_undo
from lore_notion.vault.entities import plan_merge
from tests.support.rich_page import UPLOAD
from tests.sync.test_cells import RANGE, STYLED, URL, rich, styled, text


def test_an_entity_merge_and_its_undo(team, here):
    winner = team.add("entities", "Gateway", Aliases=[text("gw", code=True), text(", edge")])
    aliases = [text("edge", italic=True), text(", "), {"mention": {"page": {"id": team.page}}}]
    loser = team.add("entities", [text("Front door", URL)], Aliases=aliases)
    here.sync()
    before = team.notion.cell_json(winner, "Aliases")
    plan = plan_merge(here.vault.session(), here.row(loser), here.row(winner))
    done = apply_plan(here.store, plan, "test")
    assert here.sync().ok
    assert team.notion.cells(winner)["Aliases"] == "gw, edge, Front door, Team vault"
    assert styled(team, winner, "Aliases") == ["gw", "Front door", "Team vault"]
    apply_plan(here.store, plan_undo(here.store, here.cache.runs.get(done.run_id)), "test")
    assert here.sync().ok
    assert team.notion.cell_json(winner, "Aliases") == before


def test_a_merge_of_memories_and_its_rollback(team, here, add, dream):
    kept = add("Back off", Keywords=[text("retry", code=True)])
    add("Back off", Keywords=[text("limits", URL)], Synopsis=rich(team), Review_By=RANGE)
    names = ("Keywords", "Synopsis", "Review By")
    before = [team.notion.cell_json(kept, name) for name in names]
    diary = dream()
    assert styled(team, kept, "Keywords") == ["retry", "limits"]
    assert styled(team, kept, "Synopsis") == STYLED
    assert team.notion.cell_json(kept, "Review By")["end"] == RANGE[1]
    here.do("dream rollback", run=diary["runId"])
    assert here.sync().ok
    assert [team.notion.cell_json(kept, name) for name in names] == before


def test_a_merge_of_topics(team, dream):
    kept = team.add("topics", "Limits")
    team.wait(60)
    gone = team.add("topics", "limits", Description=rich(team))
    dream()
    assert team.notion.in_trash(gone) and styled(team, kept, "Description") == STYLED


def test_a_split(team, add, dream, script):
    add("Hosts and rollback", "Hosts are named.\nRollback is quick.", Review_By=RANGE)
    script(Split={"moved": [2], "kept_title": "Hosts", "moved_title": "Rollback"})
    dream()
    pages = team.notion.rows(team.db("memories"))
    (made,) = (page for page in pages if team.notion.cells(page)["Title"] == "Rollback")
    assert team.notion.cell_json(made, "Review By")["end"] == RANGE[1]


def test_a_memory_with_an_upload_is_not_merged_away(team, add, dream):
    pages = [add("Rack plan", f"See below.\n![]({UPLOAD})") for _ in range(2)]
    diary = dream()
    assert not any(map(team.notion.in_trash, pages))
    assert "files or cells that cannot move" in diary["skipped"][0]["why"]
