import pytest

from tests.support.sources import handbook, synced, with_sources


@pytest.fixture
def book(team):
    return handbook(team)


@pytest.fixture
def reader(team, book):
    """A machine that has read the handbook. Nothing may be written to Notion but the vault."""
    replica = with_sources(team.replica("reader"), Handbook=book.top)
    synced(replica)
    team.notion.log.clear()
    yield replica
    assert not [e for e in team.writes() if any(id_ in e.path for id_ in vars(book).values())]
