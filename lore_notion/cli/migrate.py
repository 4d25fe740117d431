"""`lore migrate` and `lore vault`."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from lore_notion.cli import migrate_report as report
from lore_notion.cli.common import open_vault, sync_progress
from lore_notion.cli.inputs import read_input
from lore_notion.cli.output import json_option, note
from lore_notion.cli.plans import applied
from lore_notion.llm.model import configured_model
from lore_notion.migrations import run, topic_merges
from lore_notion.migrations.draft import Choices, Draft
from lore_notion.migrations.facts import orphan_rate
from lore_notion.migrations.registry import migrations, plan_migrations
from lore_notion.model.errors import InvalidInput, unknown
from lore_notion.runtime.vault import OpenVault
from lore_notion.vault.project_scope import ProjectScope, project_scope_of
from lore_notion.vault.session import MEMORY_LIKE

_BACKENDS = ("model", "claude", "extractive", "placeholder")
_TAKES_A_FILE = "merge-topics"


@dataclass(frozen=True, kw_only=True)
class Wishes:
    project: str | None
    allow_unscoped: bool
    include_archived: bool
    yes: bool
    dry_run: bool
    run_file: Path | None
    as_json: bool
    report_orphan_rate: bool = False
    synopsis_backend: str | None = None
    synopsis_batch_size: int = 4

    @property
    def applies(self) -> bool:
        return self.yes and not self.dry_run


def _common(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        json_option,
        click.option(
            "--run-file", type=Path, metavar="PATH", help="Save the run, for `lore undo` anywhere."
        ),
        click.option("--dry-run", is_flag=True, help="Change nothing, whatever else is given."),
        click.option("-y", "--yes", "--apply", "yes", is_flag=True, help="Apply the plan."),
        click.option(
            "--include-archived", is_flag=True, help="The project may be an archived one."
        ),
        click.option(
            "--allow-unscoped",
            "--all-projects",
            "allow_unscoped",
            is_flag=True,
            help="The whole vault.",
        ),
        click.option(
            "-p", "--project", metavar="NAME", help="That project's rows, and those with none."
        ),
    ):
        command = option(command)
    return command


def _each_migration(command: Callable[..., None]) -> Callable[..., None]:
    for name, each in reversed(migrations().items()):
        how: dict[str, Any] = {"metavar": "FILE"} if name == _TAKES_A_FILE else {"is_flag": True}
        command = click.option(f"--{name}", help=each.summary, **how)(command)
    return command


@click.command("migrate")
@_common
@_each_migration
@click.option(
    "--report-orphan-rate", is_flag=True, help="With --build-entities: subjects with one fact."
)
@click.option("--synopsis-backend", metavar="NAME", help="model, extractive or placeholder.")
@click.option(
    "--synopsis-batch-size", type=click.IntRange(1, 32), default=4, help="Model calls at once."
)
def migrate_command(**given: Any) -> None:
    """Repair a vault, inside a scope that you name. A repair is only planned until --yes.

    With a scope and no migration, it lists how many rows each would change. With neither, it at
    once adds the columns and options that the vault lacks. It exits 0 only when Notion has it all.

    \b
    Example:
      lore migrate --fix-memory-encoding --project Widget --yes
    """
    asked = {name: value for name in migrations() if (value := given.pop(name.replace("-", "_")))}
    wishes = Wishes(**given)
    _check(asked, wishes)
    with open_vault() as vault:
        if asked:
            _migrate(vault, asked, wishes)
        elif wishes.project is not None or wishes.allow_unscoped:
            _survey(vault, wishes)
        else:
            _upgrade(vault, wishes.dry_run, wishes.as_json, entities_only=False)


@click.group("vault")
def vault_command() -> None:
    """Bring an old vault up to date."""


@vault_command.command("ensure-entities")
@click.option("--dry-run", is_flag=True, help="Change nothing.")
@json_option
def _ensure_entities(dry_run: bool, as_json: bool) -> None:
    """Add the Entities database, the facts' links to it, and any other column that is missing.

    \b
    Example:
      lore vault ensure-entities
    """
    with open_vault() as vault:
        _upgrade(vault, dry_run, as_json, entities_only=True)


@vault_command.command("migrate-agent-diary")
@_common
def _migrate_agent_diary(**given: Any) -> None:
    """Reject diary rows that have no kind, and make diary notes ordinary. It plans until --apply.

    \b
    Example:
      lore vault migrate-agent-diary --allow-unscoped --apply
    """
    asked, wishes = {"migrate-agent-diary": True}, Wishes(**given)
    _check(asked, wishes)
    with open_vault() as vault:
        _migrate(vault, asked, wishes)


def _check(asked: dict[str, Any], wishes: Wishes) -> None:
    scoped = wishes.project is not None
    misuses = {
        "Give --project or --allow-unscoped, not both.": scoped and wishes.allow_unscoped,
        "--include-archived needs --project.": wishes.include_archived and not scoped,
        "--merge needs --dedup-keys.": "merge" in asked and "dedup-keys" not in asked,
        "--report-orphan-rate needs --build-entities.": wishes.report_orphan_rate
        and "build-entities" not in asked,
        "--yes and --run-file need a migration.": (wishes.yes or wishes.run_file) and not asked,
    }
    if misuse := next((said for said, made in misuses.items() if made), None):
        raise InvalidInput(misuse, hint="`lore migrate --help` lists the flags.")
    if wishes.synopsis_backend not in (None, *_BACKENDS):
        raise unknown("synopsis backend", wishes.synopsis_backend or "", _BACKENDS)
    if asked and not scoped and not wishes.allow_unscoped:
        flags = [
            word
            for name, value in asked.items()
            for word in (f"--{name}", value)
            if word is not True
        ]
        command = shlex.join(["lore", "migrate", *flags])
        raise InvalidInput(
            "A migration needs a scope, and the working directory gives none.",
            hint=f"Run `{command} --project NAME` for one project and the rows with none, or "
            f"`{command} --allow-unscoped` for the whole vault.",
        )
    if (
        wishes.run_file
        and wishes.applies
        and (wishes.run_file.is_dir() or not wishes.run_file.parent.is_dir())
    ):
        raise InvalidInput(
            f"Cannot write {wishes.run_file}.", hint="Name a file in a folder that exists."
        )


def _refreshed(vault: OpenVault, names: list[str], wishes: Wishes) -> ProjectScope:
    def project_scope() -> ProjectScope:
        return project_scope_of(
            vault.cache, wishes.project, include_archived=wishes.include_archived
        )

    def bodies() -> list[str]:
        needs = [need for name in names if (need := migrations()[name].needs_body)]
        rows = (row for name in MEMORY_LIKE for row in vault.cache.rows.each(name)) if needs else ()
        scope = project_scope()
        return [row.id for row in rows if scope.covers(row) and any(need(row) for need in needs)]

    with sync_progress(vault) as tick:
        run.refresh(vault, tick, bodies)
    return project_scope()


def _choices(vault: OpenVault, asked: dict[str, Any], wishes: Wishes) -> Choices:
    choices = Choices(batch_size=wishes.synopsis_batch_size)
    if path := asked.get(_TAKES_A_FILE):
        text = read_input(path, topic_merges.LONGEST_BYTES)
        choices = replace(choices, topic_merges=topic_merges.read_topic_merges(text, path))
    backend = wishes.synopsis_backend
    if "backfill-synopses" not in asked or backend in ("extractive", "placeholder"):
        return replace(choices, synopsis_backend=backend or "extractive")
    if model := configured_model(vault.settings, "claude" if backend == "claude" else None):
        return replace(choices, synopsis_backend="model", model=model if wishes.applies else None)
    if backend:
        raise InvalidInput(
            "No language model is set.",
            hint="Set llm.command or llm.url in the user-level settings.",
        )
    note("No language model is set, so synopses are taken from each body's first sentences.")
    return choices


def _migrate(vault: OpenVault, asked: dict[str, Any], wishes: Wishes) -> None:
    choices = _choices(vault, asked, wishes)
    if wishes.applies:
        run.require_writable(vault)
    run_ids = run.open_runs(vault, "migration")
    for run_id in run_ids:
        note(f"The run {run_id} was cut short. With --yes, this finishes it too.")
    project_scope, schema = _refreshed(vault, [*asked], wishes), run.plan_schema(vault)
    draft = Draft(
        vault.session(), project_scope, replace(choices, new_columns=schema.additions.columns)
    )
    rates = {"pre-pass": orphan_rate(draft)} if wishes.report_orphan_rate else {}
    plan = plan_migrations(draft, asked)
    rates |= {"post-pass": orphan_rate(draft)} if rates else {}
    shown = report.Planned(vault, plan, draft, schema, rates)
    if not wishes.applies:
        shown.preview(wishes.as_json)
        return
    run.apply_schema(vault, schema)
    outcome = applied(vault, plan)
    run_ids += filter(None, [outcome.run_id])
    skipped, finished = [*outcome.skipped], False
    try:
        if wishes.run_file:  # now too, in case this is killed
            run.save_runs(vault, run_ids, wishes.run_file, finished=False)
        with sync_progress(vault, pushing=True) as tick:
            skipped += run.finish(vault, run_ids, tick)
            skipped += run.revive_facts(vault, outcome.run_id or "", draft.stand_ins, tick)
        finished = True
    finally:
        if wishes.run_file:
            run.save_runs(vault, run_ids, wishes.run_file, finished=finished)
    shown.outcome(replace(outcome, skipped=skipped), wishes.run_file, wishes.as_json)


def _survey(vault: OpenVault, wishes: Wishes) -> None:
    names = [name for name in migrations() if name != _TAKES_A_FILE]
    project_scope, counts = _refreshed(vault, names, wishes), {}
    choices = Choices(new_columns=run.plan_schema(vault).additions.columns)
    for name in names:
        draft = Draft(vault.session(), project_scope, choices)
        try:
            counts[name] = len({step.row_id for step in plan_migrations(draft, [name]).steps})
        except InvalidInput as error:
            note(f"--{name}: {error}")
    scope = (
        ["--project", project_scope.project.title]
        if project_scope.project
        else ["--allow-unscoped"]
    )
    report.survey(counts, scope + ["--include-archived"] * wishes.include_archived, wishes.as_json)


def _upgrade(vault: OpenVault, dry_run: bool, as_json: bool, *, entities_only: bool) -> None:
    with sync_progress(vault) as tick:
        run.refresh(vault, tick)
    schema = run.plan_schema(vault, entities_only=entities_only)
    if not dry_run:
        run.apply_schema(vault, schema)
    report.upgrade(schema, applied=not dry_run, as_json=as_json)
