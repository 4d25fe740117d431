"""A form that is posted after the vault has moved on."""

import pytest

from lore_notion.model.errors import InvalidInput
from lore_notion.runtime.session import VaultSession
from lore_notion.web import actions
from lore_notion.web.pages import review
from lore_notion.web.rendering import version_of


def test_a_stale_conflict_page_does_not_overwrite_what_it_never_showed(team, here):
    page = team.add("memories", "Retries", "Three tries.")
    team.wait(120)
    here.sync()
    here.update(page, body="Five tries.")
    team.ada.edit(page, body="Four tries.")
    here.sync()
    (conflict,) = review.conflicts(VaultSession(here.vault), {})["entries"]
    form = {"id": conflict["id"], "choice": "ours", "shown": version_of(here.row(page))}
    team.wait(120)
    team.ada.edit(page, body="Four tries.\nA new section.")
    here.sync()
    with pytest.raises(InvalidInput, match="changed since that page was loaded"):
        actions.resolve(VaultSession(here.vault), form)
    here.sync()
    assert "A new section." in team.notion.body(page)


def test_a_rollback_posted_twice_spares_a_row_that_was_restored_between(team, here):
    here.ask("memory save", mcp=True, title="Retries", content="Five times.")
    here.sync()
    (page,), (run,) = team.notion.rows(team.db("memories")), here.cache.runs.all()
    actions.undo(VaultSession(here.vault), {"id": run.id})
    here.sync()
    team.wait(120)
    team.ada.restore(page)
    here.sync()
    with pytest.raises(InvalidInput, match="rolled back already"):
        actions.undo(VaultSession(here.vault), {"id": run.id})
    here.sync()
    assert not team.notion.in_trash(page)
