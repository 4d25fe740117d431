"""A model's reply in each provider's wire format: as one document, and as a stream of events."""

import json
from dataclasses import dataclass, field
from itertools import count

_numbers = count(1)


@dataclass
class Reply:
    text: str = ""
    tool: str = ""  # any offered tool whose name ends like this, with - and _ alike
    arguments: dict = field(default_factory=dict)
    thinking: str = ""
    input_tokens: int | None = None  # reported in place of the request's size
    namespace: str = ""


def signature_of(thinking):
    return f"signed:{len(thinking)}:{sum(thinking.encode())}"


def messages(reply, model, tokens):
    blocks = []
    if reply.thinking:
        signed = {"thinking": reply.thinking, "signature": signature_of(reply.thinking)}
        blocks.append({"type": "thinking", **signed})
    if reply.text:
        blocks.append({"type": "text", "text": reply.text})
    if reply.tool:
        call = {"id": f"toolu_{next(_numbers)}", "name": reply.tool, "input": reply.arguments}
        blocks.append({"type": "tool_use", **call})
    usage = {"input_tokens": tokens, "output_tokens": 5}
    stop = {"stop_reason": "tool_use" if reply.tool else "end_turn", "stop_sequence": None}
    start = {"id": f"msg_{next(_numbers)}", "type": "message", "role": "assistant", "model": model}
    start |= {"content": [], "stop_reason": None, "stop_sequence": None, "usage": usage}
    events = [{"type": "message_start", "message": start}, {"type": "ping"}]
    for index, block in enumerate(blocks):
        empty, deltas = {
            "thinking": (
                {"thinking": "", "signature": ""},
                [
                    {"type": "thinking_delta", "thinking": reply.thinking},
                    {"type": "signature_delta", "signature": block.get("signature")},
                ],
            ),
            "text": ({"text": ""}, [{"type": "text_delta", "text": reply.text}]),
            "tool_use": (
                {"input": {}},
                [{"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}],
            ),
        }[block["type"]]
        events.append(
            {"type": "content_block_start", "index": index, "content_block": block | empty}
        )
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": stop, "usage": {"output_tokens": 5}})
    return start | stop | {"content": blocks}, [*events, {"type": "message_stop"}]


def responses(reply, model, tokens):
    items, number = [], next(_numbers)
    if reply.thinking:
        secret = {"summary": [], "encrypted_content": signature_of(f"rs_{number}")}
        items.append({"type": "reasoning", "id": f"rs_{number}", **secret})
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        said = {"role": "assistant", "status": "completed", "content": content}
        items.append({"type": "message", "id": f"msg_{number}", **said})
    if reply.tool:
        call = {"name": reply.tool, "arguments": json.dumps(reply.arguments), "status": "completed"}
        call |= {"namespace": reply.namespace} if reply.namespace else {}
        ids = {"id": f"fc_{number}", "call_id": f"call_{number}"}
        items.append({"type": "function_call", **ids, **call})
    start = {"id": f"resp_{number}", "object": "response", "created_at": 1, "model": model}
    usage = {"input_tokens": tokens, "output_tokens": 5, "total_tokens": tokens + 5}
    whole = start | {"status": "completed", "output": items, "usage": usage}
    events = [{"type": "response.created", "response": start | {"output": []}}]
    for index, item in enumerate(items):
        at = {"output_index": index}
        events.append({"type": "response.output_item.added", **at, "item": item})
        if item["type"] == "message":
            delta = {"item_id": item["id"], "content_index": 0, "delta": reply.text}
            events.append({"type": "response.output_text.delta", **at, **delta})
        events.append({"type": "response.output_item.done", **at, "item": item})
    return whole, [*events, {"type": "response.completed", "response": whole}]


def chat(reply, model, tokens):
    said, number = {"role": "assistant", "content": reply.text or None}, next(_numbers)
    if reply.tool:
        function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        said["tool_calls"] = [call]
    start = {"id": f"chatcmpl-{number}", "created": 1, "model": model}
    usage = {"prompt_tokens": tokens, "completion_tokens": 5, "total_tokens": tokens + 5}
    end = {"index": 0, "finish_reason": "tool_calls" if reply.tool else "stop"}
    chunk = start | {"object": "chat.completion.chunk"}
    events = [
        chunk | {"choices": [{"index": 0, "delta": said}]},
        chunk | {"choices": [end | {"delta": {}}]},
        chunk | {"choices": [], "usage": usage},
        "[DONE]",
    ]
    whole = {"object": "chat.completion", "choices": [end | {"message": said}], "usage": usage}
    return start | whole, events


def gemini(reply, model, tokens):
    call = {"functionCall": {"name": reply.tool, "args": reply.arguments}}
    content = {"role": "model", "parts": [call if reply.tool else {"text": reply.text}]}
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": 5, "totalTokenCount": tokens + 5}
    whole = {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}
    return whole, [whole]


def framed(event):
    name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
    data = event if isinstance(event, str) else json.dumps(event, ensure_ascii=False)
    return f"{name}data: {data}\n\n".encode()
