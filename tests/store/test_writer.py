"""What the write door refuses."""

import pytest

from lore_notion.model.errors import InvalidInput, NotFound

# Put together here, so that no scanner takes this file for a leak.
CREDENTIALS = {
    "Notion token": "ntn_" + "a1B2" * 11,
    "GitHub token": "ghp_" + "a1B2" * 9,
    "AWS access key": "AKIA" + "A1B2" * 4,
    "private key": "-----BEGIN OPENSSH " + "PRIVATE KEY-----",
    "password in an address": "postgres://app:" + "s3cretpass99@db/prod",
}


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"Synopsis": "x" * 501}, "Synopsis is 501 characters long, and the limit is 500"),
        ({"Synopsis": "😀" * 251}, "502 characters"),
        ({"Alternatives": "x" * 100_001}, "limit is 100,000"),
        ({"Tags": [f"t{n}" for n in range(101)]}, "Tags has 101 values"),
        ({"Tags": ["x" * 101]}, "limit is 100"),
        ({"Review_By": "2027-02-30"}, "Review By cannot be"),
        ({"Pinned_Priority": float("nan")}, "finite"),
        ({"Author": "a\x00b"}, "NUL"),
        ({"Author": "a\udcffb"}, "not text"),
        ({"body": "x" * 2_000_001}, "limit is 2,000,000"),
        ({"body": "x" * 150_001}, "limit is 150,000"),
        (dict.fromkeys(("Author", "Agent", "Entity"), "x" * 90_000), "limit is 250,000"),
        ({"Synopis": "x"}, "Try: Synopsis"),
        ({"Lore_ID": "x"}, "read-only"),
        ({"Confidence": "likely"}, "read-only"),
        ({"Topic": ["1a2b3c4d5e6f40718293a4b5c6d7e8f9"]}, "no row"),
    ],
)
def test_a_value_that_notion_would_refuse(here, fields, said):
    with pytest.raises(InvalidInput, match=said):
        here.create("memories", "Row", **fields)
    assert (here.titles("memories"), here.pending) == ([], 0)


def test_a_link_to_the_wrong_collection(here):
    with pytest.raises(InvalidInput, match="cannot link to the task"):
        here.create("memories", "Row", Project=[here.create("tasks", "Task")])


@pytest.mark.parametrize("likeness", CREDENTIALS)
@pytest.mark.parametrize("field", ["body", "Keywords"])
def test_a_credential_is_refused_without_being_echoed_unless_allowed(here, likeness, field):
    values = {"Title": "Row", field: f"use {CREDENTIALS[likeness]} here"}
    with (
        pytest.raises(InvalidInput, match=likeness) as refusal,
        here.vault.writing("test") as writer,
    ):
        writer.create("memories", values)
    assert CREDENTIALS[likeness] not in str(refusal.value)
    with here.vault.writing("test", allow_secrets=True) as writer:
        row = writer.create("memories", values)
    assert here.append(row.id, "More").body.endswith("More")


@pytest.mark.parametrize(
    "text", ["Set NOTION_API_TOKEN=ntn_…", "postgres://app:${PASSWORD}@db", "ghp_short"]
)
def test_talk_of_credentials_is_no_credential(here, text):
    assert here.row(here.create("memories", "Row", text)).body == text


def test_writes_in_one_block_commit_together_or_not_at_all(here):
    with pytest.raises(InvalidInput), here.vault.writing("test") as writer:
        writer.create("memories", {"Title": "First"})
        writer.create("memories", {"Title": " "})
    assert (here.titles("memories"), here.cache.journal.last_id()) == ([], 0)


def test_an_archived_or_a_vanished_row_takes_no_edit(team, here):
    trashed, deleted = team.add("memories", "Trashed"), team.add("memories", "Deleted")
    here.sync()
    team.ada.trash(trashed)
    team.ada.delete_forever(deleted)
    here.sync()
    with pytest.raises(InvalidInput, match="lore restore"):
        here.update(trashed, Title="Edited")
    with pytest.raises(NotFound, match="lore restore"):
        here.update(deleted, Title="Edited")
