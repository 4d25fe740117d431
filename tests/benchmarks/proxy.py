"""The time that the proxy adds before the first byte, against a bare pass-through."""

import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from statistics import median

import httpx

from tests.benchmarks.common import LORE, Figure, LocalVault, data
from tests.support.provider import Provider, serving
from tests.support.provider_wire import Reply, framed, messages
from tests.support.shell import eventually

BARE = """
import socket, sys, httpx, uvicorn
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.responses import StreamingResponse
from starlette.routing import Route

client = httpx.AsyncClient(base_url=sys.argv[1], trust_env=False)

async def forward(request):
    made = client.build_request("POST", request.url.path, content=await request.body())
    answer = await client.send(made, stream=True)
    return StreamingResponse(answer.aiter_raw(), background=BackgroundTask(answer.aclose))

app = Starlette(routes=[Route("/{path:path}", forward, methods=["POST"])])
listener = socket.socket(fileno=int(sys.argv[2]))
uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])
"""
_REQUEST_BYTES = 400_000
_TURNS = 60


def first_byte(folder):
    """Each request is the next turn of one session, which has its wake-up and is being recorded."""
    vault, model = LocalVault(folder / "vault"), Provider()
    vault.run("memory", "save", "Deploys", "--content", "Never on a Friday.")
    events = [*map(framed, messages(Reply("Done."), "m", _REQUEST_BYTES // 4)[1])]
    model.respond = lambda asked: (
        setattr(model, "last", asked),
        (200, "text/event-stream", events),
    )[1]
    with ExitStack() as stack:
        stack.enter_context(serving(model))
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        env, file = vault.env | {"LORE_PROXY_ANTHROPIC_URL": model.url}, folder / "url"
        for command in (
            [sys.executable, "-c", BARE, model.url, str(listener.fileno())],
            [*LORE, "proxy", "--port-file", file],
        ):
            how = {"cwd": vault.folder, "env": env, "pass_fds": [listener.fileno()]}
            stack.callback(subprocess.Popen(command, stderr=subprocess.DEVNULL, **how).terminate)
        urls = {"direct": model.url, "bare": f"http://127.0.0.1:{listener.getsockname()[1]}"}
        urls["Lore"] = eventually(lambda: file.exists() and file.read_text())
        http = stack.enter_context(httpx.Client(trust_env=False, timeout=60))
        times = {name: [] for name in urls}
        for number, body in enumerate(_requests()):
            for name in [*urls][number % 3 :] + [*urls][: number % 3]:
                time.sleep(0.1 if number > 1 else 2)  # as a model's reply would take
                began = time.perf_counter()
                with http.stream("POST", f"{urls[name]}/v1/messages", content=body) as answer:
                    next(parts := answer.iter_raw())
                    times[name].append(time.perf_counter() - began)
                    b"".join(parts)
                assert (b"Never on a Friday" in model.last.raw) == (name == "Lore")
    added = {name: (median(times[name]) - median(times["direct"])) * 1_000 for name in urls}
    yield Figure("added by a bare pass-through, ms", added["bare"])
    yield Figure("added by the proxy, ms", added["Lore"])
    yield Figure("  as a multiple of that", added["Lore"] / added["bare"], at_most=3)
    yield Figure("the session's first request, with its wake-up, ms", times["Lore"][0] * 1_000)


def _requests():
    reports = (report for project in data("gitbugs-dev.json") for report in project["reports"])
    history, size, sent = [], 0, 0
    while sent < _TURNS:
        report = next(reports)
        history.append({"role": "user", "content": report["title"]})
        if size >= _REQUEST_BYTES:
            yield json.dumps({"model": "m", "stream": True, "messages": history}).encode()
            sent += 1
        text = "Done." if sent else report["text"] or "Done."
        history.append({"role": "assistant", "content": [{"type": "text", "text": text}]})
        size += len(json.dumps(history[-2:]))
