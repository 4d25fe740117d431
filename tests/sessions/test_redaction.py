"""Secrets in a transcript reach neither the session store nor Notion."""

from contextlib import closing

import pytest

from lore_notion.cache.transcripts import Transcripts
from tests.sessions.test_autosave import saved, talk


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
