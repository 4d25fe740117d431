"""Memory inside each real assistant, after nothing but `lore install`."""

import json
import subprocess
from contextlib import suppress

import pytest
from pydantic import BaseModel

from lore_notion.llm.model import configured_model
from lore_notion.settings.load import load_settings
from tests.support.provider_wire import Reply
from tests.support.shell import eventually

PIN = "Never deploy on a Friday"
RULE = "From now on, round only the invoice total."
SAVE = {"action": "save", "title": "Zeppelin mooring", "content": "Tie it to the north mast."}
LIST = {"tool": "lore-project", "arguments": {"action": "list"}}


def only(*keys):
    return pytest.mark.parametrize("program", keys, indirect=True)


@pytest.fixture
def install(program, shell):
    def run(*flags):
        pin = shell.json("memory", "save", "Deploys", "--content", PIN)["id"]
        shell.run("pinned", "pin", pin)
        said = shell.run("install", "--client", program.key, *flags).stdout
        if program.key == "codex":  # as it advises
            allowing = 'default_tools_approval_mode = "approve"'
            assert allowing in said
            file = (program.home if "--user" in flags else shell.project) / ".codex/config.toml"
            file.write_text(f"{file.read_text()}{allowing}\n")

    return run


def working(requests):
    """Without those for a title or a summary."""
    return [asked for asked in requests if asked.tools]


def in_notion(notion, title):
    rows = notion.rows(notion.databases(notion.page)["Memories"])
    return any(title in notion.cells(row)["Title"] for row in rows)


def git(folder, *words):
    who = ("-c", "user.name=Ada", "-c", "user.email=ada@example.com")
    subprocess.run(["git", *who, *words], cwd=folder, check=True, capture_output=True)


def test_it_wakes_up_saves_and_recalls(program, install, notion, shell, model):
    install()
    model.steps = [Reply(tool="lore-memory", arguments=SAVE), Reply("Saved.")]
    first, last = working(program.run("Note where the airship is moored"))
    assert first.text.count(PIN) == last.text.count(PIN) == 1 and "Saved" in last.text
    eventually(lambda: in_notion(notion, SAVE["title"]), 30)

    (shell.project / "src").mkdir()
    below = shell.project / "src" if program.key in ("codex", "opencode") else None
    (asked,) = working(program.run("Where does the zeppelin go?", cwd=below))
    assert SAVE["title"] in asked.text and any("query" in name for name in asked.tools)
    checks = shell.json("doctor")["checks"]
    (found,) = [check for check in checks if check["area"] == "hosts"]
    assert found["state"] == "ok" and "Last run: wakeup" in found["message"]


def test_a_session_is_remembered_and_what_it_learnt_is_saved(
    program, install, notion, shell, model
):
    install()
    model.steps = [Reply(**LIST), Reply("Each line is rounded first.")]
    program.run("Why do invoices differ by a cent?")
    (asked,) = working(program.run(RULE, resume=True))
    assert asked.text.count(PIN) == 1
    eventually(lambda: in_notion(notion, "round only the invoice total"), 30)
    (session,) = shell.json("sessions", "list")["sessions"]
    text = shell.json("sessions", "context")["text"]
    roles = [line.split()[0] for line in text.splitlines()]
    assert (roles.count("User:"), roles.count("Assistant:")) == (2, 2), text
    assert "Tool:" in roles and PIN not in text and session["agent"].lower().startswith(program.key)


def test_pins_and_the_session_come_back_after_a_compaction_in_mid_turn(program, install, model):
    install()
    summary = Reply("<state_snapshot><summary>They talked.</summary></state_snapshot>")
    model.otherwise = summary
    model.steps = [Reply("It is at the north mast.")]
    program.run("Where is the zeppelin?")
    model.steps = [Reply("Let me see. " * 300)]
    program.run("And the balloon?", resume=True)
    full = Reply(**LIST, input_tokens=program.full)
    model.steps = [full, *[summary] * (program.key == "claude"), Reply(**LIST), Reply("Fine.")]
    last = working(program.run("List the projects", resume=True))[-1]
    assert "They talked." in last.text and "Fine." in program.output
    assert PIN in last.text and "User: " in last.text.partition("# Lore Session")[2]


