"""Looks over a whole set-up, changing nothing. Each finding comes with its next step."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlsplit

from lore_notion.admin import host_checks
from lore_notion.cache.file import CACHE_FILE
from lore_notion.hosts.files import HostFiles
from lore_notion.hosts.launch import Scope
from lore_notion.hosts.registry import HOSTS
from lore_notion.llm.model import configured_model
from lore_notion.model.binding import Binding
from lore_notion.model.errors import LoreError
from lore_notion.model.ids import page_url
from lore_notion.model.text import count_of
from lore_notion.model.time import Clock, duration
from lore_notion.notion import pages
from lore_notion.recall.models import locate
from lore_notion.runtime.connect import connect
from lore_notion.runtime.locks import running_daemon
from lore_notion.runtime.vault import OpenVault
from lore_notion.settings.load import Settings, load_settings
from lore_notion.settings.profiles import profile_of
from lore_notion.settings.token import require_token
from lore_notion.settings.variables import variable
from lore_notion.sync import setup
from lore_notion.sync.discovery import discover
from lore_notion.sync.progress import last_sync_at
from lore_notion.vault.project_scope import declared_project_scope

OK, WARN, FAIL = "ok", "warn", "fail"

_TIMEOUT_S = 60.0


@dataclass(frozen=True, slots=True)
class Finding:
    area: str
    state: str
    message: str
    action: str = ""


def examine() -> tuple[list[Finding], list[str]]:
    """The findings, and every place that data is sent to."""
    try:
        settings = load_settings()
    except LoreError as error:
        return [Finding("settings", FAIL, error.message, error.hint)], []
    found = []
    for area, check in _CHECKS.items():
        try:
            for finding in check(settings):
                found.append(finding)  # one by one, so that those before a failure are kept
        except (LoreError, OSError) as error:
            failed = "access" if area == "token" and found[-1].area == "token" else area
            found.append(
                Finding(
                    failed, FAIL, getattr(error, "message", str(error)), getattr(error, "hint", "")
                )
            )
    return found, [*_destinations(settings)]


def next_action(found: list[Finding]) -> str:
    ranked = sorted((f for f in found if f.state != OK), key=lambda finding: finding.state != FAIL)
    return (ranked[0].action or ranked[0].message) if ranked else "None. All is well."


def _settings(settings: Settings) -> Iterator[Finding]:
    yield Finding("settings", OK, str(settings.config_file))
    yield from (Finding("settings", WARN, warning) for warning in settings.warnings)
    if profile_of(settings) is None:
        message = (
            f"There is no file for the profile {settings.profile}, so the vault's options apply."
        )
        yield Finding("settings", OK, message)


def _notion(settings: Settings) -> Iterator[Finding]:
    page_id, choices = settings.vault.page_id, settings.vault.databases
    if page_id is None or settings.env.offline:
        why = "LORE_OFFLINE is set" if page_id else "the vault is only on this machine"
        yield Finding("access", OK, f"Notion was not asked, as {why}.")
        return
    token_source, binding = require_token(settings).source, Binding()
    if (settings.vault_folder / CACHE_FILE).exists():
        try:
            with OpenVault(settings) as vault:
                binding = vault.cache.state.binding()
        except LoreError:
            pass  # the check of the cache reports it
    runner = connect(settings)
    with closing(runner.gateway):
        me = runner.run(pages.whoami(), _TIMEOUT_S)
        yield Finding("token", OK, f"From {token_source}. It acts as {me.name or me.user_id}.")
        found = runner.run(
            discover(page_id, binding, choices, thorough=True, counts_sources=True), _TIMEOUT_S
        )
    sources = found.binding.sources
    for title in found.unreachable.values():
        yield Finding(
            "access", FAIL, f'Notion cannot find "{title}".', "Share that database, or restore it."
        )
    if not sources:
        yield Finding("access", FAIL, f"{page_url(page_id)} holds no vault.", "Run `lore init`.")
        return
    yield Finding(
        "access", OK, f"{count_of(len(sources), 'database')}, {found.binding.layout} layout."
    )
    yield from (Finding("schema", WARN, remark) for remark in found.remarks)
    for source in sources.values():
        for column in (column for column in source.columns if column.retyped):
            message = f'"{column.name}" in {source.title} has changed type, and is not synced.'
            yield Finding("schema", WARN, message, "Change it back, or run `lore init`.")
    missing = setup.missing_columns(found.binding, [], choices, everything=True)
    if names := sorted({name for each in missing.values() for name in each}):
        message = f"These have no column, so their values stay on each machine: {', '.join(names)}."
        yield Finding("schema", WARN, message, "Run `lore migrate` to add the missing columns.")
    else:
        yield Finding("schema", OK, "Every field has its column.")


def _cache(settings: Settings) -> Iterator[Finding]:
    if not (settings.vault_folder / CACHE_FILE).exists():
        yield Finding("cache", WARN, "This machine has no mirror yet.", "Run `lore sync`.")
        return
    with OpenVault(settings) as vault:
        cache = vault.cache
        cache.check_file()
        synced_at, (pending, parked) = last_sync_at(cache), cache.outbox.counts()
        rows = count_of(sum(cache.rows.counts().values()), "row")
        if vault.is_local:
            yield Finding("cache", OK, f"{rows}.")
        elif synced_at:
            yield Finding(
                "cache",
                OK,
                f"{rows}, {pending:,} pending, synced {duration(Clock().now() - synced_at)} ago.",
            )
        else:
            yield Finding("cache", WARN, "The first sync has not finished.", "Run `lore sync`.")
        for count, noun, command in (
            (parked, "parked row", "parked"),
            (cache.conflicts.count(), "conflict", "conflicts"),
        ):
            if count:
                yield Finding(
                    "cache", WARN, f"{count_of(count, noun)}.", f"Run `lore sync {command}`."
                )
        if synced_at and settings.sweeps.projects:
            try:
                declared_project_scope(cache, settings.sweeps)
            except LoreError as error:
                yield Finding("settings", WARN, f"sweeps.projects: {error.message}", error.hint)
        yield from (Finding("cache", WARN, notice) for notice in cache.state.notices().values())


def _models(settings: Settings) -> Iterator[Finding]:
    if not settings.env.embeddings:
        yield Finding("model", OK, "Search uses keywords alone, as LORE_EMBEDDINGS is off.")
    elif locate(settings):
        yield Finding("model", OK, f"Search uses {settings.recall.model}.")
    else:
        yield Finding("model", WARN, "The search model is not here yet.", "Run `lore index`.")
    model = None if settings.env.offline and settings.llm.url else configured_model(settings)
    yield Finding(
        "model",
        OK,
        f"The language model is {model.name}." if model else "No language model is used.",
    )


def _daemon(settings: Settings) -> Iterator[Finding]:
    if daemon := running_daemon(settings.vault_folder):
        yield Finding("daemon", OK, f"Process {daemon.pid}, at {daemon.url}.")
    else:
        yield Finding("daemon", WARN, "It is not running.", "Run `lore daemon install`.")


def _hosts(settings: Settings) -> Iterator[Finding]:
    root = settings.config_root or settings.cwd
    places = (
        HostFiles(host, at, settings.environ) for host in HOSTS.values() for at in (root, None)
    )
    with ThreadPoolExecutor() as threads:
        found = [*filter(None, threads.map(partial(_host, settings), places))]
    yield from found
    if not found:
        yield Finding(
            "hosts", WARN, "No assistant is set up in this project.", "Run `lore install`."
        )


def _host(settings: Settings, files: HostFiles) -> Finding | None:
    host, root = files.host, settings.config_root
    name = host.name if files.project else f"{host.name}, for every checkout"
    action = f"Run `lore install --client {host.key}{'' if files.project else ' --user'}`."
    try:
        if not files.is_installed():
            return None
        # With --cursor-global, the user's files name one vault.
        launches = [files.launch(root)] if files.project else [*map(files.launch, (None, root))]
        if not (launch := next((each for each in launches if not files.edits(each)), None)):
            stale = " and ".join(edit.path.name for edit in files.edits(launches[0]))
            message = f"{name}: {stale} is not as `lore install` would write it here."
            return Finding("hosts", WARN, message, action)
    except LoreError as error:
        return Finding("hosts", FAIL if files.project else WARN, error.message, error.hint)
    try:
        tools = host_checks.count_tools(host, launch, settings)
        host_checks.check_hooks(host, launch, settings)
    except LoreError as error:
        is_shared = launch.scope is Scope.SHARED
        action = f"Put `{launch.command[0]}` on your PATH." if is_shared else action
        return Finding("hosts", FAIL, f"{name}: {error.message}", action)
    runs = host_checks.when_hooks_ran(host, settings, Clock().now()) or "No hook has run yet."
    return Finding(
        "hosts", OK, f"{name}: the server lists {tools} tools, and the hooks start. {runs}"
    )


def _destinations(settings: Settings) -> Iterator[str]:
    def host(url: str) -> str:
        return urlsplit(url).netloc.rpartition("@")[2] or url

    env, llm = settings.environ, settings.llm
    if command := llm.command or (not llm.url and settings.hooks.background_agent.command):
        yield f"The program {command}, and wherever it sends its input: memories and sessions."
    if settings.env.offline:
        yield "Nothing else, as LORE_OFFLINE is set."
        return
    if settings.vault.page_id:
        sent = (
            "only requests to read"
            if settings.sync.read_only
            else "every row that is not host-scoped"
        )
        yield f"{host(settings.env.base_url)}: the token, and {sent}."
    for target in settings.promotion_targets:
        yield f'The Notion vault "{target.name}": the memories that you promote.'
    for upstream in settings.upstream_vaults:
        yield f'The Notion vault "{upstream.name}": only requests to read.'
    if llm.url and not llm.command:
        yield f"{host(llm.url)}: memories and sessions, for the language model."
    if settings.sweeps.notify_url:
        yield "The chat at LORE_NOTIFY_URL: the titles of rows that need a person."
    if settings.env.embeddings:
        hub = variable(env, "HF_ENDPOINT") or "https://huggingface.co"
        yield f"{host(hub)}: a request for the search model, once."
    github = (
        variable(env, "LORE_GITHUB_API_URL")
        or variable(env, "GITHUB_API_URL")
        or "https://api.github.com"
    )
    yield f"{host(github)}: the pull requests that pr-closed markers name, and any GitHub token."
    if settings.lore_md.enabled:
        yield "This checkout's .lore.md, and so whoever can read the repository: shared memories."


_CHECKS: dict[str, Callable[[Settings], Iterator[Finding]]] = {
    "settings": _settings,
    "token": _notion,
    "cache": _cache,
    "model": _models,
    "daemon": _daemon,
    "hosts": _hosts,
}
