"""Makes what Notion answered safe to publish.

No pattern can tell a name from another word, so only words that are known to be harmless are kept:
those of the samples, of Notion's syntax and of its error messages.
"""

import re

from lore_notion.document.languages import LANGUAGES
from lore_notion.document.tree import Mark, Type
from lore_notion.sync.assumptions.samples import SAMPLES

_HIDDEN = "…"
_LONGEST = 600
_WORD = re.compile(r"\w+(?:-\w+)*")
_NUMBER = re.compile(r"\d{1,4}|2027-\d\d-\d\d(?:T\d\d)?|000Z")  # the samples' dates are in 2027
_ADDRESS = re.compile(
    r"""
    (?P<own>http://deploy\.sh|https://example\.com/a)(?=[\s)\]"']|$)
    | \w+://[^\s)\]"'<>]+                          # a link
    | [\w.+-]+@[\w.-]+                             # an e-mail address
    | (?<![\w<])(?:~?/|[A-Za-z]:\\)\w[^\s"'<>]*    # a path
    | \d+(?:\.\d+){3}(?::\d+)? | \+?\d+(?:[ ]\d+)+ # a host's address, or a telephone number
    """,
    re.VERBOSE,
)
_VOCABULARY = """
Notion Cannot Could Invalid Markdown The This No Make JSON API ID None True False Synopsis Tags
Review By a accept access an answer answered anchor archived are at be block blocked blocks body
bot can cannot column content could created data database defined did does edit endpoint error
errors exceeded exist exists expected expired failed find for found from has have id in instead
integration invalid is it length limit match matches missing more multiple must name no not object
of on one only or page pages parent parsing permission permissions personal properties property
rate reach relevant request required resource revoked shape shared should source supported sure
than that the this time to token tokens too trash type undefined unknown unsupported url user users
valid validation value version was were with workspace wrong your
bad_gateway conflict_error gateway_timeout internal_server_error invalid_json invalid_request
invalid_request_url missing_version object_not_found rate_limited restricted_resource
row_limit_exceeded service_overload service_unavailable unauthorized validation_error
after_content content_updates insert_content markdown_version new_str old_str position
update_content rich_text multi_select select description
b br col colgroup date empty-block end false header-column header-row heading http i li link
mention py ratio s start text time_zone toggle true ts txt u width
"""
_HARMLESS = frozenset(
    _WORD.findall(
        " ".join([_VOCABULARY, *LANGUAGES, *Type, *Mark, *(sample.text for sample in SAMPLES)])
    )
)


def redacted(text: str) -> str:
    """On one line, with line ends and tabs made visible."""
    text = _ADDRESS.sub(lambda address: address["own"] or _HIDDEN, text)
    text = _WORD.sub(lambda word: word[0] if _is_harmless(word[0]) else _HIDDEN, text)
    text = text.replace("\n", "⏎").replace("\t", "⇥")
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]} (and more)"


def _is_harmless(word: str) -> bool:
    return word in _HARMLESS or bool(_NUMBER.fullmatch(word))
