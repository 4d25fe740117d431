"""A session with one tool, in each protocol, as a program would keep it."""

import json
from itertools import pairwise

import anthropic
import openai

KEY = "made-up-key"
SCHEMA = {"type": "object", "properties": {}}


class Session:
    """`ask` goes on until the model calls no more tools, and returns its last text."""

    def __init__(self, url, http=None):
        self.history, self.result, self.http = [], "It is 12 o'clock.", http
        self.anthropic = anthropic.Anthropic(base_url=url, api_key=KEY, max_retries=0)
        self.openai = openai.OpenAI(base_url=f"{url}/v1", api_key=KEY, max_retries=0)

    def ask(self, prompt):
        self.history.append({"role": "user", "content": prompt})
        while (text := self.step()) is None:
            pass
        return text

    def post(self, path, request):
        """Without the official client, whose checks take most of a long session's time."""
        return self.http.post(path, json=request).raise_for_status().json()


class Messages(Session):
    key = "messages"

    def step(self):
        request = {"model": "m", "max_tokens": 2_000, "messages": self.history, "system": "Help."}
        request |= {"tools": [{"name": "clock", "input_schema": SCHEMA}]}
        request |= {"thinking": {"type": "enabled", "budget_tokens": 1_024}}
        if self.http:
            content = self.post("/v1/messages", request)["content"]
        else:
            with self.anthropic.messages.stream(**request) as stream:
                content = stream.get_final_message().to_dict(exclude_none=True)["content"]
        self.history.append({"role": "assistant", "content": content})
        if (last := content[-1])["type"] == "text":
            return last["text"]
        result = {"type": "tool_result", "tool_use_id": last["id"], "content": self.result}
        return self.history.append({"role": "user", "content": [result]})


class Responses(Session):
    key = "input"

    def step(self):
        request = {"model": "m", "input": self.history, "instructions": "Help."}
        request |= {"tools": [{"type": "function", "name": "clock", "parameters": SCHEMA}]}
        if self.http:
            output = self.post("/v1/responses", request)["output"]
        else:
            *_, done = self.openai.responses.create(**request, stream=True)
            output = done.response.to_dict()["output"]
        self.history += output
        if (last := output[-1])["type"] == "message":
            return last["content"][0]["text"]
        result = {"type": "function_call_output", "call_id": last["call_id"], "output": self.result}
        return self.history.append(result)


class Chat(Session):
    key = "messages"

    def step(self):
        request = {
            "model": "m",
            "messages": [{"role": "system", "content": "Help."}, *self.history],
        }
        request |= {"tools": [{"type": "function", "function": {"name": "clock"}}]}
        if self.http:
            said = self.post("/v1/chat/completions", request)["choices"][0]["message"]
        else:
            first, *_ = self.openai.chat.completions.create(**request, stream=True)
            said = json.loads(first.choices[0].delta.to_json())
        self.history.append(said)
        if not said.get("tool_calls"):
            return said["content"]
        result = {
            "role": "tool",
            "tool_call_id": said["tool_calls"][0]["id"],
            "content": self.result,
        }
        return self.history.append(result)


SESSIONS = (Messages, Responses, Chat)


def share_that_extend(requests, key):
    """Of requests whose history starts with the whole of the one before."""
    histories = [asked.body[key] for asked in requests]
    pairs = [*pairwise(histories)]
    return sum(after[: len(before)] == before for before, after in pairs) / len(pairs)
