"""Adding, listing and removing sources."""

from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lore_notion.cache.state_keys import Notice
from lore_notion.model.documents import DocumentKind, RootKind
from lore_notion.model.errors import InvalidInput, NotFound, SettingsError, unknown
from lore_notion.model.ids import as_id, as_short_id, page_url, parse_id, short_id
from lore_notion.model.text import count_of, one_line, table
from lore_notion.model.time import duration
from lore_notion.ops import params as p
from lore_notion.ops.operation import Answer, Result, operation
from lore_notion.ops.params import NoInput
from lore_notion.ops.source_states import SourceJson, source_states, state_text
from lore_notion.runtime.session import VaultSession
from lore_notion.sync.timing import SOURCE_SHARE, SOURCE_THROTTLE
from lore_notion.vault.projects import require_project
from lore_notion.vault.sources import declare_sources, is_declared

if TYPE_CHECKING:
    from lore_notion.notion.nodes import Node
    from lore_notion.sync.sources.estimate import Estimate

_FLAWS_NAMED = 5
_ASKS_FIRST_AFTER_S = 120
_PROGRESS_EVERY_S = 5.0


class ListResult(Result):
    sources: list[SourceJson]


@operation("sources list", mcp=False, admin=True, example={})
def list_sources(session: VaultSession, given: NoInput) -> Answer[ListResult]:
    """List the pages and databases that are searched beside the vault."""
    found, cache = source_states(session), session.cache
    if not found:
        return Answer("There are no sources. `lore sources add LINK` adds one.", {"sources": []})
    notices = cache.state.notices()
    for source in found:
        for subject in (Notice.SOURCE_LOST, Notice.SOURCE_TOO_LARGE):
            if notice := notices.get(subject.of(source["id"])):
                session.warn(notice)
        for page in cache.documents.flawed(source["id"], _FLAWS_NAMED * bool(source["incomplete"])):
            why = page.problem or "It is very long, or holds something that is not shared."
            session.warn(f"{page_url(page.id)} is not all read. {why}")
        if (more := source["incomplete"] - _FLAWS_NAMED) > 0:
            session.warn(f"Nor are {more:,} more in {source['name']}.")
    rows = ([s["name"], s["project"] or "every", state_text(s), s["url"]] for s in found)
    return Answer("", {"sources": found}, table(["Name", "Project", "State", "Link"], rows))


@dataclass(frozen=True, kw_only=True)
class AddInput:
    link: str = p.text("Of a page or a database.", required=True, cli=p.POSITIONAL)
    name: str | None = p.text("What to call it. Default: its title.", longest=100)
    project_name: str | None = p.text("Search it only for this project.", cli="-p --project")
    dry_run: bool = p.flag("Only say how large it is.")
    wait: bool = p.flag("Read it now, and not in the daemon's or the next sync's own time.", True)
    yes: bool = p.flag("Do not ask before a long read.", cli="-y --yes")


class AddResult(Result):
    added: bool
    estimatedPages: int
    estimatedSeconds: int
    source: SourceJson | None  # None on a dry run


@operation(
    "sources add",
    mcp=False,
    admin=True,
    example={"link": "https://www.notion.so/acme/Handbook-1a2b3c4d5e6f40718293a4b5c6d7e8f9"},
)
def add(session: VaultSession, given: AddInput) -> Answer[AddResult]:
    """Search a page with all that is beneath it, or a database, beside the vault.

    It says how large the source is, adds it to .lore.yaml, and reads it. Reading can be stopped at
    any time: the daemon or `lore sync` goes on from there. Nothing is ever written to a source.
    """
    settings, source_id = session.settings, parse_id(given.link)
    file = _require_addable(session, source_id)
    project = given.project_name and require_project(
        session.cache, given.project_name, settings.projects
    )
    node, estimate = _measure(session, source_id)
    name = one_line(given.name or node.title, 100) or "Untitled"
    if any(name.casefold() == source.name.casefold() for source in settings.sources):
        raise InvalidInput(f'A source is called "{name}" already.', hint="Give --name another.")
    seconds = estimate.pages / settings.notion.rate_limit.requests_per_second / SOURCE_SHARE
    about = "at least" if estimate.is_lower_bound else "about"
    size = (
        f'"{name}" has {about} {count_of(estimate.pages, "page")}. '
        f"Reading them takes {about} {duration(max(1, seconds))}."
    )
    data: AddResult = {
        "added": not given.dry_run,
        "estimatedPages": estimate.pages,
        "estimatedSeconds": round(seconds),
        "source": None,
    }
    if given.dry_run:
        return Answer(size, data)
    session.frontend.say(size)
    if seconds > _ASKS_FIRST_AFTER_S and not given.yes:
        session.frontend.confirm("Add it?")
    entry = {"name": name, "notion": page_url(source_id)}
    if settings.sources and not _entries(file):
        names = ", ".join(source.name for source in settings.sources)
        session.warn(f"{file.name} now overrides the user-level sources. Add them too: {names}.")
    _save(session, file, add=entry | ({"project": project.name} if project else {}))
    failure = _read(session) if given.wait else ""
    data["source"] = state = next(s for s in source_states(session) if s["id"] == source_id)
    headline = f'Added "{name}" to {file.name}: {state_text(state)}.'
    return Answer(headline, data, failure=failure)


