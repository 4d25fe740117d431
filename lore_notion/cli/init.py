"""`lore init`: create a vault, join one, or upload a local one."""

import os
import sys
from contextlib import closing

import click
from pydantic import ValidationError

from lore_notion.admin.setup import (
    Joined,
    Proposal,
    Setup,
    config_path,
    pending_elsewhere,
    start_local,
)
from lore_notion.cli.init_report import (
    show_additions,
    show_found,
    show_views,
    warn_of_unbound_columns,
)
from lore_notion.cli.output import note, say, warn
from lore_notion.cli.terminal import Terminal
from lore_notion.files.checkout import Checkout
from lore_notion.importer.discovery import discovered
from lore_notion.model.errors import InvalidInput, SyncError
from lore_notion.model.ids import page_url, parse_id
from lore_notion.model.registry import Layout
from lore_notion.model.text import count_of, one_line
from lore_notion.ops.index import fetch_model
from lore_notion.ops.sync import summary, why_unfinished
from lore_notion.recall.models import ModelError
from lore_notion.runtime.sync_now import sync_once
from lore_notion.runtime.vault import OpenVault
from lore_notion.settings.load import Settings, load_settings
from lore_notion.settings.paths import user_settings_file
from lore_notion.settings.schema import SettingsFile
from lore_notion.settings.token import TOKEN_VARIABLE, clean_token

_DRY_RUN = "This was a dry run: nothing was changed."


@click.command("init")
@click.argument("page", required=False)
@click.option(
    "--layout",
    type=click.Choice([layout.value for layout in Layout]),
    help="For a new vault. split, the default, gives Tasks and Decisions their own databases; "
    "classic keeps them in Memories, where Notion's TypeScript Lore can see them.",
)
@click.option("--dry-run", is_flag=True, help="Show the binding and the additions; change nothing.")
@click.option("--recreate", is_flag=True, help="Make an empty database for one that is gone.")
@click.option("--name", metavar="TITLE", help="With no PAGE, make a top-level page for the vault.")
@click.option("--profile", metavar="NAME@VERSION", help="Record this profile in .lore.yaml.")
@click.option("--token", help="A token for this run only. Prefer `lore auth login`.")
@click.option("--ntn-env", hidden=True)
@click.option("-y", "--yes", is_flag=True, help="Do not ask before adding to your own databases.")
def init_command(
    page: str | None,
    layout: str | None,
    dry_run: bool,
    recreate: bool,
    name: str | None,
    profile: str | None,
    token: str | None,
    ntn_env: str | None,
    yes: bool,
) -> None:
    """Create or join the vault on PAGE, a Notion link or id, and write .lore.yaml.

    Databases on the page are adopted and missing ones are created. Nothing is removed or renamed,
    so it is safe to run again. With no PAGE it uses the page in .lore.yaml or, if there is none,
    starts a vault on this machine alone, which a later `lore init PAGE` uploads.

    \b
    Example:
      lore init https://www.notion.so/Team-Vault-1a2b3c4d5e6f40718293a4b5c6d7e8f9
    """
    if ntn_env is not None:
        raise InvalidInput("--ntn-env is Notion-internal.", hint="Set LORE_NOTION_BASE_URL.")
    given = None if page is None else parse_id(page)
    keys = _profile_key(profile)
    env = dict(os.environ)
    if token is not None:
        env[TOKEN_VARIABLE] = clean_token(token, "--token").secret
    settings = load_settings(env=env, required=False)
    for warning in settings.warnings:
        warn(warning)
    page_id = given or settings.vault.page_id
    if page_id is None and name is None:
        _local(settings, keys, layout, dry_run)
        return
    if page_id and name is not None:
        warn("--name is ignored: the vault's page exists, and keeps its title.")
    with closing(Setup(settings)) as setup:
        page_id = page_id or _new_page(setup, settings, name or "", dry_run)
        if page_id is None:
            return
        proposal = setup.propose(page_id, Layout(layout) if layout else None, recreate=recreate)
        _show(proposal, settings, layout, dry_run)
        if dry_run:
            warn_of_unbound_columns(proposal.found.binding)
            say(_DRY_RUN)
            return
        if not yes and not settings.sync.read_only:
            _confirm(proposal)
        joined = setup.join(proposal, keys)
    _finish(load_settings(env=env), joined)
    _try_to_fetch_model(settings)
    if token is not None:
        note("The token was not stored. Run `lore auth login` to keep it.")
    _mention_files(settings)
    say("Next: `lore daemon` keeps the vault in sync, or `lore sync` does one pass.")


def _mention_files(settings: Settings) -> None:
    if names := discovered(Checkout(settings.cwd, settings.config_root)):
        files, example = count_of(len(names), "file"), one_line(names[0])
        say(
            f"Found {files} of rules or decisions, such as {example}: see `lore import --discover`."
        )


