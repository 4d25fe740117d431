"""Repairing a vault's rows inside a named scope, and adding the columns that it lacks."""

import shlex
from dataclasses import dataclass, make_dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from lore_notion.llm.model import configured_model
from lore_notion.migrations import run, topic_merges
from lore_notion.migrations.draft import Choices, Draft
from lore_notion.migrations.facts import orphan_rate
from lore_notion.migrations.registry import migrations, plan_migrations
from lore_notion.model.errors import InvalidInput, unknown
from lore_notion.ops import migrate_report as report
from lore_notion.ops import params as p
from lore_notion.ops.migrate_report import MigrateResult
from lore_notion.ops.operation import Answer, operation
from lore_notion.ops.plans import apply_here
from lore_notion.runtime.session import VaultSession
from lore_notion.vault.project_scope import ProjectScope, project_scope_of
from lore_notion.vault.session import MEMORY_LIKE

Input = TypeVar("Input")
Asked = dict[str, Any]  # by a migration's name: True, or the path of its file

_BACKENDS = ("model", "claude", "extractive", "placeholder")
_TAKES_A_FILE = "merge-topics"


@dataclass(frozen=True, kw_only=True)
class ScopedInput:
    project_name: str | None = p.text(
        "That project's rows, and those with none.", cli="-p --project"
    )
    allow_unscoped: bool = p.flag("The whole vault.", cli="--all-projects --allow-unscoped")
    include_archived: bool = p.flag("The project may be an archived one.")
    yes: bool = p.flag("Apply the plan.", cli="-y --apply --yes")
    dry_run: bool = p.flag("Change nothing, whatever else is given.")
    run_file: str | None = p.path("Save the run, for `lore undo` anywhere.")

    @property
    def applies(self) -> bool:
        return self.yes and not self.dry_run


def _with_each_migration(base: type[Input]) -> type[Input]:
    """Adds a parameter for each member of the migration registry."""
    fields = [
        (name.replace("-", "_"), Any, (p.path if name == _TAKES_A_FILE else p.flag)(each.summary))
        for name, each in migrations().items()
    ]
    return make_dataclass(base.__name__, fields, bases=(base,), frozen=True, kw_only=True)


@_with_each_migration
@dataclass(frozen=True, kw_only=True)
class MigrateInput(ScopedInput):
    report_orphan_rate: bool = p.flag("With --build-entities: subjects with one fact.")
    synopsis_backend: str | None = p.text("model, extractive or placeholder.")
    synopsis_batch_size: int = p.integer("Model calls at once.", 4, between=(1, 32))


@operation(
    "migrate",
    writes=True,
    mcp=False,
    admin=True,
    example={"fixMemoryEncoding": True, "projectName": "Widget", "yes": True},
)
def migrate(session: VaultSession, given: MigrateInput) -> Answer[MigrateResult]:
    """Repair a vault, inside a scope that you name. A repair is only planned until --yes.

    With a scope and no migration, it lists how many rows each would change. With neither, it at
    once adds the columns and options that the vault lacks. It exits 0 only when Notion has it all.
    """
    asked = {n: value for n in migrations() if (value := getattr(given, n.replace("-", "_")))}
    _check(asked, given)
    if asked:
        return _migrate(session, asked, given)
    if given.project_name is not None or given.allow_unscoped:
        return _count_changes(session, given)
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
    asked, with_defaults = {"migrate-agent-diary": True}, MigrateInput(**vars(given))
    _check(asked, with_defaults)
    return _migrate(session, asked, with_defaults)


def _check(asked: Asked, given: MigrateInput) -> None:
    scoped = given.project_name is not None
    misuses = {
        "Give --project or --allow-unscoped, not both.": scoped and given.allow_unscoped,
        "--include-archived needs --project.": given.include_archived and not scoped,
        "--merge needs --dedup-keys.": "merge" in asked and "dedup-keys" not in asked,
        "--report-orphan-rate needs --build-entities.": given.report_orphan_rate
        and "build-entities" not in asked,
        "--yes and --run-file need a migration.": (given.yes or given.run_file) and not asked,
    }
    if misuse := next((message for message, applies in misuses.items() if applies), None):
        raise InvalidInput(misuse, hint="`lore migrate --help` lists the flags.")
    if given.synopsis_backend not in (None, *_BACKENDS):
        raise unknown("synopsis backend", given.synopsis_backend or "", _BACKENDS)
    if asked and not scoped and not given.allow_unscoped:
        flags = [w for name, value in asked.items() for w in (f"--{name}", value) if w is not True]
        command = shlex.join(["lore", "migrate", *flags])
        raise InvalidInput(
            "A migration needs a scope, and the working directory gives none.",
            hint=f"Run `{command} --project NAME` for one project and the rows with none, or "
            f"`{command} --allow-unscoped` for the whole vault.",
        )
    if given.run_file is not None and given.applies:
        path = Path(given.run_file)
        if path.is_dir() or not path.parent.is_dir():
            raise InvalidInput(f"Cannot write {path}.", hint="Name a file in a folder that exists.")


