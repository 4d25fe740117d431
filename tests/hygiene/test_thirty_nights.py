"""A month of nights over duplicates, bloat, and look-alikes that contradict each other."""

import random

import pytest

from lore_notion.hygiene.sweeps import run_sweeps
from lore_notion.model.time import DAY_S
from lore_notion.ops.calling import call_operation
from lore_notion.ops.table import all_operations
from tests.hygiene.test_dream import MANY
from tests.hygiene.test_sweeps import start_schedule
from tests.recall.conftest import model  # noqa: F401

SERVICES = ["billing", "search", "gateway", "mailer", "ledger"]
LESSONS = [
    ("Drain the {} workers before a restart", "Jobs in flight are lost otherwise."),
    ("Certificates for {} are renewed by hand", "The renewal job lacks a permission."),
]
LOOK_ALIKES = [
    ("The {} timeout", "It is 30 seconds.", "It is 60 seconds."),
    ("Retrying {} calls", "Retry them after a failure.", "Never retry them after a failure."),
]


def content(team):
    pages = (p for name in ("memories", "topics", "facts") for p in team.notion.rows(team.db(name)))
    return {
        page: (
            {
                n: sorted(v) if isinstance(v, list) else sorted(str(v).split())
                for n, v in cells.items()
            },
            team.notion.body(page),
        )
        for page in pages
        if (cells := team.notion.cells(page)).get("Agent") != "lore sweeps"
    }


def fill(team, add):
    """Returns the look-alikes, and each query with the pages that answer it."""
    rng, look_alikes, queries = random.Random(7), [], {}
    for service in SERVICES:
        topics = [
            team.add("topics", name) for name in (f"{service} job", f"{service.title()} jobs")
        ]
        for title, body in LESSONS:
            pages = [
                add(
                    title.format(service),
                    body,
                    Topic=[rng.choice(topics)],
                    Tags=[tag],
                    Agent="Codex",
                )
                for tag in ("api", "bug", "ops")[: rng.randint(1, 3)]
            ]
            team.add("facts", service, Predicate="uses", Object=body, Source=pages[-1:])
            queries[title.format(service).lower().rpartition(" ")[0]] = pages
        for title, *bodies in LOOK_ALIKES:
            for body in bodies:
                look_alikes.append(add(title.format(service), body, Agent="Codex"))
                queries[f"{title.format(service)} {body}"] = look_alikes[-1:]
        log = "\n".join(f"In week {n} the {service} disk filled up with logs." for n in range(100))
        keywords = " ".join(rng.sample(MANY, 36))
        queries[f"{service} disk full"] = [
            add(f"Disk space on {service}", log, Keywords=keywords, Agent="Codex")
        ]
    return look_alikes, queries


@pytest.mark.parametrize("with_models", [False, True], ids=["alone", "with models"])
def test_debt_falls_recall_does_not_and_it_all_rolls_back(
    request, team, here, add, script, with_models
):
    here.configure(
        {"sweeps.runner": True, "sweeps.allowUnscoped": True, "sweeps.digest.enabled": False}
    )
    if with_models:
        here.configure({"recall.model": str(request.getfixturevalue("model"))})
        here.acting_as(EMBEDDINGS="on")
        script(  # it thinks that everything is the same
            Judgement={"verdict": "same"},
            Split={"moved": []},
            Condensed=lambda given: {"current": given["text"][:400].rpartition("\n")[0]},
            Sentence={"text": "The disk filled up with logs."},
        )
    look_alikes, queries = fill(team, add)
    start = content(team)
    here.sync()

    def search(query):
        return call_operation(here.vault, all_operations()["query search"], {"query": query})[
            0
        ].data["results"]

    def measure():
        here.vault.searcher.catch_up(1_000)
        found = {q: {m["id"] for m in search(q)} for q in queries}
        answered = {query for query, pages in queries.items() if found[query] & set(pages)}
        return here.do("debt scan")["summary"]["total"], answered

    debt, answered = first = measure()
    assert len(answered) > 0.9 * len(queries)
    start_schedule(here)
    for _ in range(30):
        team.wait(DAY_S)
        results = {result.name: result for result in run_sweeps(here.vault)}
        assert {result.outcome for result in results.values()} == {"done"}
        if results["dream"].summary.startswith("0 changes"):
            continue
        assert here.sync().ok
        debt, now_answered = measure()
        assert now_answered >= answered
        answered = now_answered
    print(f"Debt went from {first[0]} to {debt}, with {len(answered)} of {len(queries)} answered.")
    assert debt < first[0]
    assert not any(map(team.notion.in_trash, look_alikes))
    for run in (run for run in here.do("dream log", limit=30)["runs"] if run["changes"]):
        assert here.do("dream rollback", run=run["runId"])["skipped"] == []
    assert here.sync().ok and content(team) == start
