"""Where a profile is installed from, and whether the settings permit that without asking."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from lore_notion.model.errors import InvalidInput
from lore_notion.model.secrets import credentials_in
from lore_notion.model.text import one_line
from lore_notion.settings.schema import InstallSource

PROTOCOLS = ("https", "ssh", "file", "http", "git")

_LOOKS_REMOTE = re.compile(r"[^/]*(://|::|@[^/]*:)")
# Neither a user nor a host may start with a dash, which ssh would take for an option.
_USER, _HOST = r"\w[\w.+~%-]*@", r"(\w[\w.-]*|\[[0-9a-fA-F:]+\])"
_URL = re.compile(
    rf"(https?|ssh|git)://({_USER})?{_HOST}(:\d+)?/\S+|{_USER}{_HOST}:[\w/~]\S*|file:///.+"
)


@dataclass(frozen=True, slots=True)
class GitSource:
    url: str
    commit: str

    def __str__(self) -> str:
        return f"{self.url}#{self.commit}"


Source = Path | GitSource


def parse_source(typed: str) -> Source:
    if not (text := typed.strip()):
        raise InvalidInput("The source is blank.", hint="Give a path, or GIT-URL#COMMIT.")
    if not _LOOKS_REMOTE.match(text):
        if not Path(text).exists():
            raise InvalidInput(
                f'There is no file or folder "{one_line(text, 200)}".',
                hint="Give a profile's path, or a git URL such as https://host/team/repo#COMMIT.",
            )
        return Path(text).resolve()
    url, _, commit = text.partition("#")
    if re.match(r"\w+://[^/@]*:[^/]*@", url) or credentials_in(url):
        raise InvalidInput(
            "The URL holds a password or a token, and would be shown and shared.",
            hint="Leave it out, and let git's credential helper or an SSH key sign you in.",
        )
    if not (url.isprintable() and _URL.fullmatch(url)):
        raise InvalidInput(
            f'"{one_line(url, 200)}" is not a git URL that Lore fetches from.',
            hint="Write it like https://host/team/repo, git@host:team/repo or file:///path.",
        )
    if not re.fullmatch(r"[0-9a-fA-F]{40}", commit):
        raise InvalidInput(
            "A git URL must end with # and a full commit hash of 40 hex digits.",
            hint="A branch or a tag can move. `git ls-remote URL` shows the commit of each.",
        )
    return GitSource(url, commit.lower())


def listed_digests(source: Source, allowed: Collection[InstallSource], root: Path) -> set[str]:
    """The digests that the entries for this source give. Their paths start at `root`."""

    def source_of(entry: InstallSource) -> Source:
        if entry.kind == "git":
            return GitSource(entry.url or "", (entry.commit or "").lower())
        return (root / (entry.path or "")).resolve()

    return {entry.manifest_digest.lower() for entry in allowed if source_of(entry) == source}


def entry_for(source: Source, digest: str, root: Path) -> dict[str, str]:
    """The entry of `profiles.allowedInstallSources` that permits it."""
    if isinstance(source, GitSource):
        return {"kind": "git", "url": source.url, "commit": source.commit, "manifestDigest": digest}
    path = source.relative_to(root) if source.is_relative_to(root) else source
    return {"kind": "path", "path": path.as_posix(), "manifestDigest": digest}


def entry_lines(entry: dict[str, str]) -> list[str]:
    """As YAML for .lore.yaml."""
    lines = ["profiles:", "  allowedInstallSources:"]
    for key, value in entry.items():
        is_plain = re.fullmatch(r"[\w/.][\w/.:@+-]*\w", value) and value.lower() != "null"
        text = value if is_plain else json.dumps(value, ensure_ascii=not value.isprintable())
        lines.append(f"    {'-' if key == 'kind' else ' '} {key}: {text}")
    return lines
