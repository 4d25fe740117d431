"""What the environment contributes: the API address, who is calling, and switches."""

import ipaddress
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field, ValidationError

from lore_notion.model.errors import SettingsError
from lore_notion.settings.files import Layer
from lore_notion.settings.schema import Daemon
from lore_notion.settings.section import Section
from lore_notion.settings.variables import variable

DEFAULT_BASE_URL = "https://api.notion.com"

_ON = ("1", "true", "yes", "on")
_OFF = ("0", "false", "no", "off")
# LORE_DISABLE_<name>=1 turns these features off.
_DISABLES = {
    "LEARNING_EXTRACTION": ("learningExtraction",),
    "AUTOSAVE_LEARNING_DEDUP": ("autosaveLearningDedup",),
    "NEAR_DUPLICATE_PROBE": ("nearDuplicateProbe", "autosaveLearningDedup"),
    "AUTO_MENTIONS": ("autoMentions",),
    "TASK_REUSE": ("taskReuse",),
    "TASK_CROSSREF": ("taskCrossref",),
}


class Environment(Section):
    """Settings that no file can give."""

    base_url: str = Field(default=DEFAULT_BASE_URL, description="The API root, without /v1.")
    offline: bool = Field(default=False, description="Use no network at all.")
    embeddings: bool = Field(default=True, description="A search model may be used.")
    user_name: str | None = Field(default=None, description="The person at work.")
    agent_name: str | None = Field(default=None, description="The assistant at work.")
    role: str | None = Field(default=None, description="The key of the role scope.")
    domain: str | None = Field(default=None, description="The key of the domain scope.")
    repo: str | None = Field(default=None, description="The key of the repo scope.")
    session_id: str | None = Field(default=None, description="The key of the session scope.")
    run_id: str | None = Field(default=None, description="The key of the run scope.")
    environment: str | None = Field(default=None, description="The key of the environment scope.")
    workspace_id: str | None = Field(default=None, description="Picks among ntn's tokens.")
    debug: bool = Field(default=False, description="Explain more on stderr.")


def environment_layer(env: Mapping[str, str]) -> Layer:
    warnings: list[str] = []
    values = Environment(
        base_url=_base_url(env, warnings),
        offline=_switch(env, "LORE_OFFLINE", default=False),
        embeddings=_switch(env, "LORE_EMBEDDINGS", default=True),
        user_name=variable(env, "LORE_USER_NAME"),
        agent_name=variable(env, "LORE_AGENT_NAME") or _detected_agent(env),
        role=variable(env, "LORE_ROLE"),
        domain=variable(env, "LORE_DOMAIN"),
        repo=variable(env, "LORE_REPO"),
        session_id=variable(env, "LORE_SESSION_ID"),
        run_id=variable(env, "LORE_RUN_ID"),
        environment=variable(env, "LORE_ENVIRONMENT"),
        workspace_id=variable(env, "NOTION_WORKSPACE_ID"),
        debug=_word(env, "LORE_DEBUG") in _ON,
    )
    auth = {"workspaceId": values.workspace_id} if values.workspace_id else {}
    sections = {"auth": auth, "features": _features(env), "hooks": _hooks(env), "llm": _llm(env)}
    return Layer({"env": values, "daemon": _daemon(env), **sections}, warnings)


def _daemon(env: Mapping[str, str]) -> dict[str, Any]:
    names = {"host": "LORE_DAEMON_HOST", "port": "LORE_DAEMON_PORT", "logFormat": "LORE_LOG_FORMAT"}
    given = {key: value for key, name in names.items() if (value := variable(env, name))}
    try:
        Daemon.model_validate(given)
    except ValidationError as error:
        wrong = names[str(error.errors()[0]["loc"][0])]
        raise SettingsError(
            f"{wrong} is not valid.", hint="A port is 0 to 65535, and a log format text or json."
        ) from None
    return given


def _llm(env: Mapping[str, str]) -> dict[str, Any]:
    """A program or an endpoint named here takes the place of either in the user's file."""
    given = {key: variable(env, f"LORE_LLM_{key.upper()}") for key in ("command", "url", "model")}
    chosen: dict[str, Any] = {key: value for key, value in given.items() if value}
    if chosen.keys() & {"command", "url"}:
        return dict.fromkeys(("command", "url", "args")) | chosen
    return chosen


def _features(env: Mapping[str, str]) -> dict[str, bool]:
    features = {
        key: False
        for name, keys in _DISABLES.items()
        if variable(env, f"LORE_DISABLE_{name}") == "1"
        for key in keys
    }
    if variable(env, "LORE_FORCE_SEMANTIC_SEARCH") == "1":
        features["forceSemanticSearch"] = True
    return features


def _hooks(env: Mapping[str, str]) -> dict[str, Any]:
    hooks: dict[str, Any] = {
        key: False
        for name, key in (("LORE_AUTOSAVE", "autoSave"), ("LORE_AUTO_DIGEST", "autoDigest"))
        if _word(env, name) in _OFF
    }
    if variable(env, "LORE_DISABLE_LEARNING_EXTRACTION") == "1":
        hooks["learningExtraction"] = False
    if command := variable(env, "LORE_BACKGROUND_COMMAND"):
        hooks["backgroundAgent"] = {"command": command}
    return hooks


def _word(env: Mapping[str, str], name: str) -> str:
    return (variable(env, name) or "").lower()


def _switch(env: Mapping[str, str], name: str, *, default: bool) -> bool:
    word = _word(env, name)
    if word and word not in _ON + _OFF:
        # Guessing could use the network against the person's wish.
        raise SettingsError(f"{name} is neither on nor off.", hint="Set it to 1, 0, on or off.")
    return word in _ON if word else default


def _detected_agent(env: Mapping[str, str]) -> str | None:
    claude = env.get("CLAUDECODE") == "1" or any(name.startswith("CLAUDE_CODE_") for name in env)
    return "Claude Code" if claude else None


def _base_url(env: Mapping[str, str], warnings: list[str]) -> str:
    for name in ("LORE_NOTION_BASE_URL", "NOTION_BASE_URL", "NOTION_API_BASE_URL"):
        if value := variable(env, name):
            return _api_root(name, value, warnings)
    if _word(env, "NOTION_ENV") not in ("", "prod"):
        raise SettingsError(
            "NOTION_ENV names an environment other than prod, which Lore has no address for.",
            hint="Unset it, or set LORE_NOTION_BASE_URL to that environment's API root.",
        )
    return DEFAULT_BASE_URL


def _api_root(name: str, value: str, warnings: list[str]) -> str:
    """One spelling per address, since stored tokens are filed under it."""
    # The value is not echoed: an address can carry a password.
    refusal = SettingsError(
        f"{name} is not a plain http or https address.",
        hint=f"Set it to an API root such as {DEFAULT_BASE_URL}, or unset it.",
    )
    try:
        url = urlsplit(value)
        host, port = url.hostname, url.port
    except ValueError:
        raise refusal from None
    if url.scheme not in ("http", "https") or not host or any(c in value for c in "@?# "):
        raise refusal
    if url.scheme == "http" and not _is_loopback(host):
        warnings.append(f"{name} is plain http, so the token goes to {host} unencrypted.")
    address = f"[{host}]" if ":" in host else host
    if port not in (None, 443 if url.scheme == "https" else 80):
        address += f":{port}"
    return f"{url.scheme}://{address}{url.path.rstrip('/').removesuffix('/v1')}"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
