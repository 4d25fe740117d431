"""Reads and writes a note: a Markdown file with optional front matter, a title and text."""

import io
import json
import re
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from lore_notion.importer.export_line import shared
from lore_notion.importer.records import Record, id_of_file, normalized
from lore_notion.model.errors import InvalidInput
from lore_notion.model.ids import as_id
from lore_notion.model.keys import slug
from lore_notion.model.text import one_line

_FRONT_MATTER = re.compile(
    r"\s*---[ \t]*\n(?P<yaml>(?:.*?\n)??)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL
)
_HEADING = re.compile(r"\s*(?:#[ \t]+(?P<atx>[^\n]+)|(?P<setext>[^\n]+)\n=+[ \t]*)(?:\n|\Z)")
_PROPERTY = re.compile(r"\s*([^:\n]{1,100}): ?[^\n]*(?:\n|\Z)")
_NOTION_SUFFIX = re.compile(r" ?[0-9a-f]{32}(?:_all)?$")
_MAX_FRONT_MATTER_CHARS = 100_000
_MAX_BRACKETS = 200


def name_of(path: str) -> str:
    return _NOTION_SUFFIX.sub("", PurePosixPath(path).stem)


def read_note(path: str, text: str) -> Record:
    cells = []
    # Without a `key:` line, the dashes are a horizontal rule and not front matter.
    if (front := _FRONT_MATTER.match(text)) and re.search(
        r"^[\w\"'][^\n]*:|\A\Z", front["yaml"], re.M
    ):
        found = _json_front_matter(front["yaml"]) or _yaml_front_matter(path, front["yaml"])
        cells, text = [(shared(name), shared(cell)) for name, cell in found], text[front.end() :]
    given = {normalized(name): value for name, value in cells if isinstance(value, str)}
    title = given.get("title") or given.get("name")
    row_id = as_id(given.get("id", "")) or id_of_file(path)
    if "title" in given and Record(path, 0, cells).is_exported:
        return Record(path, 0, cells, body=_below_title(path, given["title"], text), id=row_id)
    if (heading := _HEADING.match(text)) and (
        words := one_line(heading["atx"] or heading["setext"])
    ):
        words = re.sub(r" #+$", "", words)
        title, text = title or words, text[heading.end() :] if title in (None, "", words) else text
    return Record(path, 0, cells, title=title or name_of(path), body=text.strip("\n"), id=row_id)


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


def without_properties(body: str, cells: Collection[tuple[str, object]]) -> str:
    """Removes the `Name: value` lines in which Notion's export repeats a row's cells."""
    names, body = {name for name, value in cells if value}, body.lstrip("\n")
    for name, value in cells:  # shorten a multi-line cell to one line first
        body = body.replace(f"{name}: {value}", f"{name}:", 1) if "\n" in str(value) else body
    while (found := _PROPERTY.match(body)) and found[1] in names:
        names.remove(found[1])
        body = body[found.end() :]
    return body.strip("\n")


def _yaml_front_matter(path: str, text: str) -> list[tuple[str, str | list[str]]]:
    try:
        if len(text) > _MAX_FRONT_MATTER_CHARS or text.count("[") + text.count("{") > _MAX_BRACKETS:
            raise YAMLError("it is too long, or nested too deeply")
        # Nodes, not values: every scalar stays text, and an alias is never expanded.
        root = YAML(typ="base", pure=True).compose(io.StringIO(text))
    except (YAMLError, RecursionError, ValueError, AssertionError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        raise InvalidInput(
            f"The front matter of {path}{f', line {mark.line + 2},' if mark else ''} is not YAML: "
            f"{one_line(str(getattr(error, 'problem', None) or error), 100)}.",
            hint="A value with a colon in it needs quotes. Nothing was imported.",
        ) from None

    def value_of(node: Node) -> str | list[str]:
        if isinstance(node, SequenceNode) and all(isinstance(n, ScalarNode) for n in node.value):
            return [member.value for member in node.value]
        whole = (
            node.value
            if isinstance(node, ScalarNode)
            else text[node.start_mark.index : node.end_mark.index]
        )
        return "" if whole == "~" else str(whole).strip()

    pairs = root.value if isinstance(root, MappingNode) else []
    return [(str(value_of(key)), value_of(value)) for key, value in pairs]


def render_note(cells: Mapping[str, object], body: str) -> str:
    """Values are written as JSON, which is valid YAML and has only one reading."""
    front = [f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in cells.items()]
    return "\n".join(["---", *front, "---", "", body]).rstrip() + "\n"
