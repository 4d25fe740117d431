"""The manual is true: generated pages are current, links lead somewhere, and examples run."""

import json
import re
import shlex
from contextlib import chdir

import jsonschema
import pytest

from lore_notion.sync import invariants
from tests.manual import pages
from tests.promises.surface import surface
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


def test_the_examples_that_need_notion_run(notion, shell):
    shell.run("init", notion.page)
    row = shell.json("memory", "save", "Rate limits", "--content", "Text")["id"]
    shell.run("memory", "update", row, "--synopsis", "Changed")
    first = str(shell.json("history", row)["changes"][0]["id"])
    run = shell.json("import", "-", "--yes", input='{"collection": "tasks", "title": "Do"}')[
        "runId"
    ]
    real = {"ID": row, "42": first, "20270115-3fa9c1": run}
    notion.ada.edit(row, {"Synopsis": "By mistake"})
    blocks = [
        b for page in ("history.md", "files.md", "assistants.md") for b in examples(page, "sh")
    ]
    for line in "".join([*blocks, examples("deployment.md", "sh")[1]]).splitlines():
        command, _, target = line.partition(" > ")
        said = shell.run(*(real.get(word, word) for word in shlex.split(command)[1:])).stdout
        (shell.project / (target or "said")).write_text(said, encoding="utf-8")
    assert "Synopsis" not in shell.export()[0]["fields"] and len(shell.export()) == 1


def test_every_command_and_flag_that_the_manual_or_a_message_names_exists():
    known = surface()
    groups = {
        name.rpartition(" ")[0] for name in known if re.fullmatch(r"lore \S+ [a-z][\w-]*", name)
    }
    for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("lore_notion/**/*.py")):
        for line in re.findall(
            r"(?:`|^ *)(lore [a-z][^`#\n]*)", path.read_text("utf-8"), re.MULTILINE
        ):
            words = line.strip('"').split()
            is_nested = " ".join(words[:2]) in groups and re.fullmatch(
                r"[a-z][\w-]*", "".join(words[2:3])
            )
            command = " ".join(words[: 3 if is_nested else 2])
            flags = {
                f"{command} {flag}"
                for flag in re.findall(r" (--[a-z-]+)", line.partition("&&")[0])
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
