"""Converts reStructuredText, AsciiDoc and HTML to Markdown. No other file is read for it."""

import re
from collections.abc import Iterator
from typing import Any

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

_RST_SETTINGS = {
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "_disable_config": True,
    "halt_level": 5,
    "report_level": 5,
    "doctitle_xform": False,
    "docinfo_xform": False,
    "initial_header_level": 1,
    "syntax_highlight": "none",
    "embed_stylesheet": False,
    "image_loading": "link",
    "line_length_limit": 1_000_000,
}
_ADOC_FENCE = re.compile(r"(-{4,}|\.{4,}|`{3,}|/{4,})\w*\s*")
_ADOC_LINES = (
    (re.compile(r"^(={1,6}) +"), lambda m: "#" * len(m[1]) + " "),
    (re.compile(r"^(\*{1,5}) +"), lambda m: "  " * (len(m[1]) - 1) + "- "),
    (re.compile(r"^(\.{1,5}) +"), lambda m: "   " * (len(m[1]) - 1) + "1. "),
    (re.compile(r"^:(?:revdate|date): +"), lambda m: "- Date: "),
    (re.compile(r"^:([\w-]+): +|^([^:`]{1,60}):: *"), lambda m: f"- {m[1] or m[2]}: "),
    (re.compile(r"\[\.?line-through\][#*]([^#*]{1,500})[#*]"), lambda m: f"~~{m[1]}~~"),
    (re.compile(r"(?<![\w*`])\*(\w[^*`]{0,500})\*(?![\w*])"), lambda m: f"**{m[1]}**"),
    (re.compile(r"image::?([^\s\[]{1,500})\[([^\],]{0,500})[^\]]{0,500}\]"), r"![\2](\1)"),
    (
        re.compile(r"(?:link:|xref:|\b(?=https?://))([^\s\[]{1,500})\[([^\]]{0,500})\]"),
        lambda m: f"[{m[2] or m[1]}]({m[1]})",
    ),
    (re.compile(r"<<([^,>]{1,500}\.adoc)#?[^,>]{0,99}, ?([^>]{1,500})>>"), r"[\2](\1)"),
)
_ADOC_LAYOUT = re.compile(r"//.*|\[[^\]]*\]\]?|:[\w!-]+:|={4,}|\*{4,}|_{4,}|--|\+")


class _Converter(MarkdownConverter):
    def convert_dt(self, el: Tag, text: str, parent_tags: Any) -> str:
        return f"\n\n**{text.strip().rstrip(':')}:** "

    def convert_dd(self, el: Tag, text: str, parent_tags: Any) -> str:
        return f"{text.strip()}\n\n"

    def convert_summary(self, el: Tag, text: str, parent_tags: Any) -> str:
        return f"\n\n**{text.strip()}**\n\n"

    def convert_figure(self, el: Tag, text: str, parent_tags: Any) -> str:
        return f"\n\n{text.strip()}\n\n"


def from_html(element: Tag) -> str:
    options: dict[str, Any] = {"heading_style": "atx", "bullets": "-", "table_infer_header": True}
    converter = _Converter(**options, wrap=True, wrap_width=None)
    return str(converter.convert_soup(element)).strip()


def from_rst(text: str) -> str:
    """A directive that only Sphinx knows is kept as it was written, in a code block."""
    from docutils import core, nodes

    tree = core.publish_doctree(
        text, settings_overrides=_RST_SETTINGS | {"report_level": 2, "warning_stream": False}
    )
    for message in [*tree.findall(nodes.system_message)]:
        is_directive = "directive" in message.children[0].astext()
        kept = [n for n in message.children if isinstance(n, nodes.literal_block) and is_directive]
        message.parent.replace(message, kept)
    for section in [*tree.findall(nodes.section)]:
        if "system-messages" in section["classes"]:
            section.parent.remove(section)
    for problem in [*tree.findall(nodes.problematic)]:
        problem.parent.replace(problem, nodes.Text(problem.astext()))
    tree.transform_messages.clear()
    html = core.publish_from_doctree(tree, writer="html5", settings_overrides=_RST_SETTINGS)
    page = BeautifulSoup(html, "html.parser")
    for link in page.select('a[href^="#"]'):
        link.unwrap()
    return from_html(page.main or page)


def from_asciidoc(text: str) -> str:
    """Headings, lists, links, tables and code. Any other syntax stays as it was written."""
    return "\n".join(_asciidoc_lines(iter(text.split("\n"))))


def _asciidoc_lines(lines: Iterator[str]) -> Iterator[str]:
    for line in lines:
        if fence := _ADOC_FENCE.fullmatch(line):
            inside = _until(lines, fence[1])
            yield from () if fence[1][0] == "/" else ("`````", *inside, "`````")
        elif line.startswith("|==="):
            yield from _asciidoc_table([*filter(None, _until(lines, line.strip()))])
        else:
            yield "" if _ADOC_LAYOUT.fullmatch(line.strip()) else _asciidoc_text(line)


def _until(lines: Iterator[str], end: str) -> list[str]:
    return [*iter(lambda: next(lines, end).rstrip(), end)]


def _asciidoc_text(line: str) -> str:
    for pattern, replacement in _ADOC_LINES:
        line = pattern.sub(replacement, line)
    return line


def _asciidoc_table(lines: list[str]) -> Iterator[str]:
    """With one cell on each line the width is not known, and two is the likeliest."""
    cells = [_asciidoc_text(" ".join(cell.split())) for cell in "\n".join(lines).split("|")[1:]]
    width = max(2, lines[0].count("|")) if lines else 2
    yield ""
    for start in range(0, len(cells), width):
        yield f"| {' | '.join([*cells[start : start + width], *[''] * width][:width])} |"
        yield from () if start else ["|" + " --- |" * width]
    yield ""