def _require_addable(session: VaultSession, source_id: str) -> Path:
    settings, sources = session.settings, session.cache.state.binding().sources.values()
    if session.vault.is_local or settings.config_file is None:
        raise InvalidInput(
            "This vault is only on this machine, so nothing is read from Notion.",
            hint="`lore init <page link>` uploads it. Then add the source.",
        )
    if held := next((each for each in settings.sources if each.notion == source_id), None):
        raise InvalidInput(
            f'That is the source "{held.name}" already.', hint="`lore sync` reads it."
        )
    row = session.cache.rows.get(source_id)
    if (row and row.live) or any(source_id in (s.database_id, s.data_source_id) for s in sources):
        raise InvalidInput("That is a part of the vault.", hint="It is searched already.")
    if any(source_id == upstream.page_id for upstream in settings.upstream_vaults):
        raise InvalidInput("That is an upstream vault.", hint="It is searched already.")
    return settings.config_file


def _measure(session: VaultSession, source_id: str) -> "tuple[Node, Estimate]":
    from lore_notion.notion.errors import Missing
    from lore_notion.notion.nodes import get_node
    from lore_notion.runtime.connect import connect
    from lore_notion.sync.context import SHARE_HINT
    from lore_notion.sync.sources.estimate import Estimator
    from lore_notion.sync.sources.tree import NARROWING

    vault, limit = session.vault, session.settings.sync.max_source_pages
    runner = connect(session.settings, clock=vault.clock, transport=vault.transport)
    due = vault.clock.monotonic() + _PROGRESS_EVERY_S
    with closing(runner.gateway), session.frontend.status_line() as show:

        def progress() -> None:
            nonlocal due
            if vault.clock.monotonic() >= due:
                due = vault.clock.monotonic() + _PROGRESS_EVERY_S
                show(f"Counting its pages: {count_of(runner.requests, 'request')} so far")

        try:
            node = runner.run(get_node(source_id, DocumentKind.PAGE, is_guess=True))
        except Missing as error:
            raise NotFound(
                f"Notion cannot find {page_url(source_id)}: it is not shared with this token.",
                hint=f"{SHARE_HINT}.",
            ) from error
        if node.is_gone:
            raise InvalidInput("That is in the trash, or archived.", hint="Restore it first.")
        binding, version = session.cache.state.binding(), runner.gateway.markdown_version
        estimator = Estimator(binding, version, limit, progress)
        estimate = runner.run(estimator.estimate(node), throttle=SOURCE_THROTTLE)
    if estimate.pages > limit:
        raise InvalidInput(
            f'"{one_line(node.title, 100)}" has more than {limit:,} pages, which is the limit.',
            hint=NARROWING,
        )
    return node, estimate


def _read(session: VaultSession) -> str:
    from lore_notion.runtime.source_sync import sync_with_sources

    with session.frontend.sync_progress(session.vault) as tick:
        report = sync_with_sources(session.vault, tick=tick)
    for warning in report.warnings:
        session.warn(warning)
    return f"It is added, but not all read. {report.errors[0]}" if report.errors else ""


@dataclass(frozen=True, kw_only=True)
class RemoveInput:
    source: str = p.text("Its name or link.", required=True, cli=p.POSITIONAL)


class RemoveResult(Result):
    id: str
    name: str
    erased: bool  # False if another checkout, or another source, still has its pages


@operation("sources remove", mcp=False, admin=True, example={"source": "Handbook"})
def remove(session: VaultSession, given: RemoveInput) -> Answer[RemoveResult]:
    """Stop searching a source, and erase this machine's copy of it. Notion is not touched."""
    sources, cache, wanted = session.settings.sources, session.cache, given.source.strip()
    found = [s for s in sources if s.name.casefold() == wanted.casefold()] or [
        s for s in sources if as_id(wanted) == s.notion or as_short_id(wanted) == short_id(s.notion)
    ]
    if not found or (file := session.settings.config_file) is None:
        raise unknown("source", wanted, [source.name for source in sources])
    if len({source.notion for source in found}) > 1:
        raise InvalidInput(f'Several sources are called "{found[0].name}".', hint="Give its link.")
    source, ids = found[0], [as_id(str(entry.get("notion"))) for entry in _entries(file)]
    if source.notion not in ids:
        raise SettingsError(
            f'"{source.name}" is not in {file}.', hint="Remove it from the user-level file."
        )
    _save(session, file, remove=[at for at, id_ in enumerate(ids) if id_ == source.notion])
    with cache.transaction():
        top, root = cache.documents.get(source.notion), cache.documents.root(source.notion)
        is_held = (top and top.parent) or (root and root.kind is not RootKind.SOURCE)
        if erased := not (is_declared(cache, source.notion) or is_held):
            cache.documents.drop(source.notion)
            cache.passages.compact()
            for subject in (Notice.SOURCE_LOST, Notice.SOURCE_TOO_LARGE):
                cache.state.clear_notice(subject.of(source.notion))
    rest = "and erased its copy" if erased else "and kept its pages for another checkout or source"
    data: RemoveResult = {"id": source.notion, "name": source.name, "erased": erased}
    return Answer(f'Removed "{one_line(source.name)}" from {file.name}, {rest}.', data)


def _entries(file: Path) -> list[dict[str, Any]]:
    from lore_notion.settings.document import parse, read_source

    return list(parse(read_source(file), file).data.get("sources") or ())


def _save(
    session: VaultSession, file: Path, add: object = None, remove: Collection[int] = ()
) -> None:
    from lore_notion.settings.edit import change_list
    from lore_notion.settings.load import load_settings

    change_list(file, "sources", add=add, remove=remove)
    sources = load_settings(session.settings.cwd, session.settings.environ).sources
    session.settings = session.vault.settings = session.settings.model_copy(
        update={"sources": sources}
    )
    with session.cache.transaction():
        declare_sources(session.cache, session.settings, forgets_deleted_files=True)
