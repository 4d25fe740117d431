"""The demo vault is sound, shows every kind of row, and keeps the flaws it has on purpose."""

import json
import uuid

import pytest

from lore_notion.document.read import parse
from lore_notion.document.stored import from_typed
from lore_notion.document.tree import Type, walk
from lore_notion.model import cells, keys
from lore_notion.model.resources import resource_path
from lore_notion.vault.topics import spelling_key

LINK_TARGETS = {
    "Project": {"projects"},
    "Topic": {"topics"},
    "Supersedes": {"decisions"},
    "Source": {"memories", "decisions"},
    "Invalidated By": {"memories", "decisions"},
    "SubjectEntity": {"entities"},
    "ObjectEntity": {"entities"},
}


@pytest.fixture(scope="module")
def rows():
    with resource_path("fixtures/demo/vault.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def fields_in(rows, collection):
    return [row["fields"] for row in rows if row["collection"] == collection]


def test_ids_are_distinct_dashed_uuids(rows):
    ids = [row["id"] for row in rows]
    assert len(set(ids)) == len(ids)
    assert ids == [str(uuid.UUID(row_id, version=4)) for row_id in ids]


def test_rows_are_oldest_first_and_never_share_a_minute(rows):
    minutes = [row["createdAt"][:16] for row in rows]
    assert minutes == sorted(set(minutes))


def test_links_resolve_to_rows_of_the_right_collection(rows):
    collection_of = {row["id"]: row["collection"] for row in rows}
    for row in rows:
        for column, value in row["fields"].items():
            if isinstance(value, list) and column != "Tags":
                targets = {collection_of.get(target) for target in value}
                assert targets <= LINK_TARGETS[column], (row["id"], column)


def test_every_collection_occurs(rows):
    expected = {"projects", "topics", "memories", "tasks", "decisions", "entities", "facts"}
    assert {row["collection"] for row in rows} == expected


def test_every_memory_kind_occurs(rows):
    assert {memory.get("Kind") for memory in fields_in(rows, "memories")} == {
        None,
        "note",
        "incident",
        "runbook",
        "postmortem",
        "policy",
        "state",
        "operational",
        "procedure",
    }


def test_every_task_state_occurs(rows):
    states = {task["Task State"] for task in fields_in(rows, "tasks")}
    assert states == {"open", "in-progress", "blocked", "done", "cancelled"}


def test_pages_have_what_a_team_puts_in_them_whether_typed_or_imported(rows):
    bodies = [row.get("body", "") for row in rows]
    for read in (bodies, map(from_typed, bodies)):
        kinds = {block.type for body in read for block in walk(parse(body))}
        assert kinds >= {Type.TABLE, Type.TOGGLE, Type.CALLOUT, Type.COLUMNS, Type.CODE}
        assert Type.OPAQUE not in kinds


def test_a_title_has_a_link_and_a_date_has_an_end(rows):
    found = {name: (d, r["fields"][name]) for r in rows for name, d in r.get("details", {}).items()}
    assert all(cells.plain_of(detail) == plain for detail, plain in found.values())
    assert "link" in found["Title"][0]["spans"][0] and "end" in found["Review By"][0]


def test_all_facts_but_one_carry_their_keys(rows):
    facts = fields_in(rows, "facts")
    keyed = [fact for fact in facts if "DedupKey" in fact]
    assert len(keyed) == len(facts) - 1
    for fact in keyed:
        subject = fact["Subject"]
        assert fact["DedupKey"] == keys.dedup_key(subject, fact["Predicate"], fact["Object"])
        assert fact["SubjectKey"] == keys.subject_key(subject)


def test_decision_facts_agree_with_the_decisions(rows):
    decisions = {row["id"]: row["fields"] for row in rows if row["collection"] == "decisions"}
    links = {(new, old) for new in decisions for old in decisions[new].get("Supersedes", [])}
    facts = fields_in(rows, "facts")
    successions = [fact for fact in facts if fact["Predicate"] == "supersedes_decision"]
    assert len(links) == 2
    assert {(fact["Subject"], fact["Object"]) for fact in successions} == links
    for fact in facts:
        if fact["Predicate"] == "decided_by":
            superseded = decisions[fact["Object"]]["Status"] == "superseded"
            assert ("Valid Until" in fact) == superseded


def test_there_is_something_for_hygiene_to_find(rows):
    memories = fields_in(rows, "memories")
    topic_keys = [spelling_key(topic["Name"]) for topic in fields_in(rows, "topics")]
    assert len(set(topic_keys)) < len(topic_keys)
    assert any("Source" not in fact for fact in fields_in(rows, "facts"))
    assert any("&amp;amp;" in memory["Title"] for memory in memories)
    assert any(list(memory) == ["Title"] for memory in memories)
