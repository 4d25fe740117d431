"""Recognises credentials by the shapes that their issuers give them."""

import re
from collections.abc import Iterable

_SHAPES = {
    "a Notion token": r"\b(?:ntn_|secret_)[A-Za-z0-9]{40,}",
    "a GitHub token": r"\b(?:gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{40,})",
    "a GitLab token": r"\bglpat-[\w-]{20,}",
    "an AWS access key": r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "an AWS secret key": r"(?i:aws_?secret_?(?:access_?)?key)\W{1,5}[A-Za-z0-9/+]{40}",
    "a private key": r"-----BEGIN (?:[A-Z0-9]+ ){0,3}PRIVATE KEY(?: BLOCK)?-----",
    "a Slack token": r"\bxox[abeprs]-\d[A-Za-z0-9-]{20,}",
    "a Slack webhook": r"hooks\.slack\.com/services/T\w+/B\w+/\w{20,}",
    "a Stripe key": r"\b[sr]k_live_[A-Za-z0-9]{20,}",
    "a Google API key": r"\bAIza[\w-]{35}",
    "a language model's API key": r"\bsk-(?:(?:ant|proj|svcacct)-[\w-]{32,}|[A-Za-z0-9]{40,})",
    "an npm token": r"\bnpm_[A-Za-z0-9]{36}",
    "a Python package index token": r"\bpypi-AgE[\w-]{50,}",
    "a Hugging Face token": r"\bhf_[A-Za-z0-9]{34,}",
    "a JSON web token": r"(?<![\w-])eyJ[\w-]{10,2000}\.eyJ[\w-]{10,8000}\.[\w-]{20,}",
    # Examples use a word or a variable as the password, so a real one must mix in digits.
    "a password in an address": (
        r"://[^\s:/@]{1,64}:(?=[^\s@/]{0,128}\d)(?=[^\s@/]{0,128}[A-Za-z])[^\s@/$<{*]{8,128}@"
    ),
}
# In JSON a line may start after a backslash and a letter, which is no edge of a word.
_PATTERNS = {
    name: re.compile(shape.replace(r"\b", r"(?:\b|(?<=\\[nrt]))", shape.startswith(r"\b")))
    for name, shape in _SHAPES.items()
}
_KEY_BLOCK = re.compile(_SHAPES["a private key"] + r".*?(?:-----END [A-Z0-9 ]+-----|\Z)", re.DOTALL)
# A transcript is redacted on suspicion too: whatever follows a name that says what it is.
_NAMED = re.compile(
    r"""(?:(?:passw(?:or)?d|passphrase|[_-](?:pass|pwd)|secret(?:_[a-z_]{1,20})?|token
              |(?:api|access|private|secret)[_-]?key)
            \\?["']?[ \t]{0,3}(?:=>|:=|=|:)[ \t]{0,3}(?P<quote>\\?["'])?
         | \b(?:Bearer|Authorization:\s{0,3}Basic)\s{1,3}
         | --(?:password|token)[ =] | \bpassword\ is\ (?=\S*\d)
        )(?P<value>(?(quote)(?:(?!(?P=quote))[^\n]){4,200}|[^\s"'\\]{6,}))""",
    re.IGNORECASE | re.VERBOSE,
)
_IN_ADDRESS = re.compile(r"://[^\s:/@]{0,64}:(?P<value>[^\s@/]{1,128})(?=@)")
REDACTED = "[redacted]"


def credentials_in(text: str) -> dict[str, str]:
    """Each credential's text, with what it looks like."""
    if len(text) < 15 or not _may_hold_one(text):
        return {}
    plain = text.replace("\\_", "_")  # as Markdown may have escaped it
    return {m[0]: name for name, pattern in _PATTERNS.items() for m in pattern.finditer(plain)}


def _may_hold_one(text: str) -> bool:
    """Every shape has one of these, and most text has none."""
    return "://" in text or "-----BEGIN " in text or max(map(len, text.split()), default=0) >= 20


def redacted(text: str, known: Iterable[str] = ()) -> str:
    """`known` are secrets of any shape, such as this process's own tokens."""
    text = _KEY_BLOCK.sub(REDACTED, text)
    for secret in known:
        text = text.replace(secret, REDACTED)
    for pattern in (_IN_ADDRESS, _NAMED):
        text = pattern.sub(lambda found: found[0].removesuffix(found["value"]) + REDACTED, text)
    for pattern in _PATTERNS.values():
        text = pattern.sub(REDACTED, text)
    return text
