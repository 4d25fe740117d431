"""The manual is true: generated pages are current, links lead somewhere, and examples run."""

import json
import re
import shlex
import sqlite3
import subprocess
from contextlib import chdir, closing

import jsonschema
import pytest

from lore_notion.sync import invariants
from tests.manual import pages
from tests.promises.surface import surface
from tests.reference import ROOT
from tests.support.shell import eventually
from tests.support.sources import handbook

# The id of a row, a page or a run.
ID = re.compile(
    r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}|\d{8}-[0-9a-f]{6}"
    r"|(?<= )[0-9a-f]{8}$",
    re.MULTILINE,
)
VARYING = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\dZ?)?|[\d.]+ s\b|in \d+ requests|process \d+|127\.0\.0\.1:\d+"
)
BILLING = ("Billing allows 100 requests a minute", "Back off on a 429.")


def examples(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_the_generated_pages_are_current():
    for path, text in pages().items():
        assert path.read_text(encoding="utf-8") == text, "run `make docs`"


@pytest.mark.parametrize(
    "path", [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text(encoding="utf-8")
    ):
        text = (path.parent / (target or path.name)).read_text("utf-8", "replace")
        headings = re.findall(r"^#+ (.*)", text.lower(), re.MULTILINE)
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings
        ]


def test_every_invariant_is_described():
    text = (ROOT / "docs/sync.md").read_text(encoding="utf-8")
    assert [
        n for n in (*invariants.ROW_CHECKS, *invariants.VAULT_CHECKS) if f"`{n}`" not in text
    ] == []


class Page:
    """Runs a page's `console` examples in order, and compares what they print with the page."""

    def __init__(self, name, shell):
        self.shell = shell
        self.blocks = examples(name, "console")
        self.yaml = examples(name, "yaml")
        self.real_ids = {}  # for each id on the page, the one that this run got

    def run(self, count=1):
        for _ in range(count):
            for example in re.split(r"^\$ ", self.blocks.pop(0), flags=re.MULTILINE)[1:]:
                command, _, shown = example.partition("\n")
                printed = self._output(ID.sub(lambda id: self.real_ids[id[0]], command))
                found = pattern_of(shown).fullmatch(printed.strip())
                assert found, f"$ {command}\n{printed}"
                self.real_ids |= dict(zip(ID.findall(shown), found.groups(), strict=True))

    def run_last(self, count=1):
        self.run(count)
        assert self.blocks == [], "the page has an example that no test runs"

    def means(self, real_id):
        """Says which row or page the first id in the next example stands for."""
        self.real_ids[ID.search(self.blocks[0])[0]] = real_id

    def _output(self, command):
        piped, _, command = command.rpartition(" | ")
        words = shlex.split(command)
        start = words.index("lore")
        arguments = words[start + 1 :]
        if piped:  # a hook, which needs a process of its own
            hook = self.shell.spawn(*arguments, stdin=subprocess.PIPE)
            return "".join(hook.communicate(shlex.split(piped)[1]))
        env = {"COLUMNS": "200"} | dict(word.split("=") for word in words[:start])
        return self.shell.run(*arguments, env=env, code=None).output


def pattern_of(shown):
    """Matches the same output with other ids, times and request counts. `…` matches any text."""
    parts = re.split(rf"({ID.pattern}|{VARYING.pattern}|^…\n|…)", shown, flags=re.MULTILINE)
    pattern = ""
    for part in parts:
        if ID.fullmatch(part) or re.fullmatch("[0-9a-f]{8}", part):
            pattern += f"({ID.pattern})"
        elif VARYING.fullmatch(part):
            pattern += f"(?:{VARYING.pattern})"
        elif part.startswith("…"):
            pattern += "(?s:.*?)"
        else:
            pattern += re.escape(part)
    return re.compile(pattern.removesuffix(re.escape("\n")), re.MULTILINE)


def configure(shell, text):
    with (shell.project / ".lore.yaml").open("a", encoding="utf-8") as config:
        config.write(text)


def save(shell, title, content, *flags, **how):
    return shell.json("memory", "save", title, "--content", content, *flags, **how)["id"]


@pytest.fixture
def synced(notion, shell):
    shell.run("init", notion.page)
    shell.run("sync")
    return shell


def test_the_demo_needs_no_token_and_prints_what_the_readme_shows(shell):
    shown = shell.run("demo", env={"NOTION_API_TOKEN": None}).stdout
    (sample,) = examples("../README.md", "text")
    assert pattern_of(sample).search(shown)
    for said in (
        "Mirrored 151 rows",
        "The mirror had it",
        "both edits, with 0 conflicts",
        "| Preview an invoice | 8 |\n| Render a PDF | 20 |",
        "Support › Refunds § Who approves [document in Engineering handbook",
        "the finance lead must approve",
        "archived here",
        "the same as in Notion",
    ):
        assert said in shown


def test_getting_started(notion, shell):
    page = Page("getting-started.md", shell)
    page.means(notion.page.replace("-", ""))
    page.run_last(3)


def test_workflows(shell):
    shell.run("init")
    page = Page("workflows.md", shell)
    projects, scopes = page.yaml
    page.run(5)
    configure(shell, projects)
    page.run_last(3)
    assert "Check migrations" not in shell.run("recall").stdout
    configure(shell, scopes)
    assert "Check migrations" in shell.run("recall").stdout


def test_recall(shell):
    shell.run("init")
    save(shell, *BILLING)
    shell.run("tasks", "create", "Upgrade Redis", "--entity", "Redis")
    page = Page("recall.md", shell)
    configure(shell, *page.yaml)
    page.run_last(2)


def test_citations(shell):
    shell.run("init")
    (shell.project / "src").mkdir()
    (shell.project / "src/retry.py").write_text("for attempt in range(5):\n    send()\n")
    page = Page("citations.md", shell)
    page.run(1)
    (shell.project / "src/retry.py").write_text("while True:\n    send()\n")
    page.run_last(1)


def test_assistants(shell):
    shell.run("init")
    save(shell, *BILLING)
    page = Page("assistants.md", shell)
    page.run(2)
    turns = [
        ("user", "Why do invoices differ by a cent?"),
        ("assistant", "Each line is rounded before the sum."),
        ("user", "From now on, round only the invoice total."),
    ]
    transcript = shell.project / "transcript.jsonl"
    lines = (json.dumps({"type": role, "message": {"content": text}}) for role, text in turns)
    transcript.write_text("\n".join(lines) + "\n")
    event = json.dumps({"session_id": "a41c", "transcript_path": str(transcript)})
    shell.spawn("hooks", "autosave", stdin=subprocess.PIPE).communicate(event)
    eventually(lambda: not list(shell.home.glob("autosave-queue/*.json")))
    page.run_last(2)


def test_sync(notion, synced):
    page = Page("sync.md", synced)
    page.means(row := save(synced, "Webhook retries", "Retry twice."))
    page.run()
    notion.ada.edit(row, body="Retry three times.")
    page.run_last(2)


def test_pages(synced):
    save(synced, "On call", "| Day | Who |\n|---|---|\n| Monday | Ada |")
    Page("pages.md", synced).run_last()


def test_history(notion, synced):
    writer = {"LORE_AGENT_NAME": "Codex", "LORE_USER_NAME": "Sam"}
    row = save(synced, "Webhook retries", "Text", "--synopsis", "Retry twice.", env=writer)
    notion.ada.edit(row, {"Synopsis": "Never retry."})
    synced.run("sync")
    (synced.project / "tasks.csv").write_text("Task,Due\nRotate the signing keys,2027-01-15\n")
    page = Page("history.md", synced)
    page.means(row)
    page.run(2)
    notion.ada.trash(row)
    page.run_last(2)
    synced.run("tasks", "create", "Upgrade Redis")
    with closing(sqlite3.connect(synced.vault_folder / "cache.db")) as cache:
        assert cache.execute(*examples("history.md", "sql")).fetchall() == [("Upgrade Redis", None)]


def test_hygiene(notion, synced):
    databases = notion.databases(notion.page)
    project = notion.ada.add_row(databases["Projects"], {"Name": "Billing"})
    cells = {"Title": "Invoices round once", "Source": "conversation", "Project": [project]}
    for _ in range(2):
        notion.ada.add_row(databases["Memories"], cells, "Round the total, never each line.")
    synced.run("sync")
    page = Page("hygiene.md", synced)
    configure(synced, *page.yaml)
    page.run_last(3)


def test_language_model(shell):
    shell.run("init")
    page = Page("language-model.md", shell)
    (settings,) = page.yaml
    (shell.home / "config.yaml").write_text(settings.replace("localhost:11434", "127.0.0.1:0"))
    page.run_last()


def test_classic_and_migrations(notion, shell, monkeypatch):
    shell.run("init", notion.page, "--layout", "classic")
    databases = notion.databases(notion.page)
    project = notion.ada.add_row(databases["Projects"], {"Name": "Widget"})
    notion.ada.add_row(databases["Memories"], {"Title": "R&amp;D budget", "Project": [project]})
    for column in ("Lore ID", "Verified At", "Seen Count", "Category"):
        notion.ada.delete_column(databases["Memories"], column)
    Page("classic.md", shell).run_last()
    page = Page("migrations.md", shell)
    (shell.project / ".lore/migrations").mkdir(parents=True)
    (shell.project / ".lore/migrations/0001-retire-legacy.yaml").write_text(*page.yaml)
    page.run_last(3)
    for name, value in shell.env.items():
        monkeypatch.setenv(name, value)
    with chdir(shell.project):
        exec(*examples("migrations.md", "python"), {})
    assert notion.cells(notion.rows(databases["Memories"])[0])["Title"] == "R&D Budget"


def test_debt(shell):
    shell.env["LORE_USER_NAME"] = "Ada"
    shell.run("init")
    shell.run("import", "-", "--yes", input='{"collection": "projects", "title": "Billing"}')
    words = ("Apples", "Bricks", "Clouds", "Drums", "Eels")
    lines = (json.dumps({"collection": "decisions", "title": word}) for word in words)
    shell.run("import", "-", "--yes", "--project", "Billing", input="\n".join(lines))
    shell.run("import", "-", "--yes", input='{"collection": "memories", "title": "R&D budget"}')
    Page("debt.md", shell).run_last()


def test_vaults(notion, synced, make_shell):
    company, other = notion.ada.create_page("Company"), make_shell()
    other.run("init", company)
    save(other, "Logs are kept for 30 days", "Legal requires it.")
    page = Page("vaults.md", synced)
    vaults, profile = page.yaml
    configure(synced, ID.sub(company, vaults))
    synced.run("sync")
    page.run()
    page.means(save(synced, "Invoices round once", "Round the total."))
    (synced.project / ".lore/profiles").mkdir(parents=True)
    (synced.project / ".lore/profiles/legal.yaml").write_text(profile)
    page.run_last(2)


def test_deployment(shell):
    shell.run("init")
    save(shell, *BILLING)
    shell.spawn("daemon")
    eventually(lambda: shell.json("daemon", "status", code=None)["url"])
    Page("deployment.md", shell).run_last(2)


def test_the_dashboard_page(shell):
    shell.run("init")
    shell.spawn("daemon")
    eventually(lambda: shell.json("daemon", "status", code=None)["url"])
    Page("dashboard.md", shell).run_last()


def test_security(synced):
    Page("security.md", synced).run_last(2)


def test_configuration(notion, shell):
    page = Page("configuration.md", shell)
    configure(shell, page.yaml[0] + "sync:\n  pollSeconds: often\n")
    page.run()
    (shell.project / ".lore.yaml").unlink()
    page.run_last()


def test_files(synced):
    save(synced, *BILLING)
    for line in "".join(examples("files.md", "sh")).splitlines():
        command, _, target = line.partition(" > ")
        said = synced.run(*shlex.split(command)[1:]).stdout
        (synced.project / (target or "said")).write_text(said, encoding="utf-8")
    assert len(synced.export()) == 1


def test_interfaces(shell, monkeypatch, capsys):
    shell.run("init")
    monkeypatch.setenv("LORE_HOME", shell.env["LORE_HOME"])
    with chdir(shell.project):
        exec(examples("interfaces.md", "python")[0], {})
    assert "Billing allows" in capsys.readouterr().out


def test_every_command_and_flag_that_the_manual_or_a_message_names_exists():
    known = surface() | {"lore memory count", "lore count"}  # what the recipe adds
    groups = {
        name.rpartition(" ")[0] for name in known if re.fullmatch(r"lore \S+ [a-z][\w-]*", name)
    }
    for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("lore_notion/**/*.py")):
        for line in re.findall(
            r"(?:`|^ *|^\$ )(lore [a-z][^`#\n]*)", path.read_text("utf-8"), re.MULTILINE
        ):
            words = line.strip('"').split()
            is_nested = " ".join(words[:2]) in groups and re.fullmatch(
                r"[a-z][\w-]*", "".join(words[2:3])
            )
            command = " ".join(words[: 3 if is_nested else 2])
            flags = {
                f"{command} {flag}"
                for flag in re.findall(r" (--[a-z-]+)", re.split("&&| -- ", line)[0])
                if flag != "--help"
            }
            assert {command, *flags} <= known, path


