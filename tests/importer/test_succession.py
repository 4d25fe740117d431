"""Which decision records supersede which."""

import pytest

from tests.hosts.test_install import write
from tests.importer.helpers import adr, run, titled, titles


def test_records_that_each_have_a_folder_are_imported(here):
    run(here, "adr", {"0001-db/README.md": adr("Postgres", "Accepted")})
    assert titles(here, "decisions") == ["Postgres"]


@pytest.mark.parametrize(
    "status",
    [
        "Accepted. Supersedes [1](0001-a.md). See also [2](0002-b.md).",
        "Accepted. Supersedes ADR-1, and amends ADR-2.",
        "Accepted. Supersedes ADR-1 (see PR #2).",
    ],
)
def test_only_the_record_that_is_named_as_replaced_is_superseded(here, status):
    files = {"0001-a.md": adr("A", "Accepted"), "0002-b.md": adr("B", "Accepted")}
    run(here, "adr", files | {"0003-c.md": adr("C", status)})
    assert [titled(here, title)["Status"] for title in "AB"] == ["superseded", "accepted"]


def test_a_record_that_may_be_superseded_one_day_is_not_superseded(here):
    status = "Accepted. It will be superseded by ADR-2 if that is accepted."
    run(here, "adr", {"0001-a.md": adr("A", status), "0002-b.md": adr("B", "Proposed")})
    assert titled(here, "A")["Status"] == "accepted"


def test_a_new_record_imported_alone_supersedes_the_one_in_the_vault(here):
    run(here, "adr", {"0001-a.md": adr("A", "Accepted")})
    write(here.project, {"adr/0002-b.md": adr("B", "Accepted\n\nSupersedes [A](0001-a.md)")})
    run(here, "adr/0002-b.md")
    assert titled(here, "A")["Status"] == "superseded"


def test_a_successor_that_is_skipped_supersedes_nothing(here):
    new = adr("B", "Accepted\n\nSupersedes [A](0001-a.md)")
    new += "\npretend://nobody:madeup0000@example.invalid\n"
    run(here, "adr", {"0001-a.md": adr("A", "Accepted"), "0002-b.md": new}, skipInvalid=True)
    assert titled(here, "A")["Status"] == "accepted"
