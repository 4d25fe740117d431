"""For playing many seeds: leaves out httpx's and SQLite's plumbing, half of a seed's time."""

import gc
import json
from functools import lru_cache
from urllib.parse import urlencode

import httpx

from tests.simulation.world import World

_url = lru_cache(maxsize=4096)(httpx.URL)


def take():
    """In a process that does nothing but play seeds."""
    gc.freeze()
    gc.set_threshold(200_000)
    patch(setattr)


def patch(set_attribute):
    watch = World.watch

    def watch_own_file(world, replica):
        _own_file(replica.cache.db)
        watch(world, replica)

    set_attribute(httpx, "Client", DirectClient)
    set_attribute(World, "watch", watch_own_file)


class DirectClient(httpx.Client):
    """Hands each request to its transport, with no cookies, redirects or repeated URL parsing."""

    def build_request(self, method, url, *, params, json, headers):
        query = f"?{urlencode(params, doseq=True)}" if params else ""
        content = b"" if json is None else _encode(json).encode()
        request = httpx.Request(
            method, _url(f"{self.base_url}{url}{query}"), stream=httpx.ByteStream(content)
        )
        request.headers = self.headers
        return request

    def send(self, request):
        response = self._transport.handle_request(request)
        response.request = request
        for hook in self.event_hooks["response"]:
            hook(response)
        return response


_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def _own_file(db):
    """Only this connection uses the file, so it keeps its locks, and its answers until a write."""
    db.run("PRAGMA locking_mode = EXCLUSIVE")
    db.run("PRAGMA temp_store = MEMORY")
    connection, read, answers, changes = db.connection, db.all, {}, -1

    def remembered(sql, parameters=()):
        nonlocal changes
        if connection.in_transaction or not sql.startswith("SELECT") or "random()" in sql:
            return read(sql, parameters)
        if changes != connection.total_changes:
            changes = connection.total_changes
            answers.clear()
        if (found := answers.get(key := (sql, *parameters))) is None:
            found = answers[key] = read(sql, parameters)
        return found[:]

    db.all = remembered
