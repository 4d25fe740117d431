"""Brings the vault up to a profile: its options, its columns and its own migrations."""

import copy
import shlex
from dataclasses import dataclass, replace

from lore_notion.migrations.files import MigrationFile, read_file
from lore_notion.model.errors import InvalidInput, unknown
from lore_notion.ops import params as p
from lore_notion.ops.migrate_report import MigrateResult
from lore_notion.ops.migrating import ScopedInput, check_scope, run_files
from lore_notion.ops.operation import Answer, operation
from lore_notion.ops.profile_schema import Gains, add_columns, plan_gains, refusal
from lore_notion.runtime.session import VaultSession
from lore_notion.settings.edit import update_config
from lore_notion.settings.profile_contents import Contents, contents_of
from lore_notion.settings.profile_model import DEFAULT, Profile
from lore_notion.settings.profile_steps import SetProfile, Step, Unsupported
from lore_notion.settings.profiles import profile_of, require_profile
from lore_notion.sync.upgrade import Upgrade


@dataclass(frozen=True, kw_only=True)
class ProfileMigrateInput(ScopedInput):
    name: str = p.text("The profile, as NAME@VERSION.", required=True, cli=p.POSITIONAL)
    from_profile: str | None = p.text(
        "For classic's steps: the NAME@VERSION to start from, if not the one in force.",
        cli="--from",
    )
    skip_step: list[str] | None = p.texts("The ids of classic's steps to leave out.")


class ProfileMigrateResult(MigrateResult, total=False):
    profile: str
    columns: list[str]  # the profile's own, which are added to Notion
    setsProfile: bool  # whether a step records it in .lore.yaml


@operation(
    "profile migrate",
    writes=True,
    mcp=False,
    admin=True,
    example={"name": "legal@1.1.0", "projectName": "Widget", "yes": True},
)
def migrate(session: VaultSession, given: ProfileMigrateInput) -> Answer[ProfileMigrateResult]:
    """Add a profile's options and columns, and run its migrations.

    It only plans until --apply. A migration runs once for each scope, and can be undone.
    """
    settings = session.settings
    profile = require_profile(settings, given.name)
    check_scope(given, shlex.join(["lore", "profile", "migrate", profile.name]))
    contents = contents_of(profile)
    files, steps = migration_files(profile, contents), _steps(session, given, profile, contents)
    planned: list[Gains] = []

    def schema() -> Upgrade:
        planned.append(plan_gains(session.vault, profile, contents.columns, steps))
        return planned[-1].upgrade

    ran = run_files(_under(session, profile), given, files, schema)
    gains, in_force = planned[-1], profile.name == (settings.profile or DEFAULT.name)
    sets = not in_force and any(isinstance(step, SetProfile) for step in steps)
    if given.applies:
        add_columns(session.vault, gains.columns)
        if sets:  # last, so that a failure leaves the old profile in force
            assert settings.config_file
            update_config(settings.config_file, {"profile": profile.name})
    added, set_ = ("Added", "Set") if given.applies else ("Would add", "Would set")
    lines = [ran.vault_text, *(f"{added} the column {each.label}." for each in gains.columns)]
    if sets:
        lines.append(f"{set_} the profile to {profile.name} in .lore.yaml.")
    footer = ran.footer
    if not ran.data["files"]:
        footer = _verdict(given, changes=bool(gains.upgrade or gains.columns or sets))
    if given.applies and not (in_force or sets):
        footer += f"\n`lore profile set {profile.name}` makes it the profile in force."
    data: ProfileMigrateResult = {
        **ran.data,
        "profile": profile.name,
        "columns": [column.label for column in gains.columns],
        "setsProfile": sets,
    }
    warnings = [*ran.warnings, *contents.unused, *gains.warnings]
    return Answer(ran.headline, data, "\n".join(filter(None, lines)), footer, warnings, ran.failure)


def migration_files(profile: Profile, contents: Contents) -> list[MigrationFile]:
    """Their names have no version, so that a file which the next version keeps is not run again."""
    files: dict[str, MigrationFile] = {}
    for file in map(read_file, contents.migrations):
        if file.name in files:
            raise InvalidInput(
                f"{profile.name} has two migrations called {file.name}.", hint="Rename one."
            )
        files[file.name] = replace(file, name=f"{profile.family}/{file.name}")
    return [files[name] for name in sorted(files)]


def _steps(
    session: VaultSession, given: ProfileMigrateInput, profile: Profile, contents: Contents
) -> list[Step]:
    steps, skipped = _classic_steps(session, given, profile, contents), given.skip_step or ()
    ids = [step.id for step in steps]
    # With no steps, this may be the same command again, for the next project.
    if ids and (stray := next((each for each in skipped if each not in ids), None)):
        raise unknown("step", stray, ids)
    kept = [step for step in steps if step.id not in skipped]
    for step in kept:
        if isinstance(step, Unsupported):
            raise refusal(step, step.reason)
    return kept


def _classic_steps(
    session: VaultSession, given: ProfileMigrateInput, profile: Profile, contents: Contents
) -> list[Step]:
    """Those from the old version to this one. Classic keeps them in the old version's folder."""
    old_name = given.from_profile or session.settings.profile or DEFAULT.name
    family, _, version = old_name.partition("@")
    if given.from_profile and not (family == profile.family and version):
        raise InvalidInput(
            f"--from must be a version of {profile.family}.",
            hint=f"Write it like {profile.family}@1.0.0.",
        )
    if old_name == profile.name:
        return []
    old = profile_of(session.settings, old_name) if family == profile.family else None
    upgrades = contents.upgrades | (contents_of(old).upgrades if old else {})
    if family == profile.family and (version, profile.version) in upgrades:
        return upgrades[version, profile.version]
    missing = f"No file of classic's steps leads from {old_name} to {profile.name}."
    if given.from_profile:
        raise InvalidInput(missing, hint="Check --from, and that both versions are installed.")
    if upgrades:
        session.warn(f"{missing} --from names another version to start from.")
    return []


def _under(session: VaultSession, profile: Profile) -> VaultSession:
    """A session on the same cache, in which that profile's words may be written."""
    vault = copy.copy(session.vault)
    vault.settings = vault.settings.model_copy(update={"profile": profile.name})
    under = VaultSession(vault, session.frontend)
    under.warnings = session.warnings
    return under


def _verdict(given: ProfileMigrateInput, *, changes: bool) -> str:
    if not changes:
        return "There is nothing to change."
    if given.applies:
        return "No row was changed."
    advice = "This was a dry run." if given.dry_run else "Add --apply to apply this."
    return f"No row would change. {advice}"
