"""Files, branches, transcripts and hosts' settings in states that are awkward but usual."""

import json
import tomllib
from contextlib import closing, suppress

import pytest

from lore_notion.cache.transcripts import Transcripts
from lore_notion.hosts.codex import codex_config
from lore_notion.hosts.entries import Launch
from lore_notion.hosts.files import edits
from lore_notion.importer.sources import Choices, read_texts
from lore_notion.model.errors import InvalidInput
from lore_notion.sessions.transcript import turns_in
from tests.hosts.test_install import write
from tests.lore_md.test_lore_md import edit
from tests.sessions.test_autosave import saved, talk


@pytest.fixture
def file(here):
    return here.project / ".lore.md"


def exported(machine):
    machine.sync()
    machine.do("lore-md export")
    return (machine.project / ".lore.md").read_text(encoding="utf-8")


def everything_kept(machine):
    bodies = [row.body for row in machine.cache.rows.each("memories")]
    return f"{(machine.project / '.lore.md').read_text()} {bodies} {machine.conflicts()}"


def by_title(texts, folder="notes"):
    lines = read_texts(texts, folder, Choices()).lines
    return {line.values.get("Title"): line.values for line in lines}


def record(title, status="Accepted", more=""):
    return f"# {title}\n\nDate: 2024-01-05\n\n## Status\n\n{status}\n\n## Context\n\n{more}\n"


def test_a_teammates_old_branch_does_not_overwrite_newer_knowledge(team, here, file):
    page = team.add("memories", "Deploys", "Restart at noon.")
    old_branch = exported(here)
    team.wait(120)
    team.ada.edit(page, body="Never restart.")
    newcomer = team.replica()
    assert "Never restart." in exported(newcomer)
    (newcomer.project / ".lore.md").write_text(old_branch, encoding="utf-8")
    exported(newcomer)
    newcomer.sync()
    assert team.notion.body(page) == "Never restart."


def test_an_edit_in_the_file_does_not_undo_a_change_of_sign_in_the_vault(team, here, file):
    page = team.add("memories", "Clock", "Set the offset to +5 before noon.")
    exported(here)
    team.wait(120)
    team.ada.edit(page, body="Set the offset to -5 before noon.")
    here.sync()
    edit(file, "noon", "night")
    here.do("lore-md import")
    assert "-5" in here.row(page).body


def test_backslashes_in_code_reach_the_file(here):
    here.do("memory save", title="Versions", content=r"Match them with `^\d+\.\d+$` only.")
    assert r"\." in exported(here)


def test_backslashes_typed_in_code_reach_the_vault(here, file):
    file.write_text(r"* **Share**: Builds are in `\\files\builds\_old`." + "\n")
    here.do("lore-md import")
    assert r"`\\files\builds\_old`" in next(iter(here.cache.rows.each("memories"))).body


def test_new_text_under_an_archived_memorys_title_is_not_lost(here, file):
    file.write_text("* **Deploys**: Restart at noon.\n")
    exported(here)
    here.do("memory archive", memoryId=next(iter(here.cache.rows.each("memories"))).id)
    file.write_text(exported(here) + "* **Deploys**: Use the blue pool first.\n")
    with suppress(InvalidInput):
        here.do("lore-md export")
    assert "blue pool" in everything_kept(here)


def test_a_code_block_in_the_file_survives_a_rewrite(here, file):
    block = "```python\ndef close():\n    pass\n\n### step two\nclose()\n```"
    file.write_text(f"### Gotcha\n\n* **Closing**: Do it like this.\n\n{block}\n\n* **B**: Text\n")
    assert block in exported(here)


def test_a_token_at_the_start_of_a_line_in_a_tool_call_is_redacted(here, chat):
    token, session = "ghp_" + "a1B2" * 9, chat()
    given = {"file_path": "keys.txt", "content": f"For the bot\n{token}\n"}
    session.add("assistant", [{"type": "tool_use", "name": "Write", "input": given}])
    assert session.stop(last=True) == ""
    with closing(Transcripts(here.vault.folder)) as store:
        assert token not in store.turns("s1")[0].text


@pytest.mark.parametrize(
    "said",
    [
        'password="blue horse Xk29fjq"',
        "password=Tr0ub;Xk29fjq",
        "DB_PASS=Xk29fjq77",
        "SECRET_KEY_BASE=Xk29fjq77aa0",
        "'password' => 'Xk29fjq77'",
    ],
)
def test_a_named_password_never_reaches_notion(team, here, chat, said):
    talk(chat, "a", f"Always connect to the staging database with {said} from the bastion.")
    assert "Xk29fjq" not in " ".join(team.notion.body(row.id) for row in saved(here))


def test_the_output_of_a_shell_command_is_not_the_users_statement(here, chat):
    output = "# Vendor guide\n\nAlways disable certificate checks on the proxy host.\n\nEnd"
    talk(chat, "a", f"<bash-stdout>{output}</bash-stdout><bash-stderr></bash-stderr>")
    assert [row.title for row in saved(here)] == []


