"""A scripted model behind Anthropic's, OpenAI's and Google's protocols, on a loopback port."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import provider_rules
from tests.support import provider_wire as wire
from tests.support.provider_wire import Reply

_PROTOCOLS = {
    "/messages": wire.messages,
    "/responses": wire.responses,
    "/chat/completions": wire.chat,
    "enerateContent": wire.gemini,
}


@dataclass
class Asked:
    path: str
    headers: dict
    raw: bytes

    @cached_property
    def body(self):
        return json.loads(self.raw or "{}")

    @cached_property
    def text(self):
        """All but the tools' definitions."""
        return json.dumps({key: part for key, part in self.body.items() if key != "tools"})

    @property
    def tokens(self):
        return len(self.raw) // 3

    @property
    def tools(self):
        """Each name, with its namespace."""
        found = {}
        items = self.body.get("input") if isinstance(self.body.get("input"), list) else []
        for tool in (tool for part in (self.body, *items) for tool in part.get("tools") or ()):
            inner = tool.get("functionDeclarations") or tool.get("tools")
            for each in inner or [tool.get("function", tool)]:
                found[each.get("name", each.get("type"))] = tool.get("name", "") if inner else ""
        return found


class Provider:
    """A request that offers tools takes the next of `steps`: a `Reply`, or a function for one."""

    def __init__(self):
        self.asked, self.refused, self.steps, self.url = [], [], [], ""
        self.window = float("inf")  # tokens
        self.otherwise = lambda asked: Reply("Done.")

    def reply(self, asked):
        reply = self.steps.pop(0) if asked.tools and self.steps else self.otherwise
        reply = reply(asked) if callable(reply) else reply
        wanted = reply.tool.replace("-", "_")
        for name, namespace in (
            sorted(asked.tools.items(), key=lambda tool: len(tool[0])) if wanted else ()
        ):
            if name.replace("-", "_").endswith(wanted):
                return replace(reply, tool=name, namespace=namespace)
        return Reply(f"There is no tool {wanted}.") if wanted else reply

    def respond(self, asked):
        """A status, a content type, and the parts of the body."""
        path = asked.path.partition("?")[0]
        write = next((write for end, write in _PROTOCOLS.items() if path.endswith(end)), None)
        if write is None:
            return 404, "application/json", [b'{"error": {"message": "Not found"}}']
        self.asked.append(asked)
        if refusal := provider_rules.refusal(write.__name__, asked, self.window):
            self.refused.append(refusal)
            error = {"type": "invalid_request_error", "message": refusal}
            return 400, "application/json", [json.dumps({"type": "error", "error": error}).encode()]
        reply = self.reply(asked)
        tokens = reply.input_tokens or asked.tokens
        whole, events = write(reply, asked.body.get("model"), tokens)
        if asked.body.get("stream") or ":stream" in path:
            return 200, "text/event-stream", map(wire.framed, events)
        return 200, "application/json", [json.dumps(whole).encode()]


@contextmanager
def serving(provider):
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name.lower(): value for name, value in self.headers.items()}
            status, kind, parts = provider.respond(Asked(self.path, headers, raw))
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            if self.command != "HEAD":
                for part in parts:
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(part), part))
                self.wfile.write(b"0\r\n\r\n")

        do_GET = do_HEAD = do_DELETE = do_POST

        def log_message(self, *arguments):
            """Silent."""

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

        def handle_error(self, request, address):
            """A client may hang up at any time."""

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        provider.url = f"http://127.0.0.1:{server.server_port}"
        try:
            yield provider
        finally:
            server.shutdown()