SUBAGENTS = {
    "claude": ("Agent", {"description": "Look", "prompt": "Count the masts"}),
    "codex": ("spawn_agent", {"message": "Count the masts"}),
    "opencode": (
        "task",
        {"description": "Look", "prompt": "Count the masts", "subagent_type": "general"},
    ),
}


@only(*SUBAGENTS)
def test_a_subagent_gets_the_pins(program, install, model):
    install()
    tool, arguments = SUBAGENTS[program.key]

    def of_subagent():
        sent = (asked for asked in working(model.asked) if "Count the masts" in asked.text)
        return [asked for asked in sent if "Delegate this" not in asked.text]

    def once_it_has_asked(asked):
        with suppress(AssertionError):
            eventually(of_subagent, 8)
        return Reply("Done.")

    model.steps = [Reply(tool=tool, arguments=arguments)]
    model.otherwise = lambda asked: once_it_has_asked(asked) if asked.tools else Reply("Title")
    program.run("Delegate this")
    assert of_subagent()[0].text.count(PIN) == 1


def test_an_install_for_the_user_covers_a_worktree_and_no_other_folder(
    program, install, shell, model
):
    install("--user")
    git(shell.project, "commit", "--allow-empty", "-m", "Start")
    git(shell.project, "worktree", "add", worktree := shell.project.with_name("worktree"))
    model.steps = [Reply(tool="lore-memory", arguments=SAVE)]
    first, last = working(program.run("Save it", cwd=worktree))
    assert PIN in first.text and "Saved" in last.text

    git(shell.project.parent, "init", "other")
    (asked,) = working(program.run("Hello", cwd=shell.project.with_name("other")))
    assert "Lore Context" not in asked.text and not [name for name in asked.tools if "lore" in name]

    shell.run("install", "--client", program.key)
    assert working(program.run("Both are installed"))[0].text.count(PIN) == 1


def test_shared_files_work_with_lore_and_do_no_harm_without(program, install):
    install("--shared")
    (asked,) = working(program.run("Hello", env={"PATH": program.path_without_lore}))
    assert "Done." in program.output and "Lore" not in asked.text
    (asked,) = working(program.run("Hello"))
    assert PIN in asked.text and any("query" in name for name in asked.tools)


@only("claude")
def test_a_slash_command_is_remembered_as_it_was_typed(program, install, shell):
    install()
    (shell.project / ".claude/commands").mkdir()
    (shell.project / ".claude/commands/moor.md").write_text("Tie up $ARGUMENTS")
    program.run("/moor the zeppelin")
    found = eventually(lambda: shell.json("sessions", "search", "zeppelin")["results"], 30)
    assert [turn["text"] for turn in found if turn["role"] == "user"] == ["/moor the zeppelin"]


@only("claude", "codex")
def test_as_lores_model_it_has_the_users_provider_and_nothing_else(program, install, shell, model):
    class Answer(BaseModel):
        fine: bool

    install("--user")
    for folder in (program.home / ".claude", shell.project, shell.project.parent):
        folder.mkdir(exist_ok=True)
        (folder / "CLAUDE.md").write_text("Answer in verse.")
    model.otherwise = Reply(json.dumps({"fine": True}))
    env = shell.env | program.env | {"LORE_LLM_COMMAND": program.key}
    assert configured_model(load_settings(shell.project, env)).ask("Well?", {}, Answer).fine
    if program.key == "codex":  # its own default model comes with more tools
        file = program.home / ".codex/config.toml"
        file.write_text(file.read_text().replace('model = "scripted"', ""))
        assert configured_model(load_settings(shell.project, env)).ask("Well?", {}, Answer).fine
    for asked in model.asked:
        assert not asked.tools and "verse" not in asked.text and PIN not in asked.text
