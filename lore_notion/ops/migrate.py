"""Changing many rows inside a named scope, and adding the columns that the vault lacks."""

import shlex
from dataclasses import dataclass, make_dataclass, replace
from typing import Any, TypeVar

from lore_notion.llm.model import configured_model
from lore_notion.migrations import files, history, run, topic_merges
from lore_notion.migrations.conditions import read_condition
from lore_notion.migrations.draft import Choices, Draft, Request
from lore_notion.migrations.facts import orphan_rate
from lore_notion.migrations.history import History
from lore_notion.migrations.registry import Migration, migrations, plan_request
from lore_notion.model.errors import InvalidInput, unknown
from lore_notion.model.text import one_line
from lore_notion.ops import migrate_report as report
from lore_notion.ops import params as p
from lore_notion.ops.migrate_report import MigrateResult
from lore_notion.ops.migrating import (
    Migrating,
    ScopedInput,
    bodies_needed,
    check_scope,
    refreshed_scope,
    run_files,
    warn_of_edits,
)
from lore_notion.ops.operation import Answer, operation
from lore_notion.runtime.session import VaultSession

Input = TypeVar("Input")

_BACKENDS = ("model", "claude", "extractive", "placeholder")


def _parameter(each: Migration) -> Any:
    if each.takes == "texts":
        return p.texts(each.summary, repeated=True)
    return {"": p.flag, "path": p.path, "text": p.text}[each.takes](each.summary)


def _with_each_migration(base: type[Input]) -> type[Input]:
    """Adds a parameter for each member of the migration registry."""
    fields = [(n.replace("-", "_"), Any, _parameter(each)) for n, each in migrations().items()]
    return make_dataclass(base.__name__, fields, bases=(base,), frozen=True, kw_only=True)


@_with_each_migration
@dataclass(frozen=True, kw_only=True)
class MigrateInput(ScopedInput):
    where: list[str] | None = p.texts(
        "Only rows where Col=v, Col!=v, Col= (empty), Col~text, Col<v, Col>v or collection=tasks.",
        repeated=True,
    )
    pending: bool = p.flag("Run the files in .lore/migrations that this scope has not had.")
    status: bool = p.flag("Show which project has had which of those files.")
    report_orphan_rate: bool = p.flag("With --build-entities: subjects with one fact.")
    synopsis_backend: str | None = p.text("model, extractive or placeholder.")
    synopsis_batch_size: int = p.integer("Model calls at once.", 4, between=(1, 32))


@operation(
    "migrate",
    writes=True,
    mcp=False,
    admin=True,
    example={"renameTag": ["perf=performance"], "projectName": "Widget", "yes": True},
)
def migrate(session: VaultSession, given: MigrateInput) -> Answer[MigrateResult]:
    """Change or repair many rows, inside a scope that you name. It only plans until --yes.

    With a scope and no migration, it lists how many rows each repair would change. With neither,
    it at once adds the columns and options that the vault lacks. It exits 0 only when Notion has
    it all.
    """
    request = _request(given)
    _check(request, given)
    if given.status:
        return _status(session, given)
    if given.pending:
        return run_files(session, given, _files(session))
    if request.arguments:
        return _migrate(session, request, given)
    if given.has_scope:
        return _count_changes(session, request, given)
    return _add_to_schema(session, dry_run=given.dry_run, entities_only=False)


@dataclass(frozen=True, kw_only=True)
class EnsureEntitiesInput:
    dry_run: bool = p.flag("Change nothing.")


@operation("vault ensure-entities", writes=True, mcp=False, admin=True, example={})
def ensure_entities(session: VaultSession, given: EnsureEntitiesInput) -> Answer[MigrateResult]:
    """Add the Entities database, the facts' links to it, and any other column that is missing."""
    return _add_to_schema(session, dry_run=given.dry_run, entities_only=True)


@operation(
    "vault migrate-agent-diary",
    writes=True,
    mcp=False,
    admin=True,
    example={"allowUnscoped": True, "yes": True},
)
def migrate_agent_diary(session: VaultSession, given: ScopedInput) -> Answer[MigrateResult]:
    """Reject diary rows that have no kind, and make diary notes ordinary. It plans until --yes."""
    request, with_defaults = Request({"migrate-agent-diary": ()}), MigrateInput(**vars(given))
    _check(request, with_defaults)
    return _migrate(session, request, with_defaults)


def _request(given: MigrateInput) -> Request:
    values = {name: getattr(given, name.replace("-", "_")) for name in migrations()}
    arguments = {
        name: () if value is True else [value] if isinstance(value, str) else value
        for name, value in values.items()
        if value not in (None, False, [])
    }
    return Request(arguments, given.where or ())


def _flags(request: Request) -> list[str]:
    words = [word for text in request.where for word in ("--where", text)]
    for name, values in request.arguments.items():
        words += [word for value in values for word in (f"--{name}", value)] or [f"--{name}"]
    return words


