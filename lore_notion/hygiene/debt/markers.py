"""Reads the vault's debt tasks: what each is for, and whether Lore or a person last closed it.

All of that is in the task itself, so every machine reads it alike.
"""

import re
from collections import defaultdict
from dataclasses import dataclass

from lore_notion.hygiene.debt.causes import CAUSES
from lore_notion.hygiene.debt.groups import GROUP
from lore_notion.model.derived import natural_key
from lore_notion.model.fields import Field
from lore_notion.model.keys import debt_marker
from lore_notion.model.row import Row
from lore_notion.store.pending import ID_IN_TEXT
from lore_notion.vault import tasks
from lore_notion.vault.session import Session

CLOSING_NOTE = "Closed by the debt scan, which no longer finds this."
REOPENING_NOTE = "Reopened by the debt scan, which finds this again."

# A release that knows no groups tells people to close every debt task whose item it does not find,
# unless its marker ends with this.
_NEVER_OUTDATED = "out_of_context"
_UNNAMED = Row("", "tasks", {Field.TITLE: "Debt", Field.KEYWORDS: debt_marker("")})
_KEY_START = natural_key(_UNNAMED) or ""
_NAME = rf"{ID_IN_TEXT.pattern}|[a-z_]+"
_OF_GROUP = re.compile(rf"{GROUP}-(\w+)-({_NAME})-(\d{{1,9}})-{_NEVER_OUTDATED}")
_OF_ITEM = re.compile(rf"(\w+)-({_NAME})(?:-({_NAME}))?")
_PREFIXES = {cause.prefix for cause in CAUSES.values()}


@dataclass(frozen=True, slots=True)
class DebtTask:
    row: Row
    debt_id: str  # of its item or group. Empty if this release does not know that kind of debt
    number: int = 0  # a group's tasks count from 1

    @property
    def is_open(self) -> bool:
        return not tasks.is_closed(self.row)

    @property
    def was_closed_by_lore(self) -> bool:
        """And Lore has not reopened it. So if it is open, a person has."""
        return self.row.body.rfind(CLOSING_NOTE) > self.row.body.rfind(REOPENING_NOTE)

    @property
    def may_reopen(self) -> bool:
        return self.row.get(tasks.STATE) == "done" and self.was_closed_by_lore


def group_task_id(group_id: str, number: int) -> str:
    """What a group's task has where an item's has the item's id."""
    return f"{group_id}::{number}::{_NEVER_OUTDATED}"


def debt_tasks(session: Session) -> dict[str, list[DebtTask]]:
    """Open and closed, whoever made them, by the id of their item or group, oldest first."""
    found: dict[str, list[DebtTask]] = defaultdict(list)
    for row in session.cache.listings.with_key_prefix(_KEY_START):
        task = _read(session, row)
        found[task.debt_id].append(task)
    return dict(found)


def _read(session: Session, row: Row) -> DebtTask:
    def current(name: str) -> str:
        return named.id if (named := session.cache.rows.get(name)) else name

    marker = (natural_key(row) or "").removeprefix(_KEY_START)
    if (group := _OF_GROUP.fullmatch(marker)) and group[1] in CAUSES:
        return DebtTask(row, f"{GROUP}::{group[1]}::{current(group[2])}", int(group[3]))
    if (item := _OF_ITEM.fullmatch(marker)) and item[1] in _PREFIXES:
        # A pair is named lower id first, and that can change when its rows get their pages.
        names = sorted(current(name) for name in item.groups()[1:] if name)
        return DebtTask(row, "::".join([item[1], *names]))
    return DebtTask(row, "")
