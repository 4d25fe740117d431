"""The environment as a source of settings: which variable sets which key."""

import ipaddress
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field
from pydantic_settings import BaseSettings, EnvSettingsSource

from lore_notion.model.errors import SettingsError
from lore_notion.settings.section import Section
from lore_notion.settings.variables import variable

DEFAULT_BASE_URL = "https://api.notion.com"

# Each of these settings takes its variable's value.
_VARIABLES = {
    "env.offline": "LORE_OFFLINE",
    "env.embeddings": "LORE_EMBEDDINGS",
    "env.userName": "LORE_USER_NAME",
    "env.agentName": "LORE_AGENT_NAME",
    "env.role": "LORE_ROLE",
    "env.domain": "LORE_DOMAIN",
    "env.repo": "LORE_REPO",
    "env.sessionId": "LORE_SESSION_ID",
    "env.runId": "LORE_RUN_ID",
    "env.environment": "LORE_ENVIRONMENT",
    "env.workspaceId": "NOTION_WORKSPACE_ID",
    "auth.workspaceId": "NOTION_WORKSPACE_ID",
    "daemon.host": "LORE_DAEMON_HOST",
    "daemon.port": "LORE_DAEMON_PORT",
    "daemon.logFormat": "LORE_LOG_FORMAT",
    "hooks.backgroundAgent.command": "LORE_BACKGROUND_COMMAND",
    "llm.command": "LORE_LLM_COMMAND",
    "llm.url": "LORE_LLM_URL",
    "llm.model": "LORE_LLM_MODEL",
    "proxy.anthropicUrl": "LORE_PROXY_ANTHROPIC_URL",
    "proxy.openaiUrl": "LORE_PROXY_OPENAI_URL",
    "sweeps.notifyUrl": "LORE_NOTIFY_URL",
    "sweeps.runner": "LORE_SWEEPS_RUNNER",
}
_ON = ("1", "true", "yes", "on")
_OFF = ("0", "false", "no", "off")
# A variable, the values that it responds to, and the setting that it then turns on or off.
# Any other value is ignored, as it is by classic Lore.
_SWITCHES = (
    ("LORE_DEBUG", _ON, "env.debug", "on"),
    ("LORE_AUTOSAVE", _OFF, "hooks.autoSave", "off"),
    ("LORE_AUTO_DIGEST", _OFF, "hooks.autoDigest", "off"),
    ("LORE_FORCE_SEMANTIC_SEARCH", ("1",), "features.forceSemanticSearch", "on"),
    ("LORE_DISABLE_LEARNING_EXTRACTION", ("1",), "hooks.learningExtraction", "off"),
    ("LORE_DISABLE_LEARNING_EXTRACTION", ("1",), "features.learningExtraction", "off"),
    ("LORE_DISABLE_AUTOSAVE_LEARNING_DEDUP", ("1",), "features.autosaveLearningDedup", "off"),
    ("LORE_DISABLE_NEAR_DUPLICATE_PROBE", ("1",), "features.autosaveLearningDedup", "off"),
    ("LORE_DISABLE_NEAR_DUPLICATE_PROBE", ("1",), "features.nearDuplicateProbe", "off"),
    ("LORE_DISABLE_AUTO_MENTIONS", ("1",), "features.autoMentions", "off"),
    ("LORE_DISABLE_TASK_REUSE", ("1",), "features.taskReuse", "off"),
    ("LORE_DISABLE_TASK_CROSSREF", ("1",), "features.taskCrossref", "off"),
)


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


class EnvironmentSource(EnvSettingsSource):
    """Reads the given variables, since the daemon also loads settings for its callers."""

    def __init__(self, settings_cls: type[BaseSettings], env: Mapping[str, str]) -> None:
        self._env = env
        self.warnings: list[str] = []
        super().__init__(settings_cls, case_sensitive=True, env_nested_delimiter=".")

    def _load_env_vars(self) -> dict[str, str]:
        """Only Lore's own variables, so that PROFILE or ENV never becomes a setting."""
        env = self._env
        values = {"env.baseUrl": _base_url(env, self.warnings)}
        if env.get("CLAUDECODE") == "1" or any(name.startswith("CLAUDE_CODE_") for name in env):
            values["env.agentName"] = "Claude Code"
        values |= {key: value for key, name in _VARIABLES.items() if (value := variable(env, name))}
        values |= {key: to for name, words, key, to in _SWITCHES if _word(env, name) in words}
        return values

    def __call__(self) -> dict[str, Any]:
        values = super().__call__()
        if values.get("llm", {}).keys() & {"command", "url"}:
            # A program or an endpoint named here replaces whichever the user's file names.
            values["llm"] = dict.fromkeys(("command", "url", "args")) | values["llm"]
        return values


def invalid_variable(key: str) -> SettingsError | None:
    """The error for a setting whose variable has a bad value. None if no variable sets it."""
    if key not in _VARIABLES:
        return None
    name = _VARIABLES[key]
    if key in ("env.offline", "env.embeddings", "sweeps.runner"):
        return SettingsError(f"{name} is neither on nor off.", hint="Set it to 1, 0, on or off.")
    hint = "Correct it, or unset it."
    if key.startswith("daemon."):
        hint = "A port is 0 to 65535, and a log format text or json."
    return SettingsError(f"{name} is not valid.", hint=hint)


def _word(env: Mapping[str, str], name: str) -> str:
    return (variable(env, name) or "").lower()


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
