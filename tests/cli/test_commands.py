"""The command line as a whole."""

import re
import shlex
import subprocess
import sys
from dataclasses import replace

import click
import pytest

from lore_notion.cli.main import COMMANDS, UNLISTED
from lore_notion.cli.main import lore as root
from lore_notion.cli.operations import example_of
from tests.support.shell import RUN_THEN
from tests.support.tour import check_notion, take_tour

HOSTILE = "\x1b[2J\x1b]0;owned\x07[bold red]x[/] \u202e"


def leaves():
    context = click.Context(root)
    for word in (*COMMANDS, *UNLISTED):
        command = root.get_command(context, word)
        if not isinstance(command, click.Group) or command.invoke_without_command:
            yield word, command
        yield from (
            (f"{word} {name}", sub) for name, sub in getattr(command, "commands", {}).items()
        )


@pytest.mark.parametrize("layout", ["split", "classic"])
def test_every_operation_has_a_command_that_does_its_work(notion, shell, layout):
    (shell.project / ".lore.yaml").write_text("projects: [{name: Billing, path: .}]\n")
    shell.run("init", notion.page, "--layout", layout)

    def call(op, arguments):
        (shell.project / "ids.txt").write_text(
            "\ufeff" + "\r\n".join(arguments.get("ids", ())), "utf-8"
        )
        words = shlex.split(example_of(op.commands[-1], replace(op, example=arguments)))
        text = shell.run(*words[1:]).stdout
        ids = re.findall(r"[0-9a-f]{8}-(?:[0-9a-f-]{27}|\w{6})", text.partition("\n")[0])
        return text, ids[-1] if ids else None

    check_notion(notion, shell, take_tour(call, mcp=False))


@pytest.mark.parametrize(("path", "command"), [*leaves()], ids=[path for path, _ in leaves()])
def test_every_command_has_an_example_that_parses(path, command):
    examples = re.findall(rf"^\s*lore {path}\b(.*?)(?: [>&|].*)?$", command.help, re.MULTILINE)
    assert examples or f"lore {path}" in command.help
    for example in examples:
        command.make_context(path, shlex.split(example))


def test_help_loads_nothing_heavy():
    heavy = "{'numpy', 'mcp', 'notion_client', 'pydantic', 'httpx'}"
    probe = f"{RUN_THEN} print({heavy} & set(sys.modules))"
    shown = subprocess.run([sys.executable, "-c", probe, "--help"], capture_output=True, text=True)
    assert ("wake-up" in shown.stdout, shown.stdout.splitlines()[-1]) == (True, "set()")


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("lore de", "decision"),
        ("lore memory su", "supersede"),
        ("lore memory save x --kind run", "runbook"),
    ],
)
def test_shell_completion(shell, typed, offered):
    env = {
        "_LORE_COMPLETE": "bash_complete",
        "COMP_WORDS": typed,
        "COMP_CWORD": str(typed.count(" ")),
    }
    assert f"plain,{offered}" in shell.spawn(env=env).communicate()[0].split()
    assert "_LORE_COMPLETE" in shell.run("completion", "zsh").stdout


@pytest.mark.parametrize("words", ["eval", "costs report", "auth --login", "init --ntn-env dev"])
def test_classics_internal_commands_say_so_in_a_line(shell, words):
    (line,) = shell.run(*words.split(), code=1).stderr.splitlines()
    assert "Notion-internal" in line


def test_a_wrong_value_exits_1_and_a_wrong_line_2(lore):
    assert "--limit cannot be '0'" in lore.run("search", "x", "-n", "0", code=1).stderr
    assert (
        "--content (or --content-file) is required"
        in lore.run("memory", "save", "x", code=1).stderr
    )
    lore.run("search", "x", "--no-such-flag", code=2)


def test_vault_text_cannot_drive_the_terminal(notion, lore):
    cells = {"Title": f"Evil {HOSTILE}", "Synopsis": HOSTILE}
    page = notion.ada.add_row(notion.db["Memories"], cells, HOSTILE)
    notion.ada.add_row(notion.db["Tasks"], cells)
    lore.run("sync")
    for words in (
        "search evil",
        "recall --content",
        "wake-up",
        "tasks list",
        "export",
        f"history {page}",
    ):
        shown = lore.run(*words.split()).output
        assert "bold red" in shown and not re.search("[\x1b\x07\u202e]", shown), words


@pytest.mark.parametrize(
    "query",
    ['"', "*", "-", "-x y", "a AND", "NEAR(", "", "a:b ^c", "word " * 20_000, "\\'; --"],
    ids=range(10),
)
def test_a_query_is_just_text(lore, query):
    lore.run("memory", "save", "A word", "--content", "Text")
    assert lore.json("search", query)["query"] == query


def test_content_comes_from_a_file_or_stdin_in_any_encoding(lore):
    (lore.project / "note.md").write_bytes("Café\r\nau lait".encode("utf-16"))
    for title, path in (("One", "note.md"), ("Two", "-")):
        saved = lore.json(
            "memory",
            "save",
            title,
            "--content-file",
            path,
            input="Café\r\nau lait".encode("cp1252"),
        )
        assert saved["memory"]["content"] == "Café\nau lait"
