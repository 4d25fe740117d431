"""What each form does. An action returns the page to go to, and what to say there."""

from lore_notion.model.change import Cause, Origin
from lore_notion.model.errors import InvalidInput, unknown
from lore_notion.model.row import Row
from lore_notion.model.text import count_of
from lore_notion.runtime.vault import VaultSession
from lore_notion.store import conflicts, parked
from lore_notion.store.plans import apply_plan, require_run
from lore_notion.store.undo import plan_undo, undone_runs
from lore_notion.web.pages import Given, call
from lore_notion.web.rendering import version_of

Done = tuple[str, str]


def review(session: VaultSession, given: Given) -> Done:
    verb = _one_of(given, "approve", "reject")
    _require_as_shown(given, session.store.require(given["id"]))
    answer = call(
        session, f"memory {verb}", memoryId=given["id"], reason=given.get("reason") or None
    )
    return "/inbox", answer.headline.partition(" (")[0]


def resolve(session: VaultSession, given: Given) -> Done:
    keep, found = (
        _one_of(given, "ours", "theirs"),
        conflicts.conflicts_named(session.store, given["id"]),
    )
    for conflict in found:
        _require_as_shown(given, session.cache.rows.at(conflict.row_key))
    cause = Cause(Origin.LOCAL, session.now, session.caller.actor, "resolved in the dashboard")
    conflicts.resolve(session.store, found, cause, keep_ours=keep == "ours")
    return (
        "/conflicts",
        "Kept this machine's value." if keep == "ours" else "Kept the vault's value.",
    )


def retry(session: VaultSession, given: Given) -> Done:
    with session.cache.transaction():
        for row, _ in parked.parked_rows(session.store, (given["id"],)):
            session.store.park(row, None)
    return "/conflicts", "It is being tried again."


def undo(session: VaultSession, given: Given) -> Done:
    run = require_run(session.store, given["id"])
    if run.id in undone_runs(session.store):
        raise InvalidInput("That run has been rolled back already.")
    plan = plan_undo(session.store, run)
    outcome = apply_plan(session.store, plan, session.caller.actor)
    if outcome.run_id is None:
        raise InvalidInput("Nothing of that run is left to take back.")
    return (
        f"/runs/{outcome.run_id}",
        f"Rolled back {count_of(outcome.changed, 'row')}.{_left(len(outcome.skipped))}",
    )


def judge_dream(session: VaultSession, given: Given) -> Done:
    verb = _one_of(given, "approve", "dismiss", "rollback")
    answer = call(session, f"dream {verb}", run=given["id"])
    left = _left(len(answer.data["skipped"])) if verb == "rollback" else ""
    return f"/dreams/{given['id'].partition('.')[0]}", answer.headline.partition(" `")[0] + left


def _require_as_shown(given: Given, row: Row | None) -> None:
    if row and given.get("shown") != version_of(row):
        raise InvalidInput("It has changed since that page was loaded.", hint="Look at it again.")


def _left(count: int) -> str:
    return f" {count_of(count, 'row')} had changed since, and stayed." * bool(count)


def _one_of(given: Given, *choices: str) -> str:
    if (choice := given.get("choice", "")) not in choices:
        raise unknown("choice", choice, choices, all_of_them=True)
    return choice
