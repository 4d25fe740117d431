"""The two settings files as sources. Each is validated alone, so an error names file and line."""

from abc import abstractmethod
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, InitSettingsSource

from lore_notion.model.errors import SettingsError
from lore_notion.model.ids import as_id, looks_like_token
from lore_notion.model.text import one_line
from lore_notion.settings.discovery import CONFIG_NAME
from lore_notion.settings.document import dotted, parse, read_source
from lore_notion.settings.keys import keep_known, known_keys
from lore_notion.settings.schema import SettingsFile

# By the start of pydantic's error type.
_EXPECTED = {
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number, such as 2 or 0.5",
    "finite": "a number, such as 2 or 0.5",
    "string_too_short": "some text",
    "string": "text (in quotes, if it has brackets or a colon)",
    "tuple": "a list, each entry on its own line after a dash",
    "dict": "a section of indented `key: value` lines",
    "model": "a section of indented `key: value` lines",
    "literal": "{expected}",
    "greater_than_equal": "{ge:g} or more",
    "greater_than": "a number above {gt:g}",
    "less_than_equal": "{le:g} or less",
    "value_error": "{error}",
}
# What a project's file may not set, and what a cloned repository could otherwise do.
_USER_LEVEL_ONLY = {
    ("hooks", "backgroundAgent"): "choose a program to run",
    ("llm",): "choose a program to run or where your vault's text goes",
    ("proxy", "anthropicUrl"): "choose where your model's key and your sessions go",
    ("proxy", "openaiUrl"): "choose where your model's key and your sessions go",
    ("sweeps", "notifyUrl"): "choose where your vault's titles go",
    ("daemon", "host"): "open the daemon to the network",
    ("daemon", "allowedHosts"): "open the daemon to the network",
}


class FileSource(InitSettingsSource):
    """A YAML file. The stock YAML source keeps no line numbers, and reads some ids as numbers."""

    def __init__(self, settings_cls: type[BaseSettings], path: Path) -> None:
        self._document = document = parse(read_source(path), path)
        auth = document.data.get("auth")
        if isinstance(auth, dict) and auth.get("token") is not None:
            raise SettingsError(
                f"{document.place(('auth', 'token'))}: auth.token is not allowed, "
                "because settings files get shared.",
                hint="Remove it, then run `lore auth login` or set NOTION_API_TOKEN.",
            )
        self._values, self.warnings = keep_known(document)
        self._drop_ignored_keys()
        try:
            SettingsFile.model_validate(self._values)
        except ValidationError as error:
            raise self._explain(error.errors()[0]) from None
        super().__init__(settings_cls, self._values)

    @abstractmethod
    def _drop_ignored_keys(self) -> None: ...

    def _ignore(self, key: tuple[str, ...], why: str) -> None:
        section = self._values.get(key[0]) if len(key) > 1 else self._values
        if isinstance(section, dict) and section.pop(key[-1], None):
            self.warnings.append(f"{self._document.place(key)}: {dotted(key)} is ignored {why}")

    def _typo_hint(self, key: str) -> str | None:
        """Points to the line where `key` seems to be misspelt, if there is one."""
        prefix = f"{self._document.path}, "
        hints = (f"On {w.removeprefix(prefix)}" for w in self.warnings if f"mean {key}" in w)
        return next(hints, None)

    def _explain(self, error: ErrorDetails) -> SettingsError:
        key, kind = dotted(error["loc"]), error["type"]
        subject = f"{self._document.place(error['loc'])}: {key}"
        if kind == "missing":
            return SettingsError(f"{subject} is missing.", hint=self._typo_hint(key) or "Add it.")
        template = next((t for start, t in _EXPECTED.items() if kind.startswith(start)), None)
        expected = template.format(**error.get("ctx", {})) if template else "a valid value"
        inner = next((known for known in known_keys() if known.startswith(f"{key}.")), None)
        if inner and "*" not in inner:
            expected += f", such as `{inner.rpartition('.')[2]}:`"
        return SettingsError(
            f"{subject} cannot be {_describe(error['input'], key)}.", hint=f"Set it to {expected}."
        )


class UserFileSource(FileSource):
    def _drop_ignored_keys(self) -> None:
        self._ignore(("vault",), f"in the user-level file. Move it to the project's {CONFIG_NAME}.")


class ProjectFileSource(FileSource):
    def __init__(self, settings_cls: type[BaseSettings], path: Path, user_file: Path) -> None:
        self._user_file = user_file
        self._has_placeholder = False
        super().__init__(settings_cls, path)

    def require_vault(self) -> None:
        if not self._values.get("vault", {}).keys() & {"pageId", "localId"}:
            raise SettingsError(
                f"{self._document.place(('vault', 'pageId'))}: vault.pageId is "
                f"{'still a placeholder' if self._has_placeholder else 'missing'}.",
                hint=self._typo_hint("vault")
                or "Set it to the link of the vault's Notion page, or run `lore init`.",
            )

    def _drop_ignored_keys(self) -> None:
        vault = self._values.get("vault")
        if isinstance(vault, dict) and _is_placeholder(vault.get("pageId")):
            self._has_placeholder = True
            del vault["pageId"]
        for key, risk in _USER_LEVEL_ONLY.items():
            self._ignore(
                key, f"here, so that a repository cannot {risk}. Move it to {self._user_file}."
            )


def _is_placeholder(value: object) -> bool:
    return isinstance(value, str) and value.strip()[:1] in ("", "<") and not as_id(value)


def _describe(value: object, key: str) -> str:
    if isinstance(value, dict):
        return "this section"
    if isinstance(value, list):
        return "a list"
    if value in (None, ""):
        return "empty"
    if key == "auth" or looks_like_token(str(value)):
        return "what looks like a token"
    return f'"{one_line(str(value), 60)}"'
