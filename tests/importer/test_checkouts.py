"""Importing from a checkout: what is found, where it came from, and how it is followed."""

import pytest

from tests.hosts.test_install import write
from tests.trust.test_citations import Repository

DEPLOYS = "Drain AuthService first. Then deploy on a weekday morning, and watch the error rate."
AGENTS = "# Shop\n\nIt sells buns.\n\n## Testing\n\n### Speed\n\n"
AGENTS += "Keep it quick.\n\n```sh\n# no heading\n```\n"


@pytest.fixture
def repo(here):
    return Repository(here)


def test_a_note_has_its_date_author_synopsis_citation_and_mentions(imports, repo, here):
    repo.write("docs/old.md", f"# Deploys\n\n{DEPLOYS}\n")
    repo.git("add", "-A"), repo.git("commit", "-qm", "Add", "--date", "2021-03-04T10:00:00Z")
    repo.git("mv", "docs/old.md", "docs/deploys.md")
    repo.git("commit", "-qm", "Move", "--author", "Bo <bo@example.com>")
    row = imports("docs")["Deploys"]
    assert (row["Author"], row["Decided At"], row["Synopsis"]) == ("Ada", "2021-03-04", DEPLOYS)
    assert row["Citations"].startswith("docs/deploys.md (")
    (fact,) = here.do("fact list", predicate="mentions")["facts"]
    assert fact["object"] == "AuthService"
    here.do("memory undo", run=imports.done["runId"], yes=True)
    assert here.do("fact list")["facts"] == []


@pytest.mark.parametrize("where", ["here", "on another machine", "outside the checkout"])
@pytest.mark.parametrize(
    ("name", "title", "text"),
    [
        ("a.md", "Releases", "Ship when it is green."),
        ("b.md", "Deploys", DEPLOYS),
        ("b.md", "Deploys", f"{DEPLOYS} Then rest."),
        ("b.md", "Releases", DEPLOYS),
    ],
    ids=["retitled and rewritten", "renamed", "renamed and edited", "renamed and retitled"],
)
def test_importing_again_follows_a_note(
    team, here, imports, tmp_path_factory, where, name, title, text
):
    path = tmp_path_factory.mktemp("notes") if where.startswith("outside") else "notes"
    imports(path, {"a.md": f"# Deploys\n\n{DEPLOYS}\n", "c.md": "# Other\n\nText\n"})
    (imports.folder / path / "a.md").unlink()
    if where == "on another machine":
        team.wait(5), here.sync(), (other := team.replica()).sync()
        imports = type(imports)(other)
    files = {name: f"# {title}\n\n{text}\n", "c.md": "# Other\n\nText\n"}
    assert imports(path, files).keys() == {"Deploys", "Other"}
    rows = imports(path, update=True)
    assert (
        rows.keys() == {title, "Other"} and rows[title]["body"] == rows[title]["Synopsis"] == text
    )
    assert where.startswith("outside") or rows[title]["Citations"].startswith(f"notes/{name} (")


def test_a_row_whose_file_is_gone_is_listed_and_left(imports):
    imports("notes", {"a.md": f"# Deploys\n\n{DEPLOYS}", "b.md": "# Keys\n\nIn the safe."})
    (imports.folder / "notes/a.md").unlink()
    assert imports("notes", {"c.md": "# Bins\n\nOn Sunday."}, update=True).keys() == {
        "Deploys",
        "Keys",
        "Bins",
    }
    (gone,) = (each for each in imports.done["skipped"] if "gone" in each["reason"])
    assert (gone["title"], gone["source"]) == ("Deploys", "notes/a.md")


def test_an_edited_line_of_a_table_with_no_ids_is_the_same_row(imports):
    imports("in", {"tasks.csv": "Task,Status\nShip,Open\nTest,Open\n"})
    rows = imports("in", {"tasks.csv": "Task,Status\nShip,Done\nTest,Open\n"}, update=True)
    assert [row["Task State"] for row in rows.values()] == ["done", "open"]


def test_a_section_of_instructions_is_followed_and_cites_its_own_lines(imports, repo, here):
    assert [*imports("", {"AGENTS.md": AGENTS})] == ["Shop", "Testing: Speed"]
    changed = AGENTS.replace("It sells buns.", "It sells buns\nand tea.").replace("Speed", "Time")
    write(imports.folder, {"AGENTS.md": changed})
    assert here.ask("query recall").text.count("may be stale") == 2
    rows = imports("", update=True)
    assert (
        rows.keys() == {"Shop", "Testing: Time"} and "# no heading" in rows["Testing: Time"]["body"]
    )
    assert "may be stale" not in here.ask("query recall").text


def test_discovery_plans_all_that_a_checkout_has(shell, tmp_path):
    memory = "".join(c if c.isalnum() else "-" for c in str(shell.project))
    note = "---\nname: Small changes\ndescription: One topic\ntype: feedback\n---\nSo they said."
    write(tmp_path / "claude/projects" / memory / "memory", {"small.md": note})
    files = {
        "CLAUDE.md": "@AGENTS.md\n",
        "CLAUDE.local.md": "# Mine\n\nPrivate.",
        "AGENTS.md": AGENTS,
        ".github/copilot-instructions.md": "- Use tabs.\n- Write tests.\n",
        ".github/instructions/sql.instructions.md": '---\napplyTo: "**/*.{sql,ddl}"\n---\nNo.',
        ".cursor/rules/money.mdc": "---\ndescription: Money\nglobs: *.py\n---\nUse pence.",
        "docs/adr/0001-db.md": "# Use Postgres\n\nStatus: accepted",
        "docs/guide.md": "# Guide\n\nText",
        "node_modules/x/AGENTS.md": "# Theirs\n\nText",
        ".lore.md": "### Gotcha\n\n* **Round once**: Round the total.\n",
    }
    write(shell.project, files)
    assert "lore import --discover" in shell.run("init").stdout
    env = {"CLAUDE_CONFIG_DIR": str(tmp_path / "claude")}
    assert "your own auto-memory" in shell.run("import", "--discover", "--yes", env=env).stderr
    for again in (
        ["import", "--discover", "--yes"],
        ["import", "docs/adr", "--yes"],
        ["lore-md", "import"],
    ):
        shell.run(*again, env=env)
    rows = [line for line in shell.export() if line["collection"] != "facts"]
    assert sorted(row["fields"]["Title"] for row in rows) == [
        *("Money", "Round once", "Shop", "Small changes", "Testing: Speed", "Use Postgres"),
        *("Use tabs.", "Write tests.", "sql"),
    ]
    assert any("`**/*.{sql,ddl}`" in row["body"] for row in rows)
