"""Reading the dashboard in headless Chromium."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.rich_page import PAGE
from tests.support.shell import eventually
from tests.web.test_reviewing import make_conflict, park

OTHER = {"light": "dark", "dark": "light"}
TITLE = '<img src=x onerror="document.title=1"></h2><script>alert(1)</script>'
BODY = "<b id=bold>Text</b> [go](javascript:alert(1)) ![](http://127.0.0.1:1/x.png)"
BODY += f"\n<table>\n<tr>\n{'<td>A cell of a wide table</td>' * 9}\n</tr>\n</table>"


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
    paths = [
        "/rows",
        "/search?q=script",
        f"/rows/{row}",
        "/entities",
        f"/entities/{entity}",
        "/inbox",
    ]
    for path in (*paths, "/debt", f"/dreams/{dream}", "/runs", "/"):
        assert page.goto(path).ok
        assert (TITLE[:40] in page.inner_text("main")) == (path not in ("/runs", "/")), path
        assert page.locator("main :is(img, script, #bold, [href^=javascript])").count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
    assert all(url.startswith(served.url) for url in asked)


def test_a_document_is_found_read_and_shown_as_text(notion, served, page):
    top = notion.ada.create_page("Handbook")
    notion.ada.append(cited := notion.ada.create_page(TITLE, top), f"## Walrus care\n{BODY}")
    served.run("sources", "add", top)
    served.run("memory", "save", "Feeding", "--content", "At noon", "--cites", cited)
    page.goto("/search?q=walrus")
    expect(page.get_by_text("document, not a reviewed memory")).to_be_visible()
    page.get_by_role("link", name=TITLE).click()
    expect(page.get_by_role("cell")).to_have_count(9)
    assert page.title() != "1" and page.evaluate("document.documentElement.scrollWidth") <= 375
    notion.ada.append(cited, "And at dusk.")
    served.run("sync")
    page.goto("/search?q=feeding")
    expect(page.get_by_text("what it cites has changed")).to_be_visible()
    page.get_by_role("link", name="Feeding").click()
    expect(page.locator("dd .chip.bad")).to_have_text("changed")


@pytest.mark.parametrize("width", [375, 1280])
def test_every_fact_of_a_busy_entity_is_reached_from_its_alias(notion, served, open_page, width):
    tables = notion.databases(notion.page)
    entity = notion.ada.add_row(tables["Entities"], {"Name": "PostgreSQL", "Aliases": "billing-db"})
    for number in range(66):
        fact = {"Subject": "PostgreSQL", "Predicate": "uses", "Object": f"Thing {number}"}
        notion.ada.add_row(tables["Facts"], fact | {"SubjectEntity": [entity]})
    served.run("sync")
    page = open_page(served, width)
    page.goto("/entities")
    page.get_by_label("Name or alias").fill("Billing-DB")
    page.keyboard.press("Enter")
    page.wait_for_url("**/entities?*")
    page.get_by_role("link", name="PostgreSQL").click()
    expect(page.get_by_text("The graph shows the 14 on this page, of 66.")).to_be_visible()
    drawn = set()
    while True:
        expect(page.locator("svg.graph")).to_be_visible()
        drawn |= {*page.locator("svg.graph a text").all_text_contents()}
        if not (onward := page.locator("[rel=next]")).count():
            break
        page.goto(onward.get_attribute("href"))
    assert len(drawn) == 66


@pytest.mark.parametrize(("width", "scheme"), [(375, "dark"), (1280, "light")])
def test_axe_finds_no_serious_fault_on_any_kind_of_page(notion, demo, open_page, width, scheme):
    memories = notion.databases(notion.page)["Memories"]
    rich = notion.ada.add_row(memories, {"Title": "Rich", "Synopsis": "Old"}, f"{PAGE}\n{BODY}")
    demo.run("dream", "run", "--allow-unscoped")
    demo.run("sweeps", "run", "debt")
    make_conflict(notion, demo, rich, "Synopsis", "Ours", "Theirs")
    park(notion, demo, rich)
    page = open_page(demo, width)
    paths = ["/", "/search?q=invoice", "/projects", "/rows", f"/rows/{rich}", "/entities", "/inbox"]
    paths += ["/conflicts", "/debt", "/runs", "/nowhere"]
    for start in ("/projects/", "/entities/", "/debt/", "/runs/", "/dreams/"):
        page.goto(start[:-1].replace("dreams", "runs"))
        paths.append(page.locator(f"main a[href^='{start}']").first.get_attribute("href"))
    found = {}
    for path in paths:
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
        for each, rules in ((scheme, None), (OTHER[scheme], {"runOnly": ["color-contrast"]})):
            page.emulate_media(color_scheme=each)
            for fault in Axe().run(page, options=rules or {}).response["violations"]:
                if fault["impact"] in ("serious", "critical"):
                    found[path, each, fault["id"]] = [n["html"][:90] for n in fault["nodes"][:2]]
    assert not found
