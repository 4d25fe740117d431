"""The manual is true: generated pages are current, links lead somewhere, and examples run."""

import json
import re
import shlex
from contextlib import chdir

import jsonschema
import pytest

from lore_notion.sync import invariants
from tests.manual import pages
from tests.reference import ROOT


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


def test_the_examples_run(shell, monkeypatch, capsys):
    shell.run("init")
    with (shell.project / ".lore.yaml").open("a") as config:
        config.write(
            "".join(
                e
                for page in ("workflows.md", "recall.md", "hygiene.md")
                for e in examples(page, "yaml")
            )
        )
    for block in (
        *examples("workflows.md", "sh"),
        examples("getting-started.md", "sh")[1],
        *examples("hygiene.md", "sh"),
    ):
        for line in block.splitlines():
            assert shell.run(*shlex.split(line)[1:]).stderr == ""
    monkeypatch.setenv("LORE_HOME", shell.env["LORE_HOME"])
    with chdir(shell.project):
        exec(examples("interfaces.md", "python")[0], {})
    assert "Billing allows" in capsys.readouterr().out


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