def _refresh_scope(session: VaultSession, names: list[str], given: MigrateInput) -> ProjectScope:
    """Syncs, reading again the bodies that these migrations need, and returns the scope."""
    cache = session.cache

    def project_scope() -> ProjectScope:
        return project_scope_of(cache, given.project_name, include_archived=given.include_archived)

    def bodies() -> list[str]:
        needs = [need for name in names if (need := migrations()[name].needs_body)]
        rows = (row for name in MEMORY_LIKE for row in cache.rows.each(name)) if needs else ()
        scope = project_scope()
        return [row.id for row in rows if scope.covers(row) and any(need(row) for need in needs)]

    with session.frontend.sync_progress(session.vault) as tick:
        run.refresh(session.vault, tick, bodies)
    return project_scope()


def _choices(session: VaultSession, asked: Asked, given: MigrateInput) -> Choices:
    choices = Choices(batch_size=given.synopsis_batch_size)
    if path := asked.get(_TAKES_A_FILE):
        text = session.frontend.read_file(path, topic_merges.LONGEST_BYTES)
        choices = replace(choices, topic_merges=topic_merges.read_topic_merges(text, path))
    backend = given.synopsis_backend
    if "backfill-synopses" not in asked or backend in ("extractive", "placeholder"):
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


def _migrate(session: VaultSession, asked: Asked, given: MigrateInput) -> Answer[MigrateResult]:
    vault, frontend, choices = session.vault, session.frontend, _choices(session, asked, given)
    if given.applies:
        run.require_writable(vault)
    run_ids = run.open_runs(vault, "migration")
    for run_id in run_ids:
        frontend.note(f"The run {run_id} was cut short. With --yes, this finishes it too.")
    project_scope, schema = _refresh_scope(session, [*asked], given), run.plan_schema(vault)
    session = VaultSession(vault, frontend)  # the sync took time, and may have learnt the user
    draft = Draft(session, project_scope, replace(choices, new_columns=schema.additions.columns))
    rates = {"pre-pass": orphan_rate(draft)} if given.report_orphan_rate else {}
    plan = plan_migrations(draft, asked)
    if given.report_orphan_rate:
        rates["post-pass"] = orphan_rate(draft)
    planned = report.Planned(session, plan, draft, schema, rates)
    if not given.applies:
        return planned.preview(dry_run=given.dry_run)
    run.apply_schema(vault, schema)
    outcome = apply_here(session, plan)
    run_ids += filter(None, [outcome.run_id])
    skipped, finished = [*outcome.skipped], False
    try:
        if given.run_file:  # now too, in case this is killed
            run.save_runs(vault, run_ids, Path(given.run_file), finished=False)
        with frontend.sync_progress(vault, pushing=True) as tick:
            skipped += run.finish(vault, run_ids, tick)
            skipped += run.revive_facts(vault, outcome.run_id or "", draft.kept_instead, tick)
        finished = True
    finally:
        if given.run_file:
            run.save_runs(vault, run_ids, Path(given.run_file), finished=finished)
    return planned.outcome(replace(outcome, skipped=skipped), given.run_file)


def _count_changes(session: VaultSession, given: MigrateInput) -> Answer[MigrateResult]:
    names = [name for name in migrations() if name != _TAKES_A_FILE]
    project_scope, counts = _refresh_scope(session, names, given), {}
    choices = Choices(new_columns=run.plan_schema(session.vault).additions.columns)
    for name in names:
        draft = Draft(session.vault.session(), project_scope, choices)
        try:
            counts[name] = len({step.row_id for step in plan_migrations(draft, [name]).steps})
        except InvalidInput as error:
            session.frontend.note(f"--{name}: {error}")
    project = project_scope.project
    scope_flags = ["--project", project.title] if project else ["--allow-unscoped"]
    if given.include_archived:
        scope_flags.append("--include-archived")
    return report.counted(counts, scope_flags)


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
