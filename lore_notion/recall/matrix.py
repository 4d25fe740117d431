"""The stored vectors of rows, or of documents' passages, in memory. It follows the cache."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from lore_notion.cache.state import State
from lore_notion.cache.state_keys import StateKey
from lore_notion.cache.vectors import Vectors
from lore_notion.recall.embedder import Vector
from lore_notion.recall.indexing import STORED
from lore_notion.recall.masks import Allowed

Keys = NDArray[np.int64]

_CENTRES_KEPT = 8
_PRIOR = 20  # the centre of a few rows is unreliable, so this many zero vectors are averaged in


class Matrix:
    """Arrays "by row" are indexed by row key. No row has the key 0, which marks a dead vector."""

    def __init__(self, state: State, stored: Vectors, width: int) -> None:
        self._state = state
        self._stored = stored
        self._width = width
        self._version: str | None = None
        self.damaged: list[int] = []  # rows whose stored vectors were unreadable
        self._clear(0)

    def refresh(self) -> None:
        """Inside a snapshot, with the calls that follow it."""
        version = self._state.get(StateKey.VECTOR_VERSION)
        if version != self._version or self._dead > max(1_000, self._used // 4):
            self._version = version
            self._clear(self._stored.count())
        for batch in self._stored.after(self._last_id):
            self._append(batch)

    def requeue_damaged(self) -> None:
        while self.damaged:
            self._stored.queue(self.damaged.pop())

    def similarities(self, query: Vector, allowed: Allowed) -> tuple[Vector, Vector]:
        """By row, the similarity of its best passage, or -inf with none; and every passage's.

        It is the cosine about the centre of the rows that are allowed. What they all
        have in common, such as a team's jargon, then says nothing for any of them.
        """
        (centre, distances), size = self._centre(allowed), len(allowed.mask)
        offset = query - centre
        offset /= np.linalg.norm(offset) or 1
        each: Vector = (self._vectors[: self._used] @ offset - centre @ offset) / distances
        by_row = np.full(max(size, self._last_owner + 1), -np.inf, dtype=np.float32)
        np.maximum.at(by_row, self._owners[: self._used], each)
        return by_row[:size], each

    def closest(
        self, keys: Collection[int], each: Vector, query: Vector
    ) -> dict[int, tuple[int, float]]:
        """For each row that has vectors: its best passage's position, and its plain cosine."""
        owners, places, positions = self._best_passages(keys, each)
        cosines = (self._vectors[places] @ query).tolist()
        return dict(
            zip(owners.tolist(), zip(positions.tolist(), cosines, strict=True), strict=True)
        )

    def _best_passages(self, keys: Collection[int], each: Vector) -> tuple[Keys, Keys, Keys]:
        """The keys in order; and for each, its best passage's place here, and within the row."""
        chosen = np.zeros(max(self._last_owner, *keys, 0) + 1, dtype=np.bool_)
        chosen[[*keys]] = True
        places = np.flatnonzero(chosen[self._owners[: len(each)]]) if keys else np.zeros(0, int)
        owners, first = np.unique(self._owners[places], return_index=True)
        by_score = places[np.lexsort((-each[places], self._owners[places]))]
        best = by_score[np.searchsorted(self._owners[by_score], owners)]
        return owners, best, best - places[first]

    def _centre(self, allowed: Allowed) -> tuple[Vector, Vector]:
        """The centre, and each passage's distance from it."""
        name = f"{allowed.name} {self._last_id}"
        if name not in self._centres:
            vectors = self._vectors[: self._used]
            owners = self._owners[: self._used]
            counted = allowed.mask.take(np.where(owners < len(allowed.mask), owners, 0))
            counted = counted.astype(np.float32)
            centre = counted @ vectors / np.float32(counted.sum() + _PRIOR)
            distances = np.sqrt(np.maximum(1 - 2 * (vectors @ centre) + centre @ centre, 1e-6))
            self._centres[name] = (centre, distances)
            if len(self._centres) > _CENTRES_KEPT:
                del self._centres[next(iter(self._centres))]
        return self._centres[name]

    def _clear(self, expected: int) -> None:
        # Room that has not been written to takes no memory.
        room = expected + expected // 2 + 1_024
        self._vectors: Vector = np.empty((room, self._width), dtype=np.float32)
        self._owners = np.zeros(room, dtype=np.int64)
        self._held: set[int] = set()
        self._centres: dict[str, tuple[Vector, Vector]] = {}
        self._used = self._dead = self._last_id = self._last_owner = 0

    def _append(self, batch: list[tuple[int, int, int, bytes]]) -> None:
        size = self._width * np.dtype(STORED).itemsize
        self._last_id = batch[-1][0]
        sound = [entry for entry in batch if isinstance(entry[3], bytes) and len(entry[3]) == size]
        self.damaged += {entry[1] for entry in batch} - {entry[1] for entry in sound}
        replaced = [key for _, key, position, _ in sound if position == 0 and key in self._held]
        if replaced:
            old = np.isin(self._owners[: self._used], replaced)
            self._owners[: self._used][old] = 0
            self._dead += int(old.sum())
        start, end = self._used, self._used + len(sound)
        if end > len(self._owners):
            grown = np.empty((2 * end, self._width), dtype=np.float32)
            grown[:start] = self._vectors[:start]
            self._vectors, self._owners = grown, np.resize(self._owners, 2 * end)
        stored = np.frombuffer(b"".join(entry[3] for entry in sound), dtype=STORED)
        self._vectors[start:end] = np.nan_to_num(stored, posinf=0, neginf=0).reshape(
            -1, self._width
        )
        self._owners[start:end] = owners = [entry[1] for entry in sound]
        self._held.update(owners)
        self._used, self._last_owner = end, max([self._last_owner, *owners])
