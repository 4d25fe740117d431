"""Hashes that recognise a change, or its rows, on a later night and on any machine.

A row's id is the same on every machine. Its key is not, but outlasts a local vault's upload, and is
what format 1 hashed.
"""

import hashlib
from collections.abc import Iterable, Sequence

from lore_notion.document.read import parse
from lore_notion.document.text import words
from lore_notion.document.tree import Block, Type, plain, unsigned
from lore_notion.document.write import write
from lore_notion.model.fields import Field
from lore_notion.model.registry import BODY, DETAIL, EXTRA
from lore_notion.model.row import Row
from lore_notion.model.values import Value


def signature(kind: str, rows: Iterable[Row]) -> str:
    """By the change's kind and its rows' words, so that it matches after a rollback too."""
    return _hash((kind, sorted((row.id, *_text(row)) for row in rows)))


def local_signature(kind: str, rows: Iterable[Row]) -> str:
    return _hash((kind, sorted((row.key, *_text(row)) for row in rows)))


def _text(row: Row) -> tuple[list[str], list[str]]:
    cells = (row.title, *(row.local.get(name, "") for name in (Field.SYNOPSIS, Field.DESCRIPTION)))
    title, *others = (Block(Type.PARAGRAPH, plain(cell)) for cell in cells)
    keywords = sorted(row.local.get(Field.KEYWORDS, "").split())
    return words([title, *parse(row.body), *others]), keywords


def cells_digest(rows: Iterable[Row]) -> str:
    """Of every cell that a person or an agent can write in these rows."""
    return _hash(
        [
            (number, name, unsigned(write(parse(value))) if name == BODY else value)
            for number, row in enumerate(rows)
            for name, value in _cells(row)
        ]
    )


def are_unchanged(rows: Sequence[Row], digest: str) -> bool:
    format_1 = _hash([(row.key, *cell) for row in rows for cell in _cells(row)])
    return digest in (cells_digest(rows), format_1)


def _cells(row: Row) -> list[tuple[str, Value]]:
    return [
        (name, sorted(value) if isinstance(value, list) else value)
        for name, value in sorted(row.local.items())
        if not (name.startswith((EXTRA, DETAIL)) or row.record.field(name).bookkeeping)
    ]


def _hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]
