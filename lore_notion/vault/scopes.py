"""Scopes say whom a row is for: a kind such as `role`, and a key such as `reviewer`.

They decide relevance, not access. The exception is `host`, whose rows never leave this machine.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from lore_notion.model.errors import InvalidInput, unknown
from lore_notion.model.fields import Field
from lore_notion.model.filter import SEEN_BY_ALL
from lore_notion.model.registry import RECORDS
from lore_notion.model.row import Row
from lore_notion.model.values import Values
from lore_notion.settings.repository import current_repository, repository_name
from lore_notion.store.pending import HOST_SCOPE

if TYPE_CHECKING:
    from lore_notion.settings.load import Settings

LAYERS = {  # Scope Kind to its name, widest first
    "global": "organisation",
    "domain": "domain",
    "role": "role",
    "repo": "repository",
    "agent": "worker",
}
SHARED = (*SEEN_BY_ALL, "domain", "role", "repo")
HIDDEN_FROM_CLASSIC = ("domain", "repo")
KINDS = (*RECORDS["memory"].fields[Field.SCOPE_KIND].options, HOST_SCOPE)
LIFETIMES = RECORDS["memory"].fields[Field.LIFETIME].options

_NAMES = {name: kind for kind, name in LAYERS.items()} | {"organization": "global", "org": "global"}
_KEY_SOURCES = {
    "domain": "LORE_DOMAIN or scopes.domain",
    "role": "LORE_ROLE or scopes.role",
    "repo": "scopes.repo, or add a git remote",
    "agent": "LORE_AGENT_NAME",
    "user": "LORE_USER_NAME",
    "session": "LORE_SESSION_ID",
    "run": "LORE_RUN_ID",
    "environment": "LORE_ENVIRONMENT",
}


@dataclass(frozen=True, slots=True)
class Scope:
    """As a caller gave it. None leaves a part as it is, and an empty text clears it."""

    kind: str | None = None
    key: str | None = None
    audience: str | None = None
    lifetime: str | None = None
    expires_at: str | None = None


def scope_kind(name: str) -> str:
    word = name.strip().lower()
    if word not in KINDS and word not in _NAMES:
        raise unknown("scope", name, [*LAYERS.values(), *KINDS])
    return _NAMES.get(word, word)


def normalised_key(kind: str, text: str) -> str:
    return repository_name(text) if kind == "repo" else text.strip()


def own_scope_keys(settings: "Settings") -> dict[str, list[str]]:
    """The caller's own key for each kind of scope, such as its role and its repository."""
    env, scopes = settings.env, settings.scopes
    named = env.repo or scopes.repo
    repo = repository_name(named) if named else current_repository(settings.cwd)
    listing = [
        name
        for name, repos in scopes.domains.items()
        if repo and _spellings(repo) & set(map(repository_name, repos))
    ]
    single = {
        "role": env.role or scopes.role,
        "repo": repo,
        "agent": env.agent_name,
        "user": env.user_name,
        "session": env.session_id,
        "run": env.run_id,
        "environment": env.environment,
    }
    domain = env.domain or scopes.domain
    found = {kind: [key] for kind, key in single.items() if key}
    return found | {"domain": [domain] if domain else listing, HOST_SCOPE: [""]}


def reader_of(settings: "Settings") -> dict[str, list[str]]:
    """The scope keys whose rows this caller sees: its own, and its domain's repositories."""
    own, scopes = own_scope_keys(settings), settings.scopes
    listed = [repository_name(r) for name in own["domain"] for r in scopes.domains.get(name, ())]
    opted_out = set(map(repository_name, scopes.exclude_repos))
    repos = [repo for repo in (*own.get("repo", ()), *listed) if not _spellings(repo) & opted_out]
    seen = own | {"repo": sorted({spelling for repo in repos for spelling in _spellings(repo)})}
    return {kind: keys for kind, keys in seen.items() if keys}


def scope_values(settings: "Settings", scope: Scope | None, row: Row | None = None) -> Values:
    """The cells to write. A scope that is given without a key takes the caller's own."""
    if scope is None:
        return {}
    held = row.local if row else {}
    given = {
        Field.AUDIENCE: scope.audience,
        Field.LIFETIME: scope.lifetime,
        Field.EXPIRES_AT: scope.expires_at,
    }
    values: Values = {name: value or None for name, value in given.items() if value is not None}
    if scope.expires_at and scope.lifetime is None:
        values[Field.LIFETIME] = "expires"
    elif (
        scope.expires_at == "" and scope.lifetime is None and held.get(Field.LIFETIME) == "expires"
    ):
        values[Field.LIFETIME] = None
    if scope.lifetime == "expires" and not (held | values).get(Field.EXPIRES_AT):
        raise InvalidInput('The lifetime "expires" needs a date.', hint="Give expiresAt too.")
    if scope.kind is None and scope.key is None:
        return values
    kind = (
        held.get(Field.SCOPE_KIND) if scope.kind is None else scope.kind and scope_kind(scope.kind)
    )
    kept = (
        held.get(Field.SCOPE_KEY)
        if kind == held.get(Field.SCOPE_KIND) and scope.key is None
        else None
    )
    key = _checked_key(settings, kind or "", scope.key or kept or "")
    return values | {Field.SCOPE_KIND: kind or None, Field.SCOPE_KEY: key or None}


def scope_label(row: Row) -> str:
    """`repository acme/billing`. Empty for a row with no scope."""
    kind = row.text(Field.SCOPE_KIND)
    return f"{LAYERS.get(kind, kind)} {row.text(Field.SCOPE_KEY)}".strip() if kind else ""


def is_host(values: Values) -> bool:
    return bool(values.get(Field.SCOPE_KIND) == HOST_SCOPE)


def _checked_key(settings: "Settings", kind: str, key: str) -> str:
    if key and kind in ("", "global", HOST_SCOPE):
        raise InvalidInput(
            f"The {LAYERS.get(kind, kind)} scope has no anchor."
            if kind
            else "An anchor needs a scope.",
            hint="Leave the key out, or choose a scope such as domain, role, repo or worker.",
        )
    if kind not in _KEY_SOURCES:
        return key
    if "," in key and kind in LAYERS:
        raise InvalidInput("A scope has exactly one anchor.", hint="Save it once for each.")
    keys = [normalised_key(kind, key)] if key.strip() else own_scope_keys(settings).get(kind, [])
    if len(keys) != 1 or not keys[0]:
        raise InvalidInput(
            f"The {LAYERS.get(kind, kind)} scope needs one anchor.",
            hint=f"Give it as the scope's key, or set {_KEY_SOURCES[kind]}.",
        )
    return keys[0]


def _spellings(repo: str) -> set[str]:
    """People also name a repository without its owner."""
    return {repo, repo.rpartition("/")[2]}
