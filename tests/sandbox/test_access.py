"""Tokens, versions, ids, sharing, the trash and rate limits."""

import pytest

from lore_notion.sandbox import Sandbox
from tests.sandbox.client import Api, Refusal, text, titles


def test_a_revoked_token_is_unauthorised(notion, api):
    assert api.get("users/me")["type"] == "bot"
    notion.revoke(notion.token)
    with pytest.raises(Refusal, match="401 unauthorized"):
        api.get("users/me")


def test_the_version_is_required_and_must_be_known(notion, api):
    del api.http.headers["Notion-Version"]
    with pytest.raises(Refusal, match="400 missing_version"):
        api.get("users/me")
    with pytest.raises(Refusal, match="400 validation_error"):
        Api(notion, version="2020-01-01").get("users/me")


def test_a_read_only_token_reads_and_queries_but_cannot_write(notion, db, row):
    reader = Api(notion, notion.add_token("Reader", can_write=False))
    assert titles(reader.query(db)) == ["First"]
    with pytest.raises(Refusal, match="403 restricted_resource"):
        reader.set(row, Size={"number": 1})


def test_a_personal_token_writes_as_its_owner(notion, ada, db):
    mine = Api(notion, notion.add_token("Ada", personal=True))
    assert mine.create(db)["created_by"]["id"] == mine.get("users/me")["id"] == ada.id


def test_ids_work_without_dashes_and_a_database_is_no_page(api, db, row):
    assert api.get(f"pages/{row.replace('-', '')}")["id"] == row
    with pytest.raises(Refusal, match=r"400 validation_error.*valid uuid"):
        api.get(f"pages/{'1' * 32}")
    with pytest.raises(Refusal, match=r"400 validation_error.*is a database"):
        api.get(f"pages/{db}")
    with pytest.raises(Refusal, match="404"):
        api.get(f"data_sources/{db}")


def test_ids_follow_from_the_seed_however_much_is_read():
    quiet, busy, other = Sandbox(seed=1), Sandbox(seed=1), Sandbox(seed=2)
    Api(busy).get("users/me")
    ids = [notion.person().create_page("Vault") for notion in (quiet, busy, other)]
    assert ids[0] == ids[1] != ids[2]


@pytest.mark.parametrize("content", [b"{", b'{"query": NaN}', b"\xff"])
def test_a_body_must_be_json(api, content):
    assert api.http.post("search", content=content).json()["code"] == "invalid_json"


def test_an_unknown_field_is_refused(api, row):
    with pytest.raises(Refusal, match=r"body.archived should be not present"):
        api.patch(f"pages/{row}", archived=True)


def test_every_answer_is_dated_by_the_clock(api, clock):
    clock.advance(61.5)
    for path in ("users/me", "nowhere"):
        assert api.http.get(path).headers["Date"] == "Tue, 01 Sep 2026 12:01:01 GMT"


def test_unshared_and_deleted_look_alike(api, ada, home, db, row):
    ada.unshare(db)
    assert api.get(f"blocks/{home}/children")["results"] == []
    with pytest.raises(Refusal, match="404 object_not_found") as unshared:
        api.get(f"pages/{row}")
    ada.share(db)
    assert titles(api.query(db)) == ["First"]
    ada.delete_forever(row)
    with pytest.raises(Refusal) as deleted:
        api.get(f"pages/{row}")
    assert str(deleted.value) == str(unshared.value)
    assert titles(api.query(db)) == []


def test_a_trashed_page_takes_no_edit_until_restored(api, clock, db, row):
    stamp = api.patch(f"pages/{row}", in_trash=True)["last_edited_time"]
    assert titles(api.query(db)) == []
    with pytest.raises(Refusal, match=r"400 validation_error.*archived"):
        api.set(row, Size={"number": 1})
    with pytest.raises(Refusal, match="archived"):
        api.markdown(row, "insert_content", content="More")
    clock.advance(120)
    assert api.patch(f"pages/{row}", in_trash=False)["last_edited_time"] == stamp
    assert titles(api.query(db)) == ["First"]


def test_the_rows_of_a_trashed_database_are_in_the_trash(api, ada, db, row):
    ada.trash(db)
    assert api.get(f"pages/{row}")["in_trash"]
    assert api.get(f"databases/{db}")["in_trash"]
    with pytest.raises(Refusal, match="404"):
        api.query(db)


def test_an_archived_row_is_not_in_the_trash_and_cannot_be_listed(api, db, row):
    page = api.patch(f"pages/{row}", is_archived=True)
    assert (page["is_archived"], page["in_trash"]) == (True, False)
    assert titles(api.query(db)) == []
    for flag in ("is_archived", "in_trash"):
        with pytest.raises(Refusal, match="400 validation_error"):
            api.query(db, **{flag: True})


def test_each_token_has_a_budget_that_it_may_spend_at_once(notion, api, clock):
    notion.behaviour.requests_per_minute = 180
    for _ in range(180):
        api.get("users/me")
    clock.advance(20.5)
    with pytest.raises(Refusal, match="429 rate_limited") as refused:
        api.get("users/me")
    assert refused.value.response.headers["Retry-After"] == "40"
    assert Api(notion, notion.add_token("Other")).get("users/me")["name"] == "Other"
    clock.advance(40)
    assert api.get("users/me")["name"] == "Lore"


def test_the_workspace_budget_is_shared_and_its_wait_is_over_a_minute(notion, api, clock):
    notion.behaviour.workspace_requests_per_minute = 1
    other = Api(notion, notion.add_token("Other"))
    api.get("users/me")
    with pytest.raises(Refusal, match="429") as refused:
        other.get("users/me")
    assert "space" in refused.value.body["additional_data"]["rate_limit_reason"]
    clock.advance(61)
    clock.advance(int(other.http.get("users/me").headers["Retry-After"]))
    assert other.get("users/me")["name"] == "Other"


def test_queries_can_have_a_budget_of_their_own(notion, api, db):
    notion.behaviour.queries_per_second = 1
    api.query(db)
    assert api.schema(db)
    with pytest.raises(Refusal, match="429"):
        api.query(db)


def test_the_block_limit_counts_for_life_and_spares_personal_tokens(notion, api, ada, db, row):
    notion.behaviour.block_limit = notion.blocks_used + 2
    ada.delete_forever(api.create(db, markdown="One block")["id"])
    with pytest.raises(Refusal, match="403 restricted_resource"):
        api.create(db)
    with pytest.raises(Refusal, match="403"):
        api.markdown(row, "insert_content", content="More")
    assert api.set(row, Notes={"rich_text": text("Still editable")})
    assert Api(notion, notion.add_token("Ada", personal=True)).create(db)


def test_a_full_database_takes_no_row(notion, api, db, row):
    notion.behaviour.row_limit = 1
    with pytest.raises(Refusal, match="409 row_limit_exceeded"):
        api.create(db)
    assert notion.rows(db) == [row]
