"""Checking the cache, against itself and against Notion."""

from dataclasses import dataclass
from typing import TypedDict

from lore_notion.admin.check import check_vault, rebuild_if_damaged
from lore_notion.model.text import count_of, one_line
from lore_notion.ops import params as p
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.runtime.session import Machine
from lore_notion.runtime.vault import OpenVault
from lore_notion.sync.deep_check import MATCHES_NOTION
from lore_notion.sync.invariants import Violation, repeated_blocks

_PROGRESS_EVERY_ROWS = 500


@dataclass(frozen=True, kw_only=True)
class CheckInput:
    deep: bool = p.flag("Also read every row from Notion, and compare.")
    repair: bool = p.flag("Repair what is found, and rebuild a damaged cache.")


class ViolationJson(TypedDict):
    invariant: str
    rowId: str | None
    message: str


class CheckResult(Result):
    violations: list[ViolationJson]
    repaired: int
    rows: int


@operation("check", mcp=False, admin=True, example={"deep": True})
def check(machine: Machine, given: CheckInput) -> Answer[CheckResult]:
    """Check the cache's invariants. Exits 1 if any is broken.

    --deep does not sync first, so it also reports edits that have yet to be pulled.
    """
    if given.repair and (rebuilt := rebuild_if_damaged(machine.settings)):
        machine.frontend.note(
            f"Rebuilt the cache with the {count_of(rebuilt.rows, 'row')} that could be read. The "
            f"damaged file is kept as {rebuilt.kept_at}. `lore sync` fetches the rest."
        )
    compared = 0
    with OpenVault(machine.settings) as vault, machine.frontend.status_line() as show:

        def progress(rows: int) -> None:
            nonlocal compared
            compared += rows
            if compared % _PROGRESS_EVERY_ROWS < rows:
                show(f"Compared {compared:,} rows with Notion")

        found, repaired = check_vault(
            vault, deep=given.deep, repair=given.repair, progress=progress
        )
        rows = sum(vault.cache.rows.counts().values())
        warnings = [
            f'The {row.label} says "{one_line(text, 60)}" twice running.'
            for row, text in repeated_blocks(vault.cache)
        ]
    text = [f"{v.invariant}  {v.row_id or '-'}  {one_line(v.message)}" for v in found]
    verdict = [f"Repaired {count_of(repaired, 'violation')}."] if repaired else []
    if not found:
        alike = ", and the same as in Notion" if given.deep and not vault.is_local else ""
        verdict.append(f"The cache is sound{alike}: {count_of(rows, 'row')}.")
    listed: list[ViolationJson] = [
        {"invariant": v.invariant, "rowId": v.row_id, "message": v.message} for v in found
    ]
    return Answer(
        "",
        {"violations": listed, "repaired": repaired, "rows": rows},
        "\n".join(text),
        "\n".join(verdict),
        warnings,
        f"{count_of(len(found), 'violation')}. {_next_step(found, given)}" if found else "",
    )


def _next_step(found: list[Violation], given: CheckInput) -> str:
    if given.repair:
        return "Run `lore export`, then `lore forget`."
    if any(violation.invariant == MATCHES_NOTION for violation in found):
        return "Recent edits show as these, so run `lore sync`. If they stay, add --repair."
    return "Run it again with --repair."
