"""Whether search finds the right thing, and whether it knows when it has not.

Every constant of the ranking and of `confident` was chosen on the even-numbered questions.
"""

import json
import random
import statistics
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from lore_notion.model.resources import resource_path
from tests.benchmarks.common import Figure, LocalVault, data, indexed, turn_as_memory

GOALS = {"LoCoMo": 0.73, "GitBugs": 0.89}
MODES = ("keyword", "semantic")
NEEDLE = (
    "needle",
    "Rate limiting at the billing endpoint",
    "The billing API returns 429 errors after 100 requests a minute. Add retry logic.",
)


def question_sets():
    """For each set, the memories and the questions of each of its vaults."""
    return {
        "LoCoMo": [
            ([(*turn_as_memory(t), t["id"].split(":")[0]) for t in c["turns"]], c["questions"])
            for c in data("locomo-dev.json")
        ],
        "GitBugs": [
            ([(r["id"], r["title"], r["text"]) for r in p["reports"]], p["questions"])
            for p in data("gitbugs-dev.json")
        ],
    }


def quality(folder):
    with ExitStack() as stack:
        sets = {
            name: [
                (stack.enter_context(indexed(folder / f"{name}-{n}", memories).open()), questions)
                for n, (memories, questions) in enumerate(parts)
            ]
            for name, parts in question_sets().items()
        }
        for name, vaults in sets.items():
            for mode in MODES:
                yield from _recall(
                    f"{name}, {mode}", vaults, mode, GOALS[name] * (mode != "keyword")
                )
        for (name, vaults), others in zip(sets.items(), reversed(sets.values()), strict=True):
            yield from _confidence(name, vaults, [lore for lore, _ in others])
        for lore, _ in sets["LoCoMo"]:
            lore.operations.migrate(set=["Session="], allow_unscoped=True, yes=True)
        yield from _recall("LoCoMo with no Session cells", sets["LoCoMo"], "semantic", 0)
    yield from _demo_confidence(folder / "demo")
    abstracts = [(str(pep["number"]), pep["title"], pep["abstract"]) for pep in data("peps.jsonl")]
    with indexed(folder / "peps", [NEEDLE, *abstracts]).open() as lore:
        found = found_by(lore, "the invoice sync keeps failing under load", limit=800)
    yield Figure(
        "rank of the rate-limit memory among the PEPs", found.index("needle") + 1, at_most=10
    )


def _recall(name, vaults, mode, goal):
    scores = [
        (number % 2, *scored(found_by(lore, q["question"], mode), q["evidence"]))
        for lore, questions in vaults
        for number, q in enumerate(questions)
    ]
    for part, chosen in (("all", scores), ("held out", [each for each in scores if each[0]])):
        _, recall, rank = (round(statistics.mean(each), 3) for each in zip(*chosen, strict=True))
        yield Figure(f"{name}, {part} ({len(chosen)}), recall@10", recall, at_least=goal or None)
        yield Figure("  MRR", rank)


def _confidence(name, vaults, foreign):
    """On the held-out questions."""
    answers, rng = defaultdict(list), random.Random(0)
    for lore, questions in vaults:
        ids = _ids(lore)
        for question in questions[1::2]:
            text = question["question"]
            for mode in MODES:
                answers[mode, "own"].append(_is_confident(lore, text, mode))
                answers[mode, "foreign"].append(_is_confident(rng.choice(foreign), text, mode))
        for question in questions[1::2][:12]:
            evidence = {ids[str(each)] for each in question["evidence"]}
            for row_id in evidence:
                lore.operations.memory_update(memory_id=row_id, status="deprecated")
            for mode in MODES:
                answers[mode, "evidence removed"].append(
                    _is_confident(lore, question["question"], mode)
                )
            for row_id in evidence:
                lore.operations.memory_update(memory_id=row_id, status="informational")
    for (mode, case), each in sorted(answers.items()):
        goal = {"own": {"at_least": 0.92}, "foreign": {"at_most": 0.1}}.get(case, {})
        share = round(statistics.mean(each), 3)
        yield Figure(f"{name}, {mode}, confident, {case} ({len(each)})", share, **goal)


def _ids(lore):
    lines = map(json.loads, lore.operations.export()["content"].splitlines())
    return {line["fields"]["Author"]: line["id"] for line in lines}


def _demo_confidence(folder):
    questions = json.loads(Path(__file__).with_name("demo_questions.json").read_bytes())
    vault = LocalVault(folder)
    vault.run("import", str(resource_path("fixtures/demo/vault.jsonl")), "--yes")
    vault.run("index")
    with vault.open() as lore:
        for mode in MODES:
            for case in ("answered", "unanswered"):
                each = [_is_confident(lore, text, mode) for text in questions[case][1::2]]
                yield Figure(f"the demo vault, {mode}, confident of {len(each)} {case}", sum(each))


def _is_confident(lore, query, mode):
    return lore.operations.search(query=query, mode=mode)["confident"]


def scored(found, evidence):
    """Recall, and the reciprocal of the first right rank."""
    right = {str(name) for name in evidence}
    first = next((rank for rank, name in enumerate(found, 1) if name in right), None)
    return len(right & set(found)) / len(right), 1 / first if first else 0


def found_by(lore, query, mode="semantic", limit=10):
    return [memory.data["author"] for memory in lore.search(query, mode=mode, limit=limit)]
