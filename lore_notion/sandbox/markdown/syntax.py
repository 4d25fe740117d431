"""What reading and writing share: the names of tags, attributes, colours and code languages."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from lore_notion.sandbox.errors import ApiError, invalid
from lore_notion.sandbox.rich import HUES
from lore_notion.sandbox.workspace import Workspace

LIST_ITEMS = frozenset({"bulleted_list_item", "numbered_list_item", "to_do"})
FILES = ("file", "pdf", "audio", "video", "embed")
COLORS = frozenset(hue + ending for hue in HUES[1:] for ending in ("", "_bg"))
# Tags whose first paragraph is their own text.
WORDED_CONTAINERS = (
    LIST_ITEMS
    | {"paragraph", "quote", "toggle", "callout", "tab", "meeting_notes"}
    | {f"heading_{level}" for level in (1, 2, 3, 4)}
)
# Blocks that v2 names and v1 shows as unknown. Their attributes are kept as they are.
V2_ONLY = ("folder", "custom-block", "mail", "external_object_instance")

_SHARED_TAGS = {
    "callout": "callout",
    "column_list": "columns",
    "column": "column",
    "tabs": "tabs",
    "tab": "tab",
    "meeting_notes": "meeting-notes",
    "child_page": "page",
    "child_database": "database",
    "unknown": "unknown",
    "table": "table",
    **{name: name for name in FILES},
}
_SECTIONS = ("summary", "notes", "transcript")
V1_TAGS = _SHARED_TAGS | {
    "paragraph": "empty-block",
    "toggle": "details",
    "table_of_contents": "table_of_contents",
    "synced_block": "synced_block",
    "synced_reference": "synced_block_reference",
    **{f"meeting_{name}_section": name for name in _SECTIONS},
}
V2_TAGS = _SHARED_TAGS | {
    "paragraph": "p",
    "toggle": "toggle",
    "quote": "quote",
    "to_do": "todo",
    "bulleted_list_item": "li",
    "equation": "equation",
    "image": "image",
    "bookmark": "bookmark",
    "table_of_contents": "table-of-contents",
    "synced_block": "synced-block",
    "synced_reference": "synced-block-reference",
    **{f"heading_{level}": f"h{level}" for level in (1, 2, 3, 4)},
    **{f"meeting_{name}_section": f"meeting-notes-section-{name}" for name in _SECTIONS},
    **{name: name for name in V2_ONLY},
}

_LANGUAGES = frozenset(
    re.findall(
        r"\S+",
        """abap agda arduino assembly bash basic bnf c c# c++ clojure coffeescript coq css dart
        dhall diff docker ebnf elixir elm erlang f# flow fortran gherkin glsl go graphql groovy
        haskell hcl html idris java javascript json julia kotlin latex less lisp livescript lua
        makefile markdown markup mathematica matlab mermaid nix objective-c ocaml pascal perl php
        powershell prolog protobuf purescript python r racket reason ruby rust sass scala scheme
        scss shell smalltalk solidity sql swift toml typescript vb.net verilog vhdl webassembly
        xml yaml""",
    )
) | {"plain text", "ascii art", "llvm ir", "notion formula", "visual basic"}
SHORT_LANGUAGES = {"python": "py", "typescript": "ts", "plain text": "txt"}
_ALIASES = {short: name for name, short in SHORT_LANGUAGES.items()} | {
    "text": "plain text",
    "js": "javascript",
    "tsx": "typescript",
    "rb": "ruby",
    "rs": "rust",
    "sh": "bash",
    "yml": "yaml",
    "md": "markdown",
    "cpp": "c++",
    "cs": "c#",
    "dockerfile": "docker",
}

TAG = r'<(?P<end>/?)(?P<name>[a-zA-Z][\w-]*)(?P<attrs>(?: +[\w-]+(?:="[^"<]*")?)*) *(?P<void>/?)>'
ADDRESS = r"(?:[^\s()]|\([^\s()]*\))+"
_ATTRIBUTE = re.compile(r'([\w-]+)(?:="([^"]*)")?')


@dataclass(slots=True)
class Dialect:
    """The version that a text is read in, and what reading it had to repair."""

    space: Workspace
    v2: bool
    warnings: dict[tuple[str, str], None] = field(default_factory=dict)

    def warn(self, code: str, message: str) -> None:
        self.warnings[code, message] = None

    def deprecated(self, tag: str) -> None:
        if self.v2:
            self.warn("deprecated_tag", f"The v1 form of <{tag}> was converted.")


def is_v2(version: str) -> bool:
    if version not in ("v1", "v2"):
        raise ValueError(f'The Markdown version is "v1" or "v2", not {version!r}.')
    return version == "v2"


def blocked(reason: str) -> ApiError:
    return invalid(f"Markdown errors blocked parsing: {reason}")


def language(info: str) -> str:
    name = info.strip().lower()
    return name if name in _LANGUAGES else _ALIASES.get(name, "javascript")


def read_attributes(text: str) -> dict[str, str]:
    pairs = ((m[1], "true" if m[2] is None else m[2]) for m in _ATTRIBUTE.finditer(text))
    return {name: value.replace("&quot;", '"').replace("&lt;", "<") for name, value in pairs}


def attributes(values: Mapping[str, object]) -> str:
    """Each with a space before it. Empty and false ones are left out."""
    return "".join(f' {name}="{_quoted(value)}"' for name, value in values.items() if value)


def _quoted(value: object) -> str:
    text = "true" if value is True else str(value)
    return text.replace('"', "&quot;").replace("<", "&lt;").replace("\n", " ")


def api_color(color: str | None) -> str:
    return color.replace("_bg", "_background") if color else "default"


def markdown_color(color: str) -> str:
    return "" if color.startswith("default") else color.replace("_background", "_bg")
