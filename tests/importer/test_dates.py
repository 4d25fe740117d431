"""Dates as people write them: each is read as the right day, or refused."""

import pytest

from lore_notion.importer.date_order import order_of, read_date
from lore_notion.model.errors import InvalidInput


@pytest.mark.parametrize("order", [None, "dmy", "mdy"])
@pytest.mark.parametrize(
    "text",
    [
        "2027-01-05",
        "2027/1/5 09:00",
        "2027-01-05T09:00",
        "2027年1月5日",
        "Jan. 5, 2027",
        "Jan 5,2027",
        "05Jan2027",
        "5th of January 2027",
        "Tues, 5 Jan 2027",
        "@January 5, 2027 3:04 PM (GMT+1)",
        "January 5, 2027 at 3:00 PM",
        "January 5, 2027 → January 9, 2027",
        "**January 5, 2027**",
        '"January 5, 2027"',
        "`2027-01-05`",
        "Weds 5 Jan 2027",
        "January 5, 2027 \N{EN DASH} 10:00",
    ],
)
def test_a_date_with_its_year_first_or_a_month_name_needs_no_order(text, order):
    assert read_date(text, order) == "2027-01-05"


@pytest.mark.parametrize(
    ("text", "order", "day"),
    [
        ("03/04/2027", "dmy", "2027-04-03"),
        ("03/04/2027", "mdy", "2027-03-04"),
        ("25/04/2027", None, "2027-04-25"),
        ("04/25/2027", None, "2027-04-25"),
        ("04/04/2027", None, "2027-04-04"),
        ("03.04.2027, 14:30 Uhr", None, "2027-04-03"),
        ("03.04.2027", "mdy", "2027-03-04"),
    ],
)
def test_the_order_of_day_and_month(text, order, day):
    assert read_date(text, order) == day


@pytest.mark.parametrize("text", ["03/04/2027", "3-4-2027", "03 04 2027", "Sat 3/4/2027 10:00"])
def test_an_ambiguous_date_is_named(text):
    with pytest.raises(InvalidInput, match=r"2027.*ambiguous.*--date-order"):
        read_date(text, None)


def test_a_date_that_contradicts_the_given_order_is_refused():
    with pytest.raises(InvalidInput, match="not a date in mdy order"):
        read_date("25/04/2027", "mdy")


@pytest.mark.parametrize(
    "text",
    [
        *("1/5/27", "5-Jan-27", "January 2027", "1/2027", "Jan 5", "46392", "10:30", "Monday"),
        *("2027-13-01", "February 30 2027", "Jan 5-9, 2027", "before 5 Jan 2027", "9" * 90),
    ],
)
def test_an_incomplete_or_impossible_date_is_refused(text):
    with pytest.raises(InvalidInput, match="is not a date"):
        read_date(text, None)


def test_a_files_order_comes_from_its_unambiguous_dates():
    assert order_of(["Ship", "03/04/2027", "25/04/2027 10:00", "2027-01-30"]) == "dmy"
    assert order_of(["25/04/2027", "04/25/2027"]) is None
    assert order_of(["03/04/2027", "25 April 2027", "1.2.3"]) is None
