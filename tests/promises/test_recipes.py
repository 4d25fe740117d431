"""The recipes in CONTRIBUTING.md, each followed in a copy of the source."""

import json
import re
import shutil
import subprocess
import sys

import httpx
import pytest

from tests.reference import ROOT
from tests.support.assistant import connected
from tests.support.shell import eventually


def recipe(heading):
    text = (ROOT / "CONTRIBUTING.md").read_text("utf-8").partition(f"## {heading}\n")[2]
    return re.search(r"```\w+\n(.*?)```", text, re.DOTALL)[1]


class Copy:
    def __init__(self, folder, shell):
        self.folder, self.shell, self.env = folder, shell, {"PYTHONPATH": str(folder)}
        for name in ("lore_notion", "schemas"):
            shutil.copytree(ROOT / name, folder / name)

    def append(self, source):
        """To the file that its first line names."""
        first, _, rest = source.partition("\n")
        with (self.folder / first.removeprefix("# ")).open("a", encoding="utf-8") as file:
            file.write(rest)

    def patch(self, diff):
        for name, hunk in re.findall(r"--- (.*)\n((?:(?!--- ).*\n)+)", diff):
            lines = hunk.splitlines(keepends=True)
            old, new = ("".join(x[1:] for x in lines if x[0] != other) for other in "+-")
            path = self.folder / name
            text = path.read_text("utf-8") if old else ""
            assert text.count(old) == 1, name
            path.write_text(text.replace(old, new), "utf-8")

    def lore(self, *words):
        process = self.shell.spawn(*words, env=self.env)
        output, errors = process.communicate()
        assert process.returncode == 0, errors
        return output


@pytest.fixture
def copy(shell, tmp_path):
    return Copy(tmp_path / "copy", shell)


def test_an_operation_in_one_new_file_is_on_every_surface(shell, copy):
    shell.run("init")
    shell.run("memory", "save", "Limits", "--content", "Text", "--tags", "api")
    copy.append(recipe("Add an operation"))
    assert json.loads(copy.lore("memory", "count", "api", "--json"))["count"] == 1
    with connected(shell, **copy.env) as assistant:
        assert assistant.call("lore-memory", "count", tag="api") == "Memories with that tag: 1."
    program = "import lore_notion; print(lore_notion.Lore().operations.memory_count(tag='api'))"
    printed = subprocess.check_output(
        [sys.executable, "-c", program], cwd=shell.project, env=shell.env | copy.env, text=True
    )
    assert printed == "{'count': 1, 'warnings': []}\n"


def test_an_operation_that_writes_reaches_notion(notion, shell, copy):
    shell.run("init", notion.page)
    saved = shell.json("memory", "save", "Limits", "--content", "Text")
    copy.append(recipe("Add an operation that writes"))
    copy.lore("memory", "postpone", saved["id"], "--until", "2099-01-31")
    (page,) = notion.rows(notion.databases(notion.page)["Memories"])
    assert notion.cells(page)["Review By"] == "2099-01-31"


def test_a_dashboard_page(shell, copy):
    shell.run("init")
    shell.run("project", "save", "Billing")
    shell.run("memory", "save", "Limits", "--content", "Text", "-p", "Billing", "--topic", "Rates")
    copy.patch(recipe("Add a dashboard page"))
    shell.spawn("daemon", env=copy.env, stderr=subprocess.DEVNULL)
    url = eventually(lambda: shell.json("status")["daemon"]["url"])
    bearer = {"Authorization": f"Bearer {(shell.vault_folder / 'daemon.token').read_text()}"}
    page = httpx.get(f"{url}/topics", headers=bearer, trust_env=False, timeout=60).text
    assert "Rates: 1 row" in page and 'href="/topics" aria-current' in page


def test_a_sweep(shell, copy):
    shell.run("init")
    shell.run("tasks", "create", "Rotate keys")
    copy.patch(recipe("Add a sweep"))
    assert copy.lore("sweeps", "run", "census") == "census done: The vault has 1 row.\n"
    listed = json.loads(copy.lore("sweeps", "list", "--json"))["sweeps"][-1]
    assert listed["name"] == "census" and listed["nextAt"]


def test_a_field_and_a_migration_each_take_one_file(notion, shell, copy):
    shell.run("init", notion.page)
    registry = json.loads((path := copy.folder / "schemas/registry.json").read_text("utf-8"))
    registry["records"]["memory"]["fields"] |= json.loads(f"{{{recipe('Add a field')}}}")
    path.write_text(json.dumps(registry))
    copy.append(recipe("Add a migration"))
    copy.lore("migrate")
    (shell.project / "notes.csv").write_text("Title,Ticket\nDrain first.,OPS-1\n")
    copy.lore("import", "notes.csv", "--yes")
    copy.lore("migrate", "--trim-titles", "--allow-unscoped", "--yes")
    (page,) = notion.rows(notion.databases(notion.page)["Memories"])
    assert (notion.cells(page)["Title"], notion.cells(page)["Ticket"]) == ("Drain first", "OPS-1")
