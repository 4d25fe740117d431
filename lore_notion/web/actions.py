"""What each form does: it calls an operation, and returns the next page and its message."""

from typing import NamedTuple

from lore_notion.model.errors import InvalidInput, LoreError, unknown
from lore_notion.model.row import Row
from lore_notion.model.text import count_of, one_line
from lore_notion.runtime.session import VaultSession
from lore_notion.web.common import Given, call, run_in_background
from lore_notion.web.debt_scans import DebtScans
from lore_notion.web.fixes import Fixes
from lore_notion.web.rendering import version_of

_PICKED = "pick:"  # and a row's id. The value is the version that was shown
_UNDONE_HERE_UP_TO = 5_000  # rows


class Done(NamedTuple):
    path: (
        str  # of the next page. The form's own page is kept, with its filters, if it has this path
    )
    message: str
    tone: str = "good"


def review(session: VaultSession, given: Given) -> Done:
    return Done("/inbox", _review(session, given, given["id"], given.get("shown")))


def review_several(session: VaultSession, given: Given) -> Done:
    """Each is decided by itself, so one that has changed holds up no other."""
    verb = {"approve": "Approved", "reject": "Rejected"}[_one_of(given, "approve", "reject")]
    picked = {k.removeprefix(_PICKED): v for k, v in given.items() if k.startswith(_PICKED)}
    if not picked:
        raise InvalidInput("No proposal is selected.", hint="Tick those to decide.")
    failures = []
    for row_id, version in picked.items():
        try:
            _review(session, given, row_id, version)
        except LoreError as error:
            title = session.cache.rows.title_of(row_id) or row_id
            failures.append(f' "{one_line(title, 60)}" was left: {error.message}')
    done = f"{verb} {count_of(len(picked) - len(failures), 'proposal')}."
    return Done("/inbox", done + "".join(failures), "warn" if failures else "good")


def resolve(session: VaultSession, given: Given) -> Done:
    choice = _one_of(given, "ours", "theirs", "merged")
    for conflict in call(session, "sync conflicts").data["conflicts"]:
        if given["id"] in (conflict["id"], conflict["rowId"]):
            _require_as_shown(given.get("shown"), session.cache.rows.get(conflict["rowId"]))
    if choice == "merged" and not given.get("text", "").strip():
        raise InvalidInput("The merged text is empty.", hint="Write it, or keep one of the two.")
    how = {"text": given["text"]} if choice == "merged" else {"keep": choice}
    call(session, "sync resolve", ids=[given["id"]], **how)
    kept = {"ours": "this machine's value", "theirs": "Notion's value", "merged": "the merged text"}
    return Done("/conflicts", f"Kept {kept[choice]}.")


def settle_parked(session: VaultSession, given: Given) -> Done:
    if given.get("choice") != "discard":
        call(session, "sync retry", ids=[given["id"]])
        return Done("/conflicts", "It is being tried again.")
    _require_as_shown(given.get("shown"), session.store.require(given["id"]))
    call(session, "sync discard", ids=[given["id"]])
    return Done("/conflicts", "The change is discarded. The row's history still has it.")


def undo(session: VaultSession, given: Given) -> Done:
    run = call(session, "runs show", run=given["id"], limit=1, undoable=False).data["run"]
    if run["undone"]:
        raise InvalidInput("That run has been rolled back already.")
    if run["changes"] > _UNDONE_HERE_UP_TO:
        run_in_background(session, "undo", run["id"], "--yes")
        return Done("/runs", "It is being rolled back in the background, and will be listed here.")
    done = call(session, "memory undo", run=run["id"], yes=True).data
    if done["runId"] is None:
        raise InvalidInput("Nothing of that run is left to take back.")
    rows = count_of(done["changed"], "row")
    return Done(f"/runs/{done['runId']}", f"Rolled back {rows}.{_left(len(done['skipped']))}")


def judge_dream(session: VaultSession, given: Given) -> Done:
    verb = _one_of(given, "approve", "dismiss", "rollback")
    answer = call(session, f"dream {verb}", run=given["id"])
    left = _left(len(answer.data["skipped"])) if verb == "rollback" else ""
    return Done(
        f"/dreams/{given['id'].partition('.')[0]}", answer.headline.partition(" `")[0] + left
    )


def fix_debt(session: VaultSession, given: Given, fixes: Fixes) -> Done:
    if run_id := fixes.apply(session, given["id"], given.get("shown", "")):
        return Done(f"/runs/{run_id}", "The fix is applied. You can roll it back here.")
    return Done("/runs", "The fix is being applied in the background, and will be listed here.")


def scan_again(session: VaultSession, given: Given, scans: DebtScans) -> Done:
    scans.latest(session, again=True)
    return Done("/debt", "A new scan has started.")


def _review(session: VaultSession, given: Given, row_id: str, version: str | None) -> str:
    verb = _one_of(given, "approve", "reject")
    _require_as_shown(version, session.store.require(row_id))
    answer = call(session, f"memory {verb}", memoryId=row_id, reason=given.get("reason") or None)
    return answer.headline.rpartition(" (")[0]


def _require_as_shown(version: str | None, row: Row | None) -> None:
    if row and version != version_of(row):
        raise InvalidInput("It has changed since that page was loaded.", hint="Look at it again.")


def _left(count: int) -> str:
    return f" Skipped {count_of(count, 'row')} that had changed since." if count else ""


def _one_of(given: Given, *choices: str) -> str:
    if (choice := given.get("choice", "")) not in choices:
        raise unknown("choice", choice, choices, all_of_them=True)
    return choice
