"""Every operation returns exactly what its result type declares."""

from typing import Any, Literal, NotRequired, TypedDict, is_typeddict

import pytest

from lore_notion.model.binding import Binding
from lore_notion.model.registry import Layout
from lore_notion.ops.table import all_operations
from lore_notion.runtime.connect import connect
from lore_notion.sync import setup
from lore_notion.sync.discovery import discover
from tests.support.tour import take_tour
from tests.support.typed import check_type


@pytest.fixture
def checked(here):
    """Runs an operation, checks its result's type, and returns the result."""

    def checking(name, /, **arguments):
        data = here.do(name, **arguments)
        check_type(data, all_operations()[name].result_type, name)
        return data

    return checking


def test_every_operation_declares_a_result_type():
    for op in all_operations().values():
        assert is_typeddict(op.result_type), op.name
        assert "warnings" in op.result_type.__annotations__, f"{op.name} must derive from Result"
        assert not op.result_type.__name__.startswith("_"), op.name


def test_every_answer_of_the_tour_has_its_declared_type(here, billing):
    def call(op, arguments):
        answer = here.ask(op.name, **arguments)
        check_type(answer.data, op.result_type, op.name)
        return answer.text, answer.data.get("id") or answer.data.get("runId")

    take_tour(call, mcp=False)


# The tour leaves some lists empty and some keys out. The tests below fill them.


def test_optional_parts_of_memory_results(here, billing, checked):
    scope = {"kind": "user", "expiresAt": "2099-01-01"}
    assert checked("memory save", title="Mine", content="Text", scope=scope)["memory"]["scope"]
    checked("memory save", title="The timeout is 30 seconds", content="For calls")
    assert checked("memory save", title="The timeout is 60 seconds", content="For calls")["nearest"]
    assert "content" in checked("query recall", includeContent=True)["memories"][0]
    assert checked("query recall", limit=1)["nextCursor"]
    assert "explain" not in checked("query search", query="timeout")["results"][0]
    assert "body" not in checked("conflicts scan")["pairs"][0]["memoryA"]
    assert "body" in checked("conflicts scan", includeBodies=True)["pairs"][0]["memoryA"]
    assert checked("digest write")["id"]
    assert checked("context status")["digestAgeDays"] == 0
    assert checked("query ask", entity="Nobody")["resolvedEntity"] is None


def test_optional_parts_of_task_and_debt_results(team, here, billing, checked):
    task = checked("task create", subject="Rotate the signing keys", dueDate="2020-01-01")["id"]
    checked("task create", subject="Write the manual")
    checked("task create", subject="Review the manual")
    team.wait(100)
    source = checked("memory save", title="Signing keys rotated", content="It shipped today.")["id"]
    fact = {"subject": "Auth", "predicate": "uses", "object": "JWT", "reviewBy": "2020-01-01"}
    checked("fact create", sourceMemoryId=source, **fact)
    assert checked("query audit")["facts"]
    assert checked("query ask", entity="Rotate the signing keys")["tasks"]
    assert checked("task list", limit=1)["saturationReason"]
    assert checked("task reconcile")["candidates"]
    assert checked("debt scan", projectName="Billing")["project"] == "Billing"
    assert checked("debt create-tasks", priorityFloor="P3")["created"][0]["id"]
    assert checked("debt create-tasks", priorityFloor="P3")["reused"]
    closed = checked("task close-many", ids=[task, "no-such-task"])
    assert [each["status"] for each in closed["results"]] == ["closed", "failed"]


def test_a_dream_with_changes(team, here, checked):
    for tag in ("api", "bug"):
        team.wait(60)
        team.add("memories", "Back off on a 429", "Wait.", Source="conversation", Tags=[tag])
    team.wait(120)
    assert here.sync().ok
    assert checked("dream run", allowUnscoped=True, dryRun=True)["changes"][0]["id"] is None
    dream = checked("dream run", allowUnscoped=True)
    assert dream["changes"][0]["steps"]
    assert "steps" not in checked("dream log")["runs"][0]["changes"][0]
    assert checked("dream show")["changes"]
    assert checked("dream rollback", run=dream["runId"])["changes"]


def test_a_promotion(team, here, checked):
    company = team.ada.create_page("Company vault")
    runner = connect(here.vault.settings, clock=here.clock, transport=here.transport)
    found = runner.run(discover(company, Binding(), {}, thorough=True))
    runner.run(setup.add(company, found.binding, setup.plan_additions(found, Layout.SPLIT, {}), {}))
    here.configure({"promotionTargets": [{"name": "Company", "pageId": company}]})
    promotion = {"memoryId": team.old_memory("Rate limits", "Text"), "targetName": "Company"}
    assert here.sync().ok
    assert checked("memory promote", dryRun=True, **promotion)["id"] is None
    assert checked("memory promote", **promotion)["url"]


class Part(TypedDict):
    count: int
    share: NotRequired[float]


class Sample(TypedDict):
    state: Literal["open", "done"]
    parts: list[Part]
    first: Part | None
    names: dict[str, str]
    layout: Layout
    cell: Any


GOOD = {
    "state": "open",
    "parts": [{"count": 1}, {"count": 2, "share": 1}],
    "first": None,
    "names": {"a": "b"},
    "layout": "split",
    "cell": ["anything"],
}


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"extra": 1}, r"value has undeclared \['extra'\]"),
        ({"parts": [{}]}, r"value.parts\[0\] lacks \['count'\]"),
        ({"parts": [{"count": "1"}]}, r"value.parts\[0\].count is '1'"),
        ({"parts": [{"count": 1.5}]}, "count is 1.5"),
        ({"parts": [{"count": True}]}, "count is True"),
        ({"parts": [{"count": 1, "share": None}]}, "share is None"),
        ({"parts": ()}, r"value.parts is \(\)"),
        ({"first": {"count": 1, "extra": 1}}, "value.first has undeclared"),
        ({"state": "shut"}, "value.state is 'shut'"),
        ({"layout": "other"}, "value.layout is 'other'"),
        ({"names": {"a": 1}}, "value.names.a is 1"),
        ({"names": {1: "b"}}, "a key of value.names is 1"),
    ],
)
def test_the_checker_refuses_a_value_of_another_shape(change, complaint):
    check_type(GOOD, Sample)
    with pytest.raises(AssertionError, match=complaint):
        check_type(GOOD | change, Sample)


def test_the_checker_refuses_an_annotation_that_json_cannot_hold():
    with pytest.raises(TypeError, match="not a JSON type"):
        check_type({1}, set[int])
