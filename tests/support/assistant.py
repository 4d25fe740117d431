"""An assistant that talks to `lore mcp` through the SDK's client."""

import os
import sys
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters


class Assistant:
    def __init__(self, portal, client):
        self.ask = lambda method, *arguments: portal.call(getattr(client, method), *arguments)

    def call(self, tool, action, *, fails=False, **arguments):
        result = self.ask("call_tool", tool, {"action": action, **arguments})
        (block,) = result.content
        assert result.is_error == fails, block.text
        return block.text

    def read(self, uri):
        return self.ask("read_resource", uri).contents[0].text


@contextmanager
def connected(shell, **env):
    server = StdioServerParameters(
        command=sys.executable,
        args=["-m", "lore_notion", "mcp"],
        cwd=shell.project,
        env=os.environ | shell.env | env,
    )
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):
        yield Assistant(portal, client)
