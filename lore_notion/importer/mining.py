"""Plans `lore mine`: a memory for each text file, titled by its path so later runs find it."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pathspec import GitIgnoreSpec

from lore_notion.files.text_file import read_text
from lore_notion.importer.cited_files import citing
from lore_notion.model import labels
from lore_notion.model.bodies import is_no_edit
from lore_notion.model.errors import InvalidInput
from lore_notion.model.fields import Field
from lore_notion.model.filter import Filter
from lore_notion.model.plan import Plan, Skip, Step
from lore_notion.model.registry import BODY
from lore_notion.model.row import Row
from lore_notion.model.secrets import credentials_in
from lore_notion.model.values import Values, patched
from lore_notion.store.ordering import derived_id
from lore_notion.vault.projects import Project
from lore_notion.vault.read_only import is_read_only
from lore_notion.vault.session import Session
from lore_notion.vault.topics import all_topics, spelling_key

_MAX_BYTES = 100 * 1024
_ALWAYS_IGNORED = GitIgnoreSpec.from_lines(
    [".*", "node_modules/", "__pycache__/", "*.lock", "*.lockb", "*-lock.*", "go.sum", "*.min.*"]
)
Ignores = list[tuple[Path, GitIgnoreSpec]]


@dataclass(frozen=True, slots=True)
class Wanted:
    """The options of `lore mine`."""

    path: Path
    project: Project | None
    topic: str | None
    pattern: str | None
    limit: int


def plan_mining(session: Session, options: Wanted) -> Plan:
    top, root = options.path.resolve(), session.settings.config_root
    folder = top if top.is_dir() else top.parent
    base = root if root and top.is_relative_to(root) else folder
    pattern = GitIgnoreSpec.from_lines([options.pattern or "*"])
    files = [top] if top.is_file() else _files(top, _ignores_above(top))
    skipped: list[Skip] = []
    texts = _texts((f for f in files if pattern.match_file(f.relative_to(folder))), base, skipped)
    new_rows, links = _project_and_topic(session, options)
    steps = []
    for title, body in islice(texts, options.limit):
        if (existing := _find_memory(session, title, links)) is None:
            values: Values = {
                Field.TITLE: title,
                Field.KIND: "note",
                Field.SOURCE: "file",
                Field.AUTHOR: session.caller.user,
            }
            steps.append(
                Step(
                    session.store.new_id(), "memories", title, patched(values, links | {BODY: body})
                )
            )
        elif is_read_only(existing):
            skipped.append(Skip(existing.id, title, "it is a read-only pin"))
        elif not is_no_edit(existing.body, body):
            steps.append(
                Step(existing.id, "memories", title, {BODY: body}, {BODY: existing.body or None})
            )
    names = (session.checkout.name_of(base.absolute() / step.title) for step in steps)
    steps = [citing(session, s, name) if name else s for s, name in zip(steps, names, strict=True)]
    if more := next(texts, None):
        skipped.append(
            Skip("", more[0], f"this and any later files are over the limit of {options.limit}")
        )
    return Plan("mine", f"Mine {top.name}", [*new_rows, *steps] if steps else [], skipped)


def _project_and_topic(session: Session, options: Wanted) -> tuple[list[Step], Values]:
    """The steps that create a missing project or topic, and the cells that link to both."""
    steps, project = [], options.project
    ids = [project.id or derived_id("project", project.name)] if project else []
    if project and not project.id:
        steps.append(Step(ids[0], "projects", project.name, project.cells))
    if not options.topic:
        return steps, {Field.PROJECT: ids}
    existing = [
        t.id for t in all_topics(session) if spelling_key(t.title) == spelling_key(options.topic)
    ]
    if not existing:
        values = patched({}, {Field.NAME: options.topic, Field.PROJECT: ids})
        steps.append(Step(session.store.new_id(), "topics", options.topic, values))
    return steps, {Field.PROJECT: ids, Field.TOPIC: existing[:1] or [steps[-1].row_id]}


def _find_memory(session: Session, title: str, links: Values) -> Row | None:
    found = session.cache.listings.find(Filter(["memories"], labels=[labels.titled(title)]))
    same = (
        r
        for r in found
        if (r.title, r.get(Field.SOURCE), r.members(Field.PROJECT))
        == (title, "file", links[Field.PROJECT])
    )
    return min(same, key=lambda row: row.created_at, default=None)


def _texts(files: Iterator[Path], base: Path, skipped: list[Skip]) -> Iterator[tuple[str, str]]:
    for file in files:
        title = file.relative_to(base).as_posix()
        try:
            text = read_text(file, limit_bytes=_MAX_BYTES).strip("\n")
        except InvalidInput:
            skipped.append(Skip("", title, "it is not text, or is over 100 KB"))
            continue
        if secrets := credentials_in(text):
            skipped.append(
                Skip("", title, f"it contains what looks like {next(iter(secrets.values()))}")
            )
        elif text.strip():
            fence = max(["``", *re.findall("`+", text)], key=len) + "`"
            is_prose = file.suffix.lower() in (".md", ".markdown")
            yield title, text if is_prose else f"{fence}{file.suffix[1:]}\n{text}\n{fence}"


def _files(folder: Path, ignores: Ignores) -> Iterator[Path]:
    ignores = [*ignores, *_ignore_rules(folder, ".gitignore")]
    for entry in sorted(os.scandir(folder), key=lambda entry: (entry.is_dir(), entry.name)):
        path, ending = Path(entry.path), "/" if entry.is_dir() else ""
        # The innermost .gitignore with a matching rule decides.
        verdicts = (
            s.check_file(path.relative_to(at).as_posix() + ending).include
            for at, s in reversed(ignores)
        )
        if (
            entry.is_symlink()
            or _ALWAYS_IGNORED.match_file(entry.name + ending)
            or next((x for x in verdicts if x is not None), False)
        ):
            continue
        if entry.is_dir():
            yield from _files(path, ignores)
        elif entry.is_file():
            yield path


def _ignores_above(folder: Path) -> Ignores:
    top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
    above = [each for each in reversed(folder.parents) if each.is_relative_to(top)]
    return [
        *_ignore_rules(top, ".git/info/exclude"),
        *(r for each in above for r in _ignore_rules(each, ".gitignore")),
    ]


def _ignore_rules(folder: Path, name: str) -> Ignores:
    if not (folder / name).is_file():
        return []
    try:
        lines = read_text(folder / name, limit_bytes=1_000_000).splitlines()
        return [(folder, GitIgnoreSpec.from_lines(lines))]
    except ValueError as error:
        raise InvalidInput(
            f"{folder / name} has an invalid pattern: {error}.", hint="Correct it."
        ) from None
