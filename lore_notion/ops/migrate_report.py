"""What `lore migrate` answers."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

from lore_notion.migrations.draft import Draft
from lore_notion.migrations.history import Standing
from lore_notion.migrations.run import estimate
from lore_notion.model.fields import Field
from lore_notion.model.plan import Outcome, Plan
from lore_notion.model.registry import COLLECTIONS
from lore_notion.model.text import count_of, one_line, table
from lore_notion.model.time import duration
from lore_notion.ops import plans
from lore_notion.ops.operation import Answer, Result
from lore_notion.ops.plans import PlanResult, SkipJson, StepJson
from lore_notion.runtime.session import VaultSession
from lore_notion.sync.upgrade import Upgrade
from lore_notion.vault.projects import project_names


class SchemaJson(TypedDict):
    """What is added to Notion's schema. Columns and options are keyed by their database."""

    databases: list[str]
    columns: dict[str, list[str]]
    options: dict[str, dict[str, list[str]]]


class CountJson(TypedDict):
    name: str
    rows: int
    command: str


class FileJson(TypedDict):
    name: str
    project: str | None  # None for the whole vault, or for the rows with no project
    scope: str  # project, vault or unscoped
    appliedAt: str | None  # None while it is pending
    edited: bool  # since it ran
    missing: bool  # it ran, and the folder no longer has it


class MigrateResult(Result, total=False):
    # With a scope alone, or with --status, only this:
    migrations: list[CountJson] | list[FileJson]
    # With neither a scope nor a migration, only these:
    applied: bool
    schema: SchemaJson
    # With a migration, those two and these:
    kind: str
    summary: str
    runId: str | None
    changes: list[StepJson]
    skipped: list[SkipJson]
    changed: int
    project: str | None
    counts: dict[str, int]
    alsoIn: dict[str, list[str]]
    reasons: dict[str, str]  # by row id: why a move also changes a row that was not picked
    files: list[FileJson]  # with --pending: those that were, as they stood before the run
    requests: int
    seconds: int
    orphanRate: dict[str, float]


@dataclass(frozen=True, slots=True)
class Planned:
    session: VaultSession
    plan: Plan
    draft: Draft
    schema: Upgrade
    orphan_rates: dict[str, float]
    files: Sequence[Standing]

    def preview(self, *, dry_run: bool) -> Answer[MigrateResult]:
        remarks = {row: f"also in {', '.join(names)}" for row, names in self._also_in().items()}
        for row, reason in self.draft.reasons.items():
            remarks[row] = "; ".join(filter(None, [reason, remarks.get(row)]))
        shown = plans.preview(self.session, self.plan, dry_run=dry_run, remarks=remarks)
        data = self._data(shown.data)
        text = [*filter(None, [shown.vault_text]), *self._context_lines("Would add")]
        text += [f"Would record {each.name} as applied to {each.part.name}." for each in self.files]
        if self.files and not (self.plan.steps or dry_run):
            shown.footer += " Add --yes to record that."
        if self.plan.steps:
            text.append(_cost_line(data["requests"], data["seconds"]))
        return Answer("", data, "\n".join(text), shown.footer)

    def outcome(self, outcome: Outcome, run_file: str | None) -> Answer[MigrateResult]:
        shown = plans.report(self.plan, outcome)
        text = [*self._context_lines("Added"), *filter(None, [shown.vault_text])]
        text += [f"Recorded {each.name} as applied to {each.part.name}." for each in self.files]
        if self.files and not outcome.changed:
            shown.footer += (
                f"\n`lore undo {outcome.run_id}` takes back the record, and any rows of that run."
            )
        if run_file and outcome.changed:
            shown.footer += f"\nOn any machine, so does `lore undo {shlex.quote(run_file)}`."
        return Answer("", self._data(shown.data), "\n".join(text), shown.footer)

    def _also_in(self) -> dict[str, list[str]]:
        """The other projects of each changed row that has some."""
        ours = self.draft.project_scope.project
        others = {
            row.id: project_names(
                self.session, [p for p in row.members(Field.PROJECT) if p != ours.id]
            )
            for row in self.draft.changed.values()
            if ours
        }
        return {row_id: names for row_id, names in others.items() if names}

    def _counts(self) -> dict[str, int]:
        rows = (row for row in self.draft.changed.values() if row.collection != "projects")
        return self.draft.project_scope.count_rows(rows)

    def _context_lines(self, verb: str) -> list[str]:
        lines = [f"{verb} {line}" for line in _schema_lines(self.schema)]
        for moment, rate in self.orphan_rates.items():
            lines.append(f"Orphan rate, {moment}: {rate:.0%} of subjects have one fact.")
        if self.plan.steps:
            project = self.draft.project_scope.project
            counts = self._counts()
            where = one_line(project.title) if project else "projects"
            if project and counts["shared"]:
                where += f", {counts['shared']:,} of them also in other projects"
            lines.append(
                f"In scope: {count_of(counts['project'], 'row')} in {where}; "
                f"{counts['unscoped']:,} unscoped."
            )
        return lines

    def _data(self, plan: PlanResult) -> MigrateResult:
        scope = self.draft.project_scope
        requests, seconds = estimate(self.session.vault, self.plan)
        data: MigrateResult = {
            "kind": plan["kind"],
            "summary": plan["summary"],
            "applied": plan["applied"],
            "runId": plan["runId"],
            "changes": plan["changes"],
            "skipped": plan["skipped"],
            "project": scope.project.title if scope.project else None,
            "counts": self._counts(),
            "alsoIn": self._also_in(),
            "reasons": self.draft.reasons,
            "files": [*map(_file_json, self.files)],
            "requests": requests,
            "seconds": round(seconds),
            "schema": _schema_json(self.schema),
        }
        if "changed" in plan:
            data["changed"] = plan["changed"]
        if self.orphan_rates:
            data["orphanRate"] = self.orphan_rates
        return data


