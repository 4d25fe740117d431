"""Notion's error answers, and the checks on a request that lead to them."""

import json
import re
import sys
from collections.abc import Collection
from typing import Any, TypeVar

Json = dict[str, Any]
T = TypeVar("T")

MAX_ITEMS = 100
MAX_TEXT = 2_000

CODES = {
    400: "validation_error",
    401: "unauthorized",
    403: "restricted_resource",
    404: "object_not_found",
    409: "conflict_error",
    429: "rate_limited",
    500: "internal_server_error",
    502: "bad_gateway",
    503: "service_unavailable",
    504: "gateway_timeout",
    529: "service_overload",
}

_UUID = re.compile(
    r"([0-9a-f]{8})-?([0-9a-f]{4})-?([1-8][0-9a-f]{3})-?([89ab][0-9a-f]{3})-?([0-9a-f]{12})"
    r"|(0{8})-?(0{4})-?(0{4})-?(0{4})-?(0{12})"
)
_TYPE_NAMES: dict[type, str] = {
    dict: "an object",
    list: "an array",
    str: "a string",
    bool: "a boolean",
}


class ApiError(Exception):
    def __init__(
        self,
        status: int,
        message: str,
        *,
        code: str | None = None,
        extra: Json | None = None,
        retry_after_s: float | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.code = code or CODES.get(status, CODES[500 if status >= 500 else 400])
        self.extra = extra
        self.retry_after_s = retry_after_s

    def document(self) -> Json:
        error = {"object": "error", "status": self.status, "code": self.code, "message": str(self)}
        return {**error, "additional_data": self.extra} if self.extra else error


def invalid(message: str) -> ApiError:
    return ApiError(400, message)


def should_be(where: str, wanted: str, value: object) -> ApiError:
    found = "undefined" if value is None else json.dumps(value, ensure_ascii=False)[:200]
    part = where.partition(".")[0]
    return invalid(f"{part} failed validation: {where} should be {wanted}, instead was `{found}`.")


def need(value: object, kind: type[T], where: str) -> T:
    if not isinstance(value, kind):
        raise should_be(where, _TYPE_NAMES[kind], value)
    return value


def need_object(value: object, where: str, keys: Collection[str] | None = None) -> Json:
    found: Json = need(value, dict, where)
    for key in found if keys is not None else ():
        if key not in (keys or ()):
            raise should_be(f"{where}.{key}", "not present", found[key])
    return found


def need_array(value: object, where: str, limit: int = MAX_ITEMS) -> list[Any]:
    items: list[Any] = need(value, list, where)
    if len(items) > limit:
        raise should_be(f"{where}.length", f"≤ `{limit}`", len(items))
    return items


def need_text(value: object, where: str, limit: int = MAX_TEXT) -> str:
    """A string within a limit that, as in JavaScript, counts UTF-16 units."""
    text = need(value, str, where)
    units = len(text.encode("utf-16-le", "surrogatepass")) // 2
    if units > limit:
        raise should_be(f"{where}.length", f"≤ `{limit}`", units)
    return text


def need_number(value: object, where: str) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, int | float)
        or abs(value) > sys.float_info.max
    ):
        raise should_be(where, "a number", value)
    return value


def need_choice(value: object, choices: Collection[str], where: str) -> str:
    if not isinstance(value, str) or value not in choices:
        raise should_be(where, " or ".join(f'`"{choice}"`' for choice in choices), value)
    return value


def need_id(value: object, where: str) -> str:
    """A UUID with or without dashes, as a dashed one."""
    match = _UUID.fullmatch(value.lower()) if isinstance(value, str) else None
    if not match:
        raise should_be(where, "a valid uuid", value)
    return "-".join(part for part in match.groups() if part)


def tagged(value: Json, tags: Collection[str], where: str) -> str:
    """Which of `tags` an object holds. Its `type` key is optional, as everywhere in the API."""
    present = [key for key in value if key in tags]
    if value.get("type") in present:
        return str(value["type"])
    if len(present) != 1 or "type" in value:
        raise should_be(where, f"an object with one of {', '.join(sorted(tags))}", value)
    return present[0]
