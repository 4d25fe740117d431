"""Checks what sync assumes about Notion, with sync's own requests, in a scratch vault."""

from collections.abc import Iterator
from dataclasses import dataclass

from lore_notion.model.errors import LoreError, SyncError
from lore_notion.notion import databases, writes
from lore_notion.notion.calls import once, retrying
from lore_notion.notion.errors import NotionError
from lore_notion.notion.runner import Runner
from lore_notion.sync.assumptions import bodies, columns, rows
from lore_notion.sync.assumptions.redaction import redacted
from lore_notion.sync.assumptions.trial import Broken, Check, Trial

SCRATCH_TITLE = "Lore's live check (safe to delete)"


@dataclass(frozen=True, slots=True)
class Verdict:
    assumption: str
    holds: bool
    is_vital: bool  # if not, sync is only slower without it
    detail: str = ""  # safe to publish


def check_assumptions(runner: Runner, parent_id: str) -> Iterator[Verdict]:
    """The scratch page is trashed however this ends, and the last verdict says if that worked."""
    try:
        scratch = runner.run(databases.create_vault_page(SCRATCH_TITLE, parent_id))
    except LoreError as error:
        raise SyncError(
            f"The scratch page could not be made. {_described(error)}",
            hint=error.hint or "Name a page that is shared with this token, which it may edit.",
        ) from None
    trial = Trial(runner, parent_id, scratch)
    try:
        for check in (*rows.CHECKS, *bodies.checks(trial.version), *columns.CHECKS):
            yield _verdict(check, trial)
            if not trial.sources:
                break
    finally:
        trashed = _verdict(Check.of(_trashes_the_vault), trial)
    yield trashed


def _trashes_the_vault(trial: Trial) -> None:
    """The scratch vault can be trashed"""
    request = writes.update_page(trial.page_id, {"in_trash": True})
    trial.runner.run(retrying(lambda: once(request)))


def _verdict(check: Check, trial: Trial) -> Verdict:
    try:
        return Verdict(check.assumption, True, check.is_vital, check.run(trial) or "")
    except Broken as error:
        detail = str(error) if error.seen is None else f"{error}: {redacted(str(error.seen))}"
    except LoreError as error:
        detail = _described(error)
    return Verdict(check.assumption, False, check.is_vital, detail)


def _described(error: LoreError) -> str:
    code = error.code if isinstance(error, NotionError) else ""
    return redacted(f"{error.message} ({code})" if code else error.message)