def _check(request: Request, given: MigrateInput) -> None:
    asked, of_files = request.arguments, given.pending or given.status
    misuses = {
        "--merge needs --dedup-keys.": "merge" in asked and "dedup-keys" not in asked,
        "Give --move-to or --merge-into, not both.": {"move-to", "merge-into"} <= asked.keys(),
        "--report-orphan-rate needs --build-entities.": given.report_orphan_rate
        and "build-entities" not in asked,
        "Give --pending or --status, not both.": given.pending and given.status,
        "--pending and --status take no other migration, and no --where.": of_files
        and (asked or request.where),
        "--yes and --run-file need a migration.": (given.yes or given.run_file)
        and not (asked or given.pending),
    }
    if misuse := next((message for message, applies in misuses.items() if applies), None):
        raise InvalidInput(misuse, hint="`lore migrate --help` lists the flags.")
    if given.synopsis_backend not in (None, *_BACKENDS):
        raise unknown("synopsis backend", given.synopsis_backend or "", _BACKENDS)
    flags = ["--pending"] if given.pending else _flags(request)
    check_scope(given, shlex.join(["lore", "migrate", *flags]) if flags else None)


def _choices(session: VaultSession, request: Request, given: MigrateInput) -> Choices:
    choices = Choices(batch_size=given.synopsis_batch_size)
    for path in request.arguments.get("merge-topics", ()):
        text = session.frontend.read_file(path, topic_merges.LONGEST_BYTES)
        choices = replace(choices, topic_merges=topic_merges.read_topic_merges(text, path))
    backend = given.synopsis_backend
    if "backfill-synopses" not in request.arguments or backend in ("extractive", "placeholder"):
        return replace(choices, synopsis_backend=backend or "extractive")
    if model := configured_model(session.settings, "claude" if backend == "claude" else None):
        return replace(choices, synopsis_backend="model", model=model if given.applies else None)
    if backend:
        raise InvalidInput(
            "No language model is set.",
            hint="Set llm.command or llm.url in the user-level settings.",
        )
    session.frontend.note(
        "No language model is set, so synopses are taken from each body's first sentences."
    )
    return choices


def _migrate(session: VaultSession, request: Request, given: MigrateInput) -> Answer[MigrateResult]:
    choices, merges = _choices(session, request, given), "merge-into" in request.arguments
    migrating = Migrating(session, given, bodies_needed([request]), choices, include_merged=merges)
    draft, rates = migrating.draft, migrating.orphan_rates
    if given.report_orphan_rate:
        rates["pre-pass"] = orphan_rate(draft)
    is_repair = all(migrations()[name].is_repair for name in request.arguments)
    done = set() if is_repair else migrating.done_rows(_described(request))
    plan_request(draft, request, lambda row: row.id in done)
    if given.report_orphan_rate:
        draft.pick(())
        rates["post-pass"] = orphan_rate(draft)
    return migrating.conclude(_described(request), apply=given.applies)


def _described(request: Request) -> str:
    parts = (
        name if migrations()[name].is_repair else " ".join([name, *values])
        for name, values in request.arguments.items()
    )
    where = f" where {' and '.join(request.where)}" if request.where else ""
    return one_line(", ".join(parts) + where)


def _files(session: VaultSession) -> list[files.MigrationFile]:
    folder = (session.settings.config_root or session.settings.cwd) / files.FOLDER
    found, others = files.read_folder(folder)
    for path in others:
        session.warn(f"{path} is not run: a migration is a .yaml file, directly in that folder.")
    if not found:
        session.warn(f"{folder} has no migration files.")
    return found


def _status(session: VaultSession, given: MigrateInput) -> Answer[MigrateResult]:
    found = _files(session)
    scope = refreshed_scope(session, given, None, include_merged=True)
    past, parts = (
        History(session, found),
        history.parts_of(scope, include_unscoped=given.include_unscoped),
    )
    standings = past.standings(parts) if given.has_scope else past.overview()
    warn_of_edits(session, standings)
    return report.status([*standings, *past.missing()])


def _count_changes(
    session: VaultSession, request: Request, given: MigrateInput
) -> Answer[MigrateResult]:
    repairs = [
        replace(request, arguments={name: ()}) for name, m in migrations().items() if not m.takes
    ]
    scope, counts = refreshed_scope(session, given, bodies_needed(repairs)), {}
    choices = Choices(new_columns=run.plan_schema(session.vault).additions.columns)
    for text in request.where:
        read_condition(
            session, text, {}
        )  # a bad one stops the count, unlike a repair that cannot run
    for repair in repairs:
        draft, (name,) = Draft(session.vault.session(), scope, choices), repair.arguments
        try:
            plan_request(draft, repair)
            counts[name] = len({step.row_id for step in draft.steps})
        except InvalidInput as error:
            session.frontend.note(f"--{name}: {error}")
    scope_flags = ["--project", scope.project.title] if scope.project else ["--allow-unscoped"]
    if given.include_archived:
        scope_flags.append("--include-archived")
    return report.counted(counts, [*_flags(request), *scope_flags])


def _add_to_schema(
    session: VaultSession, *, dry_run: bool, entities_only: bool
) -> Answer[MigrateResult]:
    vault = session.vault
    with session.frontend.sync_progress(vault) as tick:
        run.refresh(vault, tick)
    schema = run.plan_schema(vault, entities_only=entities_only)
    if not dry_run:
        run.apply_schema(vault, schema)
    return report.schema_added(schema, applied=not dry_run)
