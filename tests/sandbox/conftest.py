import pytest

from lore_notion.sandbox import Behaviour, ManualClock, Sandbox
from tests.sandbox.client import Api


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def notion(clock):
    return Sandbox(clock.now, Behaviour(query_lag_s=0, requests_per_minute=None))


@pytest.fixture
def api(notion):
    return Api(notion)


@pytest.fixture
def ada(notion):
    return notion.person()


@pytest.fixture
def home(ada):
    return ada.create_page("Vault")


@pytest.fixture
def db(ada, home):
    columns = {
        "Name": "title",
        "Notes": "rich_text",
        "Size": "number",
        "Due": "date",
        "Done": "checkbox",
        "Link": "url",
        "Mail": "email",
        "Owners": "people",
        "Kind": ("select", ["Bug", "Idea"]),
        "Tags": "multi_select",
        "Blocks": ("dual_relation", "self", "Blocked by"),
    }
    return ada.create_database(home, "Tasks", columns)


@pytest.fixture
def row(ada, db):
    return ada.add_row(db, {"Name": "First"})
