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
from lore_notion.sync.assumptions.trial import Broken, Check, Trial, expect
from lore_notion.sync.discovery import discover
from lore_notion.sync.timing import POLL_OVERLAP_S

_LINKS = 26  # one more than a page object shows


def makes_a_vault(trial: Trial) -> None:
    """Databases can be made, and are found again with their columns"""
    found = trial.runner.run(discover(trial.page_id, Binding(), {}, thorough=True))
    plan = setup.plan_additions(found, Layout.SPLIT, {})
    trial.runner.run(setup.add(trial.page_id, found.binding, plan, {}))
    again = trial.runner.run(discover(trial.page_id, Binding(), {}, thorough=True)).binding
    lacking = setup.missing_columns(again, [], {}, everything=True)
    expect(
        len(again.sources) == len(plan.databases) and not any(lacking.values()),
        "some were not found",
    )
    trial.sources = dict(again.sources)


def keeps_cells(trial: Trial) -> None:
    """Cells come back as sent, with long text and new options"""
    sent = {
        Field.SYNOPSIS: "a" * 1_999 + "😀 b",
        Field.TAGS: ["new option"],
        Field.REVIEW_BY: "2027-01-15",
    }
    held = trial.cells(trial.create(sent | {Field.SEEN_COUNT: 2, Field.PINNED: True}).id)
    wrong = [name for name in sent if not same(held.get(name), sent[name])]
    expect(not wrong, f"{', '.join(wrong)} differed", {n: str(held.get(n))[-40:] for n in wrong})


def stamps_by_its_clock(trial: Trial) -> None:
    """An edit time is within a minute of the Date header"""
    page = trial.create({})
    expect(
        -5 <= page.read_at - page.stamp <= MINUTE_S + 5,
        f"it was {page.read_at - page.stamp:.0f} s off",
    )


def shows_new_rows(trial: Trial) -> str:
    """A poll shows a new row, with its cells, within a minute"""
    page, began = trial.create({Field.SYNOPSIS: "Polled"}), trial.runner.clock.monotonic()
    since = floor_minute(page.read_at - POLL_OVERLAP_S)
    trial.until(lambda: page.id in trial.listed(since), "it never showed")
    cells = page_values(trial.listed(since)[page.id], trial.sources["memories"])
    expect(cells.get(Field.SYNOPSIS) == "Polled", "its cells were left out")
    return f"after {trial.runner.clock.monotonic() - began:.0f} s"


def finds_by_receipt(trial: Trial) -> None:
    """A query finds a row by its Lore ID, and no other"""
    receipt = str(uuid.uuid4())
    page = trial.create({Field.LORE_ID: receipt})
    where = {
        "property": trial.sources["memories"].by_field[Field.LORE_ID][0].id,
        "rich_text": {"equals": receipt},
    }
    trial.until(lambda: [*trial.listed(None, where)] == [page.id], "it did not")


def updates_only_what_is_sent(trial: Trial) -> None:
    """An update leaves other cells alone, and a read sees it at once"""
    page = trial.create({Field.SYNOPSIS: "Old", Field.KEYWORDS: "kept"})
    trial.update(page, {Field.SYNOPSIS: "New"})
    held = trial.cells(page.id)
    expect((held.get(Field.SYNOPSIS), held.get(Field.KEYWORDS)) == ("New", "kept"), "it did not")


def pages_through_links(trial: Trial) -> None:
    """A relation of over 25 links is flagged, and can be read whole"""
    targets = [trial.create({}, "topics").id for _ in range(_LINKS)]
    held = trial.cells(trial.create({Field.TOPIC: targets}).id).get(Field.TOPIC, [])
    expect(same(held, targets), f"{len(held)} of {_LINKS} were read")


def stamps_edits(trial: Trial) -> None:
    """Editing a cell moves the page's edit time"""
    page = trial.aged()
    trial.update(page, {Field.SYNOPSIS: "Later"})
    expect(trial.runner.run(pages.get_page(page.id)).stamp > page.stamp, "it stayed")


