"""The debt, and what each item's fix would change."""

from lore_notion.runtime.session import VaultSession
from lore_notion.vault.projects import require_project
from lore_notion.web import lists
from lore_notion.web.common import Given, Shown
from lore_notion.web.diffs import row_change
from lore_notion.web.fixes import Fixes, with_name


def listing(session: VaultSession, given: Given, fixes: Fixes) -> Shown:
    """Groups and single items or, for one group, its items."""
    name = given.get("project")
    project = require_project(session.cache, name).name if name else None
    scans = fixes.scans
    shown = {"scan": (scan := scans.latest(session)), "failure": scans.failure}
    if scan is None:
        return shown
    page = scan.page(given, project, lists.PAGE_SIZE)
    named = (each for entry in page.items for each in entry.get("examples", [entry]))
    rows = {each["entityId"]: session.cache.rows.get(each["entityId"]) for each in named}
    group = scan.entry(given["group"]) if given.get("group") else None
    return shown | {
        "page": page,
        "group": group,
        "rows": rows,
        "commands": {each["id"]: with_name(session, each["command"]) for each in page.items},
        "fixable": {each["id"] for each in page.items if fixes.can_make(each)},
        "is_current": scan.is_current(session),
        "is_scanning": scans.is_scanning,
        "categories": scan.counts(given, project),
        "choices": [lists.project_choice(session), lists.Choice("priority", ["P1", "P2", "P3"])],
        "notices": scan.warnings,
    }


def fix(session: VaultSession, given: Given, fixes: Fixes) -> Shown:
    preview = fixes.preview(session, given["id"])
    page = lists.paged(preview.changes, given)
    return {
        "preview": preview,
        "page": page,
        "changes": [row_change(session, step) for step in page.items],
    }
