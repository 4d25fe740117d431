"""Works through the autosave queue. A job leaves it only when done, or after its third failure."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from lore_notion.cache.state_keys import Notice, StateKey
from lore_notion.cache.transcripts import SESSIONS_FILE, Transcripts
from lore_notion.client.hook_runs import prune_notes
from lore_notion.files.atomic import write_private
from lore_notion.hygiene import digest, team_diary
from lore_notion.llm.model import LanguageModel, configured_model
from lore_notion.model.errors import LoreError
from lore_notion.model.time import DAY_S, Clock
from lore_notion.model.transcript import ASSISTANT, Turn
from lore_notion.runtime.locks import Lock
from lore_notion.runtime.sync_now import deliver
from lore_notion.runtime.vault import OpenVault
from lore_notion.sessions import autosave, queue
from lore_notion.sessions.distilling import distil
from lore_notion.sessions.storing import store_file, store_given, store_turn
from lore_notion.settings.load import Settings, load_settings
from lore_notion.sync.progress import last_sync_at
from lore_notion.vault.projects import project_in_view
from lore_notion.vault.session import Session

ABANDONED_AFTER_S = 600.0

_ATTEMPTS = 3
_NOTES_KEPT_S = 30 * DAY_S
_WEEK_S = 7 * DAY_S


def work(first: str | None = None, env: Mapping[str, str] = os.environ) -> Iterator[str]:
    """Run every job or, given `first`, that session's and the abandoned ones. Yields failures."""
    with suppress(OSError):
        prune_notes(env, Clock().now() - _NOTES_KEPT_S)
    own = [path for path in queue.waiting(env) if queue.session_of(path) == first]
    others = queue.waiting(env, Clock().now() - ABANDONED_AFTER_S) if first else queue.waiting(env)
    for path in dict.fromkeys([*own, *others]):
        # A few locks serve all sessions, which also bounds how many models run at once.
        lock = Lock(path.with_name(f"{sum(queue.session_of(path).encode()) % 5}.lock"))
        with lock.if_free(ABANDONED_AFTER_S) as ours:
            if ours and (failure := _attempt(path, env)):
                yield failure


def _attempt(path: Path, env: Mapping[str, str]) -> str:
    try:
        text = path.read_text(encoding="utf-8")
    except FileNotFoundError:
        return ""  # the worker before us has done it
    failure, left = "", None
    try:
        job = json.loads(text)
        attempts = job.get("attempts", 0) + 1
        left = job | {"attempts": attempts} if attempts < _ATTEMPTS else None
        cwd = job["cwd"] if Path(job["cwd"]).is_dir() else job.get("lastingCwd", job["cwd"])
        settings = load_settings(Path(cwd), queue.environment_of(job, env))
        with OpenVault(settings) as vault:
            failure = run_job(vault, job)
    except Exception as error:
        failure = f"Autosave failed. {error}"
    with suppress(FileNotFoundError):
        if path.read_text(encoding="utf-8") == text:
            write_private(path, json.dumps(left)) if failure and left else path.unlink()
    return failure


def run_job(vault: OpenVault, job: Mapping[str, Any]) -> str:
    """Returns what went wrong, which `lore status` then shows."""
    if not vault.settings.hooks.auto_save:
        return ""
    session, failure = vault.session(), ""
    try:
        with closing(Transcripts(vault.folder)) as store:
            _store(session, store, job)
            model, chat = configured_model(vault.settings), store.chat(job["chat"])
            distil(store, chat.id, model, is_last=job["isLast"])
            if (
                autosave.is_due(session, chat, is_last=job["isLast"])
                and not vault.settings.sync.read_only
            ):
                autosave.autosave(session, store, chat, model)
                vault.cache.state.clear_notice(Notice.AUTOSAVE_FAILED)
        _weekly_digest(session, model)
    except Exception as error:
        known = isinstance(error, LoreError | OSError)
        failure = f"Autosave failed. {error if known else f'Lore itself met a fault: {error!r}.'}"
        vault.cache.state.raise_notice(Notice.AUTOSAVE_FAILED, failure, session.now)
    deliver(vault, session.touched)
    return failure


def _store(session: Session, store: Transcripts, job: Mapping[str, Any]) -> None:
    project, chat_id = project_in_view(session, None), job["chat"]
    with store.transaction():
        place = project.name if project else ""
        store.update(chat_id, agent=session.caller.agent, project=place, last_at=session.now)
        if job["reply"]:
            store_turn(
                session, store, chat_id, Turn(ASSISTANT, job["reply"], session.now), job["nonce"]
            )
    store_given(session, store, chat_id, job.get("turns", ()))
    # A session that ends before its first prompt has no file.
    if job["transcript"] and not (job["isLast"] and not Path(job["transcript"]).exists()):
        store_file(session, store, chat_id, Path(job["transcript"]))
    store.prune(session.now - session.settings.sessions.retention_days * DAY_S)


def prune_sessions(settings: Settings, now: float) -> None:
    if (settings.vault_folder / SESSIONS_FILE).exists():
        with closing(Transcripts(settings.vault_folder)) as store:
            store.prune(now - settings.sessions.retention_days * DAY_S)


def _weekly_digest(session: Session, model: LanguageModel | None) -> None:
    """Write the project's weekly digest, if the vault has no runner to do it."""
    settings, state, project = session.settings, session.cache.state, project_in_view(session, None)
    if (
        not settings.hooks.auto_digest
        or settings.sync.read_only
        or not project
        or project.is_catch_all
    ):
        return
    since, name = session.now - _WEEK_S, StateKey.DIGEST_TRIED_AT.of(project.name)
    stale = settings.vault.page_id and (last_sync_at(session.cache) or 0) < session.now - DAY_S
    if (
        stale
        or (state.get(name) or 0) > since
        or team_diary.was_swept_lately(session, by_runner=True)
    ):
        return
    state.set(name, session.now)
    if not digest.made_since(session, project, since):
        made = digest.draft(session, project, since, session.now + 60, model)
        if made.body:
            digest.save(session, project, made)
