"""Each real assistant through `lore run`, with nothing installed in it."""

import json

from tests.assistants.programs import merge_json
from tests.assistants.test_memory import PIN, only, working
from tests.support.provider_wire import Reply
from tests.support.shell import eventually

RUN = ("lore", "run", "--")
READING = {
    "claude": ("Read", "file_path"),
    "codex": ("view_image", "path"),
    "opencode": ("read", "filePath"),
    "pi": ("read", "path"),
}


def pin(shell):
    shell.run("pinned", "pin", shell.json("memory", "save", "Deploys", "--content", PIN)["id"])


@only(*READING)
def test_a_session_gets_memory_and_outlasts_its_budget(program, shell, model):
    pin(shell)
    with (shell.project / ".lore.yaml").open("a") as file:
        file.write("proxy: {contextTokens: 12000}\n")
    tool, argument = READING[program.key]
    (note := shell.project / "note.txt").write_text("The north mast.")
    model.steps = [
        Reply(f"Step {n}. " * 400, tool, {argument: str(note)}, thinking="Hm") for n in range(12)
    ] + [Reply("Moored.")]
    asked = program.run("Where is the zeppelin?", prefix=RUN)
    assert "Moored." in program.output and "went on without Lore" not in program.output
    assert [each.text.count(PIN) for each in asked] == [int(bool(each.tools)) for each in asked]
    assert len(working(asked)) == 13 and "lore sessions search" in asked[-1].text
    assert (
        "Where is the zeppelin?" in asked[-1].text and "x-lore-proxy-key" not in asked[-1].headers
    )
    found = eventually(lambda: shell.json("sessions", "search", "zeppelin moored")["results"])
    said = sorted(turn["text"].strip('"') for turn in found if turn["role"] != "distilled")
    assert said == ["Moored.", "Where is the zeppelin?"]
    (session,) = shell.json("sessions", "list")["sessions"]
    assert session["agent"].lower().startswith(program.key)


@only("claude", "codex")
def test_with_the_hooks_installed_nothing_comes_twice(program, shell):
    pin(shell)
    shell.run("install", "--client", program.key)
    (asked,) = working(program.run("Hello", prefix=RUN))
    assert asked.text.count(PIN) == 1
    assert eventually(lambda: shell.json("sessions", "list")["sessions"])[0]["turns"] == 2


@only("claude")
def test_claudes_own_settings_name_the_upstream(program, shell, model):
    pin(shell)
    gateway = {"env": {"ANTHROPIC_BASE_URL": f"{model.url}/gateway"}}
    merge_json(program.home / ".claude/settings.json", gateway)
    (asked,) = working(program.run("Hello", prefix=RUN))
    assert asked.path.startswith("/gateway/v1/messages") and PIN in asked.text


@only("codex")
def test_codex_with_its_built_in_provider_and_an_api_key(program, shell, model):
    pin(shell)
    (program.home / ".codex/config.toml").write_text(f'openai_base_url = "{model.url}/own/v1"\n')
    login = {"auth_mode": "apikey", "OPENAI_API_KEY": "made-up-key"}
    (program.home / ".codex/auth.json").write_text(json.dumps(login))
    (asked,) = working(program.run("Hello", prefix=RUN))
    assert (asked.path, asked.headers["authorization"]) == (
        "/own/v1/responses",
        "Bearer made-up-key",
    )
    assert PIN in asked.text