def stamps_bodies(trial: Trial) -> None:
    """Editing a body moves it too"""
    page = trial.aged()
    trial.edit(page, trial.body(page, trial.version), parse("Later."))
    expect(trial.runner.run(pages.get_page(page.id)).stamp > page.stamp, "it stayed")


def trashes_and_restores(trial: Trial) -> None:
    """A trashed row leaves listings, says so when read, and can be restored"""
    page = trial.create({})
    trial.until(lambda: page.id in trial.listed(None), "it was never listed")
    trial.update(page, {ARCHIVED: True})
    trashed = trial.runner.run(pages.get_page(page.id))
    expect(trashed.archived, "a read did not say so")
    trial.until(lambda: page.id not in trial.listed(None), "it was still listed")
    trial.update(trashed, {ARCHIVED: None})
    trial.until(lambda: page.id in trial.listed(None), "it did not come back")


def lists_the_trash(trial: Trial) -> None:
    """Search lists the trash"""
    page = trial.create({})
    trial.update(page, {ARCHIVED: True})
    trial.until(
        lambda: any(p.id == page.id for p in trial.runner.run(pages.recently_trashed())),
        "it did not",
    )


def answers_404(trial: Trial) -> None:
    """A page that is not there answers 404"""
    try:
        trial.runner.run(pages.get_page(str(uuid.uuid4())))
    except Missing:
        return
    raise Broken("it answered with a page")


def keeps_rich_text(trial: Trial) -> None:
    """A cell keeps its formatting, links, equations and mentions"""
    spans: list[Json] = [
        {"text": "bold", "bold": True, "color": "red"},
        {"text": " a * b "},
        {"text": "link", "link": "https://example.com/a"},
        {"text": "x", "equation": "x"},
        {"text": "link", "mention": {"page": {"id": trial.page_id}}},
    ]
    sent = {Field.SYNOPSIS: text_of(spans), DETAIL + Field.SYNOPSIS: {"spans": spans}}
    held = trial.cells(trial.create(sent).id)
    found = (held.get(DETAIL + Field.SYNOPSIS) or {}).get("spans", [])
    expect(relabelled(spans, found) == found, "it differed", found or held.get(Field.SYNOPSIS))


def keeps_date_ranges(trial: Trial) -> None:
    """A date range keeps both ends, as days or as times in a zone"""
    days = {"start": "2027-01-15", "end": "2027-01-18"}
    page = trial.create({Field.REVIEW_BY: days["start"], DETAIL + Field.REVIEW_BY: days})
    held = trial.cells(page.id)
    found = held.get(DETAIL + Field.REVIEW_BY)
    expect(found == days, "the days differed", found or held.get(Field.REVIEW_BY))
    times = {"start": "2027-07-15T09:30:00+01:00", "end": "2027-07-15T11:00:00+01:00"}
    zoned = times | {"time_zone": "Europe/London"}
    trial.update(page, {Field.REVIEW_BY: times["start"], DETAIL + Field.REVIEW_BY: zoned})
    found = trial.cells(page.id).get(DETAIL + Field.REVIEW_BY) or {}
    kept = all(end in found and from_iso(found[end]) == from_iso(times[end]) for end in times)
    expect(kept, "the times differed", found)


def names_users(trial: Trial) -> str:
    """A request for the name of a page's author is answered, or refused outright"""
    author = trial.runner.run(pages.get_page(trial.parent_id)).created_by
    try:
        trial.runner.run(pages.user_name(author))
    except Refused:
        is_personal = trial.runner.run(pages.whoami()).personal
        return "refused, as is normal for a personal token" if is_personal else "refused"
    return ""


CHECKS = [
    Check.of(makes_a_vault),
    Check.of(keeps_cells),
    Check.of(keeps_rich_text),
    Check.of(keeps_date_ranges),
    Check.of(stamps_by_its_clock),
    Check.of(shows_new_rows),
    Check.of(finds_by_receipt),
    Check.of(updates_only_what_is_sent),
    Check.of(pages_through_links),
    Check.of(stamps_edits),
    Check.of(stamps_bodies, is_vital=False),
    Check.of(trashes_and_restores),
    Check.of(lists_the_trash, is_vital=False),
    Check.of(answers_404),
    Check.of(names_users, is_vital=False),
]
