"""Checks what sync assumes about Notion, with sync's own requests, in a scratch vault."""

from collections.abc import Iterator
from dataclasses import dataclass

from lore_notion.model.errors import LoreError, SyncError
from lore_notion.notion import databases, writes
from lore_notion.notion.calls import once, retrying
from lore_notion.notion.errors import NotionError
from lore_notion.notion.runner import Runner
from lore_notion.sync.assumptions import bodies, columns, interface, rows
from lore_notion.sync.assumptions.redaction import redacted
from lore_notion.sync.assumptions.scratch_vault import AssumptionFailed, Check, ScratchVault

SCRATCH_TITLE = "Lore's live check (safe to delete)"


@dataclass(frozen=True, slots=True)
class Verdict:
    assumption: str
    holds: bool
    is_vital: bool  # if not, Lore is only slower or does less without it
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
    vault = ScratchVault(runner, parent_id, scratch)
    try:
        for check in (
            *rows.CHECKS,
            *bodies.checks(vault.version),
            *columns.CHECKS,
            *interface.CHECKS,
        ):
            yield _verdict(check, vault)
            if not vault.sources:
                break
    finally:
        trashed = _verdict(Check.of(_trashes_the_vault), vault)
    yield trashed


def _trashes_the_vault(vault: ScratchVault) -> None:
    """The scratch vault can be trashed"""
    request = writes.update_page(vault.page_id, {"in_trash": True})
    vault.runner.run(retrying(lambda: once(request)))


def _verdict(check: Check, vault: ScratchVault) -> Verdict:
    try:
        return Verdict(check.assumption, True, check.is_vital, check.run(vault) or "")
    except AssumptionFailed as error:
        detail = str(error) if error.seen is None else f"{error}: {redacted(str(error.seen))}"
    except LoreError as error:
        detail = _described(error)
    return Verdict(check.assumption, False, check.is_vital, detail)


def _described(error: LoreError) -> str:
    code = error.code if isinstance(error, NotionError) else ""
    return redacted(f"{error.message} ({code})" if code else error.message)
