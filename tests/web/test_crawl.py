"""Every link from the home page, and every row, in the demo's vault and in a damaged one."""

import re
from urllib.parse import urldefrag

import pytest
from bs4 import BeautifulSoup

from tests.support.rich_page import PAGE
from tests.support.served import serve
from tests.support.shell import eventually

RAW_TAG = re.compile(
    r"</?(?:table|tr|td|callout|details|summary|columns?|span|mention-\w+|br)\b|\{color="
)


@pytest.fixture
def damaged(legacy):
    legacy.run("sync")
    with serve(legacy):
        yield legacy


@pytest.mark.parametrize("vault", ["demo", "damaged"])
def test_no_error_no_dead_link_and_no_raw_tag(request, notion, vault):
    machine = request.getfixturevalue(vault)
    (memories,) = (i for name, i in notion.databases(notion.page).items() if "Memories" in name)
    rich = notion.ada.add_row(memories, {"Title": "Rich", "Status": "proposed"}, PAGE)
    machine.run("sync")
    machine.run("memory", "update", rich, "--content", PAGE.replace("zanzibar", "pemba"))
    machine.run("dream", "run", "--allow-unscoped")
    eventually(lambda: not machine.json("status")["pending"])
    machine.run("sync")
    waiting, sources = ["/", "/search?q=retries"], {}
    for address in waiting:
        answer = machine.http.get(address)
        assert answer.status_code == 200, (address, sources.get(address), answer.text[-400:])
        page = BeautifulSoup(answer.text, "html.parser")
        assert not RAW_TAG.search(page.main.get_text()), address
        for link in (urldefrag(each["href"]).url for each in page.select("a[href^='/']")):
            if link not in sources:
                sources[link] = address
                waiting.append(link)
    ids = {row["id"] for row in machine.export()}
    assert ids <= {link.rpartition("/")[2] for link in sources} and len(ids) > 20
