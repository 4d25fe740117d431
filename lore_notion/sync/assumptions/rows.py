"""What sync assumes of rows: their cells, their edit times, listings and the trash."""

import uuid

from lore_notion.document.read import parse
from lore_notion.model.binding import Binding
from lore_notion.model.fields import Field
from lore_notion.model.registry import ARCHIVED, DETAIL, Layout
from lore_notion.model.rich_text import relabelled, text_of
from lore_notion.model.time import MINUTE_S, floor_minute, from_iso
from lore_notion.model.values import same
from lore_notion.notion import pages
from lore_notion.notion.calls import Json
from lore_notion.notion.decode import page_values
from lore_notion.notion.errors import Missing, Refused
from lore_notion.sync import setup
from lore_notion.sync.assumptions.scratch_vault import AssumptionFailed, Check, ScratchVault, expect
from lore_notion.sync.discovery import discover
from lore_notion.sync.timing import POLL_OVERLAP_S

_LINKS = 26  # one more than a page object shows


def makes_a_vault(vault: ScratchVault) -> None:
    """Databases can be made, and are found again with their columns"""
    found = vault.runner.run(discover(vault.page_id, Binding(), {}, thorough=True))
    plan = setup.plan_additions(found, Layout.SPLIT, {})
    vault.runner.run(setup.add(vault.page_id, found.binding, plan, {}))
    again = vault.runner.run(discover(vault.page_id, Binding(), {}, thorough=True)).binding
    lacking = setup.missing_columns(again, [], {}, everything=True)
    expect(
        len(again.sources) == len(plan.databases) and not any(lacking.values()),
        "some were not found",
    )
    vault.sources = dict(again.sources)


def keeps_cells(vault: ScratchVault) -> None:
    """Cells come back as sent, with long text and new options"""
    sent = {
        Field.SYNOPSIS: "a" * 1_999 + "😀 b",
        Field.TAGS: ["new option"],
        Field.REVIEW_BY: "2027-01-15",
    }
    held = vault.cells(vault.create(sent | {Field.SEEN_COUNT: 2, Field.PINNED: True}).id)
    wrong = [name for name in sent if not same(held.get(name), sent[name])]
    expect(not wrong, f"{', '.join(wrong)} differed", {n: str(held.get(n))[-40:] for n in wrong})


def stamps_by_its_clock(vault: ScratchVault) -> None:
    """An edit time is within a minute of the Date header"""
    page = vault.create({})
    expect(
        -5 <= page.read_at - page.stamp <= MINUTE_S + 5,
        f"it was {page.read_at - page.stamp:.0f} s off",
    )


def shows_new_rows(vault: ScratchVault) -> str:
    """A poll shows a new row, with its cells, within a minute"""
    page, began = vault.create({Field.SYNOPSIS: "Polled"}), vault.runner.clock.monotonic()
    since = floor_minute(page.read_at - POLL_OVERLAP_S)
    vault.until(lambda: page.id in vault.listed(since), "it never showed")
    cells = page_values(vault.listed(since)[page.id], vault.sources["memories"])
    expect(cells.get(Field.SYNOPSIS) == "Polled", "its cells were left out")
    return f"after {vault.runner.clock.monotonic() - began:.0f} s"


def finds_by_lore_id(vault: ScratchVault) -> None:
    """A query finds a row by its Lore ID, and no other"""
    lore_id = str(uuid.uuid4())
    page = vault.create({Field.LORE_ID: lore_id})
    where = {
        "property": vault.sources["memories"].by_field[Field.LORE_ID][0].id,
        "rich_text": {"equals": lore_id},
    }
    vault.until(lambda: [*vault.listed(None, where)] == [page.id], "it did not")


def updates_only_what_is_sent(vault: ScratchVault) -> None:
    """An update leaves other cells alone, and a read sees it at once"""
    page = vault.create({Field.SYNOPSIS: "Old", Field.KEYWORDS: "kept"})
    vault.update(page, {Field.SYNOPSIS: "New"})
    held = vault.cells(page.id)
    expect((held.get(Field.SYNOPSIS), held.get(Field.KEYWORDS)) == ("New", "kept"), "it did not")


def pages_through_links(vault: ScratchVault) -> None:
    """A relation of over 25 links is flagged, and can be read whole"""
    targets = [vault.create({}, "topics").id for _ in range(_LINKS)]
    held = vault.cells(vault.create({Field.TOPIC: targets}).id).get(Field.TOPIC, [])
    expect(same(held, targets), f"{len(held)} of {_LINKS} were read")


