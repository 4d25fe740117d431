"""The `users` endpoints."""

from typing import Any

from lore_notion.sandbox.api.call import Call, listing
from lore_notion.sandbox.errors import ApiError, Json, need_id
from lore_notion.sandbox.model import User
from lore_notion.sandbox.rich import user_json

_MAX_UPLOAD_BYTES = 5 * 1024 * 1024
_WHO_IS_VISIBLE = (
    "Make sure your integration has capabilities to read user information. With those "
    "capabilities, only members and guests in the integration's workspace are visible."
)


def get_me(call: Call) -> Json:
    return _described(call, call.token.user)


def get_user(call: Call) -> Json:
    user_id = need_id(call.ids[0], "path.user_id")
    if user_id != call.token.user.id:
        _refuse_personal(call)
    if user_id not in call.space.users:
        raise call.not_found("user", user_id, _WHO_IS_VISIBLE)
    return _described(call, call.space.users[user_id])


def _refuse_personal(call: Call) -> None:
    if call.token.personal:
        raise ApiError(403, "Personal access tokens cannot list or retrieve other users.")


def list_users(call: Call) -> Json:
    _refuse_personal(call)
    shown, cursor = call.page_of(list(call.space.users.values()), lambda user: user.id)
    return listing("user", [_described(call, user) for user in shown], cursor)


def without_names(value: Any) -> Any:
    """A copy of an answer in which no person has a name, as the latest version allows."""
    if isinstance(value, list):
        return list(map(without_names, value))
    if not isinstance(value, dict):
        return value
    if value.get("object") == "user" and value.get("type") == "person":
        return value | {"name": None}
    return {key: without_names(each) for key, each in value.items()}


def _described(call: Call, user: User) -> Json:
    """A bot learns its owner and workspace only about itself."""
    if user is not call.token.user or not user.is_bot:
        return user_json(user)
    bot = {
        "owner": {"type": "workspace", "workspace": True},
        "workspace_name": call.space.name,
        "workspace_id": call.space.id,
        "workspace_limits": {"max_file_upload_size_in_bytes": _MAX_UPLOAD_BYTES},
    }
    return {**user_json(user), "bot": bot}
