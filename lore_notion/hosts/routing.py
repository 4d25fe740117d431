"""What each host needs in order to ask its model through the proxy, and where that model is."""

import json
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lore_notion.files.text_file import read_text_or_empty
from lore_notion.hosts import jsonc
from lore_notion.model.errors import SettingsError
from lore_notion.settings.variables import variable

KEY_HEADER = "x-lore-proxy-key"

_KEY_VARIABLE = "LORE_PROXY_KEY"
_MAX_BYTES = 5_000_000
_CHATGPT = "https://chatgpt.com/backend-api/codex"
_CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")


@dataclass(frozen=True, kw_only=True)
class Offer:
    """The running proxy. Other users can read a command line, so the key never goes in one."""

    address: str
    key: str
    path_to: Callable[[str], str]  # from an upstream's base URL
    anthropic_is_set: bool  # by Lore's own settings, which outrank a host's
    openai_is_set: bool
    env: Mapping[str, str]
    cwd: Path
    user_file: Callable[[str], Path]
    folder: Path  # a private one, which lasts as long as the proxy

    def url(self, path: str = "") -> str:
        return f"{self.address}/{self.key}{path}"


@dataclass(frozen=True, slots=True)
class Route:
    arguments: list[str] = field(default_factory=list)  # they go first
    env: dict[str, str] = field(default_factory=dict)
    warning: str = ""


Router = Callable[[Offer], Route]


def claude(offer: Offer) -> Route:
    """Its settings files outrank the environment."""
    name, own = "ANTHROPIC_BASE_URL", _read(offer.user_file("settings.json")).get("env", {})
    if any(variable({**offer.env, **own}, cloud) for cloud in _CLOUDS):
        return Route(warning="It asks its model through a cloud provider, and not through Lore.")
    files = (offer.cwd / ".claude" / file for file in ("settings.json", "settings.local.json"))
    in_project = [
        f for f in files if name in _read(f).get("env", {}) and f != offer.user_file(f.name)
    ]
    if in_project and not offer.anthropic_is_set:
        raise SettingsError(
            f"{in_project[0]} sets {name}, and a checkout may not choose where your key goes.",
            hint="If you trust it, set LORE_PROXY_ANTHROPIC_URL to that address.",
        )
    if not (in_project or own.get(name)):
        return Route()
    url = offer.url("" if offer.anthropic_is_set else offer.path_to(own[name]))
    (file := offer.folder / "claude.json").write_text(json.dumps({"env": {name: url}}), "utf-8")
    return Route(["--settings", str(file)], {name: url})


def codex(offer: Offer) -> Route:
    """Its built-in provider cannot be given a header, so one like it takes its place."""
    own = _read(offer.user_file("config.toml"))
    chosen = own.get("model_provider", "openai")
    settings: dict[str, Any] = {"supports_websockets": False}
    if chosen == "openai":
        by_login = _read(offer.user_file("auth.json")).get("tokens") and not variable(
            offer.env, "CODEX_API_KEY"
        )
        upstream = own.get("openai_base_url") or (_CHATGPT if by_login else "")
        chosen = "lore"
        settings |= {"name": "OpenAI", "wire_api": "responses", "requires_openai_auth": True}
    elif not (upstream := own.get("model_providers", {}).get(chosen, {}).get("base_url")):
        return Route(warning=f"Lore does not know the address of its provider, {chosen}.")
    path = offer.path_to(upstream) if upstream and not offer.openai_is_set else "/v1"
    settings |= {"base_url": offer.address + path, f"env_http_headers.{KEY_HEADER}": _KEY_VARIABLE}
    lines = [f"model_providers.{chosen}.{key}={json.dumps(to)}" for key, to in settings.items()]
    lines.append(f"model_provider={json.dumps(chosen)}")
    return Route([word for line in lines for word in ("-c", line)], {_KEY_VARIABLE: offer.key})


def opencode(offer: Offer) -> Route:
    name = "OPENCODE_CONFIG_CONTENT"
    given = jsonc.loads(variable(offer.env, name) or "{}")
    files = (_read(offer.user_file(f"opencode.{ending}")) for ending in ("json", "jsonc"))
    own = {
        provider: about.get("options", {}).get("baseURL")
        for settings in (*files, given)
        for provider, about in settings.get("provider", {}).items()
    }
    providers = given.setdefault("provider", {})
    for provider, url in _urls(offer, own, anthropic_path="/v1").items():
        providers.setdefault(provider, {}).setdefault("options", {})["baseURL"] = url
    return Route(env={name: json.dumps(given)})


def pi(offer: Offer) -> Route:
    providers = _read(offer.user_file("models.json")).get("providers", {})
    own = {provider: about.get("baseUrl") for provider, about in providers.items()}
    urls = json.dumps([*_urls(offer, own, anthropic_path="").items()])
    code = f"for (const [name, baseUrl] of {urls}) pi.registerProvider(name, {{ baseUrl }});"
    (file := offer.folder / "lore-proxy.js").write_text(
        f"export default (pi) => {{ {code} }};", "utf-8"
    )
    return Route(["--extension", str(file)])


def _urls(offer: Offer, own: Mapping[str, str | None], anthropic_path: str) -> dict[str, str]:
    """By provider. One whose address is made from a variable is left as it is."""
    urls = {"anthropic": offer.url(anthropic_path), "openai": offer.url("/v1")}
    is_set = {"anthropic": offer.anthropic_is_set, "openai": offer.openai_is_set}
    for provider, url in own.items():
        if url and not is_set.get(provider):
            urls.pop(provider, None)
            is_plain = url.startswith("http") and not set(url) & set("{$")
            urls |= {provider: offer.url(offer.path_to(url))} if is_plain else {}
    return urls


def _read(path: Path) -> dict[str, Any]:
    text = read_text_or_empty(path, _MAX_BYTES)
    try:
        return dict(
            tomllib.loads(text) if path.suffix == ".toml" else jsonc.loads(text.strip() or "{}")
        )
    except (ValueError, TypeError) as error:
        raise SettingsError(f"{path} cannot be read ({error}).", hint="Correct it.") from None