def test_json_outputs_have_the_published_keys(notion, shell):
    published = json.loads((ROOT / "schemas/outputs.schema.json").read_text(encoding="utf-8"))
    shell.run("init", notion.page)
    page = shell.json("memory", "save", "AuthService", "--content", "Ours")["id"]
    shell.run("fact", "create", "AuthService", "uses", "JWT", "--source", page)
    shell.run("import", "-", "--yes", input='{"collection": "tasks", "title": "Do it"}')
    notion.ada.trash(page)
    shell.run("memory", "update", page, "--synopsis", "Too late")
    shell.run("memory", "save", "Other", "--content", "Text")
    notion.ada.add_row(notion.databases(notion.page)["Facts"], {"Subject": "Unseen"}, at=1_000_000)
    commands = {
        "check": "check --deep",
        "sync": "sync",
        "sync conflicts": "sync conflicts",
        "status": "status",
        "runs": "runs",
        "search": "search other",
        "ask": "ask AuthService",
        "tasks list": "tasks list",
    }
    assert set(commands) == set(published["$defs"]) - {"memory", "fact"}
    for name, words in commands.items():
        schema = published | {"$ref": f"#/$defs/{name.replace(' ', '%20')}"}
        document = shell.json(*words.split(), code=None)
        jsonschema.validate(document, schema)
        assert not jsonschema.Draft202012Validator(schema).is_valid({})


def test_sources(notion, synced):
    notion.wait = lambda seconds: None
    book, page = handbook(notion), Page("sources.md", synced)
    page.means(book.top)
    page.run()
    page.run(3)
    notion.ada.append(book.expenses, "From March the cap is 200 euros.")
    synced.run("sync")
    page.run_last()
