"""One sync pass, and the rows that are waiting for one."""

import math
from dataclasses import dataclass
from typing import TypedDict

from lore_notion.model import cells
from lore_notion.model.errors import InvalidInput
from lore_notion.model.row import Row
from lore_notion.model.text import count_of, one_line
from lore_notion.ops import inputs
from lore_notion.ops import params as p
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.ops.params import NoInput
from lore_notion.runtime.linked_vaults import sync_linked_vaults
from lore_notion.runtime.session import VaultSession
from lore_notion.runtime.source_sync import sync_with_sources
from lore_notion.store.parked import discard, parked_rows
from lore_notion.store.pending import outgoing
from lore_notion.sync.report import Report

_OTHER_ERRORS_SHOWN = 3


@dataclass(frozen=True, kw_only=True)
class SyncInput:
    full: bool = p.flag("Also list every row and source, to find what was removed.")
    bodies: bool = p.flag("Also read every body again.")
    timeout: float | None = p.number("Stop after this many seconds.", between=(1e-9, math.inf))
    linked_vaults: bool = p.flag(
        "Only the upstream vaults and promotion targets.", cli="--neighbours --linked-vaults"
    )


class SyncResult(Result):
    pulled: int
    pushed: int
    removed: int
    pending: int
    parked: int
    conflicts: int
    requests: int
    documents: int  # pages of sources that were new, or had changed
    unclear: int  # writes that got no answer, and have not been found yet
    errors: list[str]  # why it could not finish


@operation("sync", writes=True, mcp=False, admin=True, example={"full": True})
def sync(session: VaultSession, given: SyncInput) -> Answer[SyncResult]:
    """Pull what changed in Notion, then push what changed here.

    Exits 1 if the pass could not finish, or a write is parked or has had no clear answer. With a
    daemon running, it asks the daemon for the pass.
    """
    vault = session.vault
    if given.linked_vaults:
        report = Report()
    elif vault.is_local:
        session.frontend.note(
            "This vault is only on this machine. `lore init <page link>` uploads it."
        )
        report = Report(pending=vault.cache.outbox.counts()[0])
    else:
        with session.frontend.sync_progress(vault) as tick:
            report = sync_with_sources(
                vault, full=given.full, bodies=given.bodies, timeout_s=given.timeout, tick=tick
            )
    warnings = [*report.warnings, *report.errors[1 : 1 + _OTHER_ERRORS_SHOWN]]
    if given.linked_vaults or not (report.errors or given.timeout):
        warnings += sync_linked_vaults(vault)
    data: SyncResult = {
        "pulled": report.pulled,
        "pushed": report.pushed,
        "removed": report.removed,
        "pending": report.pending,
        "parked": report.parked,
        "conflicts": report.conflicts,
        "requests": report.requests,
        "documents": report.documents,
        "unclear": report.unclear,
        "errors": report.errors,
    }
    did_nothing = report.errors and not (report.pulled or report.pushed)
    headline = "" if given.linked_vaults or did_nothing else summary(report)
    return Answer(headline, data, warnings=warnings, failure=why_unfinished(report))


def summary(report: Report) -> str:
    lines = [
        f"Pulled {report.pulled:,}, pushed {report.pushed:,}, removed {report.removed:,}, "
        f"in {count_of(report.requests, 'request')}."
    ]
    if report.documents:
        lines.append(f"Read {count_of(report.documents, 'new or changed document')}.")
    if report.pending:
        lines.append(f"{count_of(report.pending, 'row')} still pending.")
    if report.conflicts:
        lines.append(f"{count_of(report.conflicts, 'conflict')} to settle: `lore sync conflicts`.")
    return "\n".join(lines)


def why_unfinished(report: Report) -> str:
    """Empty if the pass finished."""
    if report.errors:
        return report.errors[0]
    if report.parked:
        refused = count_of(report.parked, "row")
        return f"Notion refused {refused}, now parked. `lore sync parked` says why."
    if report.unclear:
        return (
            f"{count_of(report.unclear, 'write')} got no clear answer, and may yet land. "
            "Run `lore sync` again in five minutes: it is then found, or sent again."
        )
    return ""


