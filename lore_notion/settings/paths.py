"""Where local state and the user-level settings are kept."""

from collections.abc import Mapping
from pathlib import Path

from lore_notion.client.home import state_home
from lore_notion.settings.variables import path_variable

_APP = "lore-notion"


def vault_folder(key: str, env: Mapping[str, str]) -> Path:
    """The folder of one vault's cache and logs. It is not created."""
    return Path(state_home(env)) / key


def linked_vault_folder(own: Path, page_id: str) -> Path:
    """The mirror of an upstream vault or a promotion target."""
    return own / "neighbours" / page_id.replace("-", "")


def user_settings_file(env: Mapping[str, str]) -> Path:
    if home := path_variable(env, "LORE_HOME"):
        return home / "config.yaml"
    if config := path_variable(env, "XDG_CONFIG_HOME"):
        return config / _APP / "config.yaml"
    import platformdirs

    return platformdirs.user_config_path(_APP, appauthor=False) / "config.yaml"
