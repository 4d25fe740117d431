"""The language-model interface, through the backfill of synopses."""

import json
import os
import sys

import pytest

from lore_notion.model.synopsis import extracted
from lore_notion.model.text import utf16_length
from tests.support.http import answering

BACKFILL = ("migrate", "--backfill-synopses", "--allow-unscoped")
PROGRAM = """
import json, os, sys, time
title = json.loads(sys.stdin.read().splitlines()[-1])["title"]
json.dump({"args": sys.argv[1:], "env": list(os.environ), "files": os.listdir()}, open(SEEN, "w"))
if title == "slow":
    time.sleep(600)
answers = {
    "good": 'Sure {thing}!\\n```json\\n{"synopsis": "It is  good."}\\n```',
    "nonsense": "I cannot help with that.",
    "shape": '{"synopsis": 7}',
    "long": json.dumps({"synopsis": "x" * 151}),
    "secret": json.dumps({"synopsis": "AKIA" + "A1B2" * 4}),
}
print(answers[title])
"""


@pytest.fixture
def local(shell):
    shell.run("init")
    return shell


@pytest.fixture
def claude(local, tmp_path):
    """A scripted program of that name, and what it saw of its last call."""
    if os.name == "nt":
        pytest.skip("the script needs a shebang line")
    path, seen = tmp_path / "claude", tmp_path / "seen.json"
    path.write_text(f"#!{sys.executable}\nSEEN = {str(seen)!r}\n{PROGRAM}")
    path.chmod(0o700)
    local.env["LORE_LLM_COMMAND"] = str(path)
    return seen


def add(local, *titles, flags=()):
    for title in titles:
        local.run("memory", "save", title, "--content", f"The text of {title}.", *flags)


def synopses(local):
    return {line["fields"]["Title"]: line["fields"].get("Synopsis") for line in local.export()}


def test_a_program_gets_no_tools_no_token_and_no_call_from_a_plan(local, claude):
    add(local, "good")
    add(local, "private", flags=("--scope", "host"))
    assert "the model writes this" in local.run(*BACKFILL).stdout and not claude.exists()
    local.run(*BACKFILL, "--yes", env={"GH_TOKEN": "secret"})
    seen = json.loads(claude.read_text())
    assert (seen["args"][:4], seen["files"]) == (["-p", "--safe-mode", "--tools", ""], [])
    assert not {"NOTION_API_TOKEN", "GH_TOKEN", "LORE_HOME"} & set(seen["env"])
    assert synopses(local) == {"good": "It is good.", "private": "The text of private."}


def test_timeouts_and_nonsense_are_recorded_and_change_nothing(local, claude):
    bad = ("nonsense", "shape", "long", "secret", "crash", "slow")
    add(local, *bad)
    with (local.home / "config.yaml").open("a") as config:
        config.write("llm: {timeoutSeconds: 3}\n")
    reasons = {skip["title"]: skip["reason"] for skip in local.json(*BACKFILL, "--yes")["skipped"]}
    assert ("3 s" in reasons["slow"], "exited with 1" in reasons["crash"], len(reasons)) == (
        True,
        True,
        6,
    )
    assert synopses(local) == dict.fromkeys(bad)
    assert "no synopsis for 6 of 6" in local.run("status").stderr


def test_an_endpoint_and_its_failures(local):
    calls = []

    def respond(path, headers, body):
        calls.append((path, headers["Authorization"], body["model"], "tools" in body))
        title = json.loads(body["messages"][0]["content"].splitlines()[-1])["title"]
        good = {"choices": [{"message": {"content": '{"synopsis": "Fine."}'}}]}
        return {"good": (200, good), "odd": (200, {}), "down": (503, {})}[title]

    add(local, "good", "odd", "down")
    with answering(respond) as url:
        local.run(
            *BACKFILL,
            "--yes",
            env={"LORE_LLM_URL": f"{url}/v1", "LORE_LLM_MODEL": "m", "LORE_LLM_API_KEY": "k"},
        )
    assert set(calls) == {("/v1/chat/completions", "Bearer k", "m", False)}
    assert synopses(local) == {"good": "Fine.", "odd": None, "down": None}


def test_a_repository_cannot_choose_the_model(local, claude):
    add(local, "good")
    with (local.project / ".lore.yaml").open("a") as config:
        config.write(f"llm: {{command: {local.env.pop('LORE_LLM_COMMAND')}}}\n")
    assert "llm is ignored here" in local.run(*BACKFILL, "--yes").stderr
    assert (claude.exists(), synopses(local)) == (False, {"good": "The text of good."})


def test_a_placeholder_is_replaced_by_a_later_backfill(local):
    add(local, "good")
    local.run(*BACKFILL, "--synopsis-backend", "placeholder", "--yes")
    assert synopses(local) == {"good": "[awaiting backfill]"}
    local.run(*BACKFILL, "--yes")
    assert synopses(local) == {"good": "The text of good."}


@pytest.mark.parametrize(
    ("body", "synopsis"),
    [
        ("# Title\n```\ncode\n```\n- **Use** [the docs](https://x.test).", "Use the docs."),
        (
            "It holds for v1.2 only. And then a second sentence that will not fit.",
            "It holds for v1.2 only.",
        ),
        ("word " * 30, "word " * 6 + "word…"),
        ("😀 a" * 30, None),
        ("```\nonly code\n```", ""),
    ],
)
def test_an_extracted_synopsis_is_prose_that_fits(body, synopsis):
    found = extracted(body, 40)
    assert utf16_length(found) <= 40 and synopsis in (found, None)
