"""Importing and exporting `.lore.md`, the file that holds memories in a repository."""

from dataclasses import dataclass

from lore_notion.lore_md.checkouts import add_checkout
from lore_notion.lore_md.reconcile import LoreMd, Outcome
from lore_notion.model.text import count_of
from lore_notion.ops import params as p
from lore_notion.ops.operation import FRESH_FOR_S, Answer, Result, operation
from lore_notion.vault.projects import project_in_view
from lore_notion.vault.session import Session


@dataclass(frozen=True, kw_only=True)
class LoreMdInput:
    project_name: str | None = p.text(
        "Default: the project of the folder that holds .lore.yaml.", cli="-p --project"
    )


class LoreMdResult(Result):
    created: int
    updated: int
    conflicts: int
    skipped: list[str]  # why, for each entry that was not imported
    entries: int  # in the file, after an export
    leftOut: int  # entries that did not fit in loreMd.maxBytes
    written: list[str]  # paths
    runId: str | None


@operation("lore-md import", mcp=False, writes=True, example={}, max_age=lambda _: FRESH_FOR_S)
def import_file(session: Session, given: LoreMdInput) -> Answer[LoreMdResult]:
    """Import the entries of .lore.md that are new or edited. It deletes nothing."""
    file = _open(session, given)
    file.import_file(from_any_list=True)
    return _answer(file.outcome, export_summary="")


@operation("lore-md export", mcp=False, writes=True, example={}, max_age=lambda _: FRESH_FOR_S)
def export_file(session: Session, given: LoreMdInput) -> Answer[LoreMdResult]:
    """Import any edits in .lore.md, then write it and the section of AGENTS.md that names it."""
    file = _open(session, given)
    file.import_file()
    file.export_file()
    outcome = file.outcome
    summary = "It is up to date."
    if outcome.written:
        summary = f"Wrote {' and '.join(path.name for path in outcome.written)}."
    summary += f" It has {count_of(outcome.entries, 'entry', 'entries')}."
    if outcome.left_out:
        summary += f" {outcome.left_out:,} more did not fit in loreMd.maxBytes."
    return _answer(outcome, summary)


def _open(session: Session, given: LoreMdInput) -> LoreMd:
    settings = session.settings
    add_checkout(session.cache, settings)
    # The file is beside .lore.yaml, so it gets that folder's project wherever the command is run.
    session.settings = settings.model_copy(update={"cwd": settings.config_root})
    return LoreMd(session, project_in_view(session, given.project_name or settings.lore_md.project))


def _answer(outcome: Outcome, export_summary: str) -> Answer[LoreMdResult]:
    sentences = []
    if outcome.run_id or not export_summary:
        sentences.append(f"Imported {outcome.created} new and {outcome.updated} edited.")
    if outcome.conflicts:
        conflicts = count_of(outcome.conflicts, "conflict")
        sentences.append(f"The file and the vault have {conflicts}; see `lore sync conflicts`.")
    if export_summary:
        sentences.append(export_summary)
    data: LoreMdResult = {
        "created": outcome.created,
        "updated": outcome.updated,
        "conflicts": outcome.conflicts,
        "skipped": outcome.skipped,
        "entries": outcome.entries,
        "leftOut": outcome.left_out,
        "written": [str(path) for path in outcome.written],
        "runId": outcome.run_id,
    }
    return Answer(" ".join(sentences), data, "\n".join(outcome.skipped))
