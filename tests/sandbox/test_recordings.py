"""The sandbox against recordings of real Notion."""

import json
import re
from collections import Counter

import pytest

from tests.reference import ROOT, shared
from tests.sandbox import backdrop
from tests.sandbox.replay import Replay

RECORDED = shared("notion/recorded")
NAMES = sorted(path.stem for path in RECORDED.glob("*.json"))

# Every exchange that is not reproduced in full, by recording and position.
# These differ inside formula properties and nowhere else: the sandbox does not compute formulas.
FORMULAS = {
    "query-sorts-compound": {2, *range(4, 13)},
    "schema-all-types": {28, 29, 30},
    "task-database-session": set(range(3, 14)),
}
# These differ in their results and nowhere else: they list what the recorded workspace held.
SEARCHES = {
    "schema-all-types": {0, *range(3, 13)},
    "search-data-sources": {0},
    "task-database-session": {0},
}
_IN_A_FORMULA = re.compile(r"(results\.\d+\.)?properties\.[^.:]+\.formula[.:]")


def load(name):
    return json.loads((RECORDED / f"{name}.json").read_text(encoding="utf-8"))


def prepared(name):
    replay = Replay(load(name))
    backdrop.set_up(replay)
    if name in ("property-items", "query-unique-id-status"):
        backdrop.add_database(replay, load("property-items"))
    return replay


@pytest.mark.parametrize("name", NAMES)
def test_the_sandbox_answers_as_notion_did(name):
    replay = prepared(name)
    for index, exchange in enumerate(replay.exchanges):
        differences = replay.differences(exchange)
        where = f"exchange {index}: {exchange['method']} {exchange['path']}"
        if index in FORMULAS.get(name, ()):
            assert differences, f"{where} is reproduced, so no longer an exception"
            differences = [found for found in differences if not _IN_A_FORMULA.match(found)]
        elif index in SEARCHES.get(name, ()):
            assert differences, f"{where} is reproduced, so no longer an exception"
            differences = [found for found in differences if not found.startswith("results")]
        assert differences == [], where


@pytest.mark.parametrize(
    "tamper",
    [
        lambda page: page.update(in_trash=True),
        lambda page: page.update(extra=1),
        lambda page: page.update(created_time="2026-06-27T16:59:30.000Z"),
        lambda page: page["parent"].update(page_id=page["id"]),
        lambda page: page.update(url=page["url"] + "x"),
    ],
)
def test_the_comparison_notices_a_difference(tamper):
    replay = prepared("page-trash-restore")
    tamper(replay.exchanges[0]["response"])
    assert replay.differences(replay.exchanges[0])


def test_the_manual_gives_the_true_figures():
    total = sum(len(load(name)["exchanges"]) for name in NAMES)
    counts = Counter(
        formulas=sum(map(len, FORMULAS.values())), searches=sum(map(len, SEARCHES.values()))
    )
    manual = (ROOT / "docs/sandbox.md").read_text(encoding="utf-8")
    assert f"{total - counts.total()} of the {total} recorded exchanges" in manual
    assert f"| {counts['formulas']} | Formula" in manual
    assert f"| {counts['searches']} | The results" in manual
