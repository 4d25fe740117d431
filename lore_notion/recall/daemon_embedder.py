"""Embeds with the daemon's model, so that each assistant's server need not load its own."""

import numpy as np

from lore_notion.client.daemon import EMBED, ask_daemon
from lore_notion.recall.embedder import MAX_CHARS, Embedder, Vector
from lore_notion.recall.models import Model
from lore_notion.recall.searcher import embedder_for

_TIMEOUT_S = 10.0


class DaemonEmbedder(Embedder):
    """It loads the model here only when no daemon has the same one."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.width = len(self.query("a"))

    def embed(self, text: str) -> tuple[Vector, int]:
        asked = {"model": self.model.identity, "text": text[:MAX_CHARS]}
        if served := ask_daemon(EMBED, asked, _TIMEOUT_S):
            return np.array(served["vector"], np.float32), served["tokens"]
        return embedder_for(self.model).embed(text)
