"""Measuring and displaying text that came from a vault."""

import re
from collections.abc import Iterable, Sequence

# Control characters, which start terminal escapes, and the marks that reorder a displayed line.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# Tokenizers differ. These pieces are a little smaller than theirs, so the count errs high.
_PIECE = re.compile(r"[A-Za-z]{1,6}|\d{1,3}|[^\s]|\n")


def printable(text: str) -> str:
    """`text` with anything a terminal would obey replaced by a visible mark."""
    return _UNSAFE.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str, width: int | None = None) -> str:
    """`text` on a single line, cut to `width` characters with an ellipsis."""
    line = " ".join(text.split())
    return line if width is None or len(line) <= width else line[: width - 1].rstrip() + "…"


def quoted_title(title: str) -> str:
    """As one row's cell names another row."""
    return f'"{one_line(title, 160)}"'


def shortened(text: str, length: int, advice: str) -> str:
    """A longer text is cut, and ends by saying so."""
    more = len(text) - length
    return text if more <= 0 else f"{text[:length]}\n… and {more:,} more characters. {advice}"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns. Nothing is wrapped or cut, so ids stay whole for copying and grep."""
    from rich.cells import cell_len

    lines = [list(header), *([printable(one_line(str(cell))) for cell in row] for row in rows)]
    widths = [max(cell_len(line[column]) for line in lines) for column in range(len(header))]

    def padded(line: list[str]) -> str:
        cells = zip(line, widths, strict=True)
        return "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in cells).rstrip()

    return "\n".join(map(padded, lines))


def utf16_length(text: str) -> int:
    """The length as Notion and JavaScript count it: most emoji are two units."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def count_of(count: int, noun: str, plural: str = "") -> str:
    """`1 row`, `2,000 rows`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def tokens_in(text: str) -> int:
    return max(len(_PIECE.findall(text)), len(text) // 4 + 1)
