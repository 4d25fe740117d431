"""The keys that classic Lore derives from text, computed as it computes them.

Both programs may write to one vault, and a key that differs by a byte makes a duplicate. Where
JavaScript and Python disagree (whitespace, character references, lengths), JavaScript wins.
Every function is pure, and cheap enough to run on each mirrored row.
"""

import hashlib
import json
import re
import unicodedata

from lore_notion.model.errors import InvalidInput

# JavaScript's set. Python's own adds U+001C to U+001F and U+0085, and lacks U+FEFF.
_WHITESPACE = (
    "\t\n\v\f\r \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
_WHITESPACE_RUN = re.compile(f"[{_WHITESPACE}]+")
_REFERENCE = re.compile(r"&(?:#(?P<decimal>[0-9]+)|#[xX](?P<hex>[0-9a-fA-F]+)|[A-Za-z0-9]+);?")
_PROSE = re.compile(
    r"^[ \t]*(?P<fence>`{3,}(?=[^`\n]*$)|~{3,}).*?(?:^[ \t]*(?P=fence)|\Z)|\\[\\`]"
    r"|(?P<ticks>`+)(?!`)[^\n]*?(?<!`)(?P=ticks)(?!`)|`+|(?:://|\bwww\.)\S+"
    r"|(?P<reference>&#?[A-Za-z0-9]{1,32};)",
    re.DOTALL | re.MULTILINE,
)
_ACCENT = re.compile("[\u0300-\u036f]")
_SLUG_PART = re.compile("[a-z0-9]+")
_STATE_KEY = re.compile(r"state(?:/[a-z0-9]+(?:-[a-z0-9]+)*)+")

_STATE_SLUG_CAP = 80
_PROCEDURE_SLUG_CAP = 48


def decode_entities(text: str) -> str:
    """Unescape HTML character references until none is left: `R&amp;amp;D` is `R&D`."""
    while "&" in text:
        decoded = _REFERENCE.sub(_decode_reference, text)
        if decoded == text:
            break
        text = decoded
    return text


def decode_prose(text: str) -> str:
    """`decode_entities` for what is written: never in code or a link, nor without a semicolon."""

    def decoded(match: re.Match[str]) -> str:
        return _once(match[0]) if match["reference"] and _is_whole(match[0]) else match[0]

    while "&" in text and (changed := _PROSE.sub(decoded, text)) != text:
        text = changed
    return text


def _once(reference: str) -> str:
    return _REFERENCE.sub(_decode_reference, reference)


def _is_whole(reference: str) -> bool:
    """HTML reads `&notes;` as `¬es;`, which nobody means."""
    from html.entities import html5

    return reference[1] == "#" or reference[1:] in html5


def _decode_reference(match: re.Match[str]) -> str:
    # The table of names is slow to load, and most processes never meet a reference.
    import html

    digits = match["decimal"] or match["hex"]
    if digits is None:
        return html.unescape(match[0])
    # Eight digits are already beyond Unicode, and `int` refuses thousands of them.
    code = int(digits.lstrip("0")[:8] or "0", 10 if match["decimal"] else 16)
    # Python drops control characters and noncharacters, which classic keeps.
    return html.unescape(f"&#{code};") or chr(code)


def fold(text: str) -> str:
    """`text` without differences of case, spacing, composition or closing punctuation."""
    spaced = _WHITESPACE_RUN.sub(" ", unicodedata.normalize("NFC", text))
    return spaced.lstrip(" ").rstrip(".,;:!? ").lower()


def subject_key(subject: str) -> str:
    """A fact's SubjectKey cell."""
    return fold(decode_entities(subject))


def entity_key(name: str) -> str:
    """What entity names and aliases are matched by. Classic does not decode these."""
    return fold(name)


def dedup_key(subject: str, predicate: str, object_: str) -> str:
    """A fact's DedupKey cell."""
    triple = f"{subject_key(subject)}\x1f{predicate}\x1f{subject_key(object_)}"
    try:
        data = triple.encode()
    except UnicodeEncodeError:
        # Half of an emoji, left by a cut in UTF-16. JavaScript encodes it as U+FFFD.
        data = triple.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()
    return hashlib.sha256(data).hexdigest()


def slug(text: str, cap: int) -> str:
    """The ASCII words of `text` joined by hyphens, in at most `cap` characters. May be empty."""
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", text)).lower()
    joined = "-".join(_SLUG_PART.findall(plain))
    if len(joined) <= cap:
        return joined
    return joined[:cap].rsplit("-", 1)[0]


def state_key(subject: str) -> str:
    """The Topic Key of the state memory about `subject`, which may itself be such a key."""
    trimmed = subject.strip(_WHITESPACE)
    if _STATE_KEY.fullmatch(trimmed):
        return trimmed
    name = slug(trimmed, _STATE_SLUG_CAP)
    if not name:
        raise InvalidInput(
            f"The subject {subject!r} gives an empty state key.",
            hint="Include a Latin letter or a digit, or pass a key such as state/auth.",
        )
    return f"state/{name}"


def procedure_key(entity: str, title: str) -> str:
    """A procedure's Topic Key: from its entity, or from its title if the entity says too little."""
    name = slug(entity, _PROCEDURE_SLUG_CAP)
    if len(name) < 3 or name.isdigit():
        name = slug(title, _PROCEDURE_SLUG_CAP)
    if not name:
        raise InvalidInput(
            f"The entity {entity!r} and the title {title!r} give an empty procedure key.",
            hint="Include a word in Latin letters in one of them.",
        )
    return f"procedure/{name}"


def revision_hash(
    *,
    kind: str,
    title: str,
    content: str,
    source: str,
    synopsis: str = "",
    keywords: str = "",
    author: str = "",
) -> str:
    """The fingerprint in a Revision block. Pass the row's own value for any that a save omits."""
    # The order of the keys is part of what is hashed.
    values = {
        "kind": kind,
        "title": title,
        "content": content,
        "synopsis": synopsis,
        "keywords": keywords,
        "source": source,
        "author": author,
    }
    decoded = {name: decode_entities(value) for name, value in values.items()}
    document = json.dumps(decoded, ensure_ascii=False, separators=(",", ":"))
    # JavaScript writes a lone surrogate as an escape, just as this error handler does.
    return hashlib.sha256(document.encode("utf-8", "backslashreplace")).hexdigest()


def debt_marker(debt_id: str) -> str:
    """The keyword that ties a task to the debt item it was created for."""
    return "lore-debt-id-" + debt_id.replace("::", "-")
