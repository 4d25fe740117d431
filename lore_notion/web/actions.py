"""What each form does: it calls an operation, and returns the next page and its message."""

from lore_notion.model.errors import InvalidInput, unknown
from lore_notion.model.row import Row
from lore_notion.model.text import count_of
from lore_notion.runtime.session import VaultSession
from lore_notion.web.pages import Given, call
from lore_notion.web.rendering import version_of

Done = tuple[str, str]  # the path of the next page, and the message to show on it


def review(session: VaultSession, given: Given) -> Done:
    verb = _one_of(given, "approve", "reject")
    _require_as_shown(given, session.store.require(given["id"]))
    answer = call(
        session, f"memory {verb}", memoryId=given["id"], reason=given.get("reason") or None
    )
    return "/inbox", answer.headline.partition(" (")[0]


def resolve(session: VaultSession, given: Given) -> Done:
    keep = _one_of(given, "ours", "theirs")
    for conflict in call(session, "sync conflicts").data["conflicts"]:
        if given["id"] in (conflict["id"], conflict["rowId"]):
            _require_as_shown(given, session.cache.rows.get(conflict["rowId"]))
    call(session, "sync resolve", ids=[given["id"]], keep=keep)
    kept = "this machine's" if keep == "ours" else "the vault's"
    return "/conflicts", f"Kept {kept} value."


def retry(session: VaultSession, given: Given) -> Done:
    call(session, "sync retry", ids=[given["id"]])
    return "/conflicts", "It is being tried again."


def undo(session: VaultSession, given: Given) -> Done:
    run = call(session, "runs show", run=given["id"], limit=1).data["run"]
    if run["undone"]:
        raise InvalidInput("That run has been rolled back already.")
    done = call(session, "memory undo", run=run["id"], yes=True).data
    if done["runId"] is None:
        raise InvalidInput("Nothing of that run is left to take back.")
    rows = count_of(done["changed"], "row")
    return f"/runs/{done['runId']}", f"Rolled back {rows}.{_left(len(done['skipped']))}"


def judge_dream(session: VaultSession, given: Given) -> Done:
    verb = _one_of(given, "approve", "dismiss", "rollback")
    answer = call(session, f"dream {verb}", run=given["id"])
    left = _left(len(answer.data["skipped"])) if verb == "rollback" else ""
    return f"/dreams/{given['id'].partition('.')[0]}", answer.headline.partition(" `")[0] + left


def _require_as_shown(given: Given, row: Row | None) -> None:
    if row and given.get("shown") != version_of(row):
        raise InvalidInput("It has changed since that page was loaded.", hint="Look at it again.")


def _left(count: int) -> str:
    return f" Skipped {count_of(count, 'row')} that had changed since." if count else ""


def _one_of(given: Given, *choices: str) -> str:
    if (choice := given.get("choice", "")) not in choices:
        raise unknown("choice", choice, choices, all_of_them=True)
    return choice
