"""One pass over `.lore.md`."""

from dataclasses import dataclass
from typing import Any

from lore_notion.lore_md.checkouts import add_checkout
from lore_notion.lore_md.reconcile import LoreMd, Outcome
from lore_notion.model.text import count_of
from lore_notion.ops import params as p
from lore_notion.ops.operation import FRESH_FOR_S, Answer, operation
from lore_notion.vault.projects import project_in_view
from lore_notion.vault.session import Session


@dataclass(frozen=True, kw_only=True)
class Pass:
    project_name: str | None = p.text("Default: the config root's.", cli="-p --project")


@operation("lore-md import", mcp=False, writes=True, example={}, max_age=lambda _: FRESH_FOR_S)
def import_file(session: Session, given: Pass) -> Answer[Any]:
    """Take what is new or edited in .lore.md into the vault. It deletes nothing."""
    file = _open(session, given)
    file.import_file(from_any_list=True)
    return _answer(file.outcome, "")


@operation("lore-md export", mcp=False, writes=True, example={}, max_age=lambda _: FRESH_FOR_S)
def export_file(session: Session, given: Pass) -> Answer[Any]:
    """Write .lore.md and its pointer in AGENTS.md, having first taken in the file's own edits."""
    file = _open(session, given)
    file.import_file()
    file.export_file()
    done = file.outcome
    wrote = f"Wrote {' and '.join(path.name for path in done.written)}." if done.written else ""
    left = f" {done.left_out:,} more had no room under loreMd.maxBytes." * bool(done.left_out)
    held = count_of(done.entries, "entry", "entries")
    return _answer(done, f"{wrote or 'It is up to date.'} It has {held}.{left}")


def _open(session: Session, given: Pass) -> LoreMd:
    settings = session.settings
    add_checkout(session.cache, settings)
    # The file is the root's, wherever the command is run.
    session.settings = settings.model_copy(update={"cwd": settings.config_root})
    return LoreMd(session, project_in_view(session, given.project_name or settings.lore_md.project))


def _answer(done: Outcome, exported: str) -> Answer[Any]:
    imported = f"Imported {done.created} new and {done.updated} edited."
    clashed = f"Both sides changed {done.conflicts}; see `lore sync conflicts`."
    said = [imported * bool(done.run_id or not exported), clashed * bool(done.conflicts), exported]
    data = {
        **{
            name: getattr(done, name)
            for name in ("created", "updated", "conflicts", "skipped", "entries")
        },
        "leftOut": done.left_out,
        "written": [*map(str, done.written)],
        "runId": done.run_id,
    }
    return Answer(" ".join(filter(None, said)), data, "\n".join(done.skipped))
