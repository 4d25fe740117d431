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


@pytest.mark.parametrize(
    ("status", "superseded"),
    [
        ("Supersedes ADR-1 and ADR-2", "AB"),
        ("Supersedes ADRs 1, 2", "AB"),
        ("Supersedes [1. If in doubt](0001-a.md), [2. B](0002-b.md)", "AB"),
        ("Supersedes ADR-1 (the first try) and ADR-2.", "AB"),
        ("Supersedes 0002-b.md", "B"),
        ("Supersedes ADR-1 on March 2, 2024", "A"),
        ("Supersedes ADR-1, and ADR-2 stays in force", "A"),
        ("Supersedes [A](0001-a.md), amends [B](0002-b.md)", "A"),
        ("Replaces the 2 cron hosts", ""),
        ("Supersedes ADR-1 once the move is done", ""),
    ],
)
def test_a_list_of_predecessors_is_read_to_its_end_and_no_further(here, status, superseded):
    files = {"0001-a.md": adr("A", "Accepted"), "0002-b.md": adr("B", "Accepted")}
    said = run(here, "adr", files | {"0003-c.md": adr("C", f"Accepted\n\n{status}")})
    found = [title for title in "AB" if titled(here, title)["Status"] == "superseded"]
    assert found == [*superseded] and (superseded or "0003-c.md" in said)


@pytest.mark.parametrize("in_checkout", [True, False])
def test_a_record_imported_alone_finds_its_predecessor_by_number(here, tmp_path, in_checkout):
    folder = (here.project if in_checkout else tmp_path) / "adr"
    run(here, folder, {"0001-a.md": adr("A", "Accepted")})
    write(folder, {"0002-b.md": adr("B", "Accepted\n\nSupersedes ADR-1")})
    run(here, folder / "0002-b.md")
    old = titled(here, "A")
    assert (old["Status"], titled(here, "B")["Supersedes"]) == ("superseded", [old["id"]])
    assert here.do("import", path=str(folder), update=True)["changes"] == []


def test_records_in_folders_supersede_each_other_and_their_index_is_skipped(here):
    files = {
        "README.md": "# Index\n\n- [A](0001-a/)\n",
        "0001-a/README.md": adr("A", "Accepted"),
        "0002-b/README.md": adr("B", "Accepted\n\nSupersedes [A](../0001-a/)"),
    }
    run(here, "adr", files)
    assert titles(here) == ["A", "B"] and titled(here, "A")["Status"] == "superseded"
