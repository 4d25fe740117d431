"""Each fault, in process and over HTTP, and the choice of requests that it hits."""

import threading

import httpx
import pytest

from lore_notion.sandbox import Fault, serve
from tests.sandbox.client import Api, Refusal


@pytest.fixture(params=["in process", "over HTTP"])
def client(request, notion):
    if request.param == "in process":
        yield Api(notion)
        return
    with serve(notion) as base_url:
        api = Api(notion, base_url=base_url)
        with api.http:
            yield api


def statuses(api, count, path="users/me"):
    return [api.http.get(path).status_code for _ in range(count)]


def test_an_error_is_not_applied(notion, client, db):
    notion.inject(Fault.error(529, retry_after=7))
    with pytest.raises(Refusal, match="529 service_overload") as refused:
        client.create(db)
    assert (refused.value.response.headers["Retry-After"], notion.rows(db)) == ("7", [])


def test_the_edge_proxy_answers_in_html(notion, client):
    notion.inject(Fault.error(403, html=True))
    response = client.http.get("users/me")
    assert (response.status_code, response.text[:9]) == (403, "<!DOCTYPE")
    assert "cf-ray" in response.headers and "x-notion-request-id" not in response.headers


@pytest.mark.parametrize(("fault", "rows"), [(Fault.offline(), 0), (Fault.lost_reply(), 1)])
def test_a_broken_connection(notion, client, db, fault, rows):
    notion.inject(fault)
    with pytest.raises(httpx.TransportError):
        client.create(db)
    assert (len(notion.rows(db)), notion.log[-1].status) == (rows, None)
    assert notion.fired == {fault.kind: 1}


def test_offline_is_a_refused_connection_in_process(notion, api):
    notion.inject(Fault.offline())
    with pytest.raises(httpx.ConnectError):
        api.get("users/me")


@pytest.mark.parametrize(("fault", "rows"), [(Fault.timeout(), 0), (Fault.late_commit(30), 1)])
def test_a_request_that_times_out(notion, client, clock, db, fault, rows):
    arrived = threading.Event()
    notion.after_request = lambda entry: arrived.set()
    notion.inject(fault)
    client.http.timeout = httpx.Timeout(10, read=0.05)
    with pytest.raises(httpx.ReadTimeout):
        client.create(db)
    assert arrived.wait(10)
    clock.advance(29)
    assert notion.rows(db) == []
    clock.advance(1)
    assert len(notion.rows(db)) == rows


def test_a_late_commit_is_stamped_when_it_lands(notion, api, clock, row):
    notion.inject(Fault.late_commit(90))
    with pytest.raises(httpx.ReadTimeout):
        api.set(row, Size={"number": 1})
    clock.advance(600)
    assert api.stamp(row) == "2026-09-01T12:01:00.000Z"


def test_a_saved_503_names_what_a_create_made(notion, client, db):
    notion.inject(Fault.saved_503(times=2))
    with pytest.raises(Refusal, match="503 service_unavailable") as created:
        client.create(db)
    page = created.value.body["additional_data"]["committed_resource_id"]
    with pytest.raises(Refusal, match="503") as updated:
        client.set(page, Size={"number": 1})
    assert "additional_data" not in updated.value.body
    assert (notion.rows(db), notion.cells(page)) == ([page], {"Size": 1})


def test_garbage_is_a_200_that_is_not_json(notion, client):
    notion.inject(Fault.garbage())
    with pytest.raises(ValueError, match="Expecting value"):
        client.get("users/me")
    assert notion.log[-1].status == 200


def test_a_rewrite_changes_one_answer_and_not_the_workspace(notion, client, db):
    notion.inject(Fault.rewrite(lambda answer: answer["properties"]["Size"]["number"].clear()))
    assert [client.schema(db)["Size"]["number"] for _ in range(2)] == [{}, {"format": "number"}]


def test_a_fault_skips_and_counts(notion, api):
    notion.inject(Fault.error(500, skip=1, times=2))
    assert statuses(api, 4) == [200, 500, 500, 200]
    notion.inject(Fault.error(500, times=None))
    assert statuses(api, 3) == [500] * 3
    notion.clear_faults()
    assert (statuses(api, 1), notion.fired["error"]) == ([200], 5)


def test_a_fault_with_a_duration_lasts_all_of_it(notion, api, clock):
    notion.inject(Fault.error(502, duration_s=60))
    clock.advance(59)
    assert statuses(api, 2) == [502, 502]
    clock.advance(1)
    assert statuses(api, 1) == [200]


@pytest.mark.parametrize("matcher", [{"method": "PATCH"}, {"path": "^pages/"}, {"writes": True}])
def test_a_fault_waits_for_its_request(notion, api, db, row, matcher):
    notion.inject(Fault.error(409, **matcher))
    api.query(db)
    with pytest.raises(Refusal, match="409 conflict_error"):
        api.set(row)


def test_a_fault_can_pick_a_token(notion, api):
    token = notion.add_token("Other")
    notion.inject(Fault.error(500, token=token))
    assert statuses(api, 1) + statuses(Api(notion, token), 1) == [200, 500]


def test_a_misspelt_matcher_is_refused(notion):
    with pytest.raises(TypeError, match="pathh"):
        notion.inject(Fault.offline(pathh="pages"))


def test_the_log_and_hooks_see_each_request_outside_the_lock(notion, api, ada, clock, row):
    def edit_from_another_thread(entry):
        thread = threading.Thread(target=ada.edit, args=(row, {"Size": entry.status or 1}))
        thread.start()
        thread.join(10)

    notion.before_request = notion.after_request = edit_from_another_thread
    answer = api.patch(f"pages/{row}?filter_properties=Size", is_locked=True)
    assert (answer["properties"]["Size"]["number"], notion.cells(row)["Size"]) == (1, 200)
    (entry,) = notion.log
    assert (entry.method, entry.path, entry.body) == ("PATCH", f"pages/{row}", {"is_locked": True})
    assert entry.query == {"filter_properties": ["Size"]}
    assert (entry.token, entry.at, entry.is_write) == (notion.token, clock.now(), True)
