"""Asks GitHub whether a pull request is closed. The answer is None if GitHub cannot be asked."""

import re

from lore_notion.settings.load import Settings
from lore_notion.settings.variables import variable

_MARKER = re.compile(r"pr-closed:(\w[\w.-]*/(?!\.+#)[\w.-]+)#(\d+)", re.ASCII)
_TIMEOUT_S = 3.0


class PullRequests:
    def __init__(self, settings: Settings) -> None:
        env = settings.environ
        root = variable(env, "LORE_GITHUB_API_URL") or variable(env, "GITHUB_API_URL")
        self._root = (root or "https://api.github.com").rstrip("/")
        token = variable(env, "GITHUB_TOKEN") or variable(env, "GH_TOKEN")
        self._headers = {"Accept": "application/vnd.github+json"}
        self._headers |= {"Authorization": f"Bearer {token}"} if token else {}
        self._reachable = not settings.env.offline
        self.known: dict[str, bool | None] = {}

    def is_closed(self, marker: str) -> bool | None:
        if marker not in self.known:
            found = _MARKER.fullmatch(marker)
            self.known[marker] = (
                self._ask(found[1], found[2]) if found and self._reachable else None
            )
        return self.known[marker]

    def _ask(self, repository: str, number: str) -> bool | None:
        import httpx  # slow to import, and most scans ask nothing

        url = f"{self._root}/repos/{repository}/pulls/{number}"
        try:
            answer = httpx.get(
                url, headers=self._headers, timeout=_TIMEOUT_S, follow_redirects=True
            )
            return (
                {"closed": True, "open": False}.get(answer.json()["state"])
                if answer.is_success
                else None
            )
        except (httpx.HTTPError, httpx.InvalidURL):
            self._reachable = False  # the rest would each wait as long
            return None
        except (ValueError, KeyError, TypeError):
            return None
