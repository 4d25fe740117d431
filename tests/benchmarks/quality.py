"""Whether search finds the right thing."""

import statistics

from tests.benchmarks.common import Figure, LocalVault, data, turn_as_memory

GOALS = {"LoCoMo": (0.68, 0.49), "GitBugs": (0.887, 0.65)}
NEEDLE = (
    "needle",
    "Rate limiting at the billing endpoint",
    "The billing API returns 429 errors after 100 requests a minute. Add retry logic.",
)


def question_sets():
    """For each set, the memories and the questions of each of its vaults."""
    return {
        "LoCoMo": [
            ([*map(turn_as_memory, c["turns"])], c["questions"]) for c in data("locomo-dev.json")
        ],
        "GitBugs": [
            ([(r["id"], r["title"], r["text"]) for r in p["reports"]], p["questions"])
            for p in data("gitbugs-dev.json")
        ],
    }


def quality(folder):
    for name, parts in question_sets().items():
        scores = {"keyword": [], "semantic": []}
        for number, (memories, questions) in enumerate(parts):
            with _indexed(folder / f"{name}-{number}", memories).open() as lore:
                for mode, each in scores.items():
                    each += [
                        scored(found_by(lore, q["question"], mode), q["evidence"])
                        for q in questions
                    ]
        for mode, each in scores.items():
            goals = GOALS[name] if mode == "semantic" else (None, None)
            for measure, values, goal in zip(
                ("recall@10", "MRR"), zip(*each, strict=True), goals, strict=True
            ):
                yield Figure(
                    f"{name}, {mode}, {measure}", round(statistics.mean(values), 3), at_least=goal
                )
    abstracts = [(str(pep["number"]), pep["title"], pep["abstract"]) for pep in data("peps.jsonl")]
    with _indexed(folder / "peps", [NEEDLE, *abstracts]).open() as lore:
        found = found_by(lore, "the invoice sync keeps failing under load", "semantic", limit=800)
    yield Figure(
        "rank of the rate-limit memory among the PEPs", found.index("needle") + 1, at_most=10
    )


def scored(found, evidence):
    """Recall, and the reciprocal of the first right rank."""
    right = {str(name) for name in evidence}
    first = next((rank for rank, name in enumerate(found, 1) if name in right), None)
    return len(right & set(found)) / len(right), 1 / first if first else 0


def _indexed(folder, memories):
    vault = LocalVault(folder)
    vault.add((str(name), title, body) for name, title, body in memories)
    vault.run("index")
    return vault


def found_by(lore, query, mode="semantic", limit=10):
    return [memory.data["session"] for memory in lore.search(query, mode=mode, limit=limit)]
