"""Loads `Settings` from the environment, `.lore.yaml` and the user-level file, in that order."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field, PrivateAttr, ValidationError, model_validator
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from lore_notion.model.errors import SettingsError
from lore_notion.settings import paths
from lore_notion.settings.discovery import CONFIG_NAME, find_config
from lore_notion.settings.document import dotted
from lore_notion.settings.environment import Environment, EnvironmentSource, invalid_variable
from lore_notion.settings.files import ProjectFileSource, UserFileSource
from lore_notion.settings.schema import SettingsFile
from lore_notion.settings.variables import path_variable


class Settings(SettingsFile, BaseSettings):
    """Everything that configures one run. Build it with `load_settings`."""

    model_config = SettingsConfigDict(extra="forbid")

    env: Environment = Field(default_factory=Environment)
    cwd: Path
    config_file: Path | None = None
    config_root: Path | None = None
    warnings: tuple[str, ...] = ()
    folder: Path | None = None  # for another vault's mirror, which is kept inside this one's
    # Private, so that no repr, dump or iteration shows the token in it.
    _environ: Mapping[str, str] = PrivateAttr(default_factory=dict)

    @property
    def environ(self) -> Mapping[str, str]:
        return self._environ

    @property
    def vault_folder(self) -> Path:
        """The vault's local state, shared by every checkout that names the vault."""
        if self.folder:
            return self.folder
        if self.vault.page_id:
            return paths.vault_folder(self.vault.page_id.replace("-", ""), self.environ)
        if self.vault.local_id:
            return paths.vault_folder(f"local-{self.vault.local_id}", self.environ)
        raise _no_vault(self.cwd)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """Of the sources that have a key, the first one decides it."""
        given = dict(init_settings())
        env, needs_vault = given.pop("variables"), given.pop("needs_vault")
        user_file = paths.user_settings_file(env)
        user = project = None
        if user_file.exists():
            user = UserFileSource(settings_cls, user_file)
        if given["configFile"]:
            project = ProjectFileSource(settings_cls, given["configFile"], user_file)
            if needs_vault:
                project.require_vault()
        environment = EnvironmentSource(settings_cls, env)
        sources = [source for source in (environment, project, user) if source]
        given["warnings"] = [text for source in reversed(sources) for text in source.warnings]
        return InitSettingsSource(settings_cls, given), *sources

    @model_validator(mode="before")
    @classmethod
    def _capture_mode_follows_profile(cls, values: dict[str, Any]) -> dict[str, Any]:
        hooks = values.get("hooks", {})
        if str(values.get("profile")).startswith("conversational@") and isinstance(hooks, dict):
            return values | {"hooks": {"memoryCaptureMode": "conversational"} | hooks}
        return values


def load_settings(
    cwd: Path | None = None, env: Mapping[str, str] | None = None, *, required: bool = True
) -> Settings:
    """The settings in force in `cwd`. Unless a vault is `required`, there may be none."""
    env = os.environ if env is None else env
    cwd = (cwd or Path.cwd()).resolve()
    try:
        config_file = find_config(cwd, env)
    except SettingsError:
        if required:
            raise
        config_file = None  # `lore init` is about to create it in LORE_CONFIG_ROOT
    if required and config_file is None:
        raise _no_vault(cwd)

    root = config_file.parent if config_file else path_variable(env, "LORE_CONFIG_ROOT")
    given: dict[str, Any] = {"cwd": cwd, "configFile": config_file, "configRoot": root}
    given |= {"variables": env, "needs_vault": required}  # these two are for the sources
    try:
        settings = Settings(**given)
    except ValidationError as error:
        # Each file is valid alone, so a variable is wrong or the two files do not fit together.
        first = error.errors()[0]
        key = dotted(first["loc"])
        raise invalid_variable(key) or SettingsError(
            f"{config_file} and {paths.user_settings_file(env)} disagree about {key}.",
            hint=f"{first['msg'].removeprefix('Value error, ')}.",
        ) from None
    settings._environ = env
    return settings


def _no_vault(cwd: Path) -> SettingsError:
    return SettingsError(
        f"No {CONFIG_NAME} names a vault in {cwd} or any folder above it.",
        hint="Run `lore init <page link>` in your project's folder.",
    )
