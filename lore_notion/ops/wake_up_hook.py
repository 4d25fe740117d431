"""Wires up the wake-up hook, in the daemon or without one. It never asks anything of Notion."""

import os
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from lore_notion.cache.transcripts import Transcripts
from lore_notion.lore_md.checkouts import add_checkout
from lore_notion.model.errors import CacheError
from lore_notion.ops.prompt_context import at_prompt
from lore_notion.runtime.vault import OpenVault
from lore_notion.settings.discovery import find_config
from lore_notion.settings.settings_cache import settings_for


def wake_up_here(event: Mapping[str, str]) -> str:
    if (config_file := find_config(Path.cwd(), os.environ)) is None:
        return ""
    # Loading the model would hold up the person's prompt.
    env = {**os.environ, "LORE_EMBEDDINGS": "off"}
    with OpenVault(settings_for(config_file, Path.cwd(), env)) as vault:
        return wake_up_in(vault, event)


def wake_up_in(vault: OpenVault, event: Mapping[str, str]) -> str:
    add_checkout(vault.cache, vault.settings)
    try:
        with closing(Transcripts(vault.folder)) as store:
            return at_prompt(vault.session(), store, event)
    except CacheError:
        return at_prompt(vault.session(), None, event)  # which raises in turn if it is the cache
