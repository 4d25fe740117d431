"""A scripted language model behind a loopback endpoint."""

import json
from contextlib import contextmanager

from tests.support.http import answering


@contextmanager
def scripted(**replies):
    """Each keyword names a reply's class, and is its JSON or a function from the input to that.

    Yields the endpoint's address, and a list of the classes and inputs that it was asked about.
    """
    asked = []

    def respond(path, headers, request):
        lines = request["messages"][0]["content"].splitlines()
        schema = next(json.loads(line) for line in lines if line.startswith("{"))
        given = json.loads(lines[-1])
        asked.append((schema["title"], given))
        reply = replies.get(schema["title"], "I cannot help with that.")
        content = json.dumps(reply(given) if callable(reply) else reply)
        return 200, {"choices": [{"message": {"content": content}}]}

    with answering(respond) as url:
        yield url, asked
