"""Each action of the dashboard, in headless Chromium, on a phone's screen and on a laptop's."""

import pytest
from playwright.sync_api import expect

from lore_notion.sandbox import Fault
from tests.support.shell import eventually

expect.set_options(timeout=30_000)


@pytest.fixture(params=[375, 1280])
def page(request, served, open_page):
    return open_page(served, request.param)


@pytest.fixture
def memories(notion, served):
    return notion.databases(notion.page)["Memories"]


def make_conflict(notion, machine, row, field, ours, theirs):
    machine.run("sync")
    count, flag = machine.json("status")["conflicts"], f"--{field.lower()}"
    notion.inject(Fault.error(503, times=None))
    notion.ada.edit(row, body=theirs) if field == "Content" else notion.ada.edit(
        row, {field: theirs}
    )
    machine.run("memory", "update", row, flag, ours)
    notion.clear_faults()
    eventually(
        lambda: machine.run("sync", code=None) and machine.json("status")["conflicts"] > count
    )


def park(notion, machine, row):
    notion.inject(Fault.error(400, "validation_error", "Refused", method="PATCH", times=None))
    machine.run("memory", "update", row, "--keywords", "refused")
    eventually(lambda: machine.json("status")["parked"])
    notion.clear_faults()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_the_inbox_by_mouse_by_keyboard_and_several_at_once(notion, served, memories, page):
    old = notion.ada.add_row(memories, {"Title": "Mooring"}, "Use the north mast.")
    like = notion.ada.add_row(memories, {"Title": "Walrus feeding times"}, "At noon.")
    cells = {"Status": "proposed", "Synopsis": "In short", "Author": "Ben"}
    edit = {"Title": "Mooring", "Supersedes": [old]}
    rows = [notion.ada.add_row(memories, cells | edit, "Use the south mast.", 1e9)]
    for at, title in enumerate(("Walrus feeding", "Two", "Three", "Four", "Five"), 1):
        rows.append(notion.ada.add_row(memories, cells | {"Title": title}, "Text", 1e9 + 60 * at))
    served.run("sync")
    page.goto("/inbox?author=Ben")
    page.evaluate("window.stayed = true")
    cards = page.locator("[data-item]")
    expect(cards.first.locator(".text :is(del, ins)")).to_have_text(["north", "south"])
    expect(cards.first).to_contain_text("In short")
    expect(cards.nth(1).locator(f"a[href$='{like}']")).to_be_visible()

    page.locator(".signed summary").click()
    page.get_by_label("Your name").fill("Zoë Lead")
    button(page, "Use this name").click()
    expect(page.get_by_text("Recorded as Zoë Lead")).to_be_visible()
    cards.first.get_by_label("Reason").fill("Agreed")
    page.keyboard.press("Enter")  # which must decide nothing
    button(cards.first, "Approve").dblclick(delay=300)
    expect(cards).to_have_count(5)
    expect(page.get_by_role("alert")).to_have_count(0)

    cards.first.focus()
    for key in "jxjxr":  # from the first that is left, the second and the third
        page.keyboard.press(key)
    expect(page.get_by_role("status")).to_have_text("Rejected 2 proposals.")
    page.keyboard.press("a")
    expect(cards).to_have_count(2)
    page.get_by_label("All on this page").check()
    button(page, "Approve selected").click()
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert page.evaluate("stayed") and page.url.endswith("/inbox?author=Ben")
    verdicts = ["accepted"] * 2 + ["rejected"] * 2 + ["accepted"] * 2
    eventually(lambda: [notion.cells(row)["Status"] for row in rows] == verdicts)
    eventually(lambda: "Zoë Lead" in notion.body(rows[0]) and "Agreed" in notion.body(rows[0]))
    page.goto(f"/rows/{old}")
    expect(page.get_by_text("Replaced by Mooring")).to_be_visible()


def test_conflicts_and_refused_changes_are_settled(notion, served, memories, page):
    row, other = (notion.ada.add_row(memories, {"Title": t}, "Top\nTry 3 times.") for t in "AB")
    make_conflict(notion, served, row, "Content", "Top\n\nTry 5 times.", "Top\nTry 4 times.")
    make_conflict(notion, served, other, "Synopsis", "Ours", "Theirs")
    page.goto("/conflicts")
    sides = ["Try 3 times.", "Try 4 times.", "Try 5 times.", "empty", "Theirs", "Ours"]
    expect(page.locator(".side .text")).to_have_text(sides)
    page.get_by_label("Or write a merged text").first.fill("Try 4 or 5 times.")
    button(page, "Keep this machine's").last.click()
    expect(page.locator("[data-item]")).to_have_count(1)
    button(page, "Save the merged text").click()
    expect(page.get_by_text("No conflicts")).to_be_visible()
    eventually(lambda: notion.body(row).split("\n")[-1] == "Try 4 or 5 times.")
    eventually(lambda: notion.cells(other)["Synopsis"] == "Ours")

    for choice, kept in (("Discard this change", None), ("Try again", "refused")):
        park(notion, served, other)
        page.reload()
        button(page, choice).click()
        expect(page.get_by_text("No conflicts")).to_be_visible()
        eventually(lambda: not served.json("status")["pending"])
        assert notion.cells(other).get("Keywords") == kept


def test_a_fix_is_previewed_applied_and_rolled_back(notion, served, memories, page):
    rows = [
        notion.ada.add_row(memories, {"Title": word})
        for word in ["Ant", "Bee", "Cat", "Dog", "Elk"]
    ]
    late = {"Title": "Late", "Review By": "2020-01-01", "Author": "Ben"}
    task = notion.ada.add_row(notion.databases(notion.page)["Tasks"], late)
    served.run("sync")
    for title, count, is_fixed in (
        ("Late", "1 row", lambda: "2020" not in str(notion.cells(task)["Review By"])),
        ("have no owner", "5 rows", lambda: all("Author" in notion.cells(row) for row in rows)),
    ):
        page.goto("/debt")
        page.locator("article", has_text=title).get_by_text("Preview a fix").click()
        expect(page.locator(".change")).to_have_count(int(count[0]))
        assert not served.json("status")["pending"] and not is_fixed()
        button(page, f"Apply to {count}").click()
        expect(page.get_by_text("The fix is applied.")).to_be_visible()
        eventually(is_fixed)
        assert title not in served.http.get("/debt").text
        button(page, f"Roll back {count}").click()
        expect(page.get_by_text(f"Rolled back {count}.")).to_be_visible()
        eventually(lambda: not served.json("status")["pending"])
        assert not is_fixed()


def test_history_says_who_changed_what(notion, served, memories, page):
    row = notion.ada.add_row(memories, {"Title": "A"}, f"{'Filler. ' * 200}Use the north mast.")
    served.run("sync")
    notion.ada.edit(row, {"Status": "accepted"})
    served.run("sync")
    notion.ada.edit(row, body=f"{'Filler. ' * 200}Use the south mast.")
    eventually(lambda: served.run("sync", "--bodies") and "south" in str(served.export()))
    page.goto(f"/rows/{row}")
    said = ["Ada changed the text in Notion", "Ada changed Status in Notion"]
    said += ["Lore downloaded the text from Notion", "Ada created it in Notion"]
    expect(page.locator("summary b")).to_have_text(said)
    diff = page.locator(".diffs .text").first.inner_text()
    assert diff.endswith("Use the northsouth mast.") and len(diff) < 200
