"""`lore index`."""

import click

from lore_notion.cli.common import open_vault, status_line
from lore_notion.cli.output import json_option, note, say, say_json, warn
from lore_notion.model.text import count_of
from lore_notion.model.time import duration
from lore_notion.recall import models
from lore_notion.recall.searcher import embedder_for
from lore_notion.runtime.indexer import BATCH_TOKENS
from lore_notion.runtime.locks import index_lock
from lore_notion.runtime.vault import OpenVault
from lore_notion.settings.load import Settings

_PROGRESS_EVERY_S = 3.0


@click.command("index")
@click.option("--rebuild", is_flag=True, help="Make the keyword index and every vector afresh.")
@json_option
def index_command(rebuild: bool, as_json: bool) -> None:
    """Fetch the search model if need be, and embed the memories that wait for it.

    The daemon does the same in the background. It can be stopped at any time, and goes on from
    there.

    \b
    Example:
      lore index
    """
    with open_vault() as vault:
        settings = vault.settings
        if rebuild:
            vault.cache.rows.rebuild_indexes()
        embedded = _embed(vault, rebuild) if settings.env.embeddings else 0
        waiting, passages = vault.cache.vectors.backlog(), vault.cache.vectors.count()
    model = settings.recall.model if settings.env.embeddings else None
    if as_json:
        say_json({"model": model, "embedded": embedded, "waiting": waiting, "passages": passages})
    elif model:
        say(f"Embedded {count_of(embedded, 'row')}, for {count_of(passages, 'passage')} in all.")
    else:
        say("LORE_EMBEDDINGS is off, so search uses keywords, which need no more indexing.")


def fetch_model(settings: Settings) -> None:
    """For `lore init`, which does not fail for want of it."""
    if settings.env.embeddings and not settings.env.offline:
        try:
            _model(settings)
        except models.ModelError as error:
            warn(str(error))


def _model(settings: Settings) -> models.Model:
    if models.locate(settings) is None:
        note(
            f"Fetching the search model {settings.recall.model}. LORE_EMBEDDINGS=off does without."
        )
    return models.download(settings)


def _embed(vault: OpenVault, rebuild: bool) -> int:
    from lore_notion.recall.indexing import adopt_model, embed_batch

    cache, clock, model = vault.cache, vault.clock, _model(vault.settings)
    try:
        embedder = embedder_for(model)
    except models.ModelError:
        if not rebuild:
            raise
        embedder = embedder_for(models.download(vault.settings, again=True))
    adopt_model(cache, embedder, rebuild=rebuild)
    cache.vectors.queue_missing()
    total, began = cache.vectors.backlog(), clock.monotonic()
    lock, due = index_lock(vault.folder), began + _PROGRESS_EVERY_S
    with status_line() as show:
        while left := cache.vectors.backlog():
            with lock.if_free(1) as ours:  # else the daemon is at it
                if ours:
                    adopt_model(cache, embedder)
                    embed_batch(cache, embedder, BATCH_TOKENS)
            if (now := clock.monotonic()) >= due and left < total:
                due = now + _PROGRESS_EVERY_S
                left_s = left * (now - began) / (total - left)
                show(f"Embedding: {left:,} to go, about {duration(left_s)} left")
    return total
