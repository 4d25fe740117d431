"""Runs and Dreams, with what each changed."""

from lore_notion.runtime.session import VaultSession
from lore_notion.web import lists
from lore_notion.web.common import Given, Shown, call, rows_with
from lore_notion.web.diffs import row_change

_PLANNED_UP_TO = 200  # rows. Of a larger run, the page does not work out what can still be undone
_DREAMS_SHOWN = 10
_EVERY_DREAM = 10_000


def listing(session: VaultSession, given: Given) -> Shown:
    runs = call(session, "query runs").data["runs"]
    runs = [run | {"status": _status(run), "author": run["actor"]} for run in runs]
    keys = ("kind", "status", "author")
    wanted = [run for run in runs if all(given.get(k) in (None, "", run[k]) for k in keys)]
    dreams = call(session, "dream log", limit=_EVERY_DREAM).data["runs"]
    return {
        "page": lists.paged(wanted, given),
        "is_empty": not runs,
        "choices": [lists.Choice(key, sorted({run[key] for run in runs} - {""})) for key in keys],
        "dreams": lists.paged(dreams, given, _DREAMS_SHOWN, "dreams"),
    }


def run(session: VaultSession, given: Given) -> Shown:
    total = len(session.cache.journal.keys_of_run(given["id"].strip()))
    page: lists.Page[Shown] = lists.empty_page(total, given)
    part = {"limit": page.size, "offset": page.first, "undoable": total <= _PLANNED_UP_TO}
    found: Shown = call(session, "runs show", run=given["id"], **part).data
    return found | {
        "page": page,
        "changes": [row_change(session, step) for step in found["changes"]],
    }


def dream(session: VaultSession, given: Given) -> Shown:
    diary = call(session, "dream show", run=given["id"].partition(".")[0]).data
    steps = {
        change["id"]: [row_change(session, step) for step in change["steps"]]
        for change in diary["changes"]
    }
    notes = {
        heading: [(note, rows_with(session, note["rowIds"])) for note in diary[key]]
        for heading, key in (("Noticed", "reports"), ("Left alone", "skipped"))
    }
    return {"diary": diary, "steps": steps, "notes": notes}


def _status(run: Shown) -> str:
    return "rolled back" if run["undone"] else "unfinished" if run["stepsLeft"] else "applied"
