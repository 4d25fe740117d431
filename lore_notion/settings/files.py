"""Turns one settings file into a checked layer, or into one line that says what to fix."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from lore_notion.model.errors import SettingsError
from lore_notion.model.ids import as_id, looks_like_token
from lore_notion.model.text import one_line
from lore_notion.settings.document import Document, dotted, parse, read_source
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


@dataclass(frozen=True, slots=True)
class Layer:
    """Valid settings from one source, under their YAML keys."""

    values: dict[str, Any]
    warnings: list[str]


def user_layer(path: Path, config_name: str) -> Layer:
    document, layer = _read(path)
    if layer.values.pop("vault", None):
        layer.warnings.append(
            f"{document.place(('vault',))}: vault is ignored in the user-level file. "
            f"Move it to the project's {config_name}."
        )
    return _checked(document, layer)


def project_layer(path: Path, user_file: Path, *, needs_vault: bool) -> Layer:
    document, layer = _read(path)
    vault = layer.values.get("vault", {})
    placeholder = isinstance(vault, dict) and _is_placeholder(vault.get("pageId"))
    if placeholder:
        del vault["pageId"]
    hooks = layer.values.get("hooks")
    if isinstance(hooks, dict) and hooks.pop("backgroundAgent", None):
        layer.warnings.append(
            f"{document.place(('hooks', 'backgroundAgent'))}: hooks.backgroundAgent is ignored "
            f"here, so that a repository cannot choose a program to run. Move it to {user_file}."
        )
    if layer.values.pop("llm", None):
        layer.warnings.append(
            f"{document.place(('llm',))}: llm is ignored here, so that a repository cannot choose "
            f"a program to run or where your vault's text goes. Move it to {user_file}."
        )
    daemon = layer.values.get("daemon")
    for key in ("host", "allowedHosts") if isinstance(daemon, dict) else ():
        if layer.values["daemon"].pop(key, None):
            layer.warnings.append(
                f"{document.place(('daemon', key))}: daemon.{key} is ignored here, so that a "
                f"repository cannot open the daemon to the network. Move it to {user_file}."
            )
    _checked(document, layer)
    if needs_vault and not vault.keys() & {"pageId", "localId"}:
        slips = [w.removeprefix(f"{path}, ") for w in layer.warnings if "mean vault" in w]
        raise SettingsError(
            f"{document.place(('vault', 'pageId'))}: vault.pageId is "
            f"{'still a placeholder' if placeholder else 'missing'}.",
            hint=f"On {slips[0]}"
            if slips
            else "Set it to the link of the vault's Notion page, or run `lore init`.",
        )
    return layer


def _read(path: Path) -> tuple[Document, Layer]:
    document = parse(read_source(path), path)
    auth = document.data.get("auth")
    if isinstance(auth, dict) and auth.get("token") is not None:
        raise SettingsError(
            f"{document.place(('auth', 'token'))}: auth.token is not allowed, "
            "because settings files get shared.",
            hint="Remove it, then run `lore auth login` or set NOTION_API_TOKEN.",
        )
    return document, Layer(*keep_known(document))


def _is_placeholder(value: object) -> bool:
    return isinstance(value, str) and value.strip()[:1] in ("", "<") and not as_id(value)


def _checked(document: Document, layer: Layer) -> Layer:
    try:
        SettingsFile.model_validate(layer.values)
    except ValidationError as error:
        raise _explain(error.errors()[0], document, layer) from None
    return layer


def _explain(error: ErrorDetails, document: Document, layer: Layer) -> SettingsError:
    key = dotted(error["loc"])
    subject = f"{document.place(error['loc'])}: {key}"
    if error["type"] == "missing":
        slips = [w.removeprefix(f"{document.path}, ") for w in layer.warnings if f"mean {key}" in w]
        return SettingsError(
            f"{subject} is missing.", hint=f"On {slips[0]}" if slips else "Add it."
        )
    template = next((t for start, t in _EXPECTED.items() if error["type"].startswith(start)), None)
    expected = template.format(**error.get("ctx", {})) if template else "a valid value"
    if inner := next((known for known in known_keys() if known.startswith(f"{key}.")), None):
        expected += "" if "*" in inner else f", such as `{inner.rpartition('.')[2]}:`"
    return SettingsError(
        f"{subject} cannot be {_describe(error['input'], key)}.", hint=f"Set it to {expected}."
    )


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
