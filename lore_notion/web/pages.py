"""What each page shows: it calls operations, and looks up the rows that their answers name."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from lore_notion.cache.state_keys import StateKey
from lore_notion.model.change import Origin
from lore_notion.model.diffs import readable
from lore_notion.model.errors import unknown
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.registry import ARCHIVED, BODY
from lore_notion.model.row import Row
from lore_notion.model.time import iso
from lore_notion.ops import calling
from lore_notion.ops.operation import Answer
from lore_notion.ops.table import all_operations
from lore_notion.recall.passages import excerpt
from lore_notion.runtime.session import VaultSession
from lore_notion.runtime.stats import Stats
from lore_notion.sync.progress import last_sync_at
from lore_notion.vault import asking, citations
from lore_notion.vault.entities import aliases_of, entity_called
from lore_notion.vault.inbox import awaiting_review
from lore_notion.vault.projects import all_projects
from lore_notion.web import drawing
from lore_notion.web.diffs import Difference, differences, field_name

Given = Mapping[str, str]  # a request's path, query and form parameters
Shown = dict[str, Any]  # a template's variables

_LISTED = 100
_IN_A_GRAPH = 14
_STEPS_OF_A_CHANGE = 20
_LONG_LAG_S = 300


def frame(session: VaultSession) -> Shown:
    """For the navigation on every page."""
    cache = session.cache
    stuck = cache.conflicts.count() + cache.outbox.counts()[1]
    return {"badges": {"/inbox": len(_awaiting(session)), "/conflicts": stuck}, "now": session.now}


def call(session: VaultSession, name: str, **arguments: object) -> Answer[Any]:
    return calling.run(all_operations()[name], session, arguments)


def health(session: VaultSession, given: Given, stats: Stats) -> Shown:
    cache, answer = session.cache, call(session, "context status")
    synced_at, status = last_sync_at(cache), answer.data
    lag_s = synced_at and max(0, session.now - synced_at)
    budget = round(session.settings.notion.rate_limit.requests_per_second * 60)
    minutes = stats.by_minute()
    requests = [(f"{iso(at)[11:16]} UTC: {count} requests", [count]) for at, count in minutes]
    peak = max(count for _, count in minutes)
    trend = list((cache.state.get(StateKey.DEBT_TREND) or {}).items())[-60:]
    days = [(f"{day}: {p1} P1, {p2} P2, {p3} P3", [p1, p2, p3]) for day, (p1, p2, p3) in trend]
    most = max((sum(parts) for _, parts in days), default=0)
    states = [
        (stats.in_outage, "bad", "Notion is out of reach"),
        (status["parked"] or status["conflicts"], "warn", "Some changes need your attention"),
        (not status["vault"]["url"], "good", "This vault is only on this machine"),
        (lag_s is None or status["bodiesToRead"] > _LISTED, "warn", "Still downloading the vault"),
        (
            (lag_s or 0) > max(_LONG_LAG_S, 3 * session.settings.sync.slow_poll_seconds),
            "warn",
            "Sync is behind Notion",
        ),
        (True, "good", "In sync with Notion"),
    ]
    top = budget if peak * 10 >= budget else max(peak, 1)  # a vast budget would flatten the bars
    return {
        "verdict": next(state[1:] for state in states if state[0]),
        "status": status,
        "notices": [*cache.state.notices().values()],
        "lag_s": lag_s,
        "requests": {
            "bars": drawing.stacked(requests, max(top, peak), len(minutes)),
            "budget": budget,
            "peak": peak,
            "top": max(top, peak),
        },
        "debt": {"bars": drawing.stacked(days, most, 30), "top": most, "trend": trend},
        "sweeps": call(session, "sweeps list").data["sweeps"],
    }


def search(session: VaultSession, given: Given) -> Shown:
    query, project = given.get("q", "")[:1_000], given.get("project") or None
    answer = call(session, "query search", query=query, projectName=project, limit=20, explain=True)
    hits = [
        hit
        | {
            "row": session.store.require(hit["id"]),
            "excerpt": excerpt(hit["passage"], query, 260) or hit["synopsis"],
        }
        for hit in answer.data["results"]
    ]
    return {
        "query": query,
        "project": project,
        "projects": list(dict.fromkeys(row.title for row in all_projects(session.cache))),
        "hits": hits,
        "is_confident": answer.data["confident"],
        "left_out": answer.footer,
        "others": _rows(session, [e["id"] for e in (*answer.data["facts"], *answer.data["tasks"])]),
        "documents": [
            each | {"excerpt": excerpt(each["passage"], query, 400)}
            for each in answer.data["documents"]
        ],
        "weight": session.settings.recall.keyword_weight,
        "notices": answer.warnings,
    }


def row(session: VaultSession, given: Given) -> Shown:
    cache, found = session.cache, session.store.require(given["id"])
    hidden = (
        found.record.title,
        BODY,
        ARCHIVED,
        Field.LORE_ID,
        Field.DEDUP_KEY,
        Field.SUBJECT_KEY,
        Field.COMPARE_NOTES,
        Field.CITATIONS,
        *found.record.links,
    )
    changes = call(session, "query history", id=found.id, limit=_LISTED).data["changes"]
    return {
        "row": found,
        "cells": {
            field_name(session, found, n): v
            for n, v in readable({}, found.local)[1].items()
            if n not in hidden
        },
        "links": {
            n: _rows(session, found.members(n)) for n in found.record.links if found.members(n)
        },
        "cited": citations.checked(session, found),
        "linked": [other for other in cache.rows.linking_to(found.id) if other.live][:_LISTED],
        "is_pending": bool(session.settings.vault.page_id and cache.outbox.get(found.key)),
        "history": [
            (change, differences(session, found, change["before"], change["after"]))
            for change in reversed(changes)
            if change["origin"] != Origin.SYNC
        ],
    }


def document(session: VaultSession, given: Given) -> Shown:
    answer = call(session, "query read", id=given["id"])
    found = session.cache.documents.get(answer.data["id"])
    return {"about": answer.data, "document": found, "notices": answer.warnings}


def entities(session: VaultSession, given: Given) -> Shown:
    facts: Counter[str] = Counter()
    for name in (Field.SUBJECT_ENTITY, Field.OBJECT_ENTITY):
        facts.update({key[0]: n for key, n in session.cache.rows.link_counts(name).items()})
    rows = session.cache.listings.find(Filter(["entities"]), containing=given.get("q", ""))
    rows.sort(key=lambda each: (-facts[each.id], each.title.lower()))
    return {
        "rows": rows[: 3 * _LISTED],
        "total": len(rows),
        "facts": facts,
        "query": given.get("q", ""),
    }


def entity(session: VaultSession, given: Given) -> Shown:
    found = session.require(given["id"], "entities", archived=True)
    known = asking.ask(session, found.title, None, as_of=None, history=False)
    edges = []
    for fact in (*known.structure, *known.governance):
        ends = [_named(session, text) for text in (fact.title, fact.text(Field.OBJECT))]
        is_outward = ends[0][1] == found or found.id in fact.members(Field.SUBJECT_ENTITY)
        predicate = fact.text(Field.PREDICATE).replace("_", " ")
        edges.append({"fact": fact, "predicate": predicate, "ends": ends, "is_outward": is_outward})
    drawn = sorted(edges, key=lambda edge: edge["predicate"] == "mentions")[:_IN_A_GRAPH]
    return {
        "row": found,
        "aliases": aliases_of(found),
        "edges": edges[: 3 * _LISTED],
        "spokes": [*zip(drawn, drawing.around(len(drawn)), strict=True)],
        "tasks": known.tasks[:_LISTED],
    }


def inbox(session: VaultSession, given: Given) -> Shown:
    listed = call(session, "inbox list", limit=_LISTED).data
    beside = {
        memory["id"]: _rows(
            session, [other["id"] for other in memory["resembles"]] or memory["supersedesIds"]
        )
        for memory in listed["memories"]
    }
    return {"rows": _rows(session, [*beside]), "total": listed["total"], "beside": beside}


def conflicts(session: VaultSession, given: Given) -> Shown:
    found = []
    for conflict in call(session, "sync conflicts").data["conflicts"][:_LISTED]:
        held = session.cache.rows.get(conflict["rowId"])
        sides = ({conflict["field"]: conflict[side]} for side in ("theirs", "ours"))
        found += [(conflict, held, each) for each in differences(session, held, *sides)]
    parked = call(session, "sync parked").data["parked"][:_LISTED]
    return {
        "conflicts": found,
        "parked": [(session.cache.rows.get(each["rowId"]), each["reason"]) for each in parked],
    }


def debt(session: VaultSession, given: Given) -> Shown:
    """Groups and single items or, for one group, its items."""
    group = given.get("group")
    chosen = {"group": group} if group else {"hideGrouped": True}
    found = call(session, "debt scan", perCategoryLimit=_LISTED, **chosen).data
    counts = Counter(found["summary"]["byCategory"])
    if (category := given.get("category")) and category not in counts:
        raise unknown("category", category, counts)
    entries = sorted([*found["groups"], *found["items"]], key=lambda entry: -entry["score"])
    entries = [entry for entry in entries if category in (None, "", entry["category"])][:_LISTED]
    named = (each for entry in entries for each in entry.get("examples", [entry]))
    singles = sum("count" not in entry for entry in entries)
    return {
        "entries": entries,
        "rows": {each["entityId"]: session.cache.rows.get(each["entityId"]) for each in named},
        "shown": singles if group else singles + sum(e.get("count", 0) for e in entries),
        "total": counts[category] if category else counts.total(),
        "category": category,
        "group": group,
        "categories": +counts,
    }


def runs(session: VaultSession, given: Given) -> Shown:
    others = [run for run in call(session, "query runs").data["runs"] if run["kind"] != "dream"]
    return {"dreams": call(session, "dream log", limit=30).data["runs"], "runs": others[:_LISTED]}


def run(session: VaultSession, given: Given) -> Shown:
    found: Shown = call(session, "runs show", run=given["id"], limit=_LISTED).data
    return found | {"changes": [_change(session, step) for step in found["changes"]]}


def dream(session: VaultSession, given: Given) -> Shown:
    diary = call(session, "dream show", run=given["id"].partition(".")[0]).data
    steps = {
        change["id"]: [_change(session, step) for step in change["steps"][:_STEPS_OF_A_CHANGE]]
        for change in diary["changes"]
    }
    notes = {
        heading: [(note, _rows(session, note["rowIds"])) for note in diary[key]]
        for heading, key in (("Noticed", "reports"), ("Left alone", "skipped"))
    }
    return {"diary": diary, "steps": steps, "notes": notes}


def _awaiting(session: VaultSession) -> list[Row]:
    return awaiting_review(session, None)


def _rows(session: VaultSession, ids: list[str]) -> list[Row]:
    return [*filter(None, map(session.cache.rows.get, ids[:_LISTED]))]


def _named(session: VaultSession, text: str) -> tuple[str, Row | None]:
    """A fact's subject or object. It names a decision by its id."""
    found = session.cache.rows.get(text) or entity_called(session, text)
    return (found.title if found else text), found


def _change(session: VaultSession, step: Shown) -> tuple[Row | None, str, bool, list[Difference]]:
    found, before = session.cache.rows.get(step["rowId"]), step["before"]
    changed = differences(session, found, before or {}, step["after"])
    return found, step["title"], before is None, changed
