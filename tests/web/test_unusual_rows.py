"""Projects with no name or shared debt, and what the dashboard leaves in the vault."""

import pytest
from bs4 import BeautifulSoup

from lore_notion.sandbox import Fault
from tests.support.served import serve
from tests.support.shell import eventually
from tests.web.test_reviewing import make_conflict


def page_at(machine, address):
    return BeautifulSoup(machine.http.get(address).raise_for_status().text, "html.parser")


def text_at(machine, address):
    return " ".join(page_at(machine, address).select_one("main").get_text().split())


def post(machine, form, **fields):
    hidden = {each["name"]: each["value"] for each in form.select("input[type=hidden]")}
    return machine.http.post(form["action"], data=hidden | fields)


@pytest.fixture
def add(notion, shell):
    def added(database, cells, *more):
        return notion.ada.add_row(notion.databases(notion.page)[database], cells, *more)

    return added


def test_a_merged_text_has_no_carriage_returns(notion, served, add):
    row = add("Memories", {"Title": "A", "Synopsis": "Base"})
    make_conflict(notion, served, row, "Synopsis", "Ours", "Theirs")
    form = page_at(served, "/conflicts").select_one("form:has(textarea)")
    post(served, form, choice="merged", text="One\r\nTwo\r\n")
    eventually(lambda: "One" in notion.cells(row)["Synopsis"])
    assert notion.cells(row)["Synopsis"] == "One\nTwo"


def fix_in_the_background(notion, shell, add, settings):
    (shell.project / ".lore.yaml").write_text(settings + "sync: {pollSeconds: 0.2}\n")
    shell.run("init", notion.page)
    shell.run("sync")
    for number in range(32):
        add("Memories", {"Title": f"w{number}a w{number}b"})
    shell.run("sync")
    with serve(shell):
        shell.http.cookies.set("lore-name", "Zoe")
        (card,) = [a for a in page_at(shell, "/debt").select("article") if "no owner" in a.text]
        preview = page_at(shell, card.select_one("a.button")["href"])
        assert "Apply to 32 rows" in preview.text
        post(shell, preview.select_one("form[action^='/debt/']"))
        return eventually(lambda: shell.json("runs")["runs"], 20)[0]


def test_a_fix_in_the_background_is_recorded_under_the_reviewers_name(notion, shell, add):
    assert "Zoe" in fix_in_the_background(notion, shell, add, "")["actor"]


def test_an_untitled_project_does_not_show_the_whole_vaults_debt(served, add):
    untitled, other = add("Projects", {}), add("Projects", {"Name": "Web"})
    add("Tasks", {"Title": "Late in Web", "Review By": "2020-01-01", "Project": [other]})
    served.run("sync")
    assert "Late in Web" not in text_at(served, f"/projects/{untitled}")


def test_debt_is_filtered_by_a_projects_name_in_any_case(served, add):
    web = add("Projects", {"Name": "Web"})
    add("Tasks", {"Title": "Late in Web", "Review By": "2020-01-01", "Project": [web]})
    served.run("sync")
    assert "Late in Web" in text_at(served, "/rows?collection=tasks&project=web")
    assert "Late in Web" in text_at(served, "/debt?project=Web")
    assert "Late in Web" in text_at(served, "/debt?project=web")


def test_a_project_has_its_share_of_a_group_of_debt(served, add):
    api, web = (add("Projects", {"Name": name}) for name in ("Api", "Web"))
    for number in range(12):
        late = {"Title": f"w{number}a", "Review By": "2020-01-01", "Author": "Ben"}
        add("Tasks", late | {"Project": [[api], [api, web]][number % 2]})
    served.run("sync")
    assert "Nothing matches" not in text_at(served, "/debt?project=Web")


def test_a_task_has_its_page_id_in_the_wake_up_once_it_is_in_notion(notion, served):
    notion.inject(Fault.error(503, times=None))
    served.run("tasks", "create", "Moor the airship")
    assert "Moor the airship" in served.spawn("wake-up").communicate()[0]
    notion.clear_faults()
    eventually(lambda: served.run("sync", code=None) and not served.json("status")["pending"])
    (task,) = [row for row in served.export() if "Moor the airship" in str(row)][:1]
    by_daemon = served.spawn("wake-up", "--json").communicate()[0]
    served.daemon.terminate(), served.daemon.wait()
    assert task["id"] in served.run("wake-up", "--json").stdout
    assert task["id"] in by_daemon


def test_a_purged_projects_page_has_no_dead_link(served, add):
    project = add("Projects", {"Name": "Secret"})
    add("Tasks", {"Title": "Late", "Review By": "2020-01-01", "Project": [project]})
    served.run("sync")
    served.run("purge", project, "--yes")
    for link in page_at(served, f"/projects/{project}").select("main a[href^='/debt']"):
        assert served.http.get(link["href"]).status_code == 200
