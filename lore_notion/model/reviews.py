"""What a review is about, and the marks that it leaves on a row."""

import re

from lore_notion.document.compare import is_changed
from lore_notion.model.bodies import current_text, review_count
from lore_notion.model.fields import Field
from lore_notion.model.registry import BODY
from lore_notion.model.row import Row
from lore_notion.model.values import Patch, same

IN_FORCE = (None, "informational", "accepted")
UNADOPTED = ("proposed", "rejected")
RETIRED = ("superseded", "deprecated", "rejected")
# What a reviewer agrees to.
REVIEWED = (
    *(Field.TITLE, BODY, Field.SYNOPSIS, Field.ALTERNATIVES, Field.CONSEQUENCES),
    *(Field.KIND, Field.PROJECT, Field.SCOPE_KIND, Field.SCOPE_KEY, Field.EXPIRES_AT),
    *(Field.PINNED, Field.AUDIENCE, Field.MUTABILITY),
)

_REVIEW_LINE = re.compile(r"^\d{4}-\d\d-\d\d: (?:Approved|Rejected) by ", re.MULTILINE)


def review_line(day: str, verdict: str, reviewer: str) -> str:
    """For the Verdicts column."""
    return f"{day}: {verdict.title()} by {reviewer}."


def review_line_count(values: Patch) -> int:
    return len(_REVIEW_LINE.findall(values.get(Field.VERDICTS) or ""))


def reviewed_changes(before: Patch, after: Patch) -> list[str]:
    """The reviewed fields that differ. An audit block is no change to a body."""
    names = [name for name in REVIEWED if not same(before.get(name), after.get(name))]
    was, now = (
        current_text(side.get(BODY, "")) if BODY in names else "" for side in (before, after)
    )
    return [name for name in names if name != BODY or is_changed(was, now)]


def has_unsent_verdict(row: Row) -> bool:
    """Whether it was reviewed on this machine, and Notion still has it as proposed."""
    base = row.base or {}
    return (
        base.get(Field.STATUS) == "proposed"
        and row.local.get(Field.STATUS) in ("accepted", "rejected")
        and review_count(row.body) > review_count(base.get(BODY, ""))
    )