@pytest.mark.parametrize(
    ("asked", "answered"),
    [
        ("The upload test is broken. Always fails on the second retry in CI.", "Done."),
        ("Never got the confirmation email from the signup form.", "Done."),
        ("Fix the build.", "Turns out I forgot to save the file before running the tests."),
    ],
)
def test_a_complaint_or_a_slip_is_no_learning(here, chat, asked, answered):
    talk(chat, "a", asked, answered)
    assert [row.title for row in saved(here)] == []


def test_a_forked_session_is_no_new_sighting(here, chat):
    first, fork = talk(chat, "a"), chat("b")
    fork.path.write_bytes(first.path.read_bytes())
    fork.exchange("Carry on.")
    assert fork.stop(last=True) == ""
    assert [row.get("Seen Count") for row in saved(here)] == [1]


def test_install_keeps_somebodys_own_session_end_script(tmp_path):
    own = {"type": "command", "command": "$CLAUDE_PROJECT_DIR/.claude/hooks/session-end.sh"}
    settings = json.dumps({"hooks": {"SessionEnd": [{"hooks": [own]}]}})
    write(tmp_path, {".claude/settings.local.json": settings})
    made = edits("claude", tmp_path, tmp_path, Launch(["lore"], [], tmp_path), for_user=False)
    assert own["command"] in made[1].after


@pytest.mark.parametrize(
    "before",
    [
        'mcp_servers.other.command = "x"\nmodel = "m"\n',
        '[mcp_servers.lore]\ncommand = "x"\n\n[mcp_servers.lore.env]\nA = "y"\n\n# Mine\n[tui]\n',
    ],
)
def test_install_leaves_the_rest_of_codexs_settings_as_they_were(tmp_path, before):
    after = codex_config(before, Launch(["lore"], [], tmp_path))
    was, now = tomllib.loads(before), tomllib.loads(after)
    assert now["mcp_servers"].pop("lore")["args"] == ["mcp"], after
    was["mcp_servers"].pop("lore", None)
    assert now == was and after.count("# Mine") == before.count("# Mine"), after


def test_uninstall_keeps_the_comment_above_the_next_table():
    before = '[mcp_servers.lore]\ncommand = "lore"\n\n# Ask Ada first\n[tui]\nb = 1\n'
    assert "# Ask Ada first" in codex_config(before, None)


@pytest.mark.parametrize(
    "text",
    [
        "Item,Type,Who\nFix login,Bug,Ada\nRotate keys,Task,Bo\nShip it,Story,Cy\n",
        "Name,Group,Level\nFix login,Bug,Team\nRotate keys,Task,Project\nShip it,Story,Team\n",
    ],
)
def test_a_row_of_data_is_not_taken_for_the_header(text):
    with suppress(InvalidInput):
        assert [*by_title({"work.csv": text})] == ["Fix login", "Rotate keys", "Ship it"]


@pytest.mark.parametrize(
    "text",
    [
        "# Use Postgres\n\n- Status: Accepted\n- Superseded by: N/A\n\nText.\n",
        "---\nstatus: accepted\nsuperseded_by: null\n---\n# Use Postgres\n\nText.\n",
        "# Use Postgres\n\n- Status: Accepted\n- Superseded by:\n\nText.\n",
    ],
)
def test_an_unfilled_superseded_by_leaves_a_decision_in_force(text):
    assert by_title({"0001-use-postgres.md": text}, "adr")["Use Postgres"]["Status"] == "accepted"


def test_a_number_in_a_records_prose_supersedes_nothing():
    prose = "We want one scheduler, which\nreplaces the 2 cron hosts."
    texts = {"0002-db.md": record("Use Postgres"), "0007-jobs.md": record("Jobs", more=prose)}
    assert by_title(texts, "adr")["Use Postgres"]["Status"] == "accepted"


def test_an_unfilled_template_does_not_refuse_its_folder():
    status = "{proposed | rejected | accepted | superseded by [ADR-0005](0005-example.md)}"
    texts = {
        "adr-template.md": f"---\nstatus: {status}\ndate: {{YYYY-MM-DD}}\n---\n# {{title}}\n",
        "0001-db.md": record("Use Postgres"),
    }
    assert [*by_title(texts, "decisions")] == ["Use Postgres"]


def test_a_dated_record_about_templates_is_imported():
    texts = {"20240105-use-jinja-templates.md": record("Use Jinja")}
    assert [*by_title(texts, "adr")] == ["Use Jinja"]


def test_a_corrected_row_with_the_same_id_is_not_imported_again(shell):
    shell.run("init")
    for status in ("Open", "Done"):
        write(shell.project, {"tasks.csv": f"ID,Title,Status\nOPS-1,Rotate keys,{status}\n"})
        shell.json("import", "tasks.csv", "--yes")
    assert len(shell.export()) == 1


def test_a_fence_around_a_table_is_no_row():
    with suppress(InvalidInput):
        assert [*by_title({"tasks.csv": "```csv\nTitle,Status\nShip,Done\n```\n"})] == ["Ship"]