def _cost_line(requests: int, seconds: int) -> str:
    if not requests:
        return "Applying it sends nothing to Notion."
    time = f"about {duration(seconds)}" if seconds else "under a second"
    return f"Applying it sends about {count_of(requests, 'request')} to Notion, and takes {time}."


def status(standings: Sequence[Standing]) -> Answer[MigrateResult]:
    rows = ((each.name, each.part.name, _state(each)) for each in standings)
    pending = sum(each.record is None for each in standings)
    text = table(("Migration", "Scope", "State"), rows) if standings else ""
    return Answer("", {"migrations": [*map(_file_json, standings)]}, text, f"{pending:,} pending.")


def _state(each: Standing) -> str:
    if each.record is None:
        return "pending"
    since = ", edited since" if each.was_edited else "" if each.file else ", file missing"
    return f"applied {each.record.created_at[:16]}Z{since}"


def _file_json(each: Standing) -> FileJson:
    return {
        "name": each.name,
        "project": each.part.project.title if each.part.project else None,
        "scope": each.part.extent.value,
        "appliedAt": each.record.created_at if each.record else None,
        "edited": each.was_edited,
        "missing": each.file is None,
    }


def counted(counts: dict[str, int], scope_flags: list[str]) -> Answer[MigrateResult]:
    """How many rows each migration would change."""
    listed: list[CountJson] = [
        {"name": name, "rows": rows, "command": _command([name], scope_flags)}
        for name, rows in counts.items()
    ]
    text = table(("Rows", "Command"), ((each["rows"], each["command"]) for each in listed))
    if len(due := [name for name in counts if counts[name]]) > 1:
        text += f"\nAs one run: {_command(due, scope_flags)}"
    footer = "Nothing was changed. Each command shows its plan, and applies it with --yes."
    return Answer("", {"migrations": listed}, text, footer)


def _command(names: list[str], scope_flags: list[str]) -> str:
    needed = dict.fromkeys(["dedup-keys", *names] if "merge" in names else names)
    return shlex.join(["lore", "migrate", *(f"--{name}" for name in needed), *scope_flags])


def schema_added(schema: Upgrade, *, applied: bool) -> Answer[MigrateResult]:
    lines = [f"{'Added' if applied else 'Would add'} {line}" for line in _schema_lines(schema)]
    return Answer(
        "" if lines else "The vault lacks nothing.",
        {"applied": applied, "schema": _schema_json(schema)},
        "\n".join(lines),
    )


def _schema_json(schema: Upgrade) -> SchemaJson:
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
