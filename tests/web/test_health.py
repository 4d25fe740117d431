"""Health says what is wrong, since when, and what to do."""

import pytest
from bs4 import BeautifulSoup

from lore_notion.model.errors import AuthError
from lore_notion.runtime.session import VaultSession
from lore_notion.runtime.stats import Stats
from lore_notion.runtime.syncer import Syncer
from lore_notion.sandbox import Fault
from lore_notion.web.pages.health import problems
from tests.support.shell import eventually


def health_of(served):
    page = BeautifulSoup(served.http.get("/").text, "html.parser")
    banners = " ".join(each.get_text() for each in page.select(".banner"))
    return page.select_one(".dot")["class"][-1], page.h1.get_text(), banners


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        (Fault.timeout(times=None), "network"),
        (Fault.offline(times=None), "network"),
        (Fault.error(401, "unauthorized", times=None), "lore auth login"),
    ],
)
def test_trouble_with_notion_turns_it_red(notion, served, fault, advice):
    assert health_of(served)[0] == "good"
    notion.inject(fault)
    eventually(lambda: (found := health_of(served))[0] == "bad" and advice in found[2])
    assert "Since 20" in health_of(served)[2]
    assert "may be out of date" in served.http.get("/inbox").text


def test_an_unshared_database_is_named_until_it_is_shared_again(notion, served):
    notion.ada.unshare(tasks := notion.databases(notion.page)["Tasks"])
    eventually(lambda: health_of(served)[0] == "bad")
    assert "Tasks" in health_of(served)[2]
    notion.ada.share(tasks)
    eventually(lambda: served.run("sync", code=None) and health_of(served)[0] == "good")


def test_a_token_that_is_gone_and_the_offline_switch_are_told(team, here):
    def no_engine():
        raise AuthError("There is no token.", hint="Run `lore auth login`.")

    stats, syncer = Stats(here.vault.clock), Syncer(here.store, no_engine, lambda *said: None)
    began = here.vault.clock.now()
    for _ in range(2):
        syncer.tick()
        stats.heartbeat(syncer, began)
        team.wait(60)
    (found,) = problems(VaultSession(here.vault), stats)
    assert (found.tone, found.since) == ("bad", began) and "lore auth login" in found.advice
    assert max(minute.lag_s for _, minute in stats.by_minute()) >= 60
    here.acting_as(OFFLINE="1")
    assert "LORE_OFFLINE" in problems(VaultSession(here.vault), stats)[0].advice
