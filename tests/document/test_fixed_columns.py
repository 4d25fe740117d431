"""Columns, one of which holds something that only Notion can change."""

from lore_notion.document.fixed import with_fixed
from lore_notion.document.tree import Block, Type, plain

UPLOAD = Block(Type.IMAGE, attrs={"src": "https://files.example/a.png?X-Amz-Signature=1"})


def beside_an_upload(text):
    inside = (UPLOAD, Block(Type.PARAGRAPH, plain(text)))
    return (Block(Type.COLUMNS, children=tuple(Block(Type.COLUMN, children=(b,)) for b in inside)),)


def test_an_edit_in_the_other_column_adds_no_column():
    wanted = beside_an_upload("After")
    assert with_fixed(beside_an_upload("Before"), wanted) == wanted