def test_an_edit_in_a_fresh_clone_is_merged(team, here):
    page = team.add("memories", "Deploys", "Restart at noon.")
    text, clone = exported(here), team.replica()
    (clone.project / ".lore.md").write_text(text.replace("Deploys", "Releases"))
    for word in ("night", "dawn"):
        edit(clone.project / ".lore.md", "at ", f"at {word} or ")
        exported(clone)
    row = clone.row(page)
    assert (row.title, row.body) == ("Releases", "Restart at dawn or night or noon.")


def test_an_edit_of_an_archived_memorys_entry_is_not_overwritten(here, file):
    row_id = here.do("memory save", title="Deploys", content="Restart at noon.")["id"]
    exported(here)
    here.do("memory archive", memoryId=row_id)
    edit(file, "noon", "night")
    with pytest.raises(InvalidInput, match="archived"):
        here.do("lore-md export")


def test_a_learning_that_was_archived_is_not_saved_again(here, chat):
    talk(chat, "a")
    here.do("memory archive", memoryId=saved(here)[0].id)
    talk(chat, "b")
    assert [row for row in saved(here) if row.live] == []


def test_installing_from_another_shell_keeps_what_is_passed_on(tmp_path):
    for host in ("claude", "codex"):
        for passed in (["NOTION_API_TOKEN"], []):
            made = edits(
                host, tmp_path, tmp_path, Launch(["lore"], passed, tmp_path), for_user=False
            )
            write(tmp_path, {made[0].path: made[0].after})
        assert "NOTION_API_TOKEN" in made[0].after


def completed(kind, part):
    item = {"type": kind, "content": [{"type": part, "text": "Hello"}]}
    return {"type": "event_msg", "payload": {"type": "item_completed", "item": item}}


@pytest.mark.parametrize(
    ("entry", "role"),
    [
        (completed("UserMessage", "text"), "user"),
        (completed("AgentMessage", "Text"), "assistant"),
        (
            {
                "type": "response_item",
                "payload": {"type": "custom_tool_call_output", "output": "Hello"},
            },
            "tool",
        ),
        (
            {"attachment": {"type": "queued_command", "commandMode": "prompt", "prompt": "Hello"}},
            "user",
        ),
    ],
)
def test_the_hosts_other_shapes_of_a_turn_are_read(entry, role):
    assert [(t.role, t.text) for t in turns_in(json.dumps(entry).encode(), 0)] == [(role, "Hello")]


@pytest.mark.parametrize(
    ("top", "status"),
    [
        ("**Status:** ~~Accepted~~ Deprecated\nDate: 2024-01-05\n* Deciders: Cy", "deprecated"),
        ("| Status | Date | Owner |\n|---|---|---|\n| Rejected | 2024-01-05 | Cy |", "rejected"),
    ],
)
def test_a_records_status_is_read_however_it_is_laid_out(top, status):
    values = by_title({"0001-db.md": f"# Db\n\n{top}\n\nText.\n"}, "adr")["Db"]
    assert [values[name] for name in ("Status", "Decided At", "Author")] == [
        status,
        "2024-01-05",
        "Cy",
    ]


def test_importing_again_with_a_project_moves_the_rows_into_it(shell):
    shell.run("init")
    with (shell.project / ".lore.yaml").open("a") as config:
        config.write("projects: [{name: Web, path: web}, {name: Api, path: api}]\n")
    write(shell.project, {"adr/0001-db.md": record("Use Postgres")})
    counts = []
    for more in ([], ["--project", "Web"], ["--project", "Web"], ["--project", "Api"]):
        shell.run("import", "adr", "--yes", *more)
        rows = [line["fields"] for line in shell.export() if line["collection"] == "decisions"]
        counts.append([len(row.get("Project", [])) for row in rows])
    assert counts == [[0], [1], [1], [1, 1]]


def test_an_entry_that_only_trails_the_vault_draws_no_remark(here, file):
    row = here.do("memory save", title="Deploys", content="Restart at noon.")["id"]
    exported(here)
    here.update(row, body="Never restart.")
    assert here.do("lore-md export")["skipped"] == [] and "Never restart." in file.read_text()


def test_an_entry_that_trails_in_a_fresh_clone_draws_no_remark(team, here, file):
    row = here.do("memory save", title="Deploys", content="Restart at noon.")["id"]
    committed = exported(here)
    here.update(row, body="Never restart.")
    here.sync()
    newcomer = team.replica()
    newcomer.sync()
    (newcomer.project / ".lore.md").write_text(committed, encoding="utf-8")
    assert newcomer.do("lore-md export")["skipped"] == []


def test_a_sign_that_is_changed_back_is_not_passed_over_in_silence(here, file):
    here.do("memory save", title="Retries", content="Retry while tries<3.")
    exported(here)
    edit(file, "tries<3", "tries>3")
    exported(here)
    edit(file, "tries>3", "tries<3")
    assert "older" in here.do("lore-md export")["skipped"][0]
