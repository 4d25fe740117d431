"""Reads a YAML file into plain data that remembers its line numbers.

Every scalar but null stays the text that was typed, and the schema gives it a type. YAML's own
guess would turn an all-digit page id into a number and lose its leading zeros.
"""

import re
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from lore_notion.files.text_file import read_text
from lore_notion.model.errors import InvalidInput, SettingsError
from lore_notion.model.ids import looks_like_token
from lore_notion.model.text import one_line

KeyPath = tuple[str | int, ...]

_LIMIT_BYTES = 256 * 1024
_LIMIT_VALUES = 50_000


@dataclass
class Document:
    path: Path
    data: dict[str, Any] = field(default_factory=dict, repr=False)
    lines: dict[KeyPath, int] = field(default_factory=dict)

    def place(self, key: KeyPath) -> str:
        """The file and line of `key`, or of the nearest section around it."""
        while key and key not in self.lines:
            key = key[:-1]
        return f"{self.path}, line {self.lines[key]}" if key else str(self.path)


def dotted(key: KeyPath) -> str:
    """`projects[0].name`."""
    return "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in key).removeprefix(".")


def is_null(node: Node) -> bool:
    return str(node.tag).endswith(":null")


def read_source(path: Path) -> str:
    try:
        text = read_text(path, limit_bytes=_LIMIT_BYTES)
    except InvalidInput as error:
        raise SettingsError(error.message, hint=error.hint) from error
    # Text copied from a web page is often indented with no-break spaces, which look the same.
    return re.sub(r"(?m)^[ \u00a0-]+|:\u00a0", lambda m: m[0].replace("\u00a0", " "), text)


def parse(text: str, path: Path) -> Document:
    document = Document(path)
    if root := compose(text, path):
        try:
            document.data = _Converter(document).convert(root, ())
        except RecursionError:
            raise _too_complex(path) from None
    return document


def compose(text: str, path: Path) -> MappingNode | None:
    """The syntax tree, or None for a file with no settings in it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = YAML(typ="safe", pure=True).compose_all(text)
            roots = [node for node in nodes if not is_null(node)]
    except RecursionError:
        raise _too_complex(path) from None
    except (YAMLError, ValueError, OverflowError, KeyError, AssertionError) as error:
        # The parser lets built-in errors out for a bad \U escape or %YAML line.
        # Not chained: the parser's message quotes the line, which may hold a token.
        raise _syntax_error(error, text, path) from None
    if not roots:
        return None
    if len(roots) > 1:
        raise SettingsError(
            f"{path}, line {roots[1].start_mark.line + 1}: a second YAML document starts here.",
            hint="Remove the --- above it.",
        )
    if not isinstance(roots[0], MappingNode):
        raise SettingsError(
            f"{path} does not hold settings.",
            hint="Write `key: value` lines, such as `vault:` with an indented `pageId:` under it.",
        )
    return roots[0]


class _Converter:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._values = 0

    def convert(self, node: Node, key: KeyPath) -> Any:
        self._values += 1
        if self._values > _LIMIT_VALUES or len(key) > 20:
            raise _too_complex(self._document.path)
        if isinstance(node, ScalarNode):
            return None if is_null(node) else node.value
        if isinstance(node, MappingNode):
            return self._mapping(node, key)
        for index, item in enumerate(node.value):
            self._document.lines[*key, index] = item.start_mark.line + 1
        return [self.convert(item, (*key, index)) for index, item in enumerate(node.value)]

    def _mapping(self, node: MappingNode, key: KeyPath) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for name_node, value_node in node.value:
            name, line = name_node.value, name_node.start_mark.line + 1
            place = f"{self._document.path}, line {line}"
            if not isinstance(name, str):
                raise SettingsError(
                    f"{place}: a key must be a name.", hint="Put text with { or [ in quotes."
                )
            if name == "<<":
                many = isinstance(value_node, SequenceNode)
                for source in value_node.value if many else [value_node]:
                    if not isinstance(source, MappingNode):
                        raise SettingsError(
                            f"{place}: << can only merge a section.", hint="Check its alias."
                        )
                    inherited = self.convert(source, key) | inherited
            elif name in own:
                raise SettingsError(
                    f"{place}: {dotted((*key, name))} is already set on line "
                    f"{self._document.lines[*key, name]}.",
                    hint="Merge the two, or remove one.",
                )
            else:
                self._document.lines[*key, name] = line
                own[name] = self.convert(value_node, (*key, name))
        return inherited | own


def _too_complex(path: Path) -> SettingsError:
    return SettingsError(
        f"{path} is nested too deeply, or its aliases expand too far.",
        hint="Write the values out plainly.",
    )


def _syntax_error(error: Exception, text: str, path: Path) -> SettingsError:
    if isinstance(error, ReaderError):
        line = text.count("\n", 0, error.position) + 1
        return SettingsError(
            f"{path}, line {line}: there is an invisible control character.",
            hint="Type the line again.",
        )
    if not isinstance(error, MarkedYAMLError) or error.problem_mark is None:
        return SettingsError(f"{path} is not valid YAML.", hint="Check its % and \\ characters.")
    index, problem = error.problem_mark.line, one_line(error.problem or "", 100)
    source = text.split("\n")[index]
    if "\t" in source:
        return SettingsError(
            f"{path}, line {index + 1}: YAML does not allow a tab here.", hint="Use spaces."
        )
    if source.startswith("```"):
        return SettingsError(
            f"{path}, line {index + 1}: a Markdown code fence was copied in with the settings.",
            hint="Remove the lines that start with ```.",
        )
    if "\n=======\n" in text:
        return SettingsError(f"{path} has an unresolved merge conflict.", hint="Resolve it.")
    # An unclosed quote or bracket is noticed far below the line that opened it.
    opened = error.context_mark
    if opened is not None and re.search("quoted|flow|simple key", error.context or ""):
        index = opened.line
    detail = "" if looks_like_token(problem) else f" ({problem})"
    return SettingsError(
        f"{path}, line {index + 1}: this is not valid YAML{detail}.",
        hint="Check the indentation and the space after each colon, and put values with "
        "special characters in single quotes.",
    )
