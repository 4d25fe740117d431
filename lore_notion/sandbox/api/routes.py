"""Which endpoint answers a method and path."""

import re
from collections.abc import Callable
from urllib.parse import unquote

from lore_notion.sandbox.api import (
    blocks,
    comments,
    databases,
    markdown,
    pages,
    query,
    search,
    users,
    views,
)
from lore_notion.sandbox.api.call import Call
from lore_notion.sandbox.errors import ApiError, Json

Endpoint = Callable[[Call], Json]

_ROUTES: dict[str, Endpoint] = {
    "GET pages/*/markdown": markdown.get_markdown,
    "PATCH pages/*/markdown": markdown.update_markdown,
    "POST data_sources/*/query": query.query,
    "POST pages": pages.create_page,
    "GET pages/*": pages.get_page,
    "PATCH pages/*": pages.update_page,
    "POST pages/*/move": pages.move_page,
    "GET pages/*/properties/*": pages.get_property,
    "POST databases": databases.create_database,
    "GET databases/*": databases.get_database,
    "PATCH databases/*": databases.update_database,
    "POST data_sources": databases.create_source,
    "GET data_sources/*": databases.get_source,
    "PATCH data_sources/*": databases.update_source,
    "GET blocks/*": blocks.get_block,
    "PATCH blocks/*": blocks.update_block,
    "DELETE blocks/*": blocks.delete_block,
    "GET blocks/*/children": blocks.list_children,
    "PATCH blocks/*/children": blocks.append_children,
    "POST views": views.create_view,
    "GET views": views.list_views,
    "GET views/*": views.get_view,
    "PATCH views/*": views.update_view,
    "DELETE views/*": views.delete_view,
    "POST comments": comments.create_comment,
    "GET comments": comments.list_comments,
    "GET comments/*": comments.get_comment,
    "PATCH comments/*": comments.update_comment,
    "DELETE comments/*": comments.delete_comment,
    "POST search": search.search,
    "GET users": users.list_users,
    "GET users/me": users.get_me,
    "GET users/*": users.get_user,
    "GET async_tasks/*": markdown.get_task,
}
_PATTERNS = [(re.compile(route.replace("*", "([^/]+)")), run) for route, run in _ROUTES.items()]


def route(method: str, path: str) -> tuple[Endpoint, tuple[str, ...]]:
    for pattern, endpoint in _PATTERNS:
        if match := pattern.fullmatch(f"{method} {path}"):
            return endpoint, tuple(map(unquote, match.groups()))
    raise ApiError(400, "Invalid request URL.", code="invalid_request_url")


def is_query(path: str) -> bool:
    return path.endswith("/query")


def is_write(method: str, path: str) -> bool:
    return method != "GET" and path != "search" and not is_query(path)
