"""The projects, and what each has."""

from dataclasses import replace

from lore_notion.model import labels
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.registry import COLLECTIONS
from lore_notion.model.row import Row
from lore_notion.runtime.session import VaultSession
from lore_notion.vault.projects import all_projects, projects_named
from lore_notion.vault.succession import replacing
from lore_notion.vault.visibility import INACTIVE
from lore_notion.web import lists
from lore_notion.web.common import Given, Shown
from lore_notion.web.debt_scans import DebtScans
from lore_notion.web.pages.rows import related

_SHOWN = 8
_DEBT_SHOWN = 5


def listing(session: VaultSession, given: Given) -> Shown:
    cache, query = session.cache, given.get("q", "").casefold()
    rows = [row for row in all_projects(cache) if query in row.title.casefold()]
    rows = lists.passing(session, rows, {"status": given.get("status", "")})
    rows.sort(key=lambda row: (row.get(Field.STATUS) == "archived", row.title.casefold()))
    return {
        "page": lists.paged(rows, given, 2 * lists.PAGE_SIZE),
        "choices": lists.choices_for(session, "projects"),
        "counts": cache.reuse(("project counts",), lambda: cache.rows.link_counts(Field.PROJECT)),
    }


def project(session: VaultSession, given: Given, scans: DebtScans) -> Shown:
    found = session.require(given["id"], "projects", archived=True)
    namesakes = projects_named(session.cache, found.title)
    ids = [*{found.id, *(row.id for row in namesakes)}]

    def own(collection: str) -> Filter:
        return Filter([collection], links_to=sorted(ids))

    def latest(wanted: Filter, count: int = _SHOWN) -> lists.Page[Row]:
        return lists.page_of_rows(session, lists.keys_matching(session, wanted), {}, count)

    current = replace(own("memories"), none_of={Field.STATUS: INACTIVE})
    states = COLLECTIONS["tasks"].record.fields[Field.TASK_STATE].options
    decisions = lists.page_of_rows(session, _in_force(session, own("decisions")), given, 10)
    digests = session.cache.rows.each_at(
        lists.keys_matching(session, replace(current, labels=[labels.DIGEST]))
    )
    scan = scans.latest(session)
    return {
        "row": found,
        "decisions": decisions,
        "related": related(session, decisions.items),
        "tasks": {
            state: latest(replace(own("tasks"), any_of={Field.TASK_STATE: [state]}), 5)
            for state in states
        },
        "memories": latest(replace(current, none_of={**current.none_of, Field.SOURCE: ["digest"]})),
        "digest": max(digests, key=lambda row: row.created_at, default=None),
        "scan": scan,
        "debt": scan and scan.page({}, found.title, _DEBT_SHOWN),
        "can_filter": bool(found.title and namesakes),  # the other pages know it by its name
    }


def _in_force(session: VaultSession, decisions: Filter) -> list[int]:
    """A decision that another replaces is not in force, whatever its own status says."""
    wanted = replace(decisions, none_of={Field.STATUS: (*INACTIVE, "proposed")})

    def find() -> list[int]:
        return [
            r.key for r in session.cache.listings.find(wanted) if not replacing(session.cache, r)
        ]

    return session.cache.reuse(("in force", wanted), find)
