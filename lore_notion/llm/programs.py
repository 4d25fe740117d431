"""The arguments with which an assistant's program is only a model: the user's, with no tools."""

import json
import subprocess
import tomllib
from collections.abc import Mapping
from pathlib import Path

from lore_notion.model.errors import SettingsError
from lore_notion.settings.variables import home_folder, path_variable

_CLAUDE = ("-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence")
_CODEX = ("exec", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only")
_CODEX_FEATURES = (
    *("shell_tool", "unified_exec", "view_image", "multi_agent", "goals", "apps", "plugins"),
    *("hooks", "image_generation", "browser_use", "computer_use", "sleep_tool", "tool_suggest"),
    "memories",
)
_CODEX_SETTINGS = (
    *(f"features.{name}=false" for name in _CODEX_FEATURES),
    *(f"tools.{name}.enabled=false" for name in ("experimental_request_user_input", "update_plan")),
    "skills.include_instructions=false",
    'web_search="disabled"',
    "notify=[]",
    "project_doc_max_bytes=0",
)
_NO_MODEL_TOOLS: dict[str, object] = {
    **dict.fromkeys(("tool_mode", "apply_patch_tool_type", "multi_agent_version")),
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}
_LIST_TIMEOUT_S = 30.0


def without_tools(program: Path, env: Mapping[str, str], folder: Path) -> list[str]:
    """`folder` is an empty one, in which it will run."""
    if program.stem != "codex":
        return [*_CLAUDE] if program.stem == "claude" else []
    servers = (f"mcp_servers.{name}.enabled=false" for name in _servers(env))
    settings = [*_CODEX_SETTINGS, *servers, *_catalog(program, env, folder)]
    return [*_CODEX, *(word for setting in settings for word in ("-c", setting)), "-"]


def _catalog(program: Path, env: Mapping[str, str], folder: Path) -> list[str]:
    """Codex's list of models gives each some tools that no setting removes, so it gets a copy."""
    listed = subprocess.run(
        [program, "debug", "models"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        cwd=folder,
        env=env,
        timeout=_LIST_TIMEOUT_S,
    )
    try:
        models = [model | _NO_MODEL_TOOLS for model in json.loads(listed.stdout)["models"]]
    except (ValueError, LookupError, TypeError):
        return []  # an older Codex
    (path := folder / "models.json").write_text(json.dumps({"models": models}), encoding="utf-8")
    return [f"model_catalog_json={json.dumps(str(path), ensure_ascii=False)}"]


def _servers(env: Mapping[str, str]) -> list[str]:
    """Codex can leave out the user's servers only by name, or together with their provider."""
    path = (path_variable(env, "CODEX_HOME") or home_folder(env) / ".codex") / "config.toml"
    try:
        return [*tomllib.loads(path.read_text(encoding="utf-8-sig")).get("mcp_servers", ())]
    except FileNotFoundError:
        return []
    except ValueError as error:
        raise SettingsError(f"{path} is not valid TOML: {error}.", hint="Correct it.") from None