def stamps_edits(vault: ScratchVault) -> None:
    """Editing a cell moves the page's edit time"""
    page = vault.aged()
    vault.update(page, {Field.SYNOPSIS: "Later"})
    expect(vault.runner.run(pages.get_page(page.id)).stamp > page.stamp, "it stayed")


def stamps_bodies(vault: ScratchVault) -> None:
    """Editing a body moves it too"""
    page = vault.aged()
    vault.edit(page, vault.body(page, vault.version), parse("Later."))
    expect(vault.runner.run(pages.get_page(page.id)).stamp > page.stamp, "it stayed")


def trashes_and_restores(vault: ScratchVault) -> None:
    """A trashed row leaves listings, says so when read, and can be restored"""
    page = vault.create({})
    vault.until(lambda: page.id in vault.listed(None), "it was never listed")
    vault.update(page, {ARCHIVED: True})
    trashed = vault.runner.run(pages.get_page(page.id))
    expect(trashed.archived, "a read did not say so")
    vault.until(lambda: page.id not in vault.listed(None), "it was still listed")
    vault.update(trashed, {ARCHIVED: None})
    vault.until(lambda: page.id in vault.listed(None), "it did not come back")


def lists_the_trash(vault: ScratchVault) -> None:
    """Search lists the trash"""
    page = vault.create({})
    vault.update(page, {ARCHIVED: True})
    vault.until(
        lambda: any(p.id == page.id for p in vault.runner.run(pages.recently_trashed())),
        "it did not",
    )


def answers_404(vault: ScratchVault) -> None:
    """A page that is not there answers 404"""
    try:
        vault.runner.run(pages.get_page(str(uuid.uuid4())))
    except Missing:
        return
    raise AssumptionFailed("it answered with a page")


def keeps_rich_text(vault: ScratchVault) -> None:
    """A cell keeps its formatting, links, equations and mentions"""
    spans: list[Json] = [
        {"text": "bold", "bold": True, "color": "red"},
        {"text": " a * b "},
        {"text": "link", "link": "https://example.com/a"},
        {"text": "x", "equation": "x"},
        {"text": "link", "mention": {"page": {"id": vault.page_id}}},
    ]
    sent = {Field.SYNOPSIS: text_of(spans), DETAIL + Field.SYNOPSIS: {"spans": spans}}
    held = vault.cells(vault.create(sent).id)
    found = (held.get(DETAIL + Field.SYNOPSIS) or {}).get("spans", [])
    expect(relabelled(spans, found) == found, "it differed", found or held.get(Field.SYNOPSIS))


def keeps_date_ranges(vault: ScratchVault) -> None:
    """A date range keeps both ends, as days or as times in a zone"""
    days = {"start": "2027-01-15", "end": "2027-01-18"}
    page = vault.create({Field.REVIEW_BY: days["start"], DETAIL + Field.REVIEW_BY: days})
    held = vault.cells(page.id)
    found = held.get(DETAIL + Field.REVIEW_BY)
    expect(found == days, "the days differed", found or held.get(Field.REVIEW_BY))
    times = {"start": "2027-07-15T09:30:00+01:00", "end": "2027-07-15T11:00:00+01:00"}
    zoned = times | {"time_zone": "Europe/London"}
    vault.update(page, {Field.REVIEW_BY: times["start"], DETAIL + Field.REVIEW_BY: zoned})
    found = vault.cells(page.id).get(DETAIL + Field.REVIEW_BY) or {}
    kept = all(end in found and from_iso(found[end]) == from_iso(times[end]) for end in times)
    expect(kept, "the times differed", found)


def names_users(vault: ScratchVault) -> str:
    """A request for the name of a page's author is answered, or refused outright"""
    author = vault.runner.run(pages.get_page(vault.parent_id)).created_by
    try:
        vault.runner.run(pages.user_name(author))
    except Refused:
        is_personal = vault.runner.run(pages.whoami()).personal
        return "refused, as is normal for a personal token" if is_personal else "refused"
    return ""


CHECKS = [
    Check.of(makes_a_vault),
    Check.of(keeps_cells),
    Check.of(keeps_rich_text),
    Check.of(keeps_date_ranges),
    Check.of(stamps_by_its_clock),
    Check.of(shows_new_rows),
    Check.of(finds_by_lore_id),
    Check.of(updates_only_what_is_sent),
    Check.of(pages_through_links),
    Check.of(stamps_edits),
    Check.of(stamps_bodies, is_vital=False),
    Check.of(trashes_and_restores),
    Check.of(lists_the_trash, is_vital=False),
    Check.of(answers_404),
    Check.of(names_users, is_vital=False),
]
