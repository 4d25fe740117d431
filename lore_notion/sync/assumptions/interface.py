"""What Lore assumes of views, comments and People cells. Sync is safe without any of them."""

from lore_notion.model.binding import Binding
from lore_notion.model.fields import Field
from lore_notion.notion import comments, pages
from lore_notion.notion.decode import page_values
from lore_notion.notion.errors import Forbidden
from lore_notion.sync import view_setup
from lore_notion.sync.assumptions.scratch_vault import Check, ScratchVault, expect
from lore_notion.sync.discovery import discover


def adds_views(vault: ScratchVault) -> None:
    """Views and the guide page can be added, and are found again"""
    run, binding = vault.runner.run, Binding(vault.sources)
    plan = run(view_setup.plan_views(vault.page_id, binding, vault.version))
    added = run(view_setup.add_views(vault.page_id, binding, plan, vault.version))
    expect(not added.refusals, "Notion refused some", added.refusals[:1])
    again = run(view_setup.plan_views(vault.page_id, binding, vault.version, vault.sources))
    expect(again.guide and not again.missing, "some were not found")


def describes_options(vault: ScratchVault) -> None:
    """An option keeps the description by which it is known after a renaming"""
    found = vault.runner.run(discover(vault.page_id, Binding(), {}, thorough=True)).binding
    (status,) = found.sources["memories"].by_field[Field.STATUS]
    expect(status.meanings.get("proposed") == "proposed", "it came back without one")


def posts_comments(vault: ScratchVault) -> str:
    """A comment comes back as it was posted"""
    page, text = vault.create({}), "Line one\n*two* @three"
    try:
        vault.runner.run(comments.post_comment(page.id, text))
        held = [comment.text for comment in vault.runner.run(comments.open_comments(page.id))]
    except Forbidden:
        return "not tried, as this token may not both read and insert comments"
    expect(held == [text], "it came back as", held)
    return ""


def assigns_people(vault: ScratchVault) -> str:
    """A person can be put in a People cell"""
    run = vault.runner.run
    try:
        person = run(pages.whoami()).person_id or run(pages.get_page(vault.parent_id)).created_by
        is_person = run(pages.whoami()).personal or person in run(pages.people())
    except Forbidden:
        is_person = False
    if not is_person:
        return "not tried, as this token knows of nobody to assign"
    page = vault.create({Field.ASSIGNEE: [person]}, "tasks")
    held = page_values(page, vault.sources["tasks"]).get(Field.ASSIGNEE)
    expect(held == [person], "it came back empty" if not held else "it came back as somebody else")
    return ""


CHECKS = [
    Check.of(check, is_vital=False)
    for check in (adds_views, describes_options, posts_comments, assigns_people)
]
