"""The dashboard in headless Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from lore_notion.sandbox import Fault
from tests.support.shell import eventually

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
TITLE = '<img src=x onerror="document.title=1"></h2><script>alert(1)</script>'
BODY = "<b id=bold>Text</b> [go](javascript:alert(1)) ![](http://127.0.0.1:1/x.png)"
BODY += f"\n<table>\n<tr>\n{'<td>A cell of a wide table</td>' * 9}\n</tr>\n</table>"


@pytest.fixture
def page(served):
    if not (CHROMIUM or os.environ.get("CI")):
        pytest.skip("it needs chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(base_url=served.url, viewport={"width": 380, "height": 700})
        page.goto(served.run("ui", "--no-open").stdout.strip())
        yield page
        browser.close()


def test_a_weeks_review(notion, served, page):
    memories = notion.databases(notion.page)["Memories"]
    idea = notion.ada.add_row(memories, {"Title": "Idea", "Status": "proposed"}, "Text")
    eventually(served.export)
    menu = page.get_by_role("navigation")
    menu.get_by_text("Inbox").click()
    page.get_by_label("Reason").fill("Agreed")
    page.keyboard.press("Enter")  # which must decide nothing
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    eventually(lambda: notion.cells(idea)["Status"] == "accepted")
    # The review's note is a second write, and a 503 to that would hold the row for three minutes.
    eventually(lambda: "Agreed" in notion.body(idea) and not served.json("status")["pending"])

    notion.inject(Fault.error(503, times=None))
    notion.ada.edit(idea, {"Synopsis": "Theirs"})
    served.run("memory", "update", idea, "--synopsis", "Ours")
    notion.clear_faults()
    eventually(lambda: served.run("sync", code=None) and served.json("status")["conflicts"])
    menu.get_by_text("Conflicts").click()
    expect(page.locator(".side .text")).to_have_text(["Theirs", "Ours"])
    page.get_by_role("button", name="Keep this machine's").click()
    expect(page.get_by_text("No conflicts")).to_be_visible()
    eventually(lambda: notion.cells(idea)["Synopsis"] == "Ours")

    (served.project / "notes.csv").write_text("Title\nOne\nTwo\n")
    served.run("import", "notes.csv", "--yes")
    menu.get_by_text("Runs").click()
    page.get_by_role("link", name="Import notes.csv").click()
    page.get_by_role("button", name="Roll back 2 rows").click()
    expect(page.get_by_text("Rolled back 2 rows.")).to_be_visible()
    eventually(lambda: notion.rows(memories) == [idea])


def test_hostile_text_stays_text_and_every_page_fits_a_phone(notion, served, page):
    tables = notion.databases(notion.page)
    entity = notion.ada.add_row(tables["Entities"], {"Name": TITLE})
    fact = {"Subject": TITLE, "Predicate": "uses", "Object": TITLE, "SubjectEntity": [entity]}
    notion.ada.add_row(tables["Facts"], fact)
    notion.ada.add_row(tables["Memories"], {"Title": TITLE, "Status": "proposed"}, BODY)
    row, _ = (notion.ada.add_row(tables["Memories"], {"Title": TITLE}, BODY) for _ in range(2))
    eventually(lambda: sum(bool(line.get("body")) for line in served.export()) == 3)
    dream = served.json("dream", "run", "--allow-unscoped")["runId"]
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    paths = ["/search?q=script", f"/rows/{row}", "/entities", f"/entities/{entity}", "/inbox"]
    for path in (*paths, "/debt", f"/dreams/{dream}", "/runs", "/"):
        assert page.goto(path).ok
        assert (TITLE[:40] in page.inner_text("main")) == (path not in ("/runs", "/")), path
        assert page.locator("main :is(img, script, #bold, [href^=javascript])").count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
    assert all(url.startswith(served.url) for url in asked)


def test_a_fact_a_project_and_a_topic_each_have_a_page(notion, served, page):
    tables = notion.databases(notion.page)
    titles = {"Facts": "Subject", "Projects": "Name", "Topics": "Name"}
    rows = [notion.ada.add_row(tables[name], {title: "Walrus"}) for name, title in titles.items()]
    served.run("sync")
    for row in rows:
        assert page.goto(f"/rows/{row}").ok and "Walrus" in page.inner_text("main")


def test_a_document_is_found_read_and_shown_as_text(notion, served, page):
    top = notion.ada.create_page("Handbook")
    notion.ada.append(cited := notion.ada.create_page(TITLE, top), f"## Walrus care\n{BODY}")
    served.run("sources", "add", top)
    served.run("memory", "save", "Feeding", "--content", "At noon", "--cites", cited)
    page.goto("/search?q=walrus")
    expect(page.get_by_text("document, not a reviewed memory")).to_be_visible()
    page.get_by_role("link", name=TITLE).click()
    expect(page.get_by_role("cell")).to_have_count(9)
    assert page.title() != "1" and page.evaluate("document.documentElement.scrollWidth") <= 380
    notion.ada.append(cited, "And at dusk.")
    served.run("sync")
    page.goto("/search?q=feeding")
    expect(page.get_by_text("what it cites has changed")).to_be_visible()
    page.get_by_role("link", name="Feeding").click()
    expect(page.locator("dd .chip.bad")).to_have_text("changed")
