"""Reads and writes a note: a Markdown file with optional front matter, a title and text."""

import io
import json
import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from lore_notion.importer.columns import normalized
from lore_notion.importer.export_line import shared
from lore_notion.importer.outline import outline
from lore_notion.importer.records import Cell, Record, id_of_file
from lore_notion.model.errors import InvalidInput
from lore_notion.model.ids import as_id
from lore_notion.model.keys import slug
from lore_notion.model.text import one_line

_FRONT_MATTER = re.compile(
    r"\s*---[ \t]*\n(?P<yaml>(?:.*?\n)??)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL
)
_HAS_KEY = re.compile(r"^[\w\"'][^\n]*:|\A\Z", re.MULTILINE)
_ONLY_KEYS = re.compile(r"(?:(?:[\w-]+:|[ #-])[^\n]*\n)+")
_NUMBERED_HEADING = re.compile(r"(?:\A|(?<=\n\n))(\d{1,5}\. [^\n]+)\n(={3,}|-{4,}) *$", re.M)
_UNSPACED_HEADING = re.compile("^(#{1,6})\N{NO-BREAK SPACE}", re.M)
_TITLE_LINES, _TITLE_CHARS = 40, 10_000  # a title is looked for only this far into a note
_NOTION_SUFFIX = re.compile(r" ?[0-9a-f]{32}(?:_all)?$")
_MAX_FRONT_MATTER_CHARS = 100_000
_MAX_BRACKETS = 200


def name_of(path: str) -> str:
    return _NOTION_SUFFIX.sub("", PurePosixPath(path).stem)


def read_note(path: str, text: str) -> Record:
    cells: list[Cell] = []
    # Without a `key:` line, the dashes are a horizontal rule and not front matter.
    while (front := _FRONT_MATTER.match(text)) and _HAS_KEY.search(front["yaml"]):
        if cells and not _ONLY_KEYS.fullmatch(front["yaml"]):
            break  # a site generator may have put its own above the note's, but this is text
        found = _json_front_matter(front["yaml"]) or _yaml_front_matter(front["yaml"])
        cells += [(shared(name), shared(cell)) for name, cell in found]
        text = text[front.end() :]
        if not found or Record(path, 0, cells).is_exported:
            break
    note = Record(path, 0, cells)
    title = note.cell("title") or note.cell("name")
    note.id = as_id(note.cell("id")) or id_of_file(path)
    if note.is_exported and any(normalized(name) == "title" for name, _ in cells):
        note.body = _below_title(path, note.cell("title"), text)
        return note
    text = _with_numbered_headings(with_spaced_headings(text.lstrip("\n")))
    if heading := _opening_heading(text):
        words, rest = heading
        title, text = title or words, rest if title in ("", words) else text
    note.title, note.body = title or name_of(path), text.strip("\n")
    return note


def with_spaced_headings(text: str) -> str:
    """Text from a web page may have a no-break space after #, which CommonMark takes for prose."""

    def heading(found: re.Match[str]) -> str:
        in_code = text.count("\n", 0, found.start()) in outline(text).code
        return found[0] if in_code else f"{found[1]} "

    return _UNSPACED_HEADING.sub(heading, text)


def _with_numbered_headings(text: str) -> str:
    """CommonMark takes an underlined `3. Title` for a list item, which its writer did not mean."""

    def heading(found: re.Match[str]) -> str:
        in_code = text.count("\n", 0, found.start()) in outline(text).code
        return found[0] if in_code else f"{'#' if found[2][0] == '=' else '##'} {found[1]}"

    return _NUMBERED_HEADING.sub(heading, text)


def _opening_heading(text: str) -> tuple[str, str] | None:
    """Its words, and the text without it. Images, badges and comments may come before it."""
    lines = text.split("\n", _TITLE_LINES)
    found = outline("\n".join(lines[:_TITLE_LINES])[:_TITLE_CHARS]).lines
    first = next((line for line in found if line.has_words), None)
    if first is None or first.level != 1 or first.depth:
        return None
    written = " ".join(lines[first.start : max(first.start + 1, first.end - 1)])
    words = one_line(re.sub(r"^\s*#[ \t]+| #+\s*$", "", written))
    above, below = (
        "\n".join(part).strip("\n") for part in (lines[: first.start], lines[first.end :])
    )
    return words, "\n\n".join(filter(None, [above.strip(), below]))


def stem_for(title: str) -> str:
    return slug(title, 60) or "untitled"


def heading_for(title: str) -> str:
    return f"# {one_line(title)}\n\n" if title.strip() else ""


def _below_title(path: str, title: str, text: str) -> str:
    """Removes the heading in which an export repeats the title.

    If the title was edited since, the heading is recognised by the file's name.
    """
    first, _, rest = text.lstrip("\n").partition("\n")
    is_old_title = first.startswith("# ") and name_of(path) == f"{stem_for(first[2:])}-"
    is_title = title.strip() and (is_old_title or one_line(first) == heading_for(title).strip())
    return (rest if is_title else text).strip("\n")


def _json_front_matter(text: str) -> list[tuple[str, str | list[str]]]:
    """Reads what `render_note` wrote, which may exceed the limits for YAML. Otherwise []."""
    cells: list[tuple[str, str | list[str]]] = []
    for line in text.split("\n")[:-1]:
        name, _, json_text = line.partition(": ")
        try:
            value = json.loads(json_text, parse_int=str, parse_float=str, parse_constant=str)
        except (ValueError, RecursionError):
            return []
        if value is True:
            value = "true"
        members = value if isinstance(value, list) else [value]
        if not (name[:1].isalpha() and all(isinstance(member, str) for member in members)):
            return []
        cells.append((name, value))
    return cells


def _yaml_front_matter(text: str) -> list[Cell]:
    """A value that is not YAML, such as `Keys: who has one` or `*.tsx`, is taken as it is typed."""
    if len(text) > _MAX_FRONT_MATTER_CHARS or text.count("[") + text.count("{") > _MAX_BRACKETS:
        raise InvalidInput(
            "Its front matter is too long, or nested too deeply.", hint="Shorten it."
        )
    if (cells := _yaml_cells(text)) is not None:
        return cells
    cells = []
    for entry in filter(str.strip, re.split(r"^(?=[^\s#-][^\n]*:)", text, flags=re.MULTILINE)):
        name, colon, value = entry.partition(":")
        typed = (name.strip(), value.strip()) if colon else ("", entry.strip())
        cells += _yaml_cells(entry) or [typed]
    return cells


def _yaml_cells(text: str) -> list[Cell] | None:
    try:
        # Nodes, not values: every scalar stays text, and an alias is never expanded.
        root = YAML(typ="base", pure=True).compose(io.StringIO(text))
    except (YAMLError, RecursionError, ValueError, AssertionError, OverflowError):
        return None

    def value_of(node: Node) -> str | list[str]:
        if isinstance(node, SequenceNode) and all(isinstance(n, ScalarNode) for n in node.value):
            return [member.value for member in node.value]
        whole = (
            node.value
            if isinstance(node, ScalarNode)
            else text[node.start_mark.index : node.end_mark.index]
        )
        return "" if whole == "~" else str(whole).strip()

    if not isinstance(root, MappingNode):
        return None
    return [(str(value_of(key)), value_of(value)) for key, value in root.value]


def render_note(cells: Mapping[str, object], body: str) -> str:
    """Values are written as JSON, which is valid YAML and has only one reading."""
    front = [f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in cells.items()]
    return "\n".join(["---", *front, "---", "", body]).rstrip() + "\n"