def _profile_key(profile: str | None) -> dict[str, object]:
    try:
        SettingsFile.model_validate({"profile": profile})
    except ValidationError:
        raise InvalidInput(
            "--profile needs a name and a version.", hint="Write it like default@1.0.0."
        ) from None
    return {"profile": profile} if profile else {}


def _local(settings: Settings, keys: dict[str, object], layout: str | None, dry_run: bool) -> None:
    if layout:
        warn("--layout is ignored: give it to the `lore init <page link>` that uploads the vault.")
    path = config_path(settings)
    if settings.vault.local_id:
        say(f"{path} already names a local vault, which is only on this machine.")
    elif dry_run:
        say(f"Would start a local vault, and write {path}.")
    if dry_run:
        say(_DRY_RUN)
        return
    runs_sweeps = start_local(settings, keys)
    OpenVault(load_settings()).close()
    if not settings.vault.local_id:
        say(f"Started a local vault, which is only on this machine. Wrote {path}.")
    if runs_sweeps:
        _say_runner(settings)
    _try_to_fetch_model(settings)
    _mention_files(settings)
    say("Next: `lore memory save` adds to it, and `lore init <page link>` uploads it to Notion.")


def _new_page(setup: Setup, settings: Settings, name: str, dry_run: bool) -> str | None:
    if not (title := one_line(name)):
        raise InvalidInput("--name is blank.", hint="Give the page a title.")
    if settings.sync.read_only:
        raise InvalidInput(
            "--name makes a page, and sync.readOnly is set.", hint="Give a vault's link instead."
        )
    if dry_run:
        say(f'Would make the page "{title}", and a vault on it. {_DRY_RUN}')
        return None
    page_id = setup.create_page(title)
    say(f'Made the page "{title}". If this run stops, go on with `lore init {page_url(page_id)}`.')
    return page_id


def _show(proposal: Proposal, settings: Settings, layout: str | None, dry_run: bool) -> None:
    found, additions = proposal.found, proposal.additions
    if (old := settings.vault.page_id) and old != proposal.page_id:
        pending = pending_elsewhere(settings, proposal.page_id)
        left = f" Its {count_of(pending, 'pending row')} will wait until then." if pending else ""
        warn(
            f"{config_path(settings)} names another vault. `lore init {page_url(old)}` goes back "
            f"to it.{left}"
        )
    if layout and layout != additions.layout:
        warn(f"--layout is ignored: the vault is there already, and stays {additions.layout}.")
    show_found(found)
    if settings.sync.read_only:
        show_additions(additions, found.binding, "Read-only, so not creating", "Not adding")
    elif dry_run:
        show_additions(additions, found.binding, "Would create", "Would add")
    else:
        show_additions(additions, found.binding, "Creating", "Adding")


def _confirm(proposal: Proposal) -> None:
    """Only a person at a terminal is asked, and only about databases that their team made."""
    sources, additions = proposal.found.binding.sources, proposal.additions
    by_hand = not all(source.made_by_lore for source in sources.values())
    if by_hand and (additions.databases or additions.columns) and _at_terminal():
        click.confirm("Go ahead?", default=True, abort=True, err=True)


def _at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def _finish(settings: Settings, joined: Joined) -> None:
    if joined.refusal:
        warn(
            f"The vault is joined as it is, without all of those additions. {joined.refusal} "
            "A teammate whose token can write can run `lore init`; to only read, set "
            "sync.readOnly: true."
        )
    warn_of_unbound_columns(joined.binding)
    show_views(joined.views)
    where = page_url(settings.vault.page_id or "")
    say(f"{config_path(settings)} names the vault at {where} ({joined.binding.layout} layout).")
    if joined.runs_sweeps:
        _say_runner(settings)
    if joined.local_rows and (settings.sync.read_only or joined.refusal):
        say(f"The local vault's {count_of(joined.local_rows, 'row')} stay pending on this machine.")
    elif joined.local_rows:
        say(f"Uploading {count_of(joined.local_rows, 'row')}. If this stops, `lore sync` goes on.")
        with OpenVault(settings) as vault, Terminal().sync_progress(vault) as tick:
            report = sync_once(vault, tick=tick)
        for warning in report.warnings:
            warn(warning)
        say(summary(report))
        if failure := why_unfinished(report):
            raise SyncError(failure)


def _try_to_fetch_model(settings: Settings) -> None:
    if settings.env.embeddings and not settings.env.offline:
        try:
            fetch_model(settings, Terminal())
        except ModelError as error:
            warn(str(error))


def _say_runner(settings: Settings) -> None:
    say(f"This machine now runs the sweeps, as {user_settings_file(settings.environ)} says.")
    if not (settings.sweeps.projects or settings.sweeps.allow_unscoped):
        say("For nightly tidying, set sweeps.projects or sweeps.allowUnscoped in .lore.yaml.")
