"""Reads one environment variable, as shells and assistants' host files leave it."""

from collections.abc import Mapping
from pathlib import Path


def variable(env: Mapping[str, str], name: str) -> str | None:
    """The trimmed value, or None if it is unset or blank."""
    value = env.get(name, "").strip()
    # A host file forwards `"NAME": "${NAME}"`, and some hosts pass that on when NAME is unset.
    return None if value in ("", f"${{{name}}}", f"${{env:{name}}}") else value


def path_variable(env: Mapping[str, str], name: str) -> Path | None:
    """The value as an absolute path. `~` is expanded, since no shell may have done it."""
    value = variable(env, name)
    if value is None:
        return None
    path = Path(value)
    if path.parts[:1] == ("~",):
        path = home_folder(env).joinpath(*path.parts[1:])
    return path.absolute()


def home_folder(env: Mapping[str, str]) -> Path:
    home = variable(env, "HOME") or variable(env, "USERPROFILE")
    return Path(home) if home else Path.home()
