"""Each parser, on corrupted samples: it reads them or gives a clear error, and never crashes."""

import io
import json
import os
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lore_notion.hosts import jsonc
from lore_notion.importer.csv_file import read_table, write_table
from lore_notion.importer.date_order import read_date
from lore_notion.importer.export_line import read_lines
from lore_notion.importer.sources import Choices, read_texts
from lore_notion.lore_md import file_format
from lore_notion.migrations.run_file import read_run
from lore_notion.migrations.topic_merges import read_topic_merges
from lore_notion.model.errors import LoreError
from lore_notion.model.ids import parse_id
from lore_notion.model.secrets import redacted
from lore_notion.sessions.transcript import turns_in
from lore_notion.settings.document import parse
from tests.reference import ROOT

fuzz = settings(
    max_examples=int(os.environ.get("LORE_TEST_EXAMPLES", "150")),
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
PIECES = [
    *"\n\t \"'`*_#-:,;|\\/<>[]{}()&!?%@=09é²٣\x00\u2028",
    "```",
    "---",
    "null",
    "99999",
    "1e999",
]
TEXT = st.lists(st.sampled_from([*PIECES, "a", "word "]), max_size=25).map("".join)
ADR = "---\ntags: [a, b]\ndate: 2027-01-05\n---\n# Use it\n\n## Status\n\nSuperseded by [2](0002-b.md)\n"
SAMPLES = {
    "csv": (
        'Title,Due,Seen Count,Project,Created\n"A, b",5 Jan 2027 10:30 +01:00,2,Web,2027-01-05\n',
        lambda text: read_texts({"tasks.csv": text.encode()}, "", Choices()),
    ),
    "adr": (
        ADR,
        lambda text: read_texts(
            {"0001-a.md": text.encode(), "0002-b.md": ADR.encode()}, "adr", Choices()
        ),
    ),
    "date": ("January 5, 2027 3:04 PM (GMT+1) → 6/1/2027", lambda text: read_date(text, None)),
    "lines": (
        '{"collection": "tasks", "id": "1", "createdAt": "2027-01-05", "fields": {"Tags": ["a"]}}',
        lambda text: list(read_lines(text, "file")),
    ),
    "run": ((ROOT / "fixtures/format-1/run.json").read_text(), lambda text: read_run(text, "file")),
    "merges": (
        "merges:\n  - canonical: A\n    aliases: [b, c]\n",
        lambda text: read_topic_merges(text, "file"),
    ),
    "lore.md": (
        "### A\n<!-- lore:1 -->\n* **T**: `c` &amp;\n```\nx\n```",
        lambda text: file_format.parse(text, "file"),
    ),
    "yaml": (
        "vault: {pageId: 0x1f}\nx: &a [1, 2027-01-05]\ny: *a\n",
        lambda text: parse(text, Path("file")),
    ),
    "id": ("https://www.notion.so/A-1a2b3c4d5e6f40718293a4b5c6d7e8f9?v=1#2", parse_id),
    "turn": (
        '{"type": "user", "timestamp": "2027-01-05", "message": {"content": [{"type": "text", "text": "a"}]}}',
        lambda text: turns_in(text.encode(), 0),
    ),
    "secrets": ('password="a b c d" x://u:p@h Bearer abcdefgh', redacted),
}


@st.composite
def corrupted(draw, sample):
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(sample)))
        sample = (
            sample[:at]
            + draw(st.sampled_from(["", *PIECES]))
            + sample[at + draw(st.integers(0, 6)) :]
        )
    return sample


@pytest.mark.parametrize("name", SAMPLES)
def test_a_corrupted_file_is_read_or_refused(name):
    sample, read = SAMPLES[name]
    assert read(sample)

    @fuzz
    @given(corrupted(sample))
    def reads(text):
        with suppress(LoreError):
            read(text)

    reads()


def with_no_key_twice(pairs):
    if len(dict(pairs)) < len(pairs):
        raise ValueError
    return dict(pairs)


@fuzz
@given(corrupted('{"a": [1, {"b": "c\\n"}], "d": null}'))
def test_json_with_comments_reads_plain_json_as_json_does(text):
    try:
        wanted = json.loads(text, object_pairs_hook=with_no_key_twice)
    except ValueError:
        with suppress(jsonc.JsonError):
            jsonc.loads(text)
    else:
        assert jsonc.loads(text) == wanted


@fuzz
@given(TEXT, TEXT)
def test_an_entry_comes_back_from_lore_md_as_it_went(title, content):
    texts = (" ".join(f"a{text}".split()) for text in (title, content))
    entry = file_format.Entry(
        "gotcha", *texts, "019f3a10-7c2e-7b41-9d05-3e8a61c4f7b2", stamp="00aa00.00aa00.00aa00"
    )
    assert file_format.parse(file_format.render([entry]), "file") == file_format.Parsed([entry], [])


@fuzz
@given(TEXT.map(str.strip))
def test_a_cell_comes_back_from_a_table_as_it_went(cell):
    write_table(out := io.StringIO(), [["Title", "Body"], ["A", cell]])
    table = read_table(out.getvalue().encode(), "file", lambda cells: 2 * ("Title" in cells))
    assert [cells for _, cells in table.rows()] == [["A", cell]]
