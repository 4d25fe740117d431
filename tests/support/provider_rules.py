"""The requests that Anthropic and OpenAI document as refused, with messages like theirs."""

from itertools import pairwise

from tests.support.provider_wire import signature_of


def refusal(protocol, asked, window):
    if protocol == "gemini":
        return None
    if not asked.headers.keys() & {"authorization", "x-api-key"}:
        return "There is no API key."
    if asked.tokens > window:
        if protocol == "messages":
            return f"prompt is too long: {asked.tokens} tokens > {window} maximum"
        return f"This model's maximum context length is {window} tokens."
    rules = {"messages": _messages, "responses": _responses, "chat": _chat}[protocol]
    return next(rules(asked.body), None)


def _messages(body):
    def blocks(message, kind=None):
        content = message["content"]
        listed = [{"type": "text", "text": content}] if isinstance(content, str) else content
        return [block for block in listed if kind in (None, block["type"])]

    said = [message for message in body["messages"] if message["role"] != "system"]
    if body["messages"][0]["role"] != "user":
        yield "The first message must be the user's."
    for before, after in pairwise([{"content": []}, *said, {"content": []}]):
        calls = {block["id"] for block in blocks(before, "tool_use")}
        results = [block["tool_use_id"] for block in blocks(after, "tool_result")]
        if calls != set(results):
            yield "Each tool_use needs its tool_result in the next message, and the reverse."
        if blocks(after)[: len(results)] != blocks(after, "tool_result"):
            yield "Tool results must come first in their message."
    every = [block for message in body["messages"] for block in blocks(message)]
    if any(block["type"] == "text" and not block["text"].strip() for block in every):
        yield "Text blocks must not be empty."
    thoughts = (block for block in every if block["type"] == "thinking")
    if any(block["signature"] != signature_of(block["thinking"]) for block in thoughts):
        yield "Invalid signature in a thinking block."
    system = body["system"] if isinstance(body.get("system"), list) else []
    if sum("cache_control" in part for part in (*every, *system, *body.get("tools", ()))) > 4:
        yield "At most 4 blocks may have cache_control."
    prompts = [
        at for at, m in enumerate(said) if m["role"] == "user" and not blocks(m, "tool_result")
    ]
    turn = said[prompts[-1] + 1 :] if prompts else []
    thinks = body.get("thinking", {}).get("type") == "enabled"
    if thinks and turn and blocks(turn[0])[0]["type"] != "thinking":
        yield "The final assistant turn must start with a thinking block."


def _responses(body):
    items = body["input"] if isinstance(body["input"], list) else []

    def ids(kind):
        return [item["call_id"] for item in items if item.get("type") == kind]

    is_whole = "previous_response_id" not in body
    if is_whole and sorted(ids("function_call")) != sorted(ids("function_call_output")):
        yield "Each function call needs its output, and the reverse."
    for item, following in pairwise([*items, {}]):
        if item.get("type") == "reasoning":
            if following.get("type") != "function_call" and following.get("role") != "assistant":
                yield "A reasoning item came without its following item."
            signature = item.get("encrypted_content")
            if "id" in item and signature is not None and signature != signature_of(item["id"]):
                yield "The encrypted content could not be verified."


def _chat(body):
    waiting = set()
    for message in [*body["messages"], {"role": "end"}]:
        if message["role"] == "tool" and message["tool_call_id"] not in waiting:
            yield "A tool message must answer a preceding tool call."
        if message["role"] != "tool" and waiting:
            yield "Each tool call must be followed by its tool message."
        waiting -= {message.get("tool_call_id")}
        waiting |= {call["id"] for call in message.get("tool_calls") or ()}
