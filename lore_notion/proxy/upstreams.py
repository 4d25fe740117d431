"""Where each request goes. Only the user chooses that, and never a request or a checkout."""

from collections.abc import Mapping

import httpx

from lore_notion.model.errors import SettingsError
from lore_notion.settings.load import Settings
from lore_notion.settings.variables import variable

ANTHROPIC, OPENAI = "https://api.anthropic.com", "https://api.openai.com"

_NUMBERED = b"/via/"


class Upstreams:
    def __init__(self, settings: Settings) -> None:
        chosen, env = settings.proxy, settings.environ
        self.anthropic = chosen.anthropic_url or variable(env, "ANTHROPIC_BASE_URL") or ANTHROPIC
        own = chosen.openai_url and str(_joined(_parsed(chosen.openai_url), b"/v1", b""))
        self.openai = own or variable(env, "OPENAI_BASE_URL") or f"{OPENAI}/v1"  # with its version
        self._anthropic, self._openai = _parsed(self.anthropic), _parsed(self.openai)
        self._numbered: list[httpx.URL] = []

    def path_to(self, base_url: str) -> str:
        """The path below which requests go to this further upstream."""
        self._numbered.append(_parsed(base_url))
        return f"{_NUMBERED.decode()}{len(self._numbered) - 1}"

    def url_for(self, path: bytes, query: bytes, headers: Mapping[str, str]) -> httpx.URL:
        number, slash, rest = path.removeprefix(_NUMBERED).partition(b"/")
        if path.startswith(_NUMBERED) and number.isdigit():
            return _joined(self._numbered[int(number)], slash + rest, query)
        is_openai = path.endswith((b"/responses", b"/chat/completions"))
        is_anthropic = "anthropic-version" in headers or "sk-ant-" in headers.get("x-api-key", "")
        if path.startswith(b"/v1/messages") or (is_anthropic and not is_openai):
            return _joined(self._anthropic, path, query)
        if path.startswith(b"/v1/"):
            return _joined(self._openai, path.removeprefix(b"/v1"), query)
        root = self._openai.copy_with(path=self._openai.path.rstrip("/").removesuffix("/v1"))
        return _joined(root, path, query)


def _joined(base: httpx.URL, path: bytes, query: bytes) -> httpx.URL:
    start = base.raw_path.partition(b"?")[0].rstrip(b"/")
    queries = b"&".join(filter(None, [base.query, query]))
    return base.copy_with(raw_path=((start + path) or b"/") + (b"?" + queries if queries else b""))


def _parsed(address: str) -> httpx.URL:
    try:
        url = httpx.URL(address)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise SettingsError(
            "An upstream's address does not start with http:// or https:// and a host.",
            hint="Check LORE_PROXY_ANTHROPIC_URL, LORE_PROXY_OPENAI_URL and the base URLs you set.",
        )
    return url
