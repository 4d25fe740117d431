"""What sweeps post to a chat, and when they say nothing."""

import pytest

from lore_notion.model.ids import page_url
from lore_notion.model.time import DAY_S
from lore_notion.sandbox import Fault
from lore_notion.settings.settings_cache import settings_for
from tests.hygiene.test_sweeps import RUNNER, sweep
from tests.support.http import answering


@pytest.fixture
def chat(team):
    """`night()` sweeps on an empty disk, and returns what was posted. `refusals` are statuses."""

    class Chat:
        def __init__(self):
            self.posts, self.refusals = [], []

        def respond(self, path, headers, body):
            if self.refusals:
                return self.refusals.pop(0), "no"
            self.posts.append(body["text"])
            return 200, "ok"

        def machine(self, **settings):
            return team.replica(settings=RUNNER | settings).acting_as(NOTIFY_URL=self.url)

        def night(self, machine=None, wait_s=DAY_S):
            team.wait(wait_s)
            self.posts.clear()
            self.results = sweep(machine or self.machine())
            return "".join(self.posts)

    made = Chat()
    with answering(made.respond) as root:
        made.url = f"{root}/hooks/s3cret"
        yield made


def test_each_thing_is_told_once_with_its_link_from_whichever_disk(team, add, chat):
    note = add("Fine", Author="Ada")
    assert chat.night() == ""
    fact = team.add("facts", "Orphan", Predicate="uses", Object="Redis")
    typed, _ = (add("Typed twice", Source=None, Author="Ada") for _ in range(2))
    waiting = add("An idea", Status="proposed", Author="Ada")
    said = chat.night()
    assert f"debt: <{page_url(fact)}|Orphan uses Redis>" in said
    assert f"Dream proposes a merge: <{page_url(typed)}|Typed twice>" in said
    assert f"waits for review: <{page_url(waiting)}|An idea>" in said
    assert chat.night() == ""
    team.ada.edit(fact, {"Source": [note]})
    assert chat.night() == ""
    team.ada.edit(fact, {"Source": []})
    said = chat.night()
    assert "Orphan" in said and "Typed" not in said


def test_a_failure_and_a_parked_row_are_news(team, chat):
    machine = chat.machine(**{"sweeps.projects": ["Missing"]})
    page = team.add("memories", "Refused", Author="Ada")
    machine.sync()
    machine.update(page, Synopsis="New")
    team.notion.inject(Fault.error(400, method="PATCH", path=page, times=None))
    said = chat.night(machine)
    assert 'dream sweep failed. There is no project "Missing"' in said
    assert f"Notion refused a change: <{page_url(page)}|Refused>" in said
    assert "Refused" not in chat.night(machine)


def test_titles_stay_text_and_a_long_list_is_cut(team, add, chat):
    token = f"ghp_{'a1' * 18}"
    for number in range(12):
        add(f"<!channel> <@U1> @here [a](b) &amp;\n{token}", Status="proposed", Author=f"A{number}")
    said = chat.night()
    assert not any(part in said for part in ("<!", "<@", "@here", "](", token))
    assert "&lt;!channel&gt;" in said and "&amp;amp;" in said
    assert len(said.splitlines()) == 12 and said.endswith("… and 2 more.")


def test_a_failed_post_is_retried_shown_in_status_and_fails_no_sweep(team, chat):
    team.add("facts", "Orphan", Predicate="uses", Object="Redis")
    machine, chat.refusals = chat.machine(), [503] * 3 + [429]
    assert chat.night(machine) == "" and {r.outcome for r in chat.results.values()} == {"done"}
    (warning,) = (w for w in machine.do("context status")["warnings"] if "posted" in w)
    assert "answered 503" in warning and "s3cret" not in warning
    assert chat.night(machine, wait_s=60) == "" and chat.refusals == [429]
    assert "Orphan" in chat.night(machine, wait_s=1_800) and chat.results == {}
    assert machine.notices() == ""


@pytest.mark.parametrize("url", ["hooks/s3cret", "http://127.0.0.1:0/s3cret", "http://[s3cret"])
def test_a_bad_address_is_reported_and_never_shown_or_stored(team, here, url):
    team.add("facts", "Orphan", Predicate="uses", Object="Redis")
    here.acting_as(NOTIFY_URL=url).sync()
    answer = here.ask("sweeps run", names=["debt"])
    assert "LORE_NOTIFY_URL" in answer.warnings[0] and not answer.failure
    settings_for(here.project / ".lore.yaml", here.project, here.env)
    assert not any(b"s3cret" in p.read_bytes() for p in here.project.rglob("*") if p.is_file())


def test_a_repository_cannot_set_the_address_and_an_unknown_key_is_reported(here):
    here.configure({"sweeps.notifyUrl": "http://127.0.0.1:0", "sweeps.slack": "x"})
    settings = here.vault.settings
    assert settings.sweeps.notify_url is None
    unknown, ignored = settings.warnings
    assert "sweeps.slack is not a setting" in unknown and "notifyUrl is ignored here" in ignored


def test_news_is_told_once_with_no_topic_key_column(team, chat):
    team.ada.delete_column(team.db("memories"), "Topic Key")
    team.add("facts", "Orphan", Predicate="uses", Object="Redis")
    assert "Orphan" in chat.night()
    said = chat.night() + chat.night()
    assert (said, len(team.replicas[-1].titles("memories"))) == ("", 2)  # with the diary


def test_a_dream_that_cannot_find_its_project_is_told_once_a_night(team, chat):
    def hour():
        return chat.night(chat.machine(**{"sweeps.projects": ["Renamed"]}), wait_s=600)

    assert "dream sweep failed" in hour()
    assert hour() + hour() == ""
