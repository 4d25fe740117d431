"""Runs the wake-up hook, in the daemon or in the hook's own process. It never calls Notion."""

import os
from collections.abc import Callable, Mapping
from operator import call
from pathlib import Path
from typing import Any

from lore_notion.cache.transcripts import Transcripts
from lore_notion.lore_md.checkouts import add_checkout
from lore_notion.model.errors import CacheError
from lore_notion.ops.prompt_context import context_for_prompt
from lore_notion.runtime.session import VaultSession
from lore_notion.runtime.vault import OpenVault
from lore_notion.settings.discovery import find_config
from lore_notion.settings.settings_cache import settings_for


def wake_up_here(event: Mapping[str, Any]) -> str:
    """For when no daemon is running: opens the working directory's vault in this process."""
    if (config_file := find_config(Path.cwd(), os.environ)) is None:
        return ""
    # Loading the embedding model would delay the person's prompt.
    env = {**os.environ, "LORE_EMBEDDINGS": "off"}
    with OpenVault(settings_for(config_file, Path.cwd(), env)) as vault:
        return wake_up_in(vault, event)


def wake_up_in(
    vault: OpenVault, event: Mapping[str, Any], later: Callable[[Callable[[], None]], object] = call
) -> str:
    """`later` is given the closing of the session store, which waits for the disk."""
    add_checkout(vault.cache, vault.settings)
    try:
        store = Transcripts(vault.folder)
        try:
            return context_for_prompt(VaultSession(vault), store, event)
        finally:
            later(store.close)
    except CacheError:
        # Go on without the transcripts. If it is the cache that is damaged, this raises again.
        return context_for_prompt(VaultSession(vault), None, event)