class PendingRowJson(TypedDict):
    rowId: str
    title: str
    fields: list[str]


class PendingResult(Result):
    pending: list[PendingRowJson]


@operation("sync pending", mcp=False, admin=True, example={})
def pending(session: VaultSession, given: NoInput) -> Answer[PendingResult]:
    """List the rows with changes that Notion does not have yet, in the order that they will go."""
    rows = [*filter(None, map(session.cache.rows.at, session.cache.outbox.row_keys()))]
    listed = [_pending_json(session, row) for row in rows]
    text = (
        f"The {one_line(row.label)}: {'new' if row.base is None else ', '.join(each['fields'])}"
        for row, each in zip(rows, listed, strict=True)
    )
    advice = "`lore sync` pushes them." if rows else "Nothing is pending."
    return Answer("", {"pending": listed}, "\n".join(text), advice)


def _pending_json(session: VaultSession, row: Row) -> PendingRowJson:
    fields = cells.field_names(outgoing(session.cache, row).pending)
    return {"rowId": row.id, "title": row.title, "fields": fields}


class ParkedRowJson(PendingRowJson):
    reason: str


class ParkedResult(Result):
    parked: list[ParkedRowJson]


@operation("sync parked", mcp=False, admin=True, example={})
def parked(session: VaultSession, given: NoInput) -> Answer[ParkedResult]:
    """List the rows that Notion refused, with its reasons.

    Editing a parked row tries it again, as does `lore sync retry`.
    """
    listed: list[ParkedRowJson] = []
    text = []
    for row, reason in parked_rows(session.store):
        listed.append({**_pending_json(session, row), "reason": reason})
        fields = ", ".join(listed[-1]["fields"])
        text.append(f"The {one_line(row.label)}\n  Waiting: {fields}\n  {one_line(reason)}")
    advice = "Use `lore sync retry ID` or `lore sync discard ID`."
    return Answer(
        "", {"parked": listed}, "\n".join(text), advice if listed else "Nothing is parked."
    )


@dataclass(frozen=True, kw_only=True)
class RetryInput:
    ids: list[str] | None = p.texts("Parked rows.", cli=p.POSITIONAL)


class RetryResult(Result):
    retried: int
    pending: int  # of those, the ones that Notion still does not have


@operation("sync retry", writes=True, mcp=False, admin=True, example={})
def retry(session: VaultSession, given: RetryInput) -> Answer[RetryResult]:
    """Try parked rows again: those named, or all of them."""
    if given.ids == []:
        raise InvalidInput("An id is blank.", hint="Give a parked row's id, or none for them all.")
    with session.cache.transaction():
        rows = [row for row, _ in parked_rows(session.store, tuple(given.ids or ()))]
        for row in rows:
            session.store.park(row, None)
    left = session.frontend.push(session.vault, [row.key for row in rows])
    headline = f"Notion has {len(rows) - left} of {count_of(len(rows), 'row')}."
    return Answer(headline, {"retried": len(rows), "pending": left})


@dataclass(frozen=True, kw_only=True)
class DiscardInput(RetryInput):
    all: bool = p.flag("Every parked row.")


class DiscardResult(Result):
    discarded: int


@operation("sync discard", writes=True, mcp=False, admin=True, example={"ids": [inputs.AN_ID]})
def discard_parked(session: VaultSession, given: DiscardInput) -> Answer[DiscardResult]:
    """Give up a parked row's change. A row that has no page yet is archived here.

    `lore history ID` still shows what was given up.
    """
    if bool(given.ids) == given.all:
        raise InvalidInput("Give ids, or --all.", hint="`lore sync parked` lists the rows.")
    with session.cache.transaction():
        rows = [row for row, _ in parked_rows(session.store, tuple(given.ids or ()))]
        for row in rows:
            discard(session.store, row, session.cause("lore sync discard"))
    headline = f"Discarded the changes to {count_of(len(rows), 'row')}."
    return Answer(headline, {"discarded": len(rows)})
