"""What `lore migrate` prints."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lore_notion.cli import plans
from lore_notion.cli.output import say, say_json, say_table
from lore_notion.migrations.draft import Draft
from lore_notion.migrations.run import estimate
from lore_notion.model.plan import Outcome, Plan
from lore_notion.model.registry import COLLECTIONS
from lore_notion.model.text import count_of, one_line
from lore_notion.model.time import duration
from lore_notion.runtime.vault import OpenVault
from lore_notion.sync.upgrade import Upgrade
from lore_notion.vault.projects import project_names


@dataclass(frozen=True, slots=True)
class Planned:
    vault: OpenVault
    plan: Plan
    draft: Draft
    schema: Upgrade
    orphan_rates: dict[str, float]

    def preview(self, as_json: bool) -> None:
        if as_json:
            say_json(plans.document(self.plan, self.plan.skipped) | self._context())
            return
        plans.show_steps(self.vault, self.plan, self._also_in())
        self._say_context("Would add")
        if self.plan.steps:
            requests, seconds = estimate(self.vault, self.plan)
            say(f"It takes about {count_of(requests, 'request')} and {duration(seconds)}.")
        plans.say_planned(self.plan)

    def outcome(self, outcome: Outcome, run_file: Path | None, as_json: bool) -> None:
        if as_json:
            say_json(plans.outcome_document(self.plan, outcome) | self._context())
            return
        self._say_context("Added")
        plans.say_outcome(self.plan, outcome)
        if run_file and outcome.changed:
            say(f"On any machine, so does `lore undo {shlex.quote(str(run_file))}`.")

    def _also_in(self) -> dict[str, list[str]]:
        """The other projects of each changed row that has some."""
        ours = self.draft.project_scope.project
        others = {
            row.id: project_names(
                self.draft.session, [p for p in row.members("Project") if p != ours.id]
            )
            for row in self.draft.changed.values()
            if ours
        }
        return {row_id: names for row_id, names in others.items() if names}

    def _say_context(self, verb: str) -> None:
        for line in _schema_lines(self.schema):
            say(f"{verb} {line}")
        for moment, rate in self.orphan_rates.items():
            say(f"Orphan rate, {moment}: {rate:.0%} of subjects have one fact.")
        project_scope = self.draft.project_scope
        tally = project_scope.tally(self.draft.changed.values())
        if self.plan.steps:
            where = one_line(project_scope.project.title) if project_scope.project else "projects"
            shared = f", {tally['shared']:,} of them also in other projects" * bool(
                project_scope.project and tally["shared"]
            )
            say(
                f"In scope: {count_of(tally['project'], 'row')} in {where}{shared}; "
                f"{tally['unscoped']:,} unscoped."
            )

    def _context(self) -> dict[str, Any]:
        project_scope, (requests, seconds) = (
            self.draft.project_scope,
            estimate(self.vault, self.plan),
        )
        return {
            "project": project_scope.project and project_scope.project.title,
            "counts": project_scope.tally(self.draft.changed.values()),
            "alsoIn": self._also_in(),
            "requests": requests,
            "seconds": round(seconds),
            "schema": _schema_json(self.schema),
            **({"orphanRate": self.orphan_rates} if self.orphan_rates else {}),
        }


def survey(counts: dict[str, int], scope: list[str], as_json: bool) -> None:
    commands = {name: _command([name], scope) for name in counts}
    if as_json:
        say_json(
            {"migrations": [{"name": n, "rows": counts[n], "command": commands[n]} for n in counts]}
        )
    else:
        say_table(("Rows", "Command"), ((counts[name], commands[name]) for name in counts))
        if len(due := [name for name in counts if counts[name]]) > 1:
            say(f"As one run: {_command(due, scope)}")
        say("Nothing was changed. Each command shows its plan, and applies it with --yes.")


def _command(names: list[str], scope: list[str]) -> str:
    needed = dict.fromkeys(["dedup-keys"] * ("merge" in names) + names)
    return shlex.join(["lore", "migrate", *(f"--{name}" for name in needed), *scope])


def upgrade(schema: Upgrade, *, applied: bool, as_json: bool) -> None:
    if as_json:
        say_json({"applied": applied, "schema": _schema_json(schema)})
        return
    lines = [f"{'Added' if applied else 'Would add'} {line}" for line in _schema_lines(schema)]
    say("\n".join(lines) or "The vault lacks nothing.")


def _schema_json(schema: Upgrade) -> dict[str, Any]:
    additions = schema.additions
    return {
        "databases": additions.databases,
        "columns": additions.columns,
        "options": schema.options,
    }


def _schema_lines(schema: Upgrade) -> list[str]:
    titles = {database: collection.title for database, collection in COLLECTIONS.items()}
    return [
        *(f"the database {titles[database]}." for database in schema.additions.databases),
        *(
            f"to {titles[database]}: {', '.join(names)}."
            for database, names in schema.additions.columns.items()
        ),
        *(
            f"to {titles[database]}' {one_line(column)}: {', '.join(names)}."
            for database, options in schema.options.items()
            for column, names in options.items()
        ),
    ]
