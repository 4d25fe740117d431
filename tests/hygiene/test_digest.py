"""Digests."""

import pytest

from lore_notion.model.errors import InvalidInput
from lore_notion.model.time import DAY_S


@pytest.fixture
def week(team, here):
    here.configure({"projects": [{"name": "Billing", "path": "."}]})
    here.do("memory save", title="Old news", content="Text")
    team.wait(8 * DAY_S)
    here.do("decision create", decision="Use JWT", rationale="It is stateless.")
    here.do("memory save", title="Back off on a 429", content="The limit is 100 a minute.")
    here.do("memory save", title="Tuesday", content="First we checked the logs, then we ran it.")
    here.do("memory save", title="Mine", content="Private", scope="user")
    here.do("task create", subject="Rotate keys", dueDate="2030-01-01")


def test_it_holds_what_lasts_and_a_day_has_one(here, week):
    assert here.do("digest write", dryRun=True)["id"] is None
    first = here.do("digest write")
    assert first["content"].startswith("## Decisions\n- Use JWT: It is stateless.")
    assert first["content"].endswith("## Open loops\n- Rotate keys, due 2030-01-01")
    assert not any(word in first["content"] for word in ("Old news", "Mine", "checked"))
    here.sync()
    second = here.do("digest write", since="2020-01-01")
    assert second["id"] == here.row(first["id"]).id and "Old news" in here.row(first["id"]).body
    assert "Latest Digest" in here.do("context wake-up")["text"]


def test_it_needs_a_project_and_some_activity(here):
    with pytest.raises(InvalidInput, match="needs a project"):
        here.do("digest write")
    here.configure({"projects": [{"name": "Billing", "path": "."}]})
    assert "no activity" in here.ask("digest write").headline and here.pending == 0


def test_a_model_distils_it_but_may_add_nothing(here, week, script):
    lessons = ["The limit is 100 a minute.", "The limit is 500.", "Then we ran it."]
    script(Distilled={"lessons": lessons})
    assert here.do("digest write")["content"] == f"## Worth knowing\n- {lessons[0]}"
    script()
    fallen_back = here.do("digest write")
    assert (
        "Use JWT" in fallen_back["content"] and "quotes the memories" in fallen_back["warnings"][0]
    )


def test_a_purge_takes_the_digest_that_quotes_the_row(shell):
    shell.run("init")
    with (shell.project / ".lore.yaml").open("a") as config:
        config.write("projects: [{name: Billing, path: .}]\n")
    leak = shell.json("memory", "save", "The login", "--content", "It is hunter two.")["id"]
    assert "hunter" in shell.run("digest").stdout
    shell.run("purge", leak, "--yes")
    assert "hunter" not in shell.run("export", "--include-archived").stdout
