"""Pages with tables, toggles and links that Notion added, through the commands that read them."""

import pytest

from tests.support.rich_page import PAGE

TYPED, LINKED = "Run deploy.sh first.", "Run [deploy.sh](http://deploy.sh) first."


def test_search_finds_cells_and_toggles_and_no_markup(team, here):
    team.add("memories", "Fleet", PAGE)
    here.sync()
    words = ("zanzibar", "quartermaster", "td", "callout", "summary", "color", "http")
    found = [w for w in words if here.cache.keywords.best(w, 5)]
    assert found == ["zanzibar", "quartermaster"]


def test_wake_up_shows_no_tags_and_json_keeps_them(team, here):
    page = team.add("memories", "Fleet", PAGE)
    here.sync()
    for expand in (False, True):
        text = here.do("context wake-up", expand=expand)["text"]
        assert "| zanzibar | **8443** |" in text and "<" not in text
    listed = here.do("query recall", includeContent=True)["memories"]
    assert listed[0]["content"] == here.row(page).body and "<details>" in listed[0]["content"]


@pytest.mark.parametrize("keyed", [{}, {"kind": "runbook", "topicKey": "runbook/deploy"}])
def test_a_link_that_notion_added_does_not_make_a_repeat_new(team, here, save, keyed):
    row_id = save("Deploys", TYPED, **keyed)
    here.sync()
    team.wait(120)
    team.ada.edit(here.row(row_id).id, body=LINKED)
    here.sync()
    save("Deploys", TYPED, **keyed)
    assert (here.titles("memories"), here.row(row_id).body) == (["Deploys"], LINKED)


@pytest.mark.parametrize(
    ("one", "other"), [("- [ ] Ship", "- [x] Ship"), ("a + 5", "a - 5"), ("`Ab`", "`ab`")]
)
def test_a_real_difference_is_no_repeat(save, one, other):
    assert save("Deploys", one) != save("Deploys", other)


def test_an_edit_in_lore_md_flattens_nothing(team, here):
    page = team.add("memories", "Fleet", PAGE)
    here.sync()
    before, file = here.row(page).body, here.project / ".lore.md"
    here.do("lore-md export")
    assert "<td>" not in file.read_text()
    file.write_text(file.read_text().replace("zanzibar", "oslo").replace("Fridays", "Mondays"))
    assert here.do("lore-md import")["updated"] == 1
    assert here.row(page).body == before.replace("zanzibar", "oslo").replace("Fridays", "Mondays")
