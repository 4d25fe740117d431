"""The last release's own code, run as a process: its cache is upgraded, and it shares the vault."""

import json

import pytest

from tests.hygiene.test_dream import MANY
from tests.reference import last_release

TABLE = '<table header-row="true">\n<tr>\n<td>a</td>\n</tr>\n<tr>\n<td>b</td>\n</tr>\n</table>'
TITLE = [
    {"text": {"content": "Plan "}},
    {"text": {"content": "B", "link": {"url": "https://example.com/b"}}},
]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return last_release(tmp_path_factory.mktemp("release"))


@pytest.fixture
def old(shell, release):
    """Runs a command on `shell`'s machine with the last release."""

    def run(*args, **env):
        process = shell.spawn(*args, env={"PYTHONPATH": str(release), **env})
        out, err = process.communicate()
        assert process.returncode == 0, err
        return out

    return run


@pytest.fixture
def page(notion, old):
    old("init", notion.page)
    database = notion.databases(notion.page)["Memories"]
    body = f"One\nRun deploy.sh\n{TABLE}\nLast"
    made = notion.ada.add_row(database, {"Title": TITLE}, body)
    old("sync")
    return made


def writes(notion):
    return [entry for entry in notion.log if entry.is_write]


def test_an_upgrade_needs_no_network_and_keeps_pending_writes_conflicts_and_runs(
    notion, shell, old, page
):
    def edited(word):
        return notion.body(page).replace("One", word)

    offline = {"LORE_OFFLINE": "1"}
    old("memory", "update", page, "--content", edited("Ours"), **offline)
    notion.ada.edit(page, body=edited("Theirs"))
    (shell.project / "rows.jsonl").write_text('{"collection": "tasks", "title": "Imported"}')
    old("import", "rows.jsonl", "--yes")
    old("sync")
    content = notion.body(page).replace("Last", "_Last_ for <name>")
    old("memory", "update", page, "--title", "New Plan B", "--content", content, **offline)
    old("memory", "save", "Typed", "--content", "1) A\n\n~~~\nb_c\n~~~", **offline)
    before = old("export", **offline)

    notion.log.clear()
    assert shell.run("export", env=offline).stdout == before
    shell.run("check", env=offline)
    assert shell.json("search", "td", env=offline)["results"] == [] and notion.log == []

    notion.ada.append(page, "Appended")
    shell.run("sync")
    (conflict,) = shell.json("sync", "conflicts")["conflicts"]
    shell.run("sync", "resolve", conflict["id"], "--keep", "ours")
    shell.run("undo", shell.json("runs")["runs"][0]["id"], "--yes")
    shell.run("sync")
    lines = notion.body(page).split("\n")
    assert (lines[0], lines[-2:]) == ("Ours", [r"*Last* for \<name\>", "Appended"])
    title = notion.cell_json(page, "Title")
    assert "https://example.com/b" in json.dumps(title) and "New Plan" in json.dumps(title)
    bodies = {line["fields"]["Title"]: line["body"] for line in shell.export()}
    assert bodies["Typed"] == "1. A\n```plain text\nb_c\n```" and "Imported" not in bodies
    shell.run("check", "--deep")


@pytest.mark.parametrize("api_version", ["2026-03-11", "2026-12-01"])
def test_it_shares_a_vault_and_neither_rewrites_the_others_work(
    notion, make_shell, old, page, api_version
):
    new = make_shell()
    settings = f"vault: {{pageId: {notion.page}}}\nnotion: {{apiVersion: {api_version}}}\n"
    (new.project / ".lore.yaml").write_text(settings)
    new.run("sync")
    content = new.json("memory", "get", page)["content"].replace("<td>b", "<td>**B**")
    new.run("memory", "update", page, "--title", "The Plan B", "--content", content)
    new.run("memory", "save", "New", "--content", "| a |\n|---|\n| `b` |\n\nsee x.py")
    old("sync")
    old("memory", "update", page, "--content", notion.body(page).replace("Last", "End"))
    notion.log.clear()
    for _ in range(2):
        new.run("sync", "--bodies")
        old("sync", "--bodies")
    assert writes(notion) == []
    assert notion.body(page).endswith("<td>**B**</td>\n</tr>\n</table>\nEnd")
    assert new.json("status")["conflicts"] == json.loads(old("status", "--json"))["conflicts"] == 0
    version = "v1" if api_version == "2026-03-11" else "v2"
    (line,) = (line for line in new.export() if line["id"] == page)
    assert line["body"] == notion.body(page, version)


def test_it_can_approve_an_edit_that_a_newer_agent_proposed(notion, old, make_shell):
    newer = make_shell()
    newer.run("init", notion.page, "--layout", "classic")
    page = newer.json("memory", "save", "Retries", "--content", "Twice")["id"]
    agent = {"LORE_AGENT_NAME": "Codex"}
    edit = newer.json("memory", "update", page, "--content", "Once", env=agent)["id"]
    old("init", notion.page)
    old("sync")
    old("inbox", "approve", edit, "--reviewer", "Kim")
    notion.log.clear()
    newer.run("sync")
    assert [each["id"] for each in newer.json("recall")["memories"]] == [edit]
    assert writes(notion) == []


def test_its_dreams_still_count_and_it_keeps_what_newer_sweeps_record(
    notion, shell, make_shell, old
):
    old("init", notion.page)
    with (shell.project / ".lore.yaml").open("a") as config:
        config.write("sweeps: {allowUnscoped: true}\n")
    memories = notion.databases(notion.page)["Memories"]
    bloat = {"Title": "Bloat", "Source": "file", "Keywords": " ".join(MANY)}
    page = notion.ada.add_row(memories, bloat)
    twins = [notion.ada.add_row(memories, {"Title": "Typed"}, "Text") for _ in range(2)]
    proposal, trim = json.loads(old("dream", "run", "--json"))["changes"]

    new = make_shell()
    (new.project / ".lore.yaml").write_text((shell.project / ".lore.yaml").read_text())
    new.env["LORE_SWEEPS_RUNNER"] = "1"
    new.run("sweeps", "run", "upkeep", "digest")
    (diary,) = (row for row in new.export() if row["fields"]["Title"] == "Upkeep diary")
    ran = f"ran-dream-e3b0c4:{diary['createdAt'][:10]}:030000"
    notion.ada.edit(diary["id"], {"Keywords": f"{diary['fields']['Keywords']} {ran}"})
    record = f"Dream {new.json('dream', 'run')['runId']}"
    old("sweeps", "run", "dream")
    assert ran in notion.cells(diary["id"])["Keywords"]
    assert record not in old("recall") + old("debt", "scan")

    shell.run("dream", "rollback", trim["id"])
    shell.run("dream", "approve", proposal["id"])
    assert len(notion.cells(page)["Keywords"].split()) == len(MANY)
    assert any(map(notion.in_trash, twins)) and shell.json("dream", "run")["changes"] == []
