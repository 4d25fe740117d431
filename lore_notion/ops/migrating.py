"""What every migration goes through: a named scope, a fresh mirror, then a preview or a run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lore_notion.migrations import attempts, history, run
from lore_notion.migrations.conditions import reads_body
from lore_notion.migrations.draft import Choices, Draft, Request
from lore_notion.migrations.files import MigrationFile
from lore_notion.migrations.history import History, Standing
from lore_notion.migrations.registry import migrations, plan_of, summary_of
from lore_notion.model.errors import InvalidInput
from lore_notion.model.plan import Plan, Step
from lore_notion.model.row import Row
from lore_notion.ops import params as p
from lore_notion.ops.migrate_report import MigrateResult, Planned
from lore_notion.ops.operation import Answer
from lore_notion.ops.plans import apply_here
from lore_notion.runtime.session import VaultSession
from lore_notion.sync.upgrade import Upgrade
from lore_notion.vault.project_scope import ProjectScope, project_scope_of
from lore_notion.vault.session import MEMORY_LIKE

NeedsBody = Callable[[Row], bool]


@dataclass(frozen=True, kw_only=True)
class ScopedInput:
    project_name: str | None = p.text(
        "That project's rows. A repair also covers those with none.", cli="-p --project"
    )
    allow_unscoped: bool = p.flag("The whole vault.", cli="--all-projects --allow-unscoped")
    include_unscoped: bool = p.flag("With --project: also the rows that have no project.")
    include_archived: bool = p.flag("The project may be an archived one.")
    yes: bool = p.flag("Apply the plan.", cli="-y --apply --yes")
    dry_run: bool = p.flag("Change nothing, whatever else is given.")
    run_file: str | None = p.path("Save the run, for `lore undo` anywhere.")

    @property
    def applies(self) -> bool:
        return self.yes and not self.dry_run

    @property
    def has_scope(self) -> bool:
        return self.project_name is not None or self.allow_unscoped


def check_scope(given: ScopedInput, command: str | None) -> None:
    """`command` is what was typed, less its scope, if it needs one."""
    scoped = given.project_name is not None
    misuses = {
        "Give --project or --allow-unscoped, not both.": scoped and given.allow_unscoped,
        "--include-archived needs --project.": given.include_archived and not scoped,
    }
    if misuse := next((message for message, applies in misuses.items() if applies), None):
        raise InvalidInput(misuse, hint="`lore migrate --help` lists the flags.")
    if command and not given.has_scope:
        raise InvalidInput(
            "A migration needs a scope, and the working directory gives none.",
            hint=f"Run `{command} --project NAME` for one project, or "
            f"`{command} --allow-unscoped` for the whole vault.",
        )
    if given.run_file is not None and given.applies:
        path = Path(given.run_file)
        if path.is_dir() or not path.parent.is_dir():
            raise InvalidInput(f"Cannot write {path}.", hint="Name a file in a folder that exists.")


def bodies_needed(requests: Sequence[Request]) -> NeedsBody | None:
    if any(reads_body(request.where) for request in requests):
        return lambda row: True
    names = {name for request in requests for name in request.arguments}
    needs = [need for name in names if (need := migrations()[name].needs_body)]
    return (lambda row: any(need(row) for need in needs)) if needs else None


def refreshed_scope(
    session: VaultSession,
    given: ScopedInput,
    needs_body: NeedsBody | None,
    *,
    include_merged: bool = False,
) -> ProjectScope:
    """Syncs, with the bodies that are needed, and returns the scope."""
    cache, name = session.cache, given.project_name

    def project_scope() -> ProjectScope:
        how = {"include_archived": given.include_archived, "include_merged": include_merged}
        return project_scope_of(cache, name, **how)

    def bodies() -> list[str]:
        rows = project_scope().rows(cache, *MEMORY_LIKE) if needs_body else ()
        return [row.id for row in filter(needs_body, rows)]

    with session.frontend.sync_progress(session.vault) as tick:
        run.refresh(session.vault, tick, bodies, name)
    return project_scope()


class Migrating:
    """One migration, from a fresh mirror. Fill in `draft`, then `conclude`."""

    def __init__(
        self,
        session: VaultSession,
        given: ScopedInput,
        needs_body: NeedsBody | None,
        choices: Choices | None = None,
        *,
        include_merged: bool = False,  # so that a merge that was cut short can be run again
        schema: Callable[[], Upgrade] | None = None,
    ) -> None:
        vault, frontend = session.vault, session.frontend
        if given.applies:
            run.require_writable(vault)
        self._given = given
        self._run_ids = run.open_runs(vault, "migration")
        for run_id in self._run_ids:
            frontend.note(f"The run {run_id} was cut short. With --yes, this finishes it too.")
        scope = refreshed_scope(session, given, needs_body, include_merged=include_merged)
        self._schema = schema() if schema else run.plan_schema(vault)
        # The sync took time, and may have learnt the user.
        self._session = VaultSession(vault, frontend)
        self._session.warnings = session.warnings
        choices = replace(
            choices or Choices(),
            new_columns=self._schema.additions.columns,
            include_unscoped=given.include_unscoped,
        )
        self.draft = Draft(self._session, scope, choices)
        self.orphan_rates: dict[str, float] = {}

    def done_rows(self, what: str) -> set[str]:
        """The ids of the rows that the same command has changed, in runs that were cut short."""
        store, summary = self._session.store, summary_of(self.draft, what)
        runs = filter(None, map(store.cache.runs.get, self._run_ids))
        return attempts.changed_by(store, (each for each in runs if each.summary == summary))

    def conclude(
        self, what: str, *, apply: bool, files: Sequence[Standing] = ()
    ) -> Answer[MigrateResult]:
        """`files` are recorded once Notion has all else, so that no record is ahead of its rows."""
        plan, records = plan_of(self.draft, what), history.record_steps(self.draft, files)
        planned = Planned(self._session, plan, self.draft, self._schema, self.orphan_rates, files)
        if not apply:
            return planned.preview(dry_run=self._given.dry_run)
        return self._apply(planned, plan, records)

    def _apply(self, planned: Planned, plan: Plan, records: list[Step]) -> Answer[MigrateResult]:
        vault, run_file = self._session.vault, self._given.run_file
        run.require_writable(vault)
        run.apply_schema(vault, self._schema)
        if records:
            attempts.begin(vault.store, plan, planned.files)
        outcome = apply_here(self._session, plan)
        run_ids = [*self._run_ids, *filter(None, [outcome.run_id])]
        skipped, finished, kept_instead = [*outcome.skipped], False, self.draft.kept_instead
        try:
            if run_file:  # now too, in case this is killed
                run.save_runs(vault, run_ids, Path(run_file), finished=False)
            with self._session.frontend.sync_progress(vault, pushing=True) as tick:
                skipped += run.finish(vault, run_ids, tick)
                skipped += run.revive_facts(vault, outcome.run_id or "", kept_instead, tick)
                if records:
                    holders = attempts.add_records(
                        vault.store, plan, planned.files, records, vault.actor
                    )
                    outcome = replace(outcome, run_id=outcome.run_id or holders[-1])
                    run_ids = [*dict.fromkeys([*holders, *run_ids])]
                    run.finish(vault, run_ids, tick)
            finished = True
        finally:
            if run_file:
                run.save_runs(vault, run_ids, Path(run_file), finished=finished)
        return planned.outcome(replace(outcome, skipped=skipped), run_file)


def run_files(
    session: VaultSession,
    given: ScopedInput,
    files: Sequence[MigrationFile],
    schema: Callable[[], Upgrade] | None = None,
) -> Answer[MigrateResult]:
    """Plans, or applies as one run, those of the files that the scope has not had."""
    needs_body = bodies_needed([request for file in files for request in file.requests])
    migrating = Migrating(session, given, needs_body, include_merged=True, schema=schema)
    draft = migrating.draft
    past = History(draft.session, files)
    standings = past.standings(
        history.parts_of(draft.project_scope, include_unscoped=given.include_unscoped)
    )
    warn_of_edits(session, standings)
    pending = [each for each in standings if each.record is None]
    what = ", ".join(dict.fromkeys(each.name for each in pending)) or "no file is pending"
    if not given.include_archived:
        history.refuse_merged_projects(session, pending)
    past.plan(draft, pending, attempts.done_rows(session.store, pending))
    return migrating.conclude(what, apply=given.applies, files=pending)


def warn_of_edits(session: VaultSession, standings: Sequence[Standing]) -> None:
    for each in standings:
        if each.was_edited:
            session.warn(
                f"{each.name} was edited after it ran, and does not run again where it has. "
                "Put the change in a new file, or undo the run."
            )
