"""Where local state lives, and how it is written so that only its owner can read it."""

import os
from collections.abc import Mapping
from pathlib import Path

from lore_notion.client.home import state_home
from lore_notion.settings.variables import path_variable

_APP = "lore-notion"


def vault_folder(key: str, env: Mapping[str, str]) -> Path:
    """The folder of one vault's cache and logs. It is not created."""
    return Path(state_home(env)) / key


def neighbour_folder(own: Path, page_id: str) -> Path:
    """The mirror of an upstream vault or a promotion target."""
    return own / "neighbours" / page_id.replace("-", "")


def user_settings_file(env: Mapping[str, str]) -> Path:
    if home := path_variable(env, "LORE_HOME"):
        return home / "config.yaml"
    if config := path_variable(env, "XDG_CONFIG_HOME"):
        return config / _APP / "config.yaml"
    import platformdirs

    return platformdirs.user_config_path(_APP, appauthor=False) / "config.yaml"


def private_folder(path: Path) -> Path:
    """Creates `path` and its missing parents for the owner alone. Existing ones are left be."""
    for folder in reversed((path, *path.parents)):
        if not folder.is_dir():
            folder.mkdir(mode=0o700, exist_ok=True)
    return path


def write_private(path: Path, text: str) -> None:
    """Replaces `path` in one step, with a file that others could at no moment read."""
    private_folder(path.parent)
    replace_file(path, text.encode(), mode=0o600)


def replace_file(path: Path, data: bytes, *, mode: int) -> None:
    """A reader, or a crash, sees the old content or the new. The umask narrows `mode`."""
    draft = path.with_name(f"{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
