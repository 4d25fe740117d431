"""Plays a recording of real Notion against a sandbox, and compares every answer in full.

Ids are not ignored: each recorded id is paired with one of the sandbox's when first seen, and the
pairing must hold from then on. Times and addresses must have the same form.
"""

import json
import re
from urllib.parse import quote, unquote

import httpx

from lore_notion.sandbox import Behaviour, ManualClock, Sandbox
from lore_notion.sandbox.times import parse

UUID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}")
ANY_UUID = re.compile(UUID.pattern.replace("-[", "-?["))
CURSOR = re.compile(rf"s:{UUID.pattern}:({UUID.pattern})")
FORMULA_PART = re.compile(r"\{\{notion:block_property:([^:]+):([^:]+):([^:]+)\}\}")
HOST = re.compile(r"https://(www\.notion\.so|app\.notion\.com/p)/")
STAMP_KEYS = {"created_time", "last_edited_time"}
ID_KEYS = {"id", "synced_property_id"}
ROLLUP_KEYS = {"relation_property_id", "rollup_property_id"}


def dashed(text):
    text = text.replace("-", "")
    return "-".join((text[:8], text[8:12], text[12:16], text[16:20], text[20:]))


def walk(value):
    """Every object inside a JSON value."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from walk(item)


class Replay:
    def __init__(self, recording):
        self.exchanges = recording["exchanges"]
        self.objects = list(walk([exchange["response"] for exchange in self.exchanges]))
        stamps = [o["created_time"] for o in self.objects if isinstance(o.get("created_time"), str)]
        clock = ManualClock(parse(max(stamps)).timestamp()) if stamps else ManualClock()
        # The recorded queries all saw the rows that had just been made.
        self.notion = Sandbox(clock.now, Behaviour(query_lag_s=0, requests_per_minute=None))
        self.ours = {}
        self.theirs = {}
        self.http = httpx.Client(
            transport=self.notion.transport(),
            base_url="http://127.0.0.1",
            headers={"Notion-Version": recording["notion_version"]},
        )

    def pair(self, recorded, ours):
        same = self.ours.setdefault(recorded, ours) == ours
        return same and self.theirs.setdefault(ours, recorded) == recorded

    def translate(self, value):
        if isinstance(value, dict):
            return {self.translate(key): self.translate(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.translate(item) for item in value]
        if not isinstance(value, str):
            return value
        return self.ours.get(value) or ANY_UUID.sub(self._our_uuid, value)

    def _our_uuid(self, match):
        ours = self.ours.get(dashed(match[0]), match[0])
        return ours if "-" in match[0] else ours.replace("-", "")

    def differences(self, exchange):
        """Sends one recorded request, and lists how the answer differs from the recorded one."""
        path = "".join(map(self.translate, re.split(r"([/?=&])", exchange["path"])))
        # Headers were not recorded: a 401 shows that the token sent was a wrong one.
        headers = {"Authorization": "Bearer wrong"} if exchange["status"] == 401 else {}
        body = self.translate(exchange["request"])
        answer = self.http.request(exchange["method"], path, json=body, headers=headers)
        if answer.status_code != exchange["status"]:
            return [f"status: {exchange['status']} != {answer.status_code} {answer.text}"]
        return list(self._compare(exchange["response"], answer.json(), ()))

    def _compare(self, recorded, ours, at):
        if isinstance(recorded, dict) and isinstance(ours, dict) and recorded.keys() == ours.keys():
            # Ids first, since addresses and formulas are read through them.
            for key in sorted(recorded, key=lambda key: key != "id"):
                yield from self._compare(recorded[key], ours[key], (*at, key))
        elif isinstance(recorded, list) and isinstance(ours, list) and len(recorded) == len(ours):
            for index, pair in enumerate(zip(recorded, ours, strict=True)):
                yield from self._compare(*pair, (*at, index))
        elif not self._same(recorded, ours, at):
            shown = [json.dumps(value)[:300] for value in (recorded, ours)]
            yield f"{'.'.join(map(str, at))}: {shown[0]} != {shown[1]}"

    def _same(self, recorded, ours, at):
        key = at[-1] if at else ""
        if not (isinstance(recorded, str) and isinstance(ours, str)):
            return type(recorded) is type(ours) and recorded == ours
        if key == "request_id":
            return bool(UUID.fullmatch(ours))
        if key in STAMP_KEYS:
            return _form_of_time(recorded) == _form_of_time(ours)
        if (cursor := CURSOR.fullmatch(recorded)) and (our_cursor := CURSOR.fullmatch(ours)):
            return self.pair(recorded, ours) and self.pair(cursor[1], our_cursor[1])
        if key in ROLLUP_KEYS:
            # A rollup alone gives property ids without their percent-encoding.
            return self.pair(quote(recorded, safe=""), quote(ours, safe=""))
        if key in ID_KEYS or UUID.fullmatch(recorded):
            return _form_of_id(recorded) == _form_of_id(ours) and self.pair(recorded, ours)
        if key == "expression":
            theirs, mine = FORMULA_PART.split(recorded), FORMULA_PART.split(ours)
            parts = enumerate(zip(theirs, mine, strict=False))
            paired = all(a == b if i % 4 == 0 else self.pair(a, b) for i, (a, b) in parts)
            return paired and len(theirs) == len(mine)
        if key in ("url", "href", "status_url"):
            start, _, end = recorded.rpartition("/")
            return HOST.sub("", f"{start}/{self.translate(end)}") == HOST.sub("", ours)
        return recorded == ours


def _form_of_time(text):
    return "floored" if text.endswith(":00.000Z") else re.sub(r"\d", "0", text)


def _form_of_id(text):
    return text if text == "title" else len(unquote(text))
