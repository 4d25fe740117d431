"""Lists have filters, pages and totals, and addresses that keep working."""

import os
import re
import threading

import httpx
from bs4 import BeautifulSoup

from lore_notion.runtime.session import VaultSession
from lore_notion.runtime.vault import OpenVault
from lore_notion.runtime.worker import Workers
from lore_notion.settings.load import load_settings
from lore_notion.web import debt_scans
from tests.support.served import serve
from tests.support.shell import eventually


def titles_in(machine, address):
    """Through every page."""
    found = []
    while address:
        page = BeautifulSoup(machine.http.get(address).raise_for_status().text, "html.parser")
        found += [each.get_text().strip() for each in page.select(".title a")]
        address = (page.select_one("[rel=next]") or {}).get("href")
    return found, page.select_one(".pager") and page.select_one(".pager span").get_text()


def test_rows_and_runs_are_filtered_and_paged_to_the_end(served):
    lines = [
        f"Row {n},{'AB'[n % 2]},{('note', 'runbook')[n % 3 > 0]},Ben {n % 5}" for n in range(120)
    ]
    (served.project / "rows.csv").write_text("\n".join(["Title,Project,Kind,Author", *lines]))
    run = served.json("import", "rows.csv", "--yes")["runId"]
    titles, total = titles_in(served, "/rows")
    assert (len(set(titles)), total) == (120, "101 to 120 of 120 memories")
    assert len(titles_in(served, "/rows?project=a&kind=runbook")[0]) == 40
    wanted = {f"Row {n}" for n in range(0, 120, 30)}
    assert set(titles_in(served, "/rows?project=A&kind=note&author=Ben+0")[0]) == wanted
    assert titles_in(served, "/rows?status=rejected")[0] == []
    assert len(set(titles_in(served, f"/runs/{run}")[0])) == 122
    assert titles_in(served, "/runs?kind=import") == (["Import rows.csv"], "1 run")
    assert titles_in(served, "/rows?page=99")[1] == total
    for address, status in (("/rows?page=x", 400), ("/rows?project=C", 404), ("/nowhere", 404)):
        answer = served.http.get(address)
        assert (answer.status_code, "Inbox" in answer.text) == (status, True)


def test_a_form_posted_twice_is_done_once_and_stays_on_this_site(served):
    idea = served.json("memory", "save", "Idea", "--content", "Text", "--status", "proposed")["id"]
    eventually(lambda: not served.json("status")["pending"])
    fields = re.findall(r'name="(key|shown|once)" value="(\w+)"', served.http.get("/inbox").text)
    form = dict(fields) | {"choice": "approve", "back": "//elsewhere.example/inbox"}
    for _ in range(2):
        answer = served.http.post(f"/inbox/{idea}", data=form)
        assert answer.headers["location"].startswith("/inbox?message=")
    assert served.json("memory", "get", idea)["content"].count("pproved") == 1


def test_the_address_and_the_login_outlast_a_restart(served):
    with httpx.Client(trust_env=False) as browser:
        login = browser.get(served.run("ui", "--no-open").stdout.strip())
        before = served.url
        served.daemon.terminate(), served.daemon.wait()
        with serve(served):
            assert served.url == before and browser.get(f"{before}/inbox").status_code == 200
    assert "Max-Age" in login.headers["set-cookie"]


def test_slow_work_holds_up_no_other():
    workers, done = Workers(2), threading.Event()
    slow = workers.submit(lambda worker: done.wait(60))
    for _ in range(3):
        workers.submit(lambda worker: None).result(30)
    done.set()
    assert slow.result()
    workers.close()


def test_a_large_vault_is_scanned_by_another_process_and_forgets_what_is_purged(shell, monkeypatch):
    monkeypatch.setattr(debt_scans, "SCANNED_HERE_UP_TO", 0)
    shell.run("init")
    ids = [
        shell.json("memory", "save", w, "--content", w)["id"]
        for w in ["Ant", "Bee", "Cat", "Dog", "Elk"]
    ]
    scans = debt_scans.DebtScans()
    with OpenVault(load_settings(shell.project, os.environ | shell.env)) as vault:

        def latest():
            return scans.latest(VaultSession(vault))

        assert latest() is None
        (group,) = eventually(latest).page({}, None, 10).items
        members = latest().page({"group": group["id"]}, None, 10).items
        assert {each["command"].split()[3] for each in members} == set(ids)
        shell.run("memory", "update", ids[0], "--author", "Ben")
        assert not latest().is_current(VaultSession(vault)) and not scans.is_scanning
        shell.run("purge", ids[1], "--yes")
        assert latest() is None
        assert {each["title"] for each in eventually(latest).page({}, None, 10).items} == {
            "Cat",
            "Dog",
            "Elk",
        }
